"""Plain values, under whichever name and in whichever spelling a logger chose."""

import ast
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sessions import jsontext
from sessions.formats.records import seconds
from sessions.providers.values import Json


def first(source: Mapping[str, Any], *keys: str) -> Any:
    """The value of the first of these keys that holds something."""
    for key in keys:
        if (value := source.get(key)) or value == 0:
            return value
    return None


def word(source: Mapping[str, Any], *keys: str) -> str:
    """Like `first`, for a name or an id."""
    value = first(source, *keys)
    return str(value) if isinstance(value, (str, int)) else ""


def parsed(value: Any) -> Any:
    """What a string of JSON holds, even if it was encoded twice. Anything else is given back."""
    if isinstance(value, str) and value.lstrip()[:2].startswith(("[", "{", '"[', '"{')):
        try:
            return parsed(jsontext.loads(value))
        except (ValueError, RecursionError):
            pass
    return value


def literal(text: str) -> Any:
    """The data that Python printed as this text, else `None`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None


def mapping(value: Any, *path: str) -> Json:
    """The object at this path, or an empty one."""
    if isinstance(value, str):
        value = parsed(value)
    if not isinstance(value, dict):
        return {}
    return mapping(value.get(path[0]), *path[1:]) if path else value


def objects_in(value: Any, keys: Sequence[str], holder: Json | None = None) -> Iterator[tuple[Json, Json]]:
    """Every object that lists and these keys lead to, however deep, each with the object that holds it."""
    if isinstance(value, list):
        for member in value:
            yield from objects_in(member, keys, holder)
    elif isinstance(value, dict):
        yield value, holder or {}
        for key in keys:
            if key in value:
                yield from objects_in(value[key], keys, value)


def number(value: Any) -> float | None:
    """A finite amount that is not negative, perhaps written as a string."""
    try:
        amount = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return amount if 0 <= amount < math.inf else None


def moment(value: Any) -> float | None:
    """Seconds since the epoch, from an ISO date (UTC unless it says) or a count of seconds down to nanoseconds."""
    if isinstance(value, list) and len(value) == 2:
        return float(value[0] + value[1] / 1e9)
    if (count := number(value)) is not None:
        while count > 1e11:
            count /= 1000
        return count or None
    return seconds(value)
