"""Writes any session as a native trace, which loads back with the same views and figures."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from sessions.chain import EMPTY, Chain, Diff
from sessions.errors import MALFORMED, InputError
from sessions.formats.native.saved import parts_in
from sessions.jsontext import loads
from sessions.model import (
    Call,
    Envelope,
    Message,
    Opaque,
    Part,
    Rope,
    ScriptInfo,
    Session,
    Text,
    Tool,
    ToolCall,
    ToolResult,
)
from sessions.providers.values import spelled
from sessions.recording.drafts import write_whole
from sessions.recording.portable import privacy, tracefile
from sessions.recording.portable.bodies import Piece
from sessions.recording.portable.store import Item, TraceStore, ranges
from sessions.recording.portable.tracefile import encode, line
from sessions.recording.portable.writer import reply_fields, store_fields

_PART_TYPES = {Text: "text", Opaque: "opaque", ToolCall: "tool_call", ToolResult: "tool_result"}


def save(session: Session, path: str | Path) -> None:
    """Replaces a file at that path, and only once the new one is whole. Raises `InputError`."""
    try:
        write_whole(Path(path), trace_lines(session), private=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def trace_lines(session: Session) -> Iterator[bytes]:
    """The whole trace, record by record."""
    return map(tracefile.as_bytes, _lines(session))


def _lines(session: Session) -> Iterator[str]:
    replayed = any(call.replayed for call in session.calls)
    yield tracefile.header(tracefile.RERUN_VERSION if replayed else tracefile.VERSION)
    yield line("session", _facts(session, "format", "path", "calls", "warnings", "script"))
    for text in session.warnings:
        yield line("warning", {"text": f"in the file that this was saved from, {text}"})
    yield from _run_lines(session.script)
    store = TraceStore()
    saver = _Saver(store)
    for call in session.calls:
        saver.call(call, "call")
        yield from store.lines
        store.lines.clear()


def _run_lines(run: ScriptInfo) -> Iterable[str]:
    if run.command or run.directory or run.python:
        yield line("run", {name: getattr(run, name) for name in ("command", "python", "directory", "proxied")})
    if run.replies:
        yield line("rerun", {"replies": run.replies})
    if run.key_variables:
        yield line("key_variables", {"names": run.key_variables})
    yield from (line("note", {"kind": kind, "value": value}) for kind, value in _notes(run))
    yield from (line("output", {"stream": stream, "text": text}) for stream, text in run.output)
    if run.exit_status is not None:
        yield line("exit", {"status": run.exit_status})


def _notes(run: ScriptInfo) -> Iterator[tuple[str, Any]]:
    for id, tool_run in run.tool_runs.items():
        yield "tool_run", {"id": id, **_facts(tool_run)}
    if run.settings is not None:
        yield "settings", dict(run.settings)
    if run.outcome:
        yield "outcome", {"outcome": run.outcome}
    if run.layers:
        yield "layers", {"layers": [dict(layer) for layer in run.layers]}
    if run.stand_in:
        yield "stand_in", {}


class _Saver:
    def __init__(self, store: TraceStore) -> None:
        self._store = store
        self._messages: dict[Message, Item] = {}
        self._envelopes: dict[Envelope, int] = {}
        self._tools: dict[tuple[Tool, ...], int] = {}
        self._ropes: dict[Chain[str], int] = {}
        self._latest: dict[tuple[str, str], tuple[int, Chain[Any]]] = {}
        """The last list written of each kind, which the next is likely to continue."""

    def call(self, call: Call, kind: str) -> int:
        api = call.envelope.api
        facts = _facts(call, "envelope", "view", "reply", "unsent", "response", "recorded")
        if call.recorded:
            facts["recorded"] = self.call(call.recorded, "original")
        number, edits, earlier = self._next((kind, call.thread), call.view)
        dropped = [self._messages[message] for edit in edits for message in edit.removed]
        facts["messages"] = _references(call.view, edits, earlier, lambda each: self._message(each, api, dropped))
        for name, messages in (("reply", call.reply), ("unsent", call.unsent)):
            if messages:
                facts[name] = [self._message(message, api, []) for message in messages]
        if call.response is not None:
            facts |= reply_fields(call.response)
        self._store.write(kind, {"id": number, "envelope": self._envelope(call.envelope), **facts})
        return number

    def _next(self, kind: tuple[str, str], chain: Chain[Any]) -> tuple[int, list[Diff[Any]], int]:
        """A list's id, how it differs from the last of its kind, and the id of that one."""
        earlier, before = self._latest.get(kind, (0, EMPTY))
        number = self._store.next_request()
        self._latest[kind] = number, chain
        return number, chain.edits(before), earlier

    def _envelope(self, envelope: Envelope) -> int:
        if envelope not in self._envelopes:
            if envelope.tools not in self._tools:
                tools = [{**_facts(tool), "raw": _without_credentials(tool.raw)} for tool in envelope.tools]
                self._tools[envelope.tools] = self._store.item("field", encode(tools), None).id
            pieces = {name: Piece(encode(value), value) for name, value in envelope.fields.items()}
            facts = _facts(envelope, "tools", "fields") | store_fields(self._store, pieces)[0]
            number = self._envelopes[envelope] = len(self._envelopes) + 1
            self._store.write("envelope", {"id": number, "tools": self._tools[envelope.tools], **facts})
        return self._envelopes[envelope]

    def _message(self, message: Message, api: str, earlier: list[Item]) -> int:
        if message not in self._messages:
            facts = _facts(message, "parts", "raw")
            tools = [result.name for result in message.results]
            if _follows_from_raw(message, api, tools):
                facts |= {"api": api, "tools": tools} if tools else {"api": api}
            else:
                facts["parts"] = [self._part(part, message.origin) for part in message.parts]
            json = spelled(facts).decode()
            if message.raw:
                json = f'{json[:-1]},"raw":{message.raw.decode(errors="replace")}}}'
                facts["raw"] = loads(message.raw)
            self._messages[message] = self._store.item("decoded", json, facts, earlier)
        return self._messages[message].id

    def _part(self, part: Part, origin: str) -> dict[str, Any]:
        if not isinstance(part, Rope):
            facts = {"type": _PART_TYPES[type(part)], **_facts(part, "media")}
            media = part.media if isinstance(part, ToolResult) else ()
            return {**facts, "media": [self._part(each, origin) for each in media]} if media else facts
        if part.pieces not in self._ropes:
            number, edits, earlier = self._next(("rope", origin), part.pieces)
            pieces = _references(part.pieces, edits, earlier, self._piece)
            self._store.write("rope", {"id": number, "pieces": pieces})
            self._ropes[part.pieces] = number
        return {"type": "rope", "id": self._ropes[part.pieces]}

    def _piece(self, piece: str) -> int:
        return self._store.item("piece", encode(piece), None).id


