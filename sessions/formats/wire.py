"""Request logs: one `{"request", "response"}` pair of bodies to a record, or bare request bodies."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from sessions import jsontext
from sessions.chain import EMPTY, Chain
from sessions.errors import MALFORMED
from sessions.formats.reader import Reader
from sessions.formats.records import member_value, members
from sessions.model import Call, Pass, Purpose, Service, Session, Usage
from sessions.providers import Decoder, api_for, request_body, response_body
from sessions.providers.values import known, spelled

_REBUILT = "These requests were exported from a log or a simulation; no model was sent them in this form."
_CALL_NOTES: dict[str, Any] = {
    "started": float,
    "thread": str,
    "purpose": Purpose,
    "parent": str,
    "compaction": str,
    "window": int,
    "view_missing": bool,
    "unrecorded": str,
    "passes": tuple[Pass, ...],
    "service": Service,
    "replayed": bool,
}
"""The fields of `Call` that an export of ours writes beside the bodies, and their types."""
_RUN_NOTES: dict[str, Any] = {"missing": tuple[str, ...], "stopped_by": str, "harness": str}
"""Those of `Session`, which it writes on the first line."""
_BESIDE = ("response", "url", "status")
"""What a log may write among a request's own fields."""


class ExchangeReader(Reader):
    """A format that holds the bodies of requests and responses."""

    exact = True
    linewise = True
    mixed = True

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self._decoder = Decoder()
        self._calls: list[Call] = []

    def add(self, request: Any, response: Any = None, status: Any = None, **details: Any) -> None:
        code = int(status) if str(status).isdecimal() else None
        self._calls.append(self._decoder.call(request, response, status=code or None, **details))

    def calls(self) -> Sequence[Call]:
        return self._calls


class WireReader(ExchangeReader):
    name = "wire"

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self._about_run: dict[str, Any] = {}

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        return any(_is_exchange(record) or _is_request(record) for record in sample if isinstance(record, dict))

    def feed(self, record: bytes, line: int) -> None:
        short, skipped = self._decoder.abridge(record)
        if skipped.size:
            with suppress(*MALFORMED):  # the whole record shows what is wrong, if anything
                self._take(short, skipped)
                return
        self._take(record, EMPTY)

    def _take(self, record: bytes, skipped: Chain[bytes]) -> None:
        fields = members(record)
        if "request" not in fields and "response" not in fields:
            self.add(record, skipped=skipped)
            return
        url = member_value(fields.get("url")) or ""
        status = member_value(fields.get("status"))
        request = fields.get("request") or jsontext.dumps({key: fields[key] for key in fields if key not in _BESIDE})
        notes = _notes(fields, _CALL_NOTES)
        if "purpose" not in notes:
            notes.pop("parent", None)
        self.add(request, fields.get("response"), url=url, status=status, skipped=skipped, **notes)
        about_run = _notes(fields, _RUN_NOTES)
        for reason in about_run.pop("missing", ()):
            self.skipped(reason)
        self._about_run |= about_run
        if member_value(fields.get("rebuilt")) is True:
            self._about_run |= {"exact": False, "limits": (_REBUILT,)}

    def session(self) -> Session:
        return replace(super().session(), **self._about_run)


def wire_lines(session: Session, simulated_usage: Mapping[int, Usage]) -> Iterator[bytes]:
    """The run as a wire file. A simulation gives the usage that it worked out for each call, by the call's index."""
    about_run = known(missing=session.missing or None, stopped_by=session.stopped_by, harness=session.harness)
    for index, call in enumerate(session.calls):
        if call.not_made:
            continue
        answered = call
        if index in simulated_usage:
            answered = replace(call, usage=simulated_usage[index], response=None, recorded=None, replayed=True)
        line = about_run | _about_call(answered, session)
        if call.recorded or not session.exact:
            line["rebuilt"] = True
        yield spelled({**line, "request": request_body(call), "response": response_body(answered)}) + b"\n"
        about_run = {}


def _about_call(call: Call, session: Session) -> dict[str, Any]:
    """What its bodies do not say."""
    notes = known(url=call.envelope.url, status=call.status, started=call.started)
    notes |= known(compaction=call.compaction, window=call.window, unrecorded=call.unrecorded)
    if len(session.threads) > 1:
        notes |= known(thread=call.thread, purpose=call.purpose, parent=call.parent)
    notes |= known(view_missing=call.view_missing or None, replayed=call.replayed or None)
    if call.response is None and not call.recorded:  # a response that is built anew has no place for these
        if call.passes:
            notes["passes"] = msgspec.to_builtins(call.passes)
        if call.service != Service():
            notes["service"] = msgspec.to_builtins(call.service)
    return notes


def _notes(fields: dict[str, Any], types: dict[str, Any]) -> dict[str, Any]:
    """The members that have these names and types. Another tool may mean something else by a name."""
    notes = {}
    for name in types.keys() & fields.keys():
        with suppress(msgspec.ValidationError):
            notes[name] = msgspec.convert(member_value(fields[name]), types[name])
    return notes


def _is_exchange(record: dict[str, Any]) -> bool:
    request = record.get("request")
    return isinstance(request, dict) and "body" not in request and bool(api_for(record.get("url") or "", request))


def _is_request(record: dict[str, Any]) -> bool:
    """A saved conversation has messages too, but names no model, or holds the reply as well."""
    named = isinstance(record.get("model") or record.get("modelId"), str) or "contents" in record
    if named and isinstance(record.get("response"), dict) and "traceId" not in record:
        return bool(api_for("", record))
    if not named or record.keys() & {"choices", "usage", "output", "type", "traceId"}:
        return False
    messages = record.get("messages")
    answered = isinstance(messages, list) and len(messages) > 1 and messages[-1].get("role") == "assistant"
    return not answered and bool(api_for("", record))
