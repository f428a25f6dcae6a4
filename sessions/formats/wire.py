"""Request logs: one `{"request", "response"}` pair of bodies to a record, or bare request bodies."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from sessions import jsontext
from sessions.formats.reader import Reader
from sessions.model import Call
from sessions.providers import Decoder, api_for

_split = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class WireReader(Reader):
    name = "wire"
    exact = True
    linewise = True

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self._decoder = Decoder()
        self._calls: list[Call] = []

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        return any(_is_exchange(record) or _is_request(record) for record in sample if isinstance(record, dict))

    def feed(self, record: bytes, line: int) -> None:
        try:
            fields: dict[str, Any] = _split(record)
        except msgspec.DecodeError:
            fields = jsontext.loads(record)
        if "request" not in fields:
            self._calls.append(self._decoder.call(record))
            return
        url, status = (_value(fields.get(key)) for key in ("url", "status"))
        response = fields.get("response")
        if isinstance(response, msgspec.Raw) and memoryview(response)[0] != ord("{"):
            response = _value(response)
        self._calls.append(self._decoder.call(fields["request"], response, url=url or "", status=status))

    def calls(self) -> Sequence[Call]:
        return self._calls


def _value(field: Any) -> Any:
    return jsontext.loads(field) if isinstance(field, msgspec.Raw) else field


def _is_exchange(record: dict[str, Any]) -> bool:
    request = record.get("request")
    return isinstance(request, dict) and "body" not in request and bool(api_for(record.get("url") or "", request))


def _is_request(record: dict[str, Any]) -> bool:
    """A saved conversation has messages too, but names no model, or holds the reply as well."""
    named = isinstance(record.get("model") or record.get("modelId"), str) or "contents" in record
    return named and not record.keys() & {"choices", "usage", "output", "type"} and bool(api_for("", record))
