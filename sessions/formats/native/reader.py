"""Our own trace format, which docs/trace-format.md describes."""

import base64
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, convert, field
from msgspec.structs import replace

from sessions.chain import Chain, Rewriter
from sessions.errors import TraceError
from sessions.formats.native.saved import SavedCalls, build
from sessions.formats.native.store import LOST, Reference, StoredValues, TextChange
from sessions.formats.reader import Reader
from sessions.formats.records import apart, member_value, unknown_type
from sessions.harnesses.recognition import harness_importing
from sessions.jsontext import dumps, loads
from sessions.model import Call, ScriptInfo, Session, ToolRun
from sessions.providers import APIS, Decoder
from sessions.words import counted

NEWEST_VERSION = 2
UNANSWERED = "The run ended before the reply did."

_WRITERS_TYPES = {"message", "field", "decoded", "piece", "request", "response", "rope", "envelope", "call", "original"}
"""The records that must name their writer."""
_CALL_MEMBERS = {"body", "events", "base64", "status", "error", "messages", "pieces"}
_PROMPT_FIELDS = {key for api in APIS.values() for key in api.system_keys}
_LOST_ITEMS = {
    "contents": {"role": "user", "parts": [{"text": LOST}]},
    "input": {"role": "user", "content": LOST},
    "messages": {"role": "user", "content": LOST},
}


class RequestRecord(Struct):
    id: int
    url: str = ""
    time: float | None = None
    messages: list[Reference] = []
    list_key: str = field(name="list", default="messages")


class ResponseRecord(Struct):
    status: int | None = None
    seconds: float | None = None
    error: str | None = None
    replayed: bool = False


class LayerRow(Struct):
    """What is relied on in a row of a context engine's report."""

    name: str
    tokens: Annotated[int, Meta(ge=0, le=2**53)]
    priority: int


class WaitingRequest(Struct):
    """A request that waits for its response."""

    position: int
    request: RequestRecord
    body: dict[str, Any]
    items: Chain[bytes]
    store: StoredValues


