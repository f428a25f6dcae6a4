"""The parts of a message, from the values that several APIs spell alike."""

from typing import Any

from sessions.jsontext import loads
from sessions.model import Opaque, OpaqueKind, Part, Rope, Text, ToolCall, ToolResult
from sessions.previews import preview
from sessions.providers.values import Json, spelled, string

_MARKERS = ("cache_control", "prompt_cache_breakpoint")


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
