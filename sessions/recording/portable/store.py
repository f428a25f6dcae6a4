"""What one writer has put in the trace so far, so that it writes each message once and refers to it after that."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from heapq import nsmallest
from json import loads
from typing import Any

from .edits import ValuePath, edit_between, longest_text, shared_ends, with_text
from .tracefile import encode, line

_LONG = 500
"""From this many characters on, a text may be stored as a change to another."""

_PLAIN_RANGES = 8
_RECENT_REQUESTS = 256
_MEMORY = 64_000_000
_CANDIDATES = 4


class Item:
    """A stored message or request field."""

    def __init__(self, id: int, json: str) -> None:
        self.id = id
        self.json = json
        self.next: Item | None = None
        """The message that last followed it, and so probably will again."""
        self.request = 0
        """The last request that held it."""

    @cached_property
    def longest(self) -> tuple[ValuePath, str]:
        """Its longest text, and where in it that is."""
        return longest_text(loads(self.json))


class TraceStore:
    def __init__(self) -> None:
        self.name = os.urandom(4).hex()
        """Marks this writer's records. Ids count from 1 under each name."""
        self.lines: list[str] = []
        """Records that have yet to be appended to the file."""
        self.known: dict[str, Item] = {}
        self._items = 0
        self._requests = 0
        self._recent: dict[int, list[Item]] = {}
        self._fields: dict[str, Item] = {}
        self._held = 0

    def write(self, kind: str, fields: dict[str, Any], value: str | None = None) -> None:
        self.lines.append(line(kind, {"writer": self.name, **fields}, value))

    def item(self, kind: str, json: str, value: Any, earlier: Sequence[Item] = ()) -> Item:
        """Store a value unless it is known. It may be a new version of one of the `earlier`."""
        if json in self.known:
            return self.known[json]
        self._items += 1
        self._held += len(json)
        item = self.known[json] = Item(self._items, json)
        if earlier and len(json) >= _LONG:
            path, _ = item.longest = longest_text(value)
            if change := _smallest_change(item, earlier):
                self.write(kind, {"id": item.id, "text": {"at": path, **change}}, encode(with_text(value, path, "")))
                return item
        self.write(kind, {"id": item.id}, json)
        return item

    def field(self, name: str, json: str, value: Any) -> int:
        """Store a long field of a request, such as its tools, and return its id."""
        self._fields[name] = self.item("field", json, value, [self._fields[name]] if name in self._fields else [])
        return self._fields[name].id

    def forerunner(self, items: Sequence[Item]) -> int:
        """The request that one with these known messages most likely follows."""
        return max(items, key=lambda item: item.id).request if items else self._requests

    def dropped(self, request: int, items: Sequence[Item]) -> list[Item]:
        """The messages of that request which are not among these."""
        before = self._recent.get(request, [])
        if items[: len(before)] == before:
            return []
        kept = set(items)
        return [item for item in before if item not in kept]

    def request(self, items: list[Item], forerunner: int) -> tuple[int, list[Any]]:
        """The id of a new request, and references to its messages."""
        references = ranges([item.id for item in items])
        if len(references) > _PLAIN_RANGES and forerunner in self._recent:
            references = min(references, _slices(items, forerunner, self._recent[forerunner]), key=len)
        number = self.next_request()
        for item in items:
            item.request = number
        self._recent[number] = items
        self._recent.pop(number - _RECENT_REQUESTS, None)
        if self._held > _MEMORY:
            self._forget(items)
        return number, references

    def next_request(self) -> int:
        self._requests += 1
        return self._requests

    def _forget(self, current: list[Item]) -> None:
        """Bound the memory taken from the script. What is forgotten and sent again is stored again."""
        kept = {item.json: item for item in current}
        for item in self.known.values():
            item.next = None
        self.known = kept
        self._recent = {self._requests: current}
        self._held = 0


def ranges(ids: Iterable[int]) -> list[Any]:
    """Runs of consecutive ids as `[first, last]`."""
    runs: list[Any] = []
    last = -1
    for number in ids:
        if number == last + 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
        last = number
    return runs


def _slices(items: list[Item], request: int, before: list[Item]) -> list[Any]:
    """References that take every stretch they can from an earlier request."""
    places = {item: place for place, item in enumerate(before)}
    references: list[Any] = []
    stretch: dict[str, int] | None = None
    for item in items:
        if stretch and stretch["stop"] < len(before) and before[stretch["stop"]] is item:
            stretch["stop"] += 1
        elif item in places:
            stretch = {"request": request, "start": places[item], "stop": places[item] + 1}
            references.append(stretch)
        elif references and not stretch and references[-1][1] == item.id - 1:
            references[-1][1] = item.id
        else:
            stretch = None
            references.append([item.id, item.id])
    return references


def _smallest_change(item: Item, earlier: Sequence[Item]) -> dict[str, Any] | None:
    """An edit from the most similar text, if one is similar enough."""
    text = item.longest[1]
    nearest = nsmallest(_CANDIDATES, earlier, key=lambda other: abs(len(other.json) - len(item.json)))
    base = max(nearest, key=lambda other: sum(shared_ends(other.longest[1], text)))
    if len(text) < _LONG or not (edit := edit_between(base.longest[1], text)):
        return None
    return {"from": base.id, "from_at": base.longest[0], "edit": edit}
