"""The texts and messages of a run, each held once, and its views and ledgers as changes to earlier ones."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, Generic, TypeVar

from sessions.analysis.changes import Atom
from sessions.analysis.inspection import Inspection
from sessions.chain import EMPTY, Chain
from sessions.model import Call, Message, Opaque, Part, Rope, Text, Tool, ToolCall, View

T = TypeVar("T", bound=Hashable)


class Numbered(dict[T, int], Generic[T]):
    """Gives each new key the next number."""

    def __missing__(self, key: T) -> int:
        self[key] = len(self)
        return self[key]


class Tables:
    def __init__(self, inspection: Inspection) -> None:
        self.texts: Numbered[str] = Numbered({"": 0})
        """All that was recorded. Everything else refers to it by number, so this is all there is to mask."""
        self.messages: Numbered[tuple[Any, ...]] = Numbered()
        """(role, origin, name, tokens, parts)"""
        self.lists: list[tuple[int, int, list[int]]] = [(0, 0, [])]
        """(an earlier list, how many of its items are kept, the first and count of each run of numbers added)"""
        self.cuts: dict[int, list[tuple[int, int, int]]] = {}
        """For a text that quotes results in part: (the whole result, characters shown of its start, of its end)."""
        self.toolsets: Numbered[tuple[Tool, ...]] = Numbered()
        self.threads = {name: number for number, name in enumerate(inspection.session.threads)}
        self.rows = {
            name: {item: number for number, item in enumerate(inspection.visibility(name).items)}
            for name in self.threads
        }
        """By thread, the row of its map that each tracked item has."""
        self._inspection = inspection
        self._seen: dict[Message, int] = {}
        self._listed: dict[Chain[Any], int] = {EMPTY: 0}
        self._latest: dict[tuple[str, str], Chain[Any]] = {}

    def view(self, call: Call) -> int:
        return self._list((call.thread, "view"), call.view, lambda message: self.message(call, message))

    def received(self, call: Call, view: View) -> int:
        """What the model got of a call's view, which is less where the provider cleared or summarised some."""
        return self._list((call.thread, "received"), view, lambda message: self.message(call, message))

    def message(self, call: Call, message: Message) -> int:
        if message not in self._seen:
            parts = tuple(self._part(call, message, part) for part in message.parts)
            tokens = self._inspection.meter.message_tokens(call, message)
            self._seen[message] = self.messages[message.role, message.origin, self.texts[message.name], tokens, parts]
        return self._seen[message]

    def _part(self, call: Call, message: Message, part: Part) -> tuple[Any, ...]:
        if isinstance(part, Text):
            return "text", self._quoting(call, part, part.text)
        if isinstance(part, Rope):
            series = call.thread, message.origin
            return "rope", self._list(series, part.pieces, lambda piece: self._quoting(call, piece, piece))
        if isinstance(part, ToolCall):
            return "call", self.texts[part.arguments], self.texts[part.name]
        if isinstance(part, Opaque):
            return "opaque", self.texts[part.readable], self.texts[part.label]
        media = tuple(self._part(call, message, each) for each in part.media)
        return "result", self._quoting(call, part, part.text), self.texts[part.name], part.failed, media

    def _quoting(self, call: Call, atom: Atom, text: str) -> int:
        number = self.texts[text]
        held = self._inspection.visibility(call.thread).held_by(atom)
        if cuts := [
            (self.texts[row.text], visible.head, visible.tail) for row, visible in held if visible.state == "cut"
        ]:
            self.cuts[number] = cuts
        return number

    def _list(self, series: tuple[str, str], chain: Chain[Any], number: Callable[[Any], int]) -> int:
        if chain not in self._listed:
            before = self._latest.get(series, EMPTY)
            kept, _, added = chain.diff(before)
            self.lists.append((self._listed[before], kept, runs_of(map(number, added))))
            self._listed[chain] = len(self.lists) - 1
        self._latest[series] = chain
        return self._listed[chain]


def runs_of(numbers: Iterable[int]) -> list[int]:
    """The first number and the length of each run of consecutive numbers, in one flat list."""
    runs: list[int] = []
    for number in numbers:
        if runs and runs[-2] + runs[-1] == number:
            runs[-1] += 1
        else:
            runs += [number, 1]
    return runs
