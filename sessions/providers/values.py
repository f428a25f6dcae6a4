"""Reading and writing the JSON values that several APIs spell alike."""

import json
import math
from collections.abc import Iterable
from typing import Any

from sessions.jsontext import dumps, loads

Json = dict[str, Any]


def spelled(value: Any) -> bytes:
    """JSON that reads back as the value, NaN included, which `dumps` writes as null."""
    data = dumps(value)
    return json.dumps(value).encode() if b"null" in data and loads(data) != value else data


def string(value: Any) -> str:
    """A string as it is, nothing as "", and anything else as JSON."""
    if isinstance(value, str):
        return value
    return "" if value is None else spelled(value).decode()


def listed(value: Any) -> list[Any]:
    """Where an API takes a list, it often takes one element or nothing as well."""
    if isinstance(value, (list, tuple)):
        return list(value)
    return [] if value is None or value == "" else [value]


def dig(value: Any, path: str) -> Any:
    """What lies at a dotted path, or `None`."""
    for key in path.split("."):
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def first_at(value: Any, paths: Iterable[str]) -> Any:
    """What lies at the first of these dotted paths that has anything."""
    for path in paths:
        if (found := dig(value, path)) is not None:
            return found
    return None


def count_in(value: Any) -> int | None:
    """A log may hold NaN or "n/a" for a count that is unknown. The reply is as good as any other."""
    if isinstance(value, str):
        return int(value) if value.removeprefix("-").isdecimal() else None
    return int(value) if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)) else None


def known(**fields: Any) -> Json:
    """An object without the fields that have nothing to say."""
    return {key: value for key, value in fields.items() if value is not None and value != ""}


def as_object(text: str) -> Json:
    """For an API that insists on an object: the one that the text spells, else the text under "input"."""
    try:
        value = loads(text or "{}")
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else {"input": text}
