"""The lines of a session file. Members that are not named here are not kept."""

from __future__ import annotations

from typing import Any

from msgspec import Struct, ValidationError
from msgspec.json import Decoder

from sessions import jsontext
from sessions.formats.claude_code.usage import LoggedUsage
from sessions.formats.records import decoded, unknown_type

COMPACTIONS = ("compact_boundary", "microcompact_boundary")
SYNTHETIC = "<synthetic>"
"""The model of a notice that Claude Code wrote in the place of a reply."""

Content = str | list[dict[str, Any]] | None


class LineMessage(Struct, gc=False):
    content: Content = None
    id: str | None = None
    model: str | None = None
    stop_reason: str | None = None
    usage: LoggedUsage | None = None


class AgentProgress(Struct, gc=False, rename="camel"):
    message: Line | str | None = None
    agent_id: str | None = None


class ToolOutcome(Struct, gc=False, rename="camel"):
    agent_id: Any = None
    """The subagent that did the work."""


class Line(Struct, gc=False, rename="camel"):
    type: str
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    timestamp: str | None = None
    version: str | None = None
    is_sidechain: bool | None = None
    agent_id: str | None = None
    message: LineMessage | str | None = None
    request_ref: str | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    tool_use_result: ToolOutcome | list[Any] | str | float | bool | None = None
    subtype: str | None = None
    error: Any = None
    logical_parent_uuid: str | None = None
    compact_metadata: dict[str, Any] | None = None
    microcompact_metadata: dict[str, Any] | None = None
    attachment: dict[str, Any] | None = None
    rendered: list[dict[str, Any]] | None = None
    shape_hash: str | None = None
    data: AgentProgress | None = None


_LINE = Decoder(Line, strict=False)
_SPEAKERS = ("user", "assistant")


def read_line(record: bytes) -> Line:
    """A line of an unknown type is harmless, unless it holds something that a model was sent or said."""
    try:
        line = decoded(_LINE, record)
    except ValidationError:
        loose = jsontext.loads(record)
        if loose["type"] in (*_SPEAKERS, "api-request-blob") or "compactMetadata" in loose:
            raise
        if not isinstance(loose["type"], str):
            raise unknown_type("it", loose["type"]) from None
        if isinstance(message := loose.get("message"), dict) and "role" in message:
            raise unknown_type("a message", loose["type"]) from None
        return Line("", str(loose.get("uuid")), str(loose.get("parentUuid")))
    _check_type(line)
    return line


def _check_type(line: Line) -> None:
    body = line.message
    if line.type in _SPEAKERS:
        if not isinstance(body, LineMessage):
            raise ValueError("it has no message")
    elif isinstance(body, LineMessage) and (body.content or body.usage) and line.type != "api-request-blob":
        raise unknown_type("a message", line.type)
    elif line.shape_hash and line.type not in ("api-request", "api-request-shape"):
        raise unknown_type("a request", line.type)
    elif (line.compact_metadata or line.microcompact_metadata) and line.subtype not in COMPACTIONS:
        raise unknown_type("a compaction", line.subtype)
    elif line.data and line.data.agent_id and isinstance(line.data.message, Line):
        _check_type(line.data.message)
