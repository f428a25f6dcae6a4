"""Cutting a request into the JSON of its fields and of its items, without parsing the items that came before."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from sessions.chain import EMPTY, Chain
from sessions.providers.sharing import Trie
from sessions.providers.values import spelled

LIST_KEYS = ("messages", "contents", "input")

_LIST_START = re.compile(rb'"(?:%b)"\s*:\s*\[\s*' % "|".join(LIST_KEYS).encode())
_COMMA = re.compile(rb"\s*,\s*")
_PUNCTUATION = re.compile(r"[\s,:]*")
_SKIPPED = b"-0.0E-0"
"""Stands for the items that were skipped, to prove that they were in the request's own list and not in a nested one."""
_BRANCHES = 256
"""How many conversations may part at one message and still be skipped through. Beyond it they are only slower."""

_decode_object = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_array = msgspec.json.Decoder(list[msgspec.Raw]).decode


class Splitter(Trie[bytes]):
    """Remembers what followed each beginning. An item that is sent again costs one comparison of memory."""

    def __init__(self) -> None:
        super().__init__()
        self._followers: dict[Chain[bytes], tuple[Chain[bytes], ...]] = {}
        self._items: dict[bytes, bytes] = {}
        self._last_skipped: tuple[Chain[bytes], memoryview] = EMPTY, memoryview(b"")
        """The items that were skipped last, and their JSON. The next request mostly begins with the same."""

    def link(self, parent: Chain[bytes], item: bytes) -> Chain[bytes]:
        return super().link(parent, self._items.setdefault(item, item))

    def split(self, request: bytes | msgspec.Raw | Mapping[str, Any]) -> tuple[dict[str, bytes], Chain[bytes]]:
        """The fields, with null in place of the list of items, and the items."""
        if isinstance(request, Mapping):
            key = list_key(request)
            if key is None or not isinstance(request[key], list):
                return spell_fields(request), EMPTY
            return spell_fields({**request, key: None}), self.chain([spelled(item) for item in request[key]])
        data = bytes(request)
        short, known = self.abridge(data)
        if known.size:
            with suppress(ValueError):
                return self.split_abridged(short, known)
        fields, items = _cut(data)
        return fields, self._learn(EMPTY, items)

    def abridge(self, data: bytes) -> tuple[bytes, Chain[bytes]]:
        """A request, or a record around one, with a mark in place of the known items that open it; and those items."""
        if opening := _LIST_START.search(data):
            start = opening.end()
            known, end = self._skip(data, start)
            if known.size:
                self._last_skipped = known, memoryview(data)[start:end]
                return data[:start] + _SKIPPED + data[end:], known
        return data, EMPTY

    def split_abridged(self, request: Any, known: Chain[bytes]) -> tuple[dict[str, bytes], Chain[bytes]]:
        """As `split`. Raises `ValueError` if the mark does not open the request's own list."""
        if isinstance(request, (bytes, msgspec.Raw)):
            fields, items = _cut(bytes(request))
            if items[:1] == [_SKIPPED]:
                return fields, self._learn(known, items[1:])
        raise ValueError("the items that were skipped were not the request's")

    def _skip(self, data: bytes, start: int) -> tuple[Chain[bytes], int]:
        """The longest known run of items from this offset on, and where it ends."""
        chain, spelling = self._last_skipped
        if not (chain.size and data.startswith(spelling, start)):
            return self._skip_each(data, EMPTY, start, start)
        end = start + len(spelling)
        comma = _COMMA.match(data, end)
        return self._skip_each(data, chain, end, comma.end()) if comma else (chain, end)

    def _skip_each(self, data: bytes, chain: Chain[bytes], end: int, at: int) -> tuple[Chain[bytes], int]:
        """Go on item by item from a run that ends at `end`, with the next item at `at`."""
        while True:
            for follower in self._followers.get(chain, ()):
                if data.startswith(follower.last, at):
                    break
            else:
                return chain, end
            chain = follower
            end = at + len(follower.last)
            if not (comma := _COMMA.match(data, end)):
                return chain, end
            at = comma.end()

    def _learn(self, chain: Chain[bytes], items: list[bytes]) -> Chain[bytes]:
        for item in items:
            parent = chain
            chain = self.link(chain, item)
            followers = self._followers.get(parent, ())
            if item.startswith(b"{") and chain not in followers:  # only an object's end is plain from its own bytes
                self._followers[parent] = (chain, *followers[: _BRANCHES - 1])
        return chain


def list_key(fields: Mapping[str, Any]) -> str | None:
    return next((key for key in LIST_KEYS if key in fields), None)


def spell_fields(fields: Mapping[str, Any]) -> dict[str, bytes]:
    return {key: spelled(value) for key, value in fields.items()}


def _cut(data: bytes) -> tuple[dict[str, bytes], list[bytes]]:
    try:
        fields = {key: bytes(value) for key, value in _decode_object(data).items()}
    except (msgspec.DecodeError, UnicodeError):
        if not isinstance(json.loads(data), dict):
            raise TypeError("the request is not a JSON object") from None
        pieces = _pieces(data)
        fields = dict(zip(map(json.loads, pieces[::2]), pieces[1::2], strict=True))
    key = list_key(fields)
    if key is None or not fields[key].startswith(b"["):
        return fields, []
    array = fields[key]
    fields[key] = b"null"
    try:
        return fields, [bytes(item) for item in _decode_array(array)]
    except msgspec.DecodeError:
        return fields, _pieces(array)


def _pieces(data: bytes) -> list[bytes]:
    """The keys and values in a valid object or array that msgspec refuses, for a lone surrogate or a NaN."""
    data = data.strip()
    text = data.decode("latin-1")  # one character a byte, so that offsets agree
    decoder = json.JSONDecoder()
    pieces = []
    end = 1
    while (gap := _PUNCTUATION.match(text, end)) and gap.end() < len(text) - 1:
        _, end = decoder.raw_decode(text, gap.end())
        pieces.append(data[gap.end() : end])
    return pieces
