"""Request logs: one `{"request", "response"}` pair of bodies to a record, or bare request bodies."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from msgspec.structs import replace

from sessions import jsontext
from sessions.chain import EMPTY, Chain
from sessions.errors import MALFORMED
from sessions.formats.reader import Reader
from sessions.formats.records import members, parsed
from sessions.model import Call, Purpose, Session
from sessions.providers import Decoder, api_for

_REBUILT = "These requests were exported from a log or a simulation; no model was sent them in this form."
_NOTES: dict[str, tuple[type, ...]] = {
    "started": (int, float),
    "thread": (str,),
    "compaction": (str,),
    "window": (int,),
    "purpose": (str,),
    "parent": (str,),
}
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
    _rebuilt = False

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
        url = parsed(fields.get("url")) or ""
        status = parsed(fields.get("status"))
        request = fields.get("request") or jsontext.dumps({key: fields[key] for key in fields if key not in _BESIDE})
        self.add(request, fields.get("response"), url=url, status=status, skipped=skipped, **_notes(fields))
        self._rebuilt |= parsed(fields.get("rebuilt")) is True

    def session(self) -> Session:
        session = super().session()
        return replace(session, exact=False, limits=(_REBUILT,)) if self._rebuilt else session


def _notes(fields: dict[str, Any]) -> dict[str, Any]:
    """What an export of ours says about a call beside its bodies. Another tool may mean something else by a name."""
    notes = {name: parsed(fields.get(name)) for name in _NOTES}
    if notes["purpose"] not in get_args(Purpose):
        notes["purpose"] = notes["parent"] = None
    return {name: value for name, value in notes.items() if type(value) in _NOTES[name]}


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
