"""How much of each tool result and user message was in view at each call.

It is worked out from content, so it holds for recordings and simulations alike, whatever wording a ledger, summary or
placeholder uses and whatever markers a result imitates.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from sessions.analysis.changes import Atom, Change, changes, text_of
from sessions.analysis.items import Row, Rows
from sessions.analysis.transcript import Fetch, Transcript
from sessions.excerpts import LEAST, common_end, common_start, longest_start
from sessions.model import Call, Text, ToolResult

State = Literal["not yet", "whole", "cut", "gone"]


class Sight(NamedTuple):
    """What a call could see of a row: its first `head` and last `tail` characters."""

    state: State
    head: int = 0
    tail: int = 0
    quoted: bool = False
    """Inside a ledger or summary, and not as a message of its own."""

    @property
    def shown(self) -> int:
        return self.head + self.tail

    def covers(self, row: Row, start: int, end: int) -> bool:
        return end <= self.head or (start >= len(row.text) - self.tail and self.tail > 0)


NOT_YET, GONE = Sight("not yet"), Sight("gone")


class Tally(NamedTuple):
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
    row: Row
    sight: Sight
    end: int = 0
    """Where the quotation ends in its atom, if it had to be searched for."""


class Visibility:
    """For one thread. Positions count that thread's calls."""

    def __init__(self, transcript: Transcript, rows: Rows, calls: Sequence[Call]) -> None:
        self.rows = rows.all
        self.changes = list(changes(calls))
        self.tracks: dict[Row, list[tuple[int, Sight]]] = {row: [] for row in rows.all}
        """For each row, the positions at which its sight changes."""
        self.tallies: list[Tally] = []
        self._rows = rows
        self._unanswered = {rows.wanted(fetch): fetch for fetch in transcript.moments[-1].asked}
        self._held: dict[Atom, Sequence[_Held]] = {}
        self._sights: dict[Row, list[Sight]] = {row: [] for row in rows.all}
        self._fetches: dict[str, list[Fetch]] = {}  # by result id
        self._states: Counter[State] = Counter()
        self._follow(transcript, calls)

    def at(self, row: Row, position: int) -> Sight:
        track = self.tracks[row]
        found = bisect_right(track, position, key=_position)
        return track[found - 1][1] if found else NOT_YET

    def repeats(self, row: Row) -> list[int]:
        """The calls that asked for a result that had already arrived, including a last one that got no answer."""
        fetches = row.fetches[1:] + ([self._unanswered[row]] if row in self._unanswered else [])
        return [fetch.asked for fetch in fetches if fetch.asked is not None and fetch.asked >= row.arrived]

    def held_by(self, atom: Atom) -> list[tuple[Row, Sight]]:
        """The rows that a part of a message, or a piece of a ledger, shows."""
        return [(held.row, held.sight) for held in self._held.get(atom, ())]

    def _follow(self, transcript: Transcript, calls: Sequence[Call]) -> None:
        arrivals: dict[int, list[Row]] = {}
        for row in self.rows:
            arrivals.setdefault(row.arrived, []).append(row)
        results = ledgers = 0
        losing = False
        for position, change in enumerate(self.changes):
            for fetch in self._rows.arriving[position]:
                self._arrive(fetch, position)
            touched = dict.fromkeys(arrivals.get(position, ()))
            for atom in change.removed:
                for row, sight, _ in self._held[atom]:
                    self._sights[row].remove(sight)
                    touched[row] = None
            self._identify(change, touched, position)
            for atom in change.added:
                for row, sight, _ in self._held[atom]:
                    self._sights[row].append(sight)
                    touched[row] = None
            for row in touched:
                self._settle(row, position)

            results += _results(change.added) - _results(change.removed)
            ledgers += change.ledgers
            was_losing = losing
            if change.removed or change.added:
                losing = not transcript.moments[position].branched and self._loses(change)
            starts = (losing and not was_losing) or bool(calls[position].compaction)
            self.tallies.append(Tally(results, self._states["cut"], self._states["gone"], ledgers > 0, starts))

    def _arrive(self, fetch: Fetch, position: int) -> None:
        assert fetch.result
        self._fetches.setdefault(fetch.result.id, []).append(fetch)
        row = self._rows.of[fetch]
        # Without distinct ids, two calls can get the very same result. It then stands for both.
        if (twins := self._held.get(fetch.result)) and row.arrived == position and twins[-1].row is not row:
            self._held[fetch.result] = [*twins, twins[0]._replace(row=row)]
            self._sights[row] += [sight for sight in self._sights[twins[0].row] if not sight.quoted]

    def _loses(self, change: Change) -> bool:
        """Whether a result or a user's message stopped being sent as it was."""
        left = [atom for atom in change.removed if any(not held.sight.quoted for held in self._held[atom])]
        return bool(left) and not set(change.added).issuperset(left)

    def _settle(self, row: Row, position: int) -> None:
        sights, track = self._sights[row], self.tracks[row]
        sight = sights[0] if len(sights) == 1 else max(sights, key=_worth, default=GONE)
        if not track or track[-1][1] != sight:
            if row.kind == "result":
                self._states[track[-1][1].state if track else "not yet"] -= 1
                self._states[sight.state] += 1
            track.append((position, sight))

    def _identify(self, change: Change, candidates: Iterable[Row], position: int) -> None:
        """Work out what each atom that was never seen before holds."""
        carriers: list[Text | str] = []
        for index, atom in enumerate(change.added):
            if atom in self._held:
                continue
            self._held[atom] = ()
            if isinstance(atom, ToolResult):
                self._held[atom] = self._in_result(atom)
            elif isinstance(atom, Text) and (row := self._rows.said.get(atom.text)) and row.arrived <= position:
                self._held[atom] = [_Held(row, _sight(row, len(row.text)))]
            elif isinstance(atom, str) and (entry := self._in_entry(atom, change.added, index, position)) is not None:
                self._held[atom] = entry
            elif isinstance(atom, Text) or (isinstance(atom, str) and not _LABEL.fullmatch(atom)):
                carriers.append(atom)
        if carriers:
            placed = {held.row for atom in change.added for held in self._held[atom] if held.sight.state == "whole"}
            for carrier in carriers:
                self._held[carrier] = self._in_text(carrier, [r for r in candidates if r not in placed], change.removed)

    def _in_result(self, result: ToolResult) -> Sequence[_Held]:
        """A result message holds its own call's result, whole or in part, or an earlier one that was reused."""
        best: list[_Held] = []
        for fetch in reversed(self._fetches.get(result.id, ())):
            row = self._rows.of[fetch]
            if whole := row if row.text == result.text else self._rows.results.get((row.signature, result.text)):
                twins = (self._rows.of[each] for each in self._rows.arriving[row.arrived] if each.result == result)
                rows = [whole] if len(self._fetches[result.id]) == 1 else dict.fromkeys([whole, *twins])
                return [_Held(each, _sight(each, len(each.text))) for each in rows]
            if not best:
                excerpt, tail = longest_start(row.text, result.text), common_end(row.text, result.text)
                head = excerpt.length if excerpt else 0
                if not head and (start := common_start(row.text, result.text)) >= _LEAST_IN_PLACE:
                    head = start
                if head or tail:
                    best = [_Held(row, _sight(row, head, tail))]
        return best

    def _in_entry(self, piece: str, atoms: Sequence[Atom], index: int, position: int) -> Sequence[_Held] | None:
        """What a piece of the form ` tool(arguments) = text` shows of that call's results."""
        rows, offset = self._rows.entry(piece)
        if not rows:
            return None
        best = None
        for row in reversed(rows):
            if row.arrived > position:
                continue
            text, following = piece, index + 1
            head = common_start(row.text, text, offset)
            # A result that imitates an entry is spread over several pieces.
            while offset + head == len(text) and following < len(atoms) and isinstance(more := atoms[following], str):
                text, following = text + more, following + 1
                head = common_start(row.text, text, offset)
            whole = head == len(row.text) and text[offset + head : offset + head + 1] in ("", "\n")
            if whole:
                return [_Held(row, _sight(row, head, quoted=True))]
            if _LEAST_IN_PLACE <= head < len(row.text) and (best is None or head > best.sight.head):
                best = _Held(row, _sight(row, head, quoted=True))
        return [best] if best else []

    def _in_text(self, carrier: Text | str, candidates: Sequence[Row], removed: Sequence[Atom]) -> Sequence[_Held]:
        """What a ledger or summary of unknown form quotes of the rows that have just left their place."""
        text = text_of(carrier)
        inherited: list[_Held] = []
        for atom in removed:  # what it repeats of its previous version need not be searched again
            if (held := self._held[atom]) and held[0].end:
                same = common_start(text_of(atom), text)
                inherited += [each for each in held if each.end < same]
        known = {held.row for held in inherited}
        found: dict[int, list[_Held]] = {}
        for row in candidates:
            if row in known or not (excerpt := longest_start(row.text, text)):
                continue
            if (
                len(row.text) < LEAST
                and (row.tool or "User: ") not in text[max(0, excerpt.start - 300) : excerpt.start]
            ):
                continue
            held_here = _Held(row, _sight(row, excerpt.length, quoted=True), sum(excerpt))
            rivals = found.setdefault(excerpt.start, [])
            if not rivals or held_here.end > rivals[0].end:  # texts that open alike: the longest match is the real one
                rivals[:] = [held_here]
            elif held_here.end == rivals[0].end:
                rivals.append(held_here)
        return inherited + [held for rivals in found.values() for held in rivals]


_LABEL = re.compile(r"- \[\d+\]")
_LEAST_IN_PLACE = 8
"""Where a result is known to belong, a shorter match than `LEAST` is evidence enough."""


def _sight(row: Row, head: int, tail: int = 0, quoted: bool = False) -> Sight:
    if head + tail >= len(row.text):
        return Sight("whole", len(row.text), 0, quoted)
    while head and row.text[head - 1].isspace():  # it may as well be the space before a marker
        head -= 1
    return Sight("cut", head, tail, quoted)


def _worth(sight: Sight) -> tuple[int, bool]:
    return sight.shown, not sight.quoted


def _position(entry: tuple[int, Sight]) -> int:
    return entry[0]


def _results(atoms: Sequence[Atom]) -> int:
    return list(map(type, atoms)).count(ToolResult)
