"""How much of each tool result and user message was in view at each call.

It is worked out from content, so it holds for recordings and simulations alike, whatever wording a ledger, summary or
placeholder uses and whatever markers a result imitates.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, filterfalse
from operator import itemgetter
from typing import Literal

from msgspec import Struct

from sessions.analysis.changes import Atom, Change, changes, text_of
from sessions.analysis.items import TrackedItem, TrackedItems
from sessions.analysis.transcript import ToolUse, Transcript
from sessions.excerpts import LEAST, common_end, common_start, longest_start
from sessions.model import Call, Text, ToolResult
from sessions.policies.ledger import syntax

VisibleState = Literal["not yet", "whole", "cut", "gone"]

_LEAST_IN_PLACE = 8
"""Where a result is known to belong, a shorter match than `LEAST` is evidence enough."""


class VisiblePart(Struct, frozen=True, gc=False):
    """What a call could see of an item: its first `head` and last `tail` characters."""

    state: VisibleState
    head: int = 0
    tail: int = 0
    quoted: bool = False
    """Inside a ledger or summary, and not as a message of its own."""

    @property
    def shown(self) -> int:
        return self.head + self.tail

    def covers(self, item: TrackedItem, start: int, end: int) -> bool:
        return end <= self.head or (start >= len(item.text) - self.tail and self.tail > 0)


NOT_YET = VisiblePart("not yet")
GONE = VisiblePart("gone")


class ViewCounts(Struct, frozen=True, gc=False):
    """One call's view in numbers."""

    tool_results: int
    """Results sent as messages."""
    cut: int
    gone: int
    """Distinct results that are in view in part, or not at all."""
    ledger: bool
    compaction: bool
    """Compaction starts here. A stretch of calls that each lose something counts once."""


_Held = tuple[TrackedItem, VisiblePart]
"""An item, and how much of it an atom shows."""


