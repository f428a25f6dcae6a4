"""What one writer has put in the trace so far, so that it writes each message once and refers to it after that."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import Any

from .edits import Path, edit_between, edit_size, longest_text, shared_ends, with_text
from .tracefile import encode, line

LONG_TEXT = 500
"""From this many characters on, a text may be stored as a change to another."""

_PLAIN_RANGES = 8
_RECENT_REQUESTS = 256
_MEMORY = 64_000_000
_CANDIDATES = 4


class Item:
    """A stored message or request field."""

    __slots__ = ("id", "json", "long", "next", "request")

    def __init__(self, id: int, json: str, long: tuple[Path, str] | None) -> None:
        self.id = id
        self.json = json
        self.long = long
        """Its longest text, if that is long, and where in it that is."""
        self.next: Item | None = None
        """The message that last followed it, and so probably will again."""
        self.request = 0
        """The last request that held it."""


class Store:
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

    def item(self, kind: str, json: str, value: Any, earlier: Iterable[Item] = ()) -> Item:
        """Store a value unless it is known. It may be a new version of one of the `earlier`."""
        if json in self.known:
            return self.known[json]
        path, text = longest_text(value) if len(json) >= LONG_TEXT else ((), "")
        long = (path, text) if len(text) >= LONG_TEXT else None
        change = _smallest_change(path, text, earlier) if long else None
        self._items += 1
        if change:
            self.write(kind, {"id": self._items, "text": {"at": path, **change}}, encode(with_text(value, path, "")))
        else:
            self.write(kind, {"id": self._items}, json)
        item = self.known[json] = Item(self._items, json, long)
        self._held += len(json)
        return item

    def field(self, name: str, json: str, value: Any) -> int:
        """Store a long field of a request, such as its tools, and return its id."""
        self._fields[name] = self.item("field", json, value, [self._fields[name]] if name in self._fields else [])
        return self._fields[name].id

    def forerunner(self, items: Sequence[Item]) -> int:
        """The request that one with these known messages most likely follows."""
        return max(items, key=lambda item: item.id).request if items else self._requests

    def dropped(self, request: int, items: Sequence[Item]) -> list[Item]:
        """The long messages of that request which are not among these."""
        before = self._recent.get(request, [])
        if items[: len(before)] == before:
            return []
        kept = set(items)
        return [item for item in before if item.long and item not in kept]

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
        self.known, self._recent, self._held = kept, {self._requests: current}, 0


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


def _smallest_change(path: Path, text: str, earlier: Iterable[Item]) -> dict[str, Any] | None:
    """An edit from the most similar text, if that at least halves what is stored."""
    texts = [(item.id, *item.long) for item in earlier if item.long and item.long[0][:1] == path[:1]]
    texts.sort(key=lambda each: abs(len(each[2]) - len(text)))
    if not texts:
        return None
    base, base_path, old = max(texts[:_CANDIDATES], key=lambda each: sum(shared_ends(each[2], text)))
    edit = edit_between(old, text)
    return {"from": base, "from_at": base_path, "edit": edit} if edit_size(edit) * 2 < len(text) else None
