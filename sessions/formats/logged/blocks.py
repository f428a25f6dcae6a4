"""A message's content, in the blocks of any provider, OpenTelemetry, LangChain or the Vercel AI SDK."""

from typing import Any

from msgspec.structs import replace

from sessions.formats.logged.values import first, mapping, word
from sessions.model import Opaque, OpaqueKind, Part, Text, ToolCall, ToolResult
from sessions.providers.parts import media
from sessions.providers.values import Json, listed, string

_TEXTS = {"text", "input_text", "output_text", "summary_text", "refusal"}
_CALLS = {"tool_call", "tool_use", "function_call", "custom_tool_call", "invalid_tool_call", "function"}
_RESULTS = {"tool_call_response", "tool_result", "function_response", "function_call_output", "custom_tool_call_output"}
_THOUGHTS = {"reasoning", "thinking", "redacted_thinking", "reasoning_content", "redacted_reasoning"}
_MEDIA = {
    *("image", "image_url", "input_image", "audio", "input_audio", "video", "file", "input_file", "document"),
    *("blob", "uri", "media", "binary", "inline_data", "file_data", "image_data", "image_base64"),
}
_KNOWN = _TEXTS | _CALLS | _RESULTS | _THOUGHTS | _MEDIA
_KEYED = {name.replace("_", ""): name for name in _KNOWN}
"""Gemini and Bedrock give a block no type: its key says what it is."""


def parts_of(content: Any) -> list[Part]:
    return [part for block in listed(content) if (part := _part(block)) is not None]


def is_blocks(value: Any) -> bool:
    """Whether this is a list of content blocks, and not other data."""
    return isinstance(value, list) and any(isinstance(block, dict) and _typed(block)[0] in _KNOWN for block in value)


def tool_call(call: Json) -> ToolCall:
    function = mapping(call, "function") or mapping(call, "custom") or call
    keys = ("arguments", "args", "input", "tool.args")
    arguments: Any = next((function[key] for key in keys if function.get(key) is not None), {})
    name = word(function, "name", "toolName", "function_name", "tool.name")
    return ToolCall(_call_id(call) or word(call, "id"), name, string(arguments))


def tool_result(result: Json, content: Any) -> ToolResult:
    """`result` is the block or message that says which call `content` answers."""
    failed = bool(first(result, "is_error", "isError")) or result.get("status") == "error"
    if isinstance(content, dict) and content.keys() == {"type", "value"}:
        failed = failed or str(content["type"]).startswith("error")
        content = content["value"]
    parts = parts_of(content) if _is_result_blocks(content) else parts_of(string(content))
    text = "\n".join(part.text for part in parts if isinstance(part, (Text, ToolResult)))
    attached = tuple(part for part in parts if isinstance(part, Opaque))
    return ToolResult(_call_id(result), word(result, "name", "toolName", "tool_name"), text, failed, attached)


def reasoning(text: str) -> Opaque:
    return Opaque("reasoning", "reasoning" if text else "encrypted reasoning", text)


def _is_result_blocks(content: Any) -> bool:
    """A tool's own data may well have a "text" key or a "type" of "file", and must stay whole."""

    def fits(block: Any) -> bool:
        if not isinstance(block, dict):
            return isinstance(block, str)
        kind, body = _typed(block)
        return (kind in _TEXTS and ("type" in block or len(block) == 1)) or (kind in _MEDIA and bool(_source(body)))

    return isinstance(content, list) and any(isinstance(block, dict) and fits(block) for block in content)


def _call_id(source: Json) -> str:
    own = word(source, "call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "source_call_id")
    return own or next(iter(source.get("tool_call_ids") or ()), "")


def _typed(block: Json) -> tuple[str, Json]:
    if kind := word(block, "type"):
        return kind.replace("-", "_"), block
    for key, value in block.items():
        if value is not None and (kind := _KEYED.get(key.lower().replace("_", ""), "")):
            return kind, value if isinstance(value, dict) else block
    return "", block


def _part(block: Any) -> Part | None:
    if not isinstance(block, dict):
        text = string(block)
        encoded = text.startswith("data:") and ";base64," in text[:100] and " " not in text
        if encoded:
            return _media("", {"url": text})
        return Text(text) if text else None
    kind, body = _typed(block)
    if kind in _THOUGHTS or body.get("thought") is True:
        thought = first(mapping(body, "reasoningText") or body, "thinking", "reasoning", "text", "content", "summary")
        return reasoning("\n".join(word(x, "text") if isinstance(x, dict) else str(x) for x in listed(thought)))
    if kind in _TEXTS:
        return _part(string(first(body, "text", "content", "refusal")))
    if kind in _CALLS:
        return tool_call(body)
    if kind in _RESULTS:
        return tool_result({"call_id": body.get("id")} | body, first(body, "response", "result", "output", "content"))
    if kind in _MEDIA:
        return _media(kind, body)
    if not kind:
        return None if block.keys() <= {"cachePoint"} else Text(string(block.get("json", block)))
    if kind.endswith(("_call", "_tool_use", "_result", "_call_response")):
        return Opaque("server_tool", kind)
    return Opaque("compaction" if kind == "compaction" else "other", kind)


def _source(block: Json) -> Json:
    """A media block's type and its data or address, which some shapes put one level down."""
    holder = first(block, "source", "image_url", "input_audio", "image", "file")
    inner = mapping(holder, "image") or mapping(holder) or {"url": holder}
    keys = ("url", "uri", "path", "data", "base64", "bytes", "content", "file_data", "file_id", "file_uri", "fileUri")
    where = first(inner, *keys) or first(block, *(key for key in keys if key != "path"))
    mime = word(block | inner, "mime_type", "mimeType", "media_type", "mediaType")
    return {"where": string(where), "mime": mime} if where else {}


def _media(kind: str, block: Json) -> Opaque:
    """Labelled but not kept, since the block's shape may suit no provider."""
    source = _source(block)
    hint = f"{kind} {word(block, 'modality')}"
    where = source.get("where", "")
    mime = source.get("mime", "")
    named = not where.startswith("data:") and "://" not in where and (len(where) < 64 or "." in where[:200])
    kinds: tuple[OpaqueKind, ...] = ("image", "audio")
    known: OpaqueKind = next((each for each in kinds if each in hint), "file")
    return replace(media(known, {}, mime=mime, data="" if named else where, name=where if named else ""), raw=b"")
