"""The text of a ledger: one numbered entry for each distinct tool call."""

from bisect import bisect_left
from collections import Counter

from msgspec import Struct

from sessions.chain import EMPTY, Chain, Spliced
from sessions.model import Message, Rope
from sessions.policies import knobs
from sessions.policies.compactor import Setup
from sessions.policies.ledger import syntax


class _Entry(Struct, eq=False):
    signature: str
    tool: str
    text: str
    line: str = ""
    """All of the entry that follows its number, newline included."""
    weight: int = 0
    repeat: bool = False
    reference: str = ""
    """The line that stands in for `line` when the ledger must shrink."""
    saving: int = 0


class Entries:
    """Writing a ledger again costs only as much as lies past its first change."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._entries: list[_Entry] = []
        self._by_signature: dict[str, _Entry] = {}
        self._fetches: Counter[str] = Counter()
        self._labels: list[str] = []
        self._whole: Chain[str] = EMPTY.plus([setup.wording.ledger_header + "\n"])  # with no reference in it
        self._front = self._whole  # the ledger as far as it has references
        self._weight = setup.size_rule.weigh(self._whole.last)
        self._unchanged = 0  # how many leading entries are as they were when last written
        # Under a budget, the oldest entries turn into references first, and repeats only after all the others.
        self._saved = [0]  # by turning the first n entries, repeats apart
        self._most_saved = [0]  # the same at its best so far: a reference can be the longer text
        self._repeats: list[int] = []  # positions
        self._turned = (0, 0)  # the position before which ordinary entries are references, and the same for repeats

    def __len__(self) -> int:
        return len(self._entries)

    def fetched(self, signature: str) -> None:
        """Note a call in the newest step. It has no entry yet, but can make its earlier one a repeat."""
        self._fetches[signature] += 1
        if (entry := self._by_signature.get(signature)) and entry.repeat != self._is_repeat(signature):
            self._unchanged = min(self._unchanged, self._entries.index(entry))
            self._write(entry)

    def add(self, signature: str, tool: str, text: str) -> None:
        if entry := self._by_signature.get(signature):
            position = self._entries.index(entry)
            self._unchanged = min(self._unchanged, position)
            del self._entries[position]
            entry.text = text
        else:
            entry = self._by_signature[signature] = _Entry(signature, tool, text)
            self._labels.append(syntax.label(len(self._by_signature)))
            self._weight += self._setup.size_rule.weigh(self._labels[-1])
        self._entries.append(entry)
        self._write(entry)

    def message(self, room: int | None) -> Message:
        """The ledger, with as many results turned into references as it takes to fit in `room` tokens."""
        turned = self._turned if room is None else self._shrink(room)
        changed = [min(now, before) for now, before in zip(turned, self._turned, strict=True) if now != before]
        start = min(self._unchanged, self._turned[0], *changed)
        self._front = self._rewritten(self._front, start, turned[0], turned)
        self._whole = self._rewritten(self._whole, self._unchanged, len(self._entries), (0, 0))
        self._turned, self._unchanged = turned, len(self._entries)
        pieces = self._front if turned[0] == len(self._entries) else self._whole
        pieces = pieces.parent.plus([pieces.last[:-1]])
        if 0 < turned[0] < len(self._entries):
            pieces = Spliced(self._front, pieces)
        return Message("system", (Rope(pieces),), origin="ledger")

    def _rewritten(self, pieces: Chain[str], start: int, stop: int, turned: tuple[int, int]) -> Chain[str]:
        rest: list[str] = []
        for position, entry in enumerate(self._entries[start:stop], start):
            rest += self._labels[position], entry.reference if position < turned[entry.repeat] else entry.line
        return pieces.first(1 + 2 * start).plus(rest)

    def _is_repeat(self, signature: str) -> bool:
        return self._setup.settings[knobs.KEEP_REPEATS] and self._fetches[signature] > 1

    def _write(self, entry: _Entry) -> None:
        settings = self._setup.settings
        wording = self._setup.wording
        weigh = self._setup.size_rule.weigh
        keep, total, shown = settings[knobs.KEEP_CHARS], len(entry.text), entry.text
        entry.repeat = self._is_repeat(entry.signature)
        if total > keep and not entry.repeat:
            note = wording.shortened.format(cut=total - keep, keep=keep, total=total, tool=entry.tool)
            shown = syntax.shortened(shown[:keep], note)
        entry.line = syntax.line(entry.signature, shown)
        if settings[knobs.MAX_TOKENS] is not None:
            entry.reference = syntax.line(entry.signature, wording.reference.format(total=total, tool=entry.tool))
            self._weight -= entry.weight
            entry.weight = weigh(entry.line)
            self._weight += entry.weight
            entry.saving = entry.weight - weigh(entry.reference)

    def _shrink(self, room: int) -> tuple[int, int]:
        start = self._unchanged
        del self._saved[start + 1 :], self._most_saved[start + 1 :], self._repeats[bisect_left(self._repeats, start) :]
        for position, entry in enumerate(self._entries[start:], start):
            self._saved.append(self._saved[-1] + (0 if entry.repeat else entry.saving))
            self._most_saved.append(max(self._most_saved[-1], self._saved[-1]))
            if entry.repeat:
                self._repeats.append(position)

        weigh, unit = self._setup.size_rule
        last = self._entries[-1]
        excess = self._weight - last.weight + weigh(last.line[:-1]) - room * unit
        if (ordinary := bisect_left(self._most_saved, excess)) <= len(self._entries):
            return ordinary, 0
        excess -= self._saved[-1]
        for position in self._repeats:
            excess -= self._entries[position].saving
            if excess <= 0:
                return len(self._entries), position + 1
        return len(self._entries), len(self._entries)