def _references(chain: Chain[Any], edits: list[Diff[Any]], earlier: int, store: Callable[[Any], int]) -> list[Any]:
    """A list as slices of an earlier one, and the ids under which `store` puts what the edits add."""
    references: list[Any] = []
    position = 0
    for kept, _, added in [*edits, Diff(chain.size, [], [])]:
        if kept > position:
            references.append({"request": earlier, "start": position, "stop": kept})
        references += ranges(map(store, added))
        position = kept + len(added)
    return references


def _facts(struct: msgspec.Struct, *apart: str) -> dict[str, Any]:
    """The fields that differ from their defaults, as JSON values. Bytes are JSON text, and become a string."""
    facts = {}
    for name, default in _defaults(type(struct), apart):
        if (value := getattr(struct, name)) != default:
            facts[name] = _plain(value)
    return facts


@cache
def _defaults(kind: type[msgspec.Struct], apart: tuple[str, ...]) -> list[tuple[str, Any]]:
    return [(field.name, field.default) for field in msgspec.structs.fields(kind) if field.name not in apart]


def _plain(value: Any) -> Any:
    if isinstance(value, msgspec.Struct):
        return _facts(value)
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _follows_from_raw(message: Message, api: str, tools: list[str]) -> bool:
    with suppress(*MALFORMED):
        return bool(message.raw) and parts_in(api, message.raw or b"", tools) == message.parts
    return False


def _without_credentials(definition: bytes) -> str:
    with suppress(ValueError):
        value = loads(definition)
        if (cleaned := privacy.clean_field("tools", value, [])) != value:
            return encode(cleaned)
    return definition.decode(errors="replace")
