"""Read off a recording the sentences that its compaction used, and the numbers that they give away."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field

from sessions.analysis.changes import text_of
from sessions.analysis.items import TrackedItem, TrackedItems
from sessions.analysis.visibility import Visibility
from sessions.excerpts import common_start
from sessions.model import Text, ToolResult
from sessions.policies.caps import earlier_cap
from sessions.policies.ledger import syntax
from sessions.policies.offload import OFFLOADED
from sessions.policies.wording import Wording

_SHORTENED = re.compile(r" … (\[shortened: [^\]\n]*\])")
_REFERENCE = re.compile(r"\[result not shown: [^\]\n]*\]")
_OMITTED = re.compile(r"\((\d+) earlier messages?[^)\n]*\)")
_NUMBER = re.compile(r"\d+(?:,\d{3})*")


@dataclass
class RecordedWording:
    sentences: dict[str, str] = field(default_factory=dict)
    """Fields of `Wording`."""
    keep_chars: int | None = None
    """As a ledger's own marker states it."""
    cap: int | None = None
    note_lines: list[str] = field(default_factory=list)
    """The quoted messages of every history note."""
    note_messages: int | None = None
    offloads: bool = False

    @property
    def wording(self) -> Wording:
        return Wording(**self.sentences)

    def study(self, visibility: Visibility, items: TrackedItems) -> None:  # noqa: C901
        placeholders: Counter[str] = Counter()
        quoted = None
        unread = dict.fromkeys((atom for change in visibility.changes for atom in change.added), True)
        for atom in unread:
            if isinstance(atom, str):
                if atom.startswith(syntax.OPENING):
                    self.sentences["ledger_header"] = atom.partition("\n")[0]
                elif not quoted and "[shortened: " in atom:
                    quoted = _SHORTENED.search(atom)
            elif isinstance(atom, Text) and atom.text.startswith(syntax.NOTE_OPENING):
                self._note(atom.text)
            elif isinstance(atom, ToolResult):
                if marker := earlier_cap(atom.text):
                    self.cap, total = _numbers(marker[1])[:2]
                    self.sentences["capped"] = _template(marker[1], keep=self.cap, total=total)
                elif atom.text.startswith(OFFLOADED):
                    self.offloads = True
                elif len(atom.text) < 200 and not visibility.held_by(atom):
                    placeholders[atom.text] += 1
        if len(placeholders) == 1:
            self.sentences["cleared"] = next(iter(placeholders))
        for change in visibility.changes if "ledger_header" in self.sentences else ():
            for position, atom in enumerate(change.added):
                if isinstance(atom, str) and unread.pop(atom, False):
                    candidates, offset = items.entry(atom)
                    for item in candidates[-3:]:
                        pieces = change.added[position : position + 1 + 2 * item.text.count("\n- [")]
                        self._entry(item, "".join(map(text_of, pieces))[offset:])
        if quoted and "shortened" not in self.sentences:  # nothing was cut, but a result quotes the sentence
            stated, tool = _numbers(quoted[1]), re.search(r"call (\S+) ", quoted[1])
            if tool and len(stated) == 2:
                keep = stated[0] if "first" in quoted[1] else stated[1] - stated[0]
                self._shortened(quoted[1], tool[1], keep, stated[1])

    def _shortened(self, sentence: str, tool: str, keep: int, total: int) -> None:
        # Two of the three numbers can be equal, and then only the words tell which is meant.
        numbers = {"keep": keep, "total": total} if "first" in sentence else {"cut": total - keep, "total": total}
        self.sentences["shortened"] = _template(sentence, tool, **(numbers | {"keep": keep, "cut": total - keep}))

    def _entry(self, item: TrackedItem, shown: str) -> None:
        """Read the marker that follows as much of a result as its entry shows. A result may imitate one itself."""
        if shown.startswith(item.text) and shown[len(item.text) : len(item.text) + 1] in ("", "\n"):
            return
        total = len(item.text)
        if (marker := _REFERENCE.match(shown)) and total in _numbers(marker[0]):
            self.sentences["reference"] = _template(marker[0], item.tool, total=total)
        elif marker := _SHORTENED.search(shown, max(0, common_start(item.text, shown) - 16)):
            guesses = (
                guess for number in _numbers(marker[1]) for guess in (number, total - number) if 0 <= guess < total
            )
            keep = next((guess for guess in guesses if item.text[:guess].rstrip() == shown[: marker.start()]), None)
            if keep is not None:
                self._shortened(marker[1], item.tool, keep, total)
                self.keep_chars = keep

    def _note(self, text: str) -> None:
        self.sentences["note_header"], *lines = text.split("\n")
        if lines and (omitted := _OMITTED.fullmatch(lines[0])):
            self.sentences["omitted"] = _escaped(lines.pop(0)).replace(omitted[1], "{count}", 1)
            self.note_messages = len(lines)
        self.note_lines += [line.partition(": ")[2] for line in lines]


def _numbers(text: str) -> list[int]:
    return [int(number.replace(",", "")) for number in _NUMBER.findall(text)]


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _template(sentence: str, tool: str = "", **numbers: int) -> str:
    """The sentence with fields in place of the tool's name and these numbers, each used once and in this order."""
    template = _escaped(sentence)
    if tool:
        name = rf"(?<![\w-]){re.escape(_escaped(tool))}(?![\w-])"
        mention = re.search(rf"(?:call|call to) ({name})", template) or re.search(f"({name})", template)
        if mention:
            template = f"{template[: mention.start(1)]}{{tool}}{template[mention.end(1) :]}"

    def as_field(number: re.Match[str]) -> str:
        name = next((name for name, value in numbers.items() if f"{value:,}" == number[0]), None)
        if name is None:
            return number[0]
        del numbers[name]
        return f"{{{name}:,}}"

    return _NUMBER.sub(as_field, template)
