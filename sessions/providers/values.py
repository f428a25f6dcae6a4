"""Reading and writing the JSON values that several APIs spell alike."""

import json
from collections.abc import Mapping
from typing import Any

from sessions.jsontext import dumps, loads
from sessions.model import Opaque, OpaqueKind, Part, Rope, Text, ToolCall, ToolResult
from sessions.previews import preview

Json = dict[str, Any]

FIVE_MINUTES = 300
HALF_HOUR = 1800
HOUR = 3600
_MARKERS = ("cache_control", "prompt_cache_breakpoint")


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
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def known(**fields: Any) -> Json:
    """An object without the fields that have nothing to say."""
    return {key: value for key, value in fields.items() if value is not None and value != ""}


def as_object(text: str, key: str = "input") -> Json:
    """For an API that insists on an object: the one that the text spells, else the text under a key."""
    try:
        value = loads(text or "{}")
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else {key: text}


def opaque(kind: OpaqueKind, label: str, block: Json, readable: Any = "") -> Opaque:
    unmarked = {key: value for key, value in block.items() if key not in _MARKERS}
    return Opaque(kind, label, string(readable), spelled(unmarked))


def reasoning(block: Json, readable: Any = "") -> Opaque:
    return opaque("reasoning", "reasoning" if readable else "encrypted reasoning", block, readable)


def media(kind: OpaqueKind, block: Json, *, mime: Any = "", data: Any = "", name: Any = "") -> Opaque:
    """An attachment labelled by its name, type and size. `data` is base64 or any URL."""
    mime = string(mime)
    data = string(data)
    name = string(name)
    if data.startswith("data:"):
        head, _, data = data.partition(",")
        mime = head.removeprefix("data:").partition(";")[0]
    elif "://" in data[:16]:
        name = name or data.partition("?")[0]
        data = ""
    if mime.startswith(("image/", "audio/")):
        kind = "image" if mime.startswith("image/") else "audio"
    size = f"{max(1, round(len(data) * 0.75 / 1000)):,} KB" if data else ""
    return opaque(kind, ", ".join(filter(None, (preview(name, 120), preview(mime, 60) or kind, size))), block)


def tool_result(id: Any, name: Any, content: list[Part], failed: Any = False) -> ToolResult:
    text = "\n".join(part.text for part in content if isinstance(part, Text))
    attached = tuple(part for part in content if isinstance(part, Opaque))
    return ToolResult(string(id), string(name), text, bool(failed), attached)


def tool_call(id: Any, name: Any, arguments: Any) -> ToolCall:
    return ToolCall(string(id), string(name), string(arguments))


def text_or_block(part: Text | Rope | Opaque) -> str | Json:
    """What to send for a part; "" for nothing. An attachment that a log did not keep is named in its place."""
    if not isinstance(part, Opaque):
        return part.text
    if part.raw:
        block: Json = loads(part.raw)
        return block
    return "" if part.kind == "reasoning" else f"[{part.label}]"


def lifetime(marker: Any) -> int:
    return HOUR if dig(marker, "ttl") == "1h" else FIVE_MINUTES


def cache_seconds(block: Any) -> int:
    """The longest lifetime that a breakpoint asks for in a message or block, or in its content."""
    if not isinstance(block, dict):
        return 0
    own = HALF_HOUR if block.get("prompt_cache_breakpoint") else 0
    if block.get("cache_control"):
        own = lifetime(block["cache_control"])
    inner = block.get("content") or block.get("output")
    return max([own, *map(cache_seconds, inner)]) if isinstance(inner, list) else own


def cache_marker(seconds: int) -> Json:
    """The fields that make a block a breakpoint."""
    if seconds == HALF_HOUR:
        return {"prompt_cache_breakpoint": {"mode": "explicit"}}
    return {"cache_control": known(type="ephemeral", ttl="1h" if seconds >= HOUR else None)}