class Visibility:
    """For one thread. Positions count that thread's calls."""

    def __init__(self, transcript: Transcript, items: TrackedItems, calls: Sequence[Call]) -> None:
        self.items = items.all
        self.changes = list(changes(calls))
        self.tracks: dict[TrackedItem, list[tuple[int, VisiblePart]]] = {item: [] for item in items.all}
        """For each item, the positions at which its visible part changes."""
        self._items = items
        self._calls = calls
        self._at_calls = transcript.at_calls
        self._unanswered = {items.wanted(use): use for use in transcript.at_calls[-1].asked}
        self._held: dict[Atom, Sequence[_Held]] = {}
        self._quotations: dict[Atom, list[tuple[_Held, int]]] = {}  # those that were searched for, and where each ends
        self._in_view: dict[TrackedItem, list[VisiblePart]] = {item: [] for item in items.all}
        self._uses: dict[str, list[ToolUse]] = {}  # by result id
        for position, change in enumerate(self.changes):
            self._follow(change, position)

    def at(self, item: TrackedItem, position: int) -> VisiblePart:
        return self.since(item, position)[1]

    def since(self, item: TrackedItem, position: int) -> tuple[int, VisiblePart]:
        """What a call could see of an item, after the position from which that had been so."""
        track = self.tracks[item]
        found = bisect_right(track, position, key=itemgetter(0))
        return track[found - 1] if found else (0, NOT_YET)

    def repeats(self, item: TrackedItem) -> list[int]:
        """The calls that asked for a result that had already arrived, including a last one that got no answer."""
        tool_uses = item.tool_uses[1:] + ([self._unanswered[item]] if item in self._unanswered else [])
        return [use.asked for use in tool_uses if use.asked is not None and use.asked >= item.arrived]

    def held_by(self, atom: Atom) -> Sequence[_Held]:
        """The items that a part of a message, or a piece of a ledger, shows."""
        return self._held.get(atom, ())

    def count(self, items: Iterable[TrackedItem], state: VisibleState) -> list[int]:
        """How many of these items are in this state, at each position."""
        steps = [0] * len(self.changes)
        for item in items:
            was = False
            for position, visible in self.tracks[item]:
                steps[position] += (visible.state == state) - was
                was = visible.state == state
        return list(accumulate(steps))

    @cached_property
    def view_counts(self) -> list[ViewCounts]:
        """One for each position."""
        results = [item for item in self.items if item.kind == "result"]
        sent = accumulate(_results(change.added) - _results(change.removed) for change in self.changes)
        ledgers = map(bool, accumulate(change.ledgers for change in self.changes))
        cut = self.count(results, "cut")
        gone = self.count(results, "gone")
        return list(map(ViewCounts, sent, cut, gone, ledgers, self._compactions()))

    def _compactions(self) -> Iterator[bool]:
        losing = False
        for call, at_call, change in zip(self._calls, self._at_calls, self.changes, strict=True):
            was_losing = losing
            if change.removed or change.added:
                losing = bool(change.removed) and not at_call.branched and self._loses(change)
            # A server that clears results reports that at every call, also when it has cleared no more.
            marked = bool(call.compaction) and not call.cleared_results
            yield marked or (losing and not was_losing)

    def _loses(self, change: Change) -> bool:
        """Whether a result or a user's message stopped being sent as it was."""
        left = filterfalse(set(change.added).__contains__, change.removed)
        return any(not visible.quoted for atom in left for _, visible in self._held[atom])

    def _follow(self, change: Change, position: int) -> None:
        for use in self._items.arriving[position]:
            self._arrive(use, position)
        touched = dict.fromkeys(self._items.new[position])
        for atom in change.removed:
            for item, visible in self._held[atom]:
                self._in_view[item].remove(visible)
                touched[item] = None
        self._identify(change, touched, position)
        for atom in change.added:
            for item, visible in self._held[atom]:
                self._in_view[item].append(visible)
                touched[item] = None
        for item in touched:
            best = _best(self._in_view[item])
            track = self.tracks[item]
            if not track or track[-1][1] != best:
                track.append((position, best))

    def _arrive(self, use: ToolUse, position: int) -> None:
        assert use.result
        self._uses.setdefault(use.result.id, []).append(use)
        item = self._items.of[use]
        # Without distinct ids, two calls can get the very same result. It then stands for both.
        if (twins := self._held.get(use.result)) and item.arrived == position and twins[-1][0] is not item:
            twin, shown = twins[0]
            self._held[use.result] = [*twins, (item, shown)]
            self._in_view[item] += [visible for visible in self._in_view[twin] if not visible.quoted]

    def _identify(self, change: Change, candidates: Iterable[TrackedItem], position: int) -> None:
        """Work out what each atom that was never seen before holds."""
        carriers: list[Text | str] = []
        for index, atom in enumerate(change.added):
            if atom in self._held:
                continue
            held: Sequence[_Held] = ()
            if isinstance(atom, ToolResult):
                held = self._in_result(atom)
            elif isinstance(atom, Text) and (item := self._items.said.get(atom.text)) and item.arrived <= position:
                held = [_showing(item, len(item.text))]
            elif isinstance(atom, str) and (entry := self._in_entry(atom, change.added, index, position)) is not None:
                held = entry
            elif isinstance(atom, Text) or (isinstance(atom, str) and not syntax.is_label(atom)):
                carriers.append(atom)
            self._held[atom] = held
        if carriers:
            self._search_carriers(carriers, change, candidates)

    def _search_carriers(self, carriers: list[Text | str], change: Change, candidates: Iterable[TrackedItem]) -> None:
        """Look for items in the new texts that may quote them, such as a summary."""
        placed = {item for atom in change.added for item, visible in self._held[atom] if visible.state == "whole"}
        displaced = [item for item in candidates if item not in placed]
        for carrier in carriers:  # a rope's piece stays, so it may come to stand for what is still in its place
            sought = list(candidates) if isinstance(carrier, str) else displaced
            self._quotations[carrier] = self._in_text(text_of(carrier), sought, change.removed)
            self._held[carrier] = [held for held, _ in self._quotations[carrier]]

    def _in_result(self, result: ToolResult) -> Sequence[_Held]:
        """A result message holds its own call's result, whole or in part, or an earlier one that was reused."""
        best: list[_Held] = []
        uses = self._uses.get(result.id, ())
        for use in reversed(uses):
            item = self._items.of[use]
            if whole := item if item.text == result.text else self._items.results.get((item.signature, result.text)):
                if len(uses) == 1:
                    return [_showing(whole, len(whole.text))]
                twins = (self._items.of[each] for each in self._items.arriving[item.arrived] if each.result == result)
                return [_showing(each, len(each.text)) for each in dict.fromkeys([whole, *twins])]
            if not best:
                excerpt = longest_start(item.text, result.text)
                tail = common_end(item.text, result.text)
                head = excerpt.length if excerpt else 0
                if not head and (start := common_start(item.text, result.text)) >= _LEAST_IN_PLACE:
                    head = start
                if head or tail:
                    best = [_showing(item, head, tail)]
        return best

    def _in_entry(self, piece: str, atoms: Sequence[Atom], index: int, position: int) -> Sequence[_Held] | None:
        """What a piece of the form ` tool(arguments) = text` shows of that call's results."""
        items, offset = self._items.entry(piece)
        if not items:
            return None
        best: list[_Held] = []
        for item in reversed(items):
            if item.arrived > position:
                continue
            text = piece
            following = index + 1
            head = common_start(item.text, text, offset)
            # A result that imitates an entry is spread over several pieces.
            while offset + head == len(text) and following < len(atoms) and isinstance(more := atoms[following], str):
                text = text + more
                following = following + 1
                head = common_start(item.text, text, offset)
            whole = head == len(item.text) and text[offset + head : offset + head + 1] in ("", "\n")
            if whole:
                return [_showing(item, head, quoted=True)]
            if _LEAST_IN_PLACE <= head < len(item.text) and (not best or head > best[0][1].head):
                best = [_showing(item, head, quoted=True)]
        return best

    def _in_text(self, text: str, sought: Sequence[TrackedItem], removed: Sequence[Atom]) -> list[tuple[_Held, int]]:
        """What a ledger or summary of unknown form quotes of the items that have just left their place."""
        inherited: list[tuple[_Held, int]] = []
        for atom in removed:  # what it repeats of its previous version need not be searched again
            if quotations := self._quotations.get(atom):
                same = common_start(text_of(atom), text)
                inherited += [(held, end) for held, end in quotations if end < same]
        known = {item for (item, _), _ in inherited}
        found: dict[int, list[tuple[_Held, int]]] = {}
        for item in sought:
            if item in known or not (excerpt := longest_start(item.text, text)):
                continue
            start, length = excerpt
            if len(item.text) >= LEAST or (item.tool or "User: ") in text[max(0, start - 300) : start]:
                found.setdefault(start, []).append((_showing(item, length, quoted=True), start + length))
        for rivals in found.values():  # texts that open alike: the longest match is the real one
            longest = max(end for _, end in rivals)
            inherited += [(held, end) for held, end in rivals if end == longest]
        return inherited


def _showing(item: TrackedItem, head: int, tail: int = 0, quoted: bool = False) -> _Held:
    if head + tail >= len(item.text):
        return item, VisiblePart("whole", len(item.text), 0, quoted)
    while head and item.text[head - 1].isspace():  # it may as well be the space before a marker
        head -= 1
    return item, VisiblePart("cut", head, tail, quoted)


def _best(copies: Sequence[VisiblePart]) -> VisiblePart:
    """Of the copies of an item that are in view, the longest, and then one that is a message of its own."""
    if len(copies) > 1:
        return max(copies, key=lambda visible: (visible.shown, not visible.quoted))
    return copies[0] if copies else GONE


def _results(atoms: Sequence[Atom]) -> int:
    return list(map(type, atoms)).count(ToolResult) if atoms else 0
