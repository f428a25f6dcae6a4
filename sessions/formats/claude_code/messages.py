"""The messages in a session's lines."""

from typing import Any

from sessions.formats.claude_code.lines import Content, Line
from sessions.formats.claude_code.usage import API
from sessions.harnesses.origins import origin_of
from sessions.jsontext import dumps
from sessions.model import Message, Origin, Part, Text, Tool, ToolCall, ToolResult

CLEARED = "[Old tool result content cleared]"

_SHOWN_ONLY = ("hook_system_message", "hook_cancelled", "hook_non_blocking_error", "command_permissions")
_ATTACHED_TEXT = ("content", "prompt", "snippet", "text", "addedLines", "addedBlocks", "planContent", "file", "skills")


def parts_of(content: Content) -> list[Part]:
    """Nearly every block is one of three plain kinds, which are worth a short cut."""
    if isinstance(content, str):
        return [Text(content)]
    parts: list[Part] = []
    for block in content or ():
        kind = block.get("type")
        if kind == "text" and type(text := block["text"]) is str:
            parts.append(Text(text))
        elif kind == "tool_use":
            parts.append(ToolCall(str(block["id"]), str(block["name"]), dumps(block.get("input", {})).decode()))
        elif kind == "tool_result" and type(text := block.get("content")) is str:
            parts.append(ToolResult(str(block["tool_use_id"]), "", text, bool(block.get("is_error"))))
        else:
            from sessions.providers import APIS

            parts += APIS[API].decode_message({"role": "user", "content": [block]}).parts
    return parts


def user_message(line: Line, parts: list[Part]) -> Message:
    origin: Origin = ""
    if line.is_compact_summary:
        origin = "summary"
    elif line.is_meta or all(isinstance(part, Text) and origin_of(part.text) == "injected" for part in parts):
        origin = "injected"
    return Message("user", tuple(parts), origin=origin)


def attached_message(line: Line, attachment: dict[str, Any]) -> Message | None:
    """What an attachment gave the model. Older versions do not save the wording that they put around it."""
    kind = str(attachment.get("type"))
    text = _attached_text(attachment)
    if kind == "queued_command" and text and not origin_of(text):  # typed while the model was at work
        return Message("user", (Text(text),))
    if line.rendered is not None:
        parts = tuple(part for each in line.rendered for part in parts_of(each.get("content")))
        return Message("user", parts, origin="injected") if parts else None
    return Message("user", (Text(text),), origin="injected") if text and kind not in _SHOWN_ONLY else None


def snapshot_prompt(snapshot: dict[str, Any]) -> Message:
    """The system prompt in a `prompt_snapshot` attachment."""
    return Message("system", (Text("\n\n".join(snapshot["systemPrompt"])),))


def snapshot_tools(snapshot: dict[str, Any]) -> tuple[Tool, ...]:
    from sessions.providers import APIS

    return APIS[API].decode_tools(tool.get("schema") or tool for tool in snapshot.get("tools") or ())


def _attached_text(value: Any) -> str:
    if isinstance(value, dict):
        value = [value.get(key) for key in _ATTACHED_TEXT]
    if isinstance(value, list):
        return "\n".join(filter(None, map(_attached_text, value)))
    return value if isinstance(value, str) else ""
