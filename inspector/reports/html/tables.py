"""The texts and messages of a run, each held once, and its views and ledgers as changes to earlier ones."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, Generic, TypeVar

from sessions.analysis.changes import Atom
from sessions.analysis.inspection import Inspection
from sessions.chain import EMPTY, LEAST_SPLICED, Chain, common_length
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
        self.lists: list[tuple[int, int, list[int]] | tuple[int, int]] = [(0, 0, [])]
        """(an earlier list, how many of its items are kept, the first and count of each run of numbers added)

        A list that changes at its front as well as its end is a pair of such lists, one after the other.
        """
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
        self._listed: dict[tuple[Chain[Any], int], int] = {}
        """By a chain and how many of its first items are left out."""
        self._whole: dict[Hashable, Chain[Any]] = {}
        """The latest chain of each series."""
        self._latest: dict[tuple[Hashable, int], Chain[Any]] = {}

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

    def _list(self, series: Hashable, chain: Chain[Any], number: Callable[[Any], int]) -> int:
        front, base = chain.halves
        before = self._whole.get(series)
        self._whole[series] = chain
        if before and not front and chain.size >= LEAST_SPLICED and not chain.diff(before).kept:
            front = chain.first(1)  # as with a clock in the system prompt
        if not front:
            return self._change(series, chain, 0, number)
        if (chain, 0) not in self._listed:
            first = self._change((series, "front"), front, 0, number)
            self.lists.append((first, self._change(series, base, front.size, number)))
            self._listed[chain, 0] = len(self.lists) - 1
        return self._listed[chain, 0]

    def _change(self, series: Hashable, chain: Chain[Any], start: int, number: Callable[[Any], int]) -> int:
        """The list of the chain's items from `start` on, as a change to the latest of its series."""
        if (chain, start) not in self._listed:
            before = self._latest.get((series, start), EMPTY)
            kept = chain.diff(before).kept
            if kept < start:
                kept = start + common_length(before.since(start), chain.since(start))
            added = runs_of(map(number, chain.since(kept)))
            self.lists.append((self._listed.get((before, start), 0), kept - start, added))
            self._listed[chain, start] = len(self.lists) - 1
        self._latest[series, start] = chain
        return self._listed[chain, start]


def runs_of(numbers: Iterable[int]) -> list[int]:
    """The first number and the length of each run of consecutive numbers, in one flat list."""
    runs: list[int] = []
    for number in numbers:
        if runs and runs[-2] + runs[-1] == number:
            runs[-1] += 1
        else:
            runs += [number, 1]
    return runs
