"""How much of each tool result and user message was in view at each call.

It is worked out from content, so it holds for recordings and simulations alike, whatever wording a ledger, summary or
placeholder uses and whatever markers a result imitates.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from sessions.analysis.changes import Atom, Change, changes, text_of
from sessions.analysis.items import TrackedItem, TrackedItems
from sessions.analysis.transcript import ToolUse, Transcript
from sessions.excerpts import LEAST, common_end, common_start, longest_start
from sessions.model import Call, Text, ToolResult
from sessions.policies.ledger import syntax

VisibleState = Literal["not yet", "whole", "cut", "gone"]


class VisiblePart(NamedTuple):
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


class ViewCounts(NamedTuple):
    """One call's view in numbers."""

    tool_results: int
    """Results sent as messages."""
    cut: int
    gone: int
    """Distinct results that are in view in part, or not at all."""
    ledger: bool
    compaction: bool
    """Compaction starts here. A stretch of calls that each lose something counts once."""


class _Held(NamedTuple):
    item: TrackedItem
    visible: VisiblePart
    end: int = 0
    """Where the quotation ends in its atom, if it had to be searched for."""


class Visibility:
    """For one thread. Positions count that thread's calls."""

    def __init__(self, transcript: Transcript, items: TrackedItems, calls: Sequence[Call]) -> None:
        self.items = items.all
        self.changes = list(changes(calls))
        self.tracks: dict[TrackedItem, list[tuple[int, VisiblePart]]] = {item: [] for item in items.all}
        """For each item, the positions at which its sight changes."""
        self.view_counts: list[ViewCounts] = []
        self._items = items
        self._unanswered = {items.wanted(use): use for use in transcript.at_calls[-1].asked}
        self._held: dict[Atom, Sequence[_Held]] = {}
        self._sights: dict[TrackedItem, list[VisiblePart]] = {item: [] for item in items.all}
        self._fetches: dict[str, list[ToolUse]] = {}  # by result id
        self._states: Counter[VisibleState] = Counter()
        self._follow(transcript, calls)

    def at(self, item: TrackedItem, position: int) -> VisiblePart:
        track = self.tracks[item]
        found = bisect_right(track, position, key=_position)
        return track[found - 1][1] if found else NOT_YET

    def repeats(self, item: TrackedItem) -> list[int]:
        """The calls that asked for a result that had already arrived, including a last one that got no answer."""
        tool_uses = item.tool_uses[1:] + ([self._unanswered[item]] if item in self._unanswered else [])
        return [use.asked for use in tool_uses if use.asked is not None and use.asked >= item.arrived]

    def held_by(self, atom: Atom) -> list[tuple[TrackedItem, VisiblePart]]:
        """The items that a part of a message, or a piece of a ledger, shows."""
        return [(held.item, held.visible) for held in self._held.get(atom, ())]

    def _follow(self, transcript: Transcript, calls: Sequence[Call]) -> None:
        arrivals: dict[int, list[TrackedItem]] = {}
        for item in self.items:
            arrivals.setdefault(item.arrived, []).append(item)
        results = ledgers = 0
        losing = False
        for position, change in enumerate(self.changes):
            for use in self._items.arriving[position]:
                self._arrive(use, position)
            touched = dict.fromkeys(arrivals.get(position, ()))
            for atom in change.removed:
                for item, visible, _ in self._held[atom]:
                    self._sights[item].remove(visible)
                    touched[item] = None
            self._identify(change, touched, position)
            for atom in change.added:
                for item, visible, _ in self._held[atom]:
                    self._sights[item].append(visible)
                    touched[item] = None
            for item in touched:
                self._settle(item, position)

            results += _results(change.added) - _results(change.removed)
            ledgers += change.ledgers
            was_losing = losing
            if change.removed or change.added:
                losing = not transcript.at_calls[position].branched and self._loses(change)
            # A server that clears results reports that at every call, also when it has cleared no more.
            marked = bool(calls[position].compaction) and not calls[position].cleared_results
            starts = marked or (losing and not was_losing)
            self.view_counts.append(ViewCounts(results, self._states["cut"], self._states["gone"], ledgers > 0, starts))

    def _arrive(self, use: ToolUse, position: int) -> None:
        assert use.result
        self._fetches.setdefault(use.result.id, []).append(use)
        item = self._items.of[use]
        # Without distinct ids, two calls can get the very same result. It then stands for both.
        if (twins := self._held.get(use.result)) and item.arrived == position and twins[-1].item is not item:
            self._held[use.result] = [*twins, twins[0]._replace(item=item)]
            self._sights[item] += [visible for visible in self._sights[twins[0].item] if not visible.quoted]

    def _loses(self, change: Change) -> bool:
        """Whether a result or a user's message stopped being sent as it was."""
        left = [atom for atom in change.removed if any(not held.visible.quoted for held in self._held[atom])]
        return bool(left) and not set(change.added).issuperset(left)

    def _settle(self, item: TrackedItem, position: int) -> None:
        visible_parts = self._sights[item]
        track = self.tracks[item]
        visible = visible_parts[0] if len(visible_parts) == 1 else max(visible_parts, key=_worth, default=GONE)
        if not track or track[-1][1] != visible:
            if item.kind == "result":
                self._states[track[-1][1].state if track else "not yet"] -= 1
                self._states[visible.state] += 1
            track.append((position, visible))

    def _identify(self, change: Change, candidates: Iterable[TrackedItem], position: int) -> None:
        """Work out what each atom that was never seen before holds."""
        carriers: list[Text | str] = []
        for index, atom in enumerate(change.added):
            if atom in self._held:
                continue
            self._held[atom] = ()
            if isinstance(atom, ToolResult):
                self._held[atom] = self._in_result(atom)
            elif isinstance(atom, Text) and (item := self._items.said.get(atom.text)) and item.arrived <= position:
                self._held[atom] = [_Held(item, _sight(item, len(item.text)))]
            elif isinstance(atom, str) and (entry := self._in_entry(atom, change.added, index, position)) is not None:
                self._held[atom] = entry
            elif isinstance(atom, Text) or (isinstance(atom, str) and not syntax.is_label(atom)):
                carriers.append(atom)
        if carriers:
            self._search_carriers(carriers, change, candidates)

    def _search_carriers(self, carriers: list[Text | str], change: Change, candidates: Iterable[TrackedItem]) -> None:
        """Look for items in the new texts that may quote them, such as a summary."""
        placed = {held.item for atom in change.added for held in self._held[atom] if held.visible.state == "whole"}
        displaced = [item for item in candidates if item not in placed]
        for carrier in carriers:  # a rope's piece stays, so it may come to stand for what is still in its place
            sought = list(candidates) if isinstance(carrier, str) else displaced
            self._held[carrier] = self._in_text(carrier, sought, change.removed)

    def _in_result(self, result: ToolResult) -> Sequence[_Held]:
        """A result message holds its own call's result, whole or in part, or an earlier one that was reused."""
        best: list[_Held] = []
        for use in reversed(self._fetches.get(result.id, ())):
            item = self._items.of[use]
            if whole := item if item.text == result.text else self._items.results.get((item.signature, result.text)):
                twins = (self._items.of[each] for each in self._items.arriving[item.arrived] if each.result == result)
                items = [whole] if len(self._fetches[result.id]) == 1 else dict.fromkeys([whole, *twins])
                return [_Held(each, _sight(each, len(each.text))) for each in items]
            if not best:
                excerpt = longest_start(item.text, result.text)
                tail = common_end(item.text, result.text)
                head = excerpt.length if excerpt else 0
                if not head and (start := common_start(item.text, result.text)) >= _LEAST_IN_PLACE:
                    head = start
                if head or tail:
                    best = [_Held(item, _sight(item, head, tail))]
        return best

    def _in_entry(self, piece: str, atoms: Sequence[Atom], index: int, position: int) -> Sequence[_Held] | None:
        """What a piece of the form ` tool(arguments) = text` shows of that call's results."""
        items, offset = self._items.entry(piece)
        if not items:
            return None
        best = None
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
                return [_Held(item, _sight(item, head, quoted=True))]
            if _LEAST_IN_PLACE <= head < len(item.text) and (best is None or head > best.visible.head):
                best = _Held(item, _sight(item, head, quoted=True))
        return [best] if best else []

    def _in_text(
        self, carrier: Text | str, candidates: Sequence[TrackedItem], removed: Sequence[Atom]
    ) -> Sequence[_Held]:
        """What a ledger or summary of unknown form quotes of the items that have just left their place."""
        text = text_of(carrier)
        inherited: list[_Held] = []
        for atom in removed:  # what it repeats of its previous version need not be searched again
            if (held := self._held[atom]) and held[0].end:
                same = common_start(text_of(atom), text)
                inherited += [each for each in held if each.end < same]
        known = {held.item for held in inherited}
        found: dict[int, list[_Held]] = {}
        for item in candidates:
            if item in known or not (excerpt := longest_start(item.text, text)):
                continue
            if (
                len(item.text) < LEAST
                and (item.tool or "User: ") not in text[max(0, excerpt.start - 300) : excerpt.start]
            ):
                continue
            held_here = _Held(item, _sight(item, excerpt.length, quoted=True), sum(excerpt))
            rivals = found.setdefault(excerpt.start, [])
            if not rivals or held_here.end > rivals[0].end:  # texts that open alike: the longest match is the real one
                rivals[:] = [held_here]
            elif held_here.end == rivals[0].end:
                rivals.append(held_here)
        return inherited + [held for rivals in found.values() for held in rivals]


_LEAST_IN_PLACE = 8
"""Where a result is known to belong, a shorter match than `LEAST` is evidence enough."""


def _sight(item: TrackedItem, head: int, tail: int = 0, quoted: bool = False) -> VisiblePart:
    if head + tail >= len(item.text):
        return VisiblePart("whole", len(item.text), 0, quoted)
    while head and item.text[head - 1].isspace():  # it may as well be the space before a marker
        head -= 1
    return VisiblePart("cut", head, tail, quoted)


def _worth(visible: VisiblePart) -> tuple[int, bool]:
    return visible.shown, not visible.quoted


def _position(entry: tuple[int, VisiblePart]) -> int:
    return entry[0]


def _results(atoms: Sequence[Atom]) -> int:
    return list(map(type, atoms)).count(ToolResult)