class WriterRecords:
    """The records of one writer, whose ids mean nothing to the others."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self.store = StoredValues()
        self.saved = SavedCalls(self.store)
        self.waiting: dict[int, WaitingRequest] = {}
        self.items = Rewriter(self._item)
        self.lost_item = _LOST_ITEMS["messages"]
        """What stands for a message that is missing, in the shape of the request that is being read."""
        self._fields: dict[int, Any] = {}

    def _item(self, _: Chain[bytes], id: int) -> bytes:
        if id in self.store:
            return self.store.abridged(id)
        self.store.lost += 1
        return dumps(self.lost_item)

    def body(self, record: dict[str, Any]) -> dict[str, Any]:
        body = convert(member_value(record["body"]), dict[str, Any])
        for name, id in record.get("fields", {}).items():
            if id not in self._fields:
                self._fields[id] = None
                if id in self.store:
                    self._fields[id] = loads(self.store.abridged(id) if name in _PROMPT_FIELDS else self.store[id])
                else:
                    self._warn(f"the field {name!r} of some requests is missing from the trace")
            body[name] = self._fields[id]
        return body

    def listed(self, record: dict[str, Any], key: str) -> Chain[int]:
        return self.store.listed(record["id"], convert(record[key], list[Reference]))


class NativeReader(Reader):
    name = "ctxinspect"
    exact = True
    linewise = True

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self._decoder = Decoder()
        self._streams: defaultdict[str, WriterRecords] = defaultdict(lambda: WriterRecords(self.skipped))
        self._calls: list[Call] = []
        self._whole = Session(format=self.name)
        self._run = ScriptInfo()
        self._output: list[tuple[str, str]] = []
        self._tool_runs: dict[str, ToolRun] = {}
        self._modules: dict[str, str] = {}

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        """By the header, or if that is damaged, by a request."""
        return any(
            (record.get("type"), record.get("format")) == ("trace", cls.name)
            or (record.get("type") == "request" and record.keys() >= {"writer", "id", "body"})
            for record in sample
            if isinstance(record, dict)
        )

    def feed(self, record: bytes, line: int) -> None:
        fields = apart(record, "value", "body")
        if "writer" not in fields and fields["type"] not in _WRITERS_TYPES:
            self._about_the_run(fields)
            return
        stream = self._streams[fields["writer"]]
        match fields["type"]:
            case "message" | "field" | "decoded" | "piece":
                change = convert(fields["text"], TextChange | None) if "text" in fields else None
                stream.store.add(convert(fields["id"], int), dumps(fields["value"]), change)
            case "request":
                self._request(stream, fields, line)
            case "response" if fields["id"] in stream.waiting:
                self._response(stream, fields)
            case "response":
                self.skipped(f"line {line} is the reply to a request that is missing")
            case "rope":
                stream.saved.add_rope(fields["id"], stream.listed(fields, "pieces"))
            case "envelope":
                stream.saved.add_envelope(fields["id"], fields, stream.body(fields))
            case "call" | "original" as kind:
                call = stream.saved.call(fields, stream.listed(fields, "messages"), _content(fields))
                self._note_lost_messages(stream, line)
                if kind == "call":
                    self._calls.append(call)
            case kind if fields.keys() & _CALL_MEMBERS:
                raise unknown_type("a part of a call", kind)

    def calls(self) -> Sequence[Call]:
        return self._calls

    def session(self) -> Session:
        run = replace(self._run, output=tuple(self._output), tool_runs=dict(self._tool_runs))
        whole = replace(self._whole, calls=tuple(self.calls()), warnings=(*self.warnings,), script=run)
        if not whole.harness and run.settings is None:
            name, version = harness_importing(self._modules)
            whole = replace(whole, harness=name, harness_version=version)
        return replace(whole, missing=(*whole.missing, *self.missing))

    def _request(self, stream: WriterRecords, fields: dict[str, Any], line: int) -> None:
        request = convert(fields, RequestRecord)
        stream.lost_item = _LOST_ITEMS[request.list_key]
        items = stream.items(stream.store.listed(request.id, request.messages))
        self._note_lost_messages(stream, line)
        sent = WaitingRequest(len(self._calls), request, stream.body(fields), items, stream.store)
        self._calls.append(self._decoded(sent, None, pending=True))
        stream.waiting[request.id] = sent

    def _note_lost_messages(self, stream: WriterRecords, line: int) -> None:
        for _ in range(stream.store.lost):
            self.skipped(f"line {line}: a message of call {len(self._calls) + 1} is missing")
        stream.store.lost = 0

    def _response(self, stream: WriterRecords, fields: dict[str, Any]) -> None:
        content = _content(fields)
        response = convert(fields, ResponseRecord)
        sent = stream.waiting[fields["id"]]
        error = response.error
        if not error and response.status and 300 <= response.status < 400:
            error = f"HTTP {response.status}: the request was redirected."
        elif not error and not content and (response.status or 0) < 400:
            error = "The script did not read the reply."
        call = self._decoded(sent, content, status=response.status, seconds=response.seconds, error=error)
        self._calls[sent.position] = replace(call, replayed=True, identity="") if response.replayed else call
        del stream.waiting[fields["id"]]

    def _decoded(self, sent: WaitingRequest, content: bytes | None, **facts: Any) -> Call:
        call = self._decoder.call_from_items(
            sent.body, sent.items, content, url=sent.request.url, started=sent.request.time, **facts
        )
        view = sent.store.restored(call.view)
        return call if view is call.view else replace(call, view=view)

    def _about_the_run(self, fields: dict[str, Any]) -> None:
        match fields["type"]:
            case "trace" if convert(fields["version"], int) > NEWEST_VERSION:
                raise TraceError(
                    f"it is in trace format version {fields['version']}, and this ctxinspect reads up to version "
                    f"{NEWEST_VERSION}; upgrade ctxinspect to open it"
                )
            case "session":
                self._whole = build(Session, fields, format=self.name, calls=(), script=ScriptInfo())
            case "harness":
                name, version = convert((fields["name"], fields.get("version", "")), tuple[str, str])
                self._whole = replace(self._whole, harness=name, harness_version=version)
            case "imports":
                self._modules |= convert(fields["modules"], dict[str, str])
            case "warning" if fields.get("missing"):
                self.skipped(convert(fields["text"], str))
            case "warning":
                self.warnings.append(convert(fields["text"], str))
            case "lost":
                self.skipped(f"{counted(fields['count'], 'record')} could not be written: {fields['cause']}")
            case _:
                self._about_the_script(fields)

    def _about_the_script(self, fields: dict[str, Any]) -> None:
        match fields["type"]:
            case "run":
                given = convert(fields, ScriptInfo)
                self._run = replace(
                    self._run,
                    command=given.command,
                    directory=given.directory,
                    python=given.python,
                    proxied=given.proxied,
                )
            case "rerun":
                self._run = replace(self._run, replies=convert(fields["replies"], str))
            case "key_variables":
                names = dict.fromkeys([*self._run.key_variables, *convert(fields["names"], list[str])])
                self._run = replace(self._run, key_variables=tuple(names))
            case "output":
                self._output.append(convert((fields["stream"], fields["text"]), tuple[str, str]))
            case "note":
                self._note(fields["kind"], convert(member_value(fields["value"]), dict[str, Any]))
            case "exit":
                self._run = replace(self._run, exit_status=convert(fields["status"], int))
                for sent in (sent for stream in self._streams.values() for sent in stream.waiting.values()):
                    self._calls[sent.position] = replace(self._calls[sent.position], pending=False, error=UNANSWERED)

    def _note(self, kind: str, value: dict[str, Any]) -> None:
        match kind:
            case "settings":
                self._run = replace(self._run, settings=value)
            case "outcome":
                self._run = replace(self._run, outcome=convert(value["outcome"], str))
            case "layers":
                convert(value["layers"], list[LayerRow])
                self._run = replace(self._run, layers=convert(value["layers"], tuple[dict[str, Any], ...]))
            case "stand_in":
                self._run = replace(self._run, stand_in=True)
            case "tool_run":
                self._tool_runs[convert(value["id"], str)] = convert(value, ToolRun)


def _content(fields: dict[str, Any]) -> bytes | None:
    """A reply's body."""
    if "base64" in fields:
        return base64.b64decode(fields["base64"])
    if "events" not in fields:
        return dumps(fields["body"]) if "body" in fields else None
    texts = (
        part if isinstance(part, str) else "".join([part["before"] + each + part["after"] for each in part["each"]])
        for part in fields["events"]
    )
    return "".join(texts).encode()
