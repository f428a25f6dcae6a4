"""Reads only what a session's totals need, which leaves out the tool results that are most of its bytes."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from sessions import jsontext
from sessions.chain import EMPTY
from sessions.formats.agent_logs import rebuilt_envelope
from sessions.formats.claude_code import side_calls
from sessions.formats.claude_code.lines import COMPACTIONS, SYNTHETIC, Line, LineMessage, read_line
from sessions.formats.claude_code.messages import parts_of, user_message
from sessions.formats.claude_code.reader import ClaudeCodeReader
from sessions.formats.claude_code.subagents import DELEGATING_TOOLS
from sessions.formats.claude_code.usage import API, LoggedUsage, billed
from sessions.formats.records import seconds
from sessions.formats.threads.naming import MAIN
from sessions.model import Call, Message, Part, ToolCall, View

_ROLE = b'"role":"'
"""The first role on a line is that of its message."""
_TOOL_PROGRESS = re.compile(rb'"data":\{"type":"(bash|hook|mcp)_progress"')
_HEAD = 512
_TAIL = 1024
"""How many bytes of a line's beginning show its kind, and how many of its end hold a reply's usage."""


class _Reply(Struct):
    model: str
    time: str | None
    usage: LoggedUsage | None = None
    stopped: bool = False
    error: str | None = None
    parts: dict[Part, None] = {}
    compaction: str = ""


class ClaudeCodeSkimmer(ClaudeCodeReader):
    """Every call is in the main thread and has the first prompt for its view."""

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self._replies: dict[str | None, _Reply] = {}
        self._unanswered: dict[str | None, bytes] = {}
        """By agent id: its latest logged request, until something comes of that."""
        self._boundaries: set[str | None] = set()
        self._compaction = ""
        """Set from a compaction until the next reply."""
        self._prompt: View = EMPTY
        self._delegated: set[str] = set()
        """The ids of the unanswered tool calls whose results may name a subagent."""
        self._wants_input = True

    def feed(self, record: bytes, line: int) -> None:
        if not self._wants_input and len(record) > _TAIL and line > 1 and _is_input(record):
            return
        fields = read_line(record)
        self._subagents.heard.add(fields.agent_id)
        if not fields.is_sidechain and fields.message and fields.session_id and fields.uuid:
            self._subagents.session_ids.add(fields.session_id)
        if fields.type == "api-request":
            self._unanswered[fields.agent_id] = record
        elif fields.agent_id != side_calls.WRITER:
            self._take(fields)
        elif turn := self._side_calls.take(fields):
            stopped = bool(turn.stop_reason)
            self._replies[turn.identity] = _Reply(turn.model, turn.started, turn.usage, stopped, turn.error, turn.parts)
        self._wants_input = bool(self._delegated) or fields.agent_id == side_calls.WRITER or not self._prompt.size

    def calls(self) -> Sequence[Call]:
        return [self._call(identity or "", reply) for identity, reply in self._replies.items()]

    def _take(self, line: Line) -> None:
        body = line.message
        if line.type == "assistant" and isinstance(body, LineMessage) and body.model != SYNTHETIC:
            self._take_reply(line, body)
        elif line.type == "user" and isinstance(body, LineMessage):
            self._take_input(line, body)
        elif line.subtype in COMPACTIONS:
            self._boundaries.add(line.uuid)
            self.compactions = len(self._boundaries)
            self._compaction = "Claude Code compacted the conversation."
        elif line.subtype == "api_error" or line.is_api_error_message:
            if record := self._unanswered.pop(line.agent_id, None):
                request = jsontext.loads(record)
                self._replies[request["id"]] = _Reply(request["params"]["model"], line.timestamp, error="It failed.")
        elif nested := self._subagents.nested_line(line):
            self._take(nested)

    def _take_reply(self, line: Line, body: LineMessage) -> None:
        if (reply := self._replies.get(key := body.id or line.uuid)) is None:
            reply = self._replies[key] = _Reply(body.model or "", line.timestamp)
            reply.compaction = self._compaction
            self._compaction = ""
            self._unanswered.pop(line.agent_id, None)
        if body.usage and body.usage.supersedes(reply.usage):
            reply.usage = body.usage
        reply.stopped = reply.stopped or bool(body.stop_reason)
        for part in parts_of(body.content):
            reply.parts[part] = None
            if type(part) is ToolCall and part.name in DELEGATING_TOOLS:
                self._delegated.add(part.id)

    def _take_input(self, line: Line, body: LineMessage) -> None:
        self._subagents.note_result(line)
        if not self._wants_input:
            return
        message = user_message(line, parts_of(body.content))
        self._delegated.difference_update(result.id for result in message.results)
        if not self._prompt.size and message.from_user and not message.results:
            self._prompt = EMPTY.plus([message])

    def _call(self, identity: str, reply: _Reply) -> Call:
        usage, passes, service = billed(reply.model, reply.usage, reply.stopped)
        return Call(
            envelope=rebuilt_envelope(API, reply.model),
            view=self._prompt,
            view_missing=True,
            reply=(Message("assistant", tuple(reply.parts)),) if reply.parts else (),
            model=reply.model,
            usage=usage,
            passes=passes,
            service=service,
            error=reply.error,
            started=seconds(reply.time),
            thread=MAIN,
            identity=identity,
            compaction=reply.compaction,
        )


def _is_input(record: bytes) -> bool:
    """Whether it is the user's message or a tool's result or progress, and not torn with a reply written after it."""
    role = record.find(_ROLE, 0, _HEAD)
    if role < 0:
        is_input = bool(_TOOL_PROGRESS.search(record, 0, _HEAD))
    else:
        is_input = record.startswith(b'user"', role + len(_ROLE))
    return is_input and record.find(b'"output_tokens":', -_TAIL) < 0
