"""The text of a ledger: one numbered entry for each distinct tool call."""

from collections import Counter
from dataclasses import dataclass
from itertools import compress, count
from operator import is_not

from sessions.chain import EMPTY, Chain
from sessions.model import Message, Rope
from sessions.policies.compactor import Setup


@dataclass(eq=False, slots=True)
class _Entry:
    signature: str
    tool: str
    text: str
    line: str = ""
    """All of the entry that follows its number, newline included."""
    reference: str = ""


class Entries:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._entries: list[_Entry] = []
        self._by_signature: dict[str, _Entry] = {}
        self._fetches: Counter[str] = Counter()
        self._weight = setup.scale.weigh(setup.wording.ledger_header + "\n")
        self._pieces: Chain[str] = EMPTY.plus([setup.wording.ledger_header + "\n"])
        self._written: list[str] = []  # the lines in `_pieces`
        self._fresh = 0  # how many of them are known to be the entries' own lines

    def __len__(self) -> int:
        return len(self._entries)

    def fetched(self, signature: str) -> None:
        """Note a call in the newest step. It has no entry yet, but can make its earlier one a repeat."""
        self._fetches[signature] += 1
        if self._kept_whole(signature) and (entry := self._by_signature.get(signature)):
            before = entry.line
            self._write(entry)
            if entry.line != before:
                self._fresh = min(self._fresh, self._entries.index(entry))

    def add(self, signature: str, tool: str, text: str) -> None:
        if entry := self._by_signature.get(signature):
            position = self._entries.index(entry)
            self._fresh = min(self._fresh, position)
            del self._entries[position]
            entry.text, entry.reference = text, ""
        else:
            entry = self._by_signature[signature] = _Entry(signature, tool, text)
            self._weight += self._setup.scale.weigh(_label(len(self._entries)))
        self._entries.append(entry)
        self._write(entry)

    def message(self, room: int | None) -> Message:
        """The ledger, with its oldest results turned into references until it fits in `room` tokens."""
        lines = None if room is None else self._shrunk(room)
        if lines is None:
            start, rest = self._fresh, [entry.line for entry in self._entries[self._fresh :]]
            self._fresh = len(self._entries)
        else:
            start = next(compress(count(), map(is_not, lines, self._written)), len(self._written))
            rest, self._fresh = lines[start:], 0
        self._written[start:] = rest
        numbered = (piece for number, line in enumerate(rest, start) for piece in (_label(number), line))
        pieces = self._pieces = self._pieces.first(1 + 2 * start).plus(numbered)
        return Message("system", (Rope(pieces.parent.plus([pieces.last[:-1]])),), origin="ledger")

    def _kept_whole(self, signature: str) -> bool:
        return self._setup.settings.keep_repeats and self._fetches[signature] > 1

    def _write(self, entry: _Entry) -> None:
        keep, total, shown = self._setup.settings.keep_result_chars, len(entry.text), entry.text
        if total > keep and not self._kept_whole(entry.signature):
            note = self._setup.wording.shortened.format(cut=total - keep, keep=keep, total=total, tool=entry.tool)
            shown = f"{shown[:keep].rstrip()} … {note}"
        line, weigh = f" {entry.signature} = {shown}\n", self._setup.scale.weigh
        if line != entry.line:
            self._weight += weigh(line) - weigh(entry.line)
            entry.line = line

    def _shrunk(self, room: int) -> list[str] | None:
        """The lines that fit, or `None` if the entries' own do."""
        weigh, unit = self._setup.scale
        last = self._entries[-1].line
        excess = self._weight - weigh(last) + weigh(last[:-1]) - room * unit
        if excess <= 0:
            return None
        lines = [entry.line for entry in self._entries]
        for repeats in (False, True):  # what the model asked for twice goes last
            for position, entry in enumerate(self._entries):
                if excess <= 0:
                    return lines
                if self._kept_whole(entry.signature) == repeats:
                    if not entry.reference:
                        shown = self._setup.wording.reference.format(total=len(entry.text), tool=entry.tool)
                        entry.reference = f" {entry.signature} = {shown}\n"
                    lines[position] = entry.reference
                    excess -= weigh(entry.line) - weigh(entry.reference)
        return lines


def _label(position: int) -> str:
    return f"- [{position + 1}]"
