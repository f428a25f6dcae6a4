"""The lines of a session file, and the messages and usage in them. Members that are not named here are not kept."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from sessions.jsontext import dumps
from sessions.model import Envelope, Message, Origin, Part, Pass, Text, ToolCall, ToolResult, Usage

API = "anthropic"
CLEARED = "[Old tool result content cleared]"
COMPACTIONS = ("compact_boundary", "microcompact_boundary")

_HARNESS_TEXT = re.compile(
    r"\s*(<(system-reminder|command-\w+|local-command-\w+|bash-(input|stdout|stderr)|task-notification|ide_\w+"
    r"|user-prompt-submit-hook|teammate-message)\b|\[Request interrupted by user|Caveat: The messages below were)"
)
_SHOWN_ONLY = ("hook_system_message", "hook_cancelled", "hook_non_blocking_error", "command_permissions")
_ATTACHED_TEXT = ("content", "prompt", "snippet", "text", "addedLines", "addedBlocks", "planContent", "file", "skills")


class CacheWrites(Struct, gc=False):
    ephemeral_1h_input_tokens: int | None = None


class Tokens(Struct, gc=False):
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int | None = None
    cache_creation: CacheWrites | None = None
    speed: str | None = None
    iterations: list[Tokens] | None = None
    type: str | None = None
    """Only an iteration has this and the model."""
    model: str | None = None

    def supersedes(self, other: Tokens | None) -> bool:
        """Each line of a reply repeats its usage as it stood then."""
        return other is None or (self.output_tokens or 0) >= (other.output_tokens or 0)

    def usage(self, output_is_floor: bool = False) -> Usage:
        fresh, read, written = self.input_tokens, self.cache_read_input_tokens, self.cache_creation_input_tokens
        total = None if fresh is None else fresh + (read or 0) + (written or 0)
        hour = self.cache_creation.ephemeral_1h_input_tokens if self.cache_creation else None
        return Usage(total, read, written, self.output_tokens, hour, None, None, output_is_floor)

    def passes(self, model: str) -> tuple[Usage, tuple[Pass, ...]]:
        """Several iterations as the last one that saw the conversation, and the rest."""
        rounds = [Pass(each.type or "message", each.model or model, each.usage()) for each in self.iterations or ()]
        last = next((each for each in reversed(rounds) if each.label == "message"), rounds[-1])
        return last.usage, tuple(each for each in rounds if each is not last)


class Body(Struct, gc=False):
    content: str | list[dict[str, Any]] | None = None
    id: str | None = None
    model: str | None = None
    stop_reason: str | None = None
    usage: Tokens | None = None


class Progress(Struct, gc=False, rename="camel"):
    message: Line | str | None = None
    agent_id: str | None = None


class Line(Struct, gc=False, rename="camel"):
    type: str
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    timestamp: str | None = None
    is_sidechain: bool | None = None
    agent_id: str | None = None
    message: Body | str | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    subtype: str | None = None
    logical_parent_uuid: str | None = None
    compact_metadata: dict[str, Any] | None = None
    microcompact_metadata: dict[str, Any] | None = None
    attachment: dict[str, Any] | None = None
    data: Progress | None = None


LINE = Decoder(Line, strict=False)


def billed(model: str, tokens: Tokens | None, stopped: bool) -> tuple[Envelope, Usage | None, tuple[Pass, ...]]:
    """Until a line gives a reason for stopping, the output count may be the one from the start of the stream."""
    if tokens is None:
        return _envelope(model, False), None, ()
    envelope = _envelope(model, tokens.speed == "fast")
    if tokens.iterations and len(tokens.iterations) > 1:
        return envelope, *tokens.passes(model)
    return envelope, tokens.usage(not stopped), ()


@lru_cache(maxsize=256)
def _envelope(model: str, fast: bool) -> Envelope:
    """The speed sets the price, and a body with any field needs the ones that the API requires."""
    return Envelope(API, model, (), {"model": model, "max_tokens": 4096, "speed": "fast"} if fast else {})


def parts_of(content: str | list[dict[str, Any]] | None) -> list[Part]:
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
    elif line.is_meta or all(isinstance(part, Text) and _HARNESS_TEXT.match(part.text) for part in parts):
        origin = "injected"
    return Message("user", tuple(parts), origin=origin)


def attached_message(attachment: dict[str, Any]) -> Message | None:
    """The text that an attachment gave the model, without the wording that Claude Code put around it."""
    kind = str(attachment.get("type"))
    if kind in _SHOWN_ONLY or not (text := _attached_text(attachment)):
        return None
    if kind == "queued_command" and not _HARNESS_TEXT.match(text):  # typed while the model was at work
        return Message("user", (Text(text),))
    return Message("user", (Text(text),), origin="injected")


def _attached_text(value: Any) -> str:
    if isinstance(value, dict):
        value = [value.get(key) for key in _ATTACHED_TEXT]
    if isinstance(value, list):
        return "\n".join(filter(None, map(_attached_text, value)))
    return value if isinstance(value, str) else ""
