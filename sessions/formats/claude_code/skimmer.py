"""Reads only what a session's totals need, which leaves out the tool results that are most of its bytes."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from sessions.chain import EMPTY
from sessions.formats.claude_code.lines import COMPACTIONS, LINE, Body, Tokens, billed, parts_of, user_message
from sessions.formats.claude_code.reader import ClaudeCodeReader
from sessions.formats.records import decoded, seconds
from sessions.formats.threads.naming import MAIN
from sessions.model import Call, Message, ToolCall, View

_ROLE = b'"role":"'
"""The first role on a line is that of its message."""


class _Block(Struct, gc=False):
    type: str = ""
    id: str = ""


class _Body(Struct, gc=False):
    content: list[_Block] | str | None = None
    id: str | None = None
    model: str | None = None
    stop_reason: str | None = None
    usage: Tokens | None = None


class _Progress(Struct, gc=False):
    message: "_Line | str | None" = None


class _Line(Struct, gc=False, rename="camel"):
    type: str
    uuid: str | None = None
    session_id: str | None = None
    is_sidechain: bool | None = None
    timestamp: str | None = None
    subtype: str | None = None
    message: _Body | str | None = None
    data: _Progress | None = None


class _Reply(Struct):
    model: str
    time: str | None
    tokens: Tokens | None = None
    stopped: bool = False
    tool_ids: set[str] = set()


_LINE = msgspec.json.Decoder(_Line, strict=False)


class Skimmer(ClaudeCodeReader):
    """Every call is in the main thread, has the first prompt for its view, and has blanks for its tool calls."""

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self._replies: dict[str | None, _Reply] = {}
        self._boundaries: set[str | None] = set()
        self._prompt: View = EMPTY

    def feed(self, record: bytes, line: int) -> None:
        if (
            self._prompt.size
            and (role := record.find(_ROLE, 0, 512)) > 0
            and record.startswith(b'user"', role + len(_ROLE))
        ):
            return
        fields = decoded(_LINE, record)
        if not fields.is_sidechain and fields.message and fields.session_id:
            self._sessions.add(fields.session_id)
        if fields.data and isinstance(fields.data.message, _Line):
            fields = fields.data.message
        elif fields.type == "user" and not self._prompt.size:
            self._note_prompt(record)
        body = fields.message
        if fields.type == "assistant" and isinstance(body, _Body) and body.model != "<synthetic>":
            reply = self._replies.get(key := body.id or fields.uuid)
            if reply is None:
                reply = self._replies[key] = _Reply(body.model or "", fields.timestamp)
            if body.usage and body.usage.supersedes(reply.tokens):
                reply.tokens = body.usage
            if body.stop_reason:
                reply.stopped = True
            for block in body.content if isinstance(body.content, list) else ():
                if block.type == "tool_use":
                    reply.tool_ids.add(block.id)
        elif fields.subtype in COMPACTIONS:
            self._boundaries.add(fields.uuid)
            self._compactions = len(self._boundaries)

    def calls(self) -> Sequence[Call]:
        calls = []
        for reply in self._replies.values():
            envelope, usage, passes = billed(reply.model, reply.tokens, reply.stopped)
            calls.append(
                Call(
                    envelope=envelope,
                    view=self._prompt,
                    view_missing=True,
                    reply=_blanks(len(reply.tool_ids)),
                    model=reply.model,
                    usage=usage,
                    passes=passes,
                    started=seconds(reply.time),
                    thread=MAIN,
                )
            )
        return calls

    def _note_prompt(self, record: bytes) -> None:
        line = decoded(LINE, record)
        if isinstance(line.message, Body):
            message = user_message(line, parts_of(line.message.content))
            if message.from_user and not message.results:
                self._prompt = EMPTY.plus([message])


@cache
def _blanks(count: int) -> tuple[Message, ...]:
    return (Message("assistant", (ToolCall("", "", ""),) * count),)
