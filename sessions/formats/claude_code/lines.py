"""The lines of a session file. Members that are not named here are not kept."""

from __future__ import annotations

from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from sessions.formats.claude_code.usage import LoggedUsage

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
    rendered_role: str | None = None
    data: AgentProgress | None = None


LINE = Decoder(Line, strict=False)
