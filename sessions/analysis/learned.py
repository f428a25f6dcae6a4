"""Read off a recording the sentences that its compaction used, and the numbers that they give away."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field

from sessions.analysis.visibility import Visibility
from sessions.model import Text, ToolResult
from sessions.policies.caps import earlier_cap
from sessions.policies.offload import OFFLOADED
from sessions.policies.wording import Wording
from sessions.providers.generated import LEDGER, NOTE

_SHORTENED = re.compile(r" … (\[shortened: [^\]\n]*\])\n?\Z")
_REFERENCE = re.compile(r" (\S+?)\(.*\) = (\[result not shown: [^\]\n]*\])\n?\Z")
_OMITTED = re.compile(r"\((\d+) earlier messages?[^)\n]*\)")
_NUMBER = re.compile(r"\d+(?:,\d{3})*")


@dataclass
class Learned:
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

    def study(self, visibility: Visibility) -> None:
        placeholders: Counter[str] = Counter()
        for atom in dict.fromkeys(atom for change in visibility.changes for atom in change.added):
            if isinstance(atom, str):
                self._piece(atom, visibility)
            elif isinstance(atom, Text) and atom.text.startswith(NOTE):
                self._note(atom.text)
            elif isinstance(atom, ToolResult):
                if marker := earlier_cap(atom.text):
                    self.cap, total = (int(number.replace(",", "")) for number in marker.group(2, 3))
                    self.sentences["capped"] = _template(marker[1], keep=self.cap, total=total)
                elif atom.text.startswith(OFFLOADED):
                    self.offloads = True
                elif len(atom.text) < 200 and not visibility.held_by(atom):
                    placeholders[atom.text] += 1
        if len(placeholders) == 1:
            self.sentences["cleared"] = next(iter(placeholders))

    def _piece(self, piece: str, visibility: Visibility) -> None:
        if piece.startswith(LEDGER):
            self.sentences["ledger_header"] = piece.partition("\n")[0]
        elif not piece.endswith(("]", "]\n")):
            return
        elif held := visibility.held_by(piece):
            (row, sight), marker = held[0], _SHORTENED.search(piece, max(0, len(piece) - 600))
            if marker and sight.state == "cut":
                total = len(row.text)
                stated = [int(number.replace(",", "")) for number in _NUMBER.findall(marker[1])]
                for keep in (guess for number in stated for guess in (number, total - number)):
                    # At exactly half, the part kept cannot be told from the part cut.
                    if 0 <= keep < total and len(row.text[:keep].rstrip()) == sight.head:
                        if 2 * keep != total or "shortened" not in self.sentences:
                            self._shortened(marker[1], row.tool, keep, total)
                        break
        elif marker := _REFERENCE.match(piece):
            total = int(_NUMBER.findall(marker[2] + "0")[0].replace(",", ""))
            self.sentences["reference"] = _template(marker[2], marker[1], total=total)
        elif (marker := _SHORTENED.search(piece)) and (numbers := _NUMBER.findall(marker[1])):
            # So little is kept that the excerpt identifies no result; the largest number is the total.
            shown = piece[: marker.start()].rpartition(") = ")[2]
            total = max(int(number.replace(",", "")) for number in numbers)
            self._shortened(marker[1], piece[1:].partition("(")[0], len(shown), total, sure=False)

    def _shortened(self, sentence: str, tool: str, keep: int, total: int, sure: bool = True) -> None:
        template = _template(sentence, tool, keep=keep, cut=total - keep, total=total)
        if sure or ("shortened" not in self.sentences and template.count(":,}") > 1):
            self.sentences["shortened"], self.keep_chars = template, keep

    def _note(self, text: str) -> None:
        self.sentences["note_header"], *lines = text.split("\n")
        if lines and (omitted := _OMITTED.fullmatch(lines[0])):
            self.sentences["omitted"] = _escaped(lines.pop(0)).replace(omitted[1], "{count}", 1)
            self.note_messages = len(lines)
        self.note_lines += [line.partition(": ")[2] for line in lines]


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
