"""Read off a recording the sentences that its compaction used, and the numbers that they give away."""

from __future__ import annotations

import re
from collections import Counter

from sessions.analysis.changes import Atom, text_of
from sessions.analysis.inspection import Inspection
from sessions.analysis.items import TrackedItem, TrackedItems
from sessions.analysis.visibility import Visibility
from sessions.excerpts import common_start
from sessions.model import Text, ToolResult
from sessions.policies.clues import Wordings
from sessions.policies.ledger import syntax
from sessions.policies.mechanisms.caps import earlier_cap
from sessions.policies.offload import OFFLOADED

_NUMBER = re.compile(r"\d{1,15}(?:,\d{3}){0,4}")
_LONGEST_PLACEHOLDER = 200
_KEPT_WORDS = re.compile(r"(first|showing|kept|only) $")
_CUT_WORDS = re.compile(
    r" (more |of (its |the )?[\d,]+ )?(characters|chars)( are| were)? (left|omitted|cut|removed|not)"
)


def recorded_wording(run: Inspection) -> Wordings:
    reader = _Reader()
    for name in run.step_threads:
        reader.read(run.visibility(name), run.items(name))
    return reader.found


class _Reader:
    def __init__(self) -> None:
        self.found = Wordings()
        self._sentences = self.found.sentences
        self._ambiguous = False  # the sentence for a cut was learned from one that kept exactly half

    def read(self, visibility: Visibility, items: TrackedItems) -> None:
        atoms = dict.fromkeys(atom for change in visibility.changes for atom in change.added)
        self._results([atom for atom in atoms if isinstance(atom, ToolResult)], visibility)
        for atom in atoms:
            if isinstance(atom, str) and atom.startswith(syntax.OPENING):
                self._sentences["ledger_header"] = atom.partition("\n")[0]
            elif isinstance(atom, Text) and atom.text.startswith(syntax.NOTE_OPENING):
                self._note(atom.text)
        if "ledger_header" in self._sentences:
            self._entries(visibility, items)
        if "shortened" not in self._sentences:
            self._quoted_sentence([atom for atom in atoms if isinstance(atom, str)])
        self._quotations(visibility)

    def _results(self, results: list[ToolResult], visibility: Visibility) -> None:
        placeholders: Counter[str] = Counter()
        for result in results:
            text = result.text
            if marker := earlier_cap(text):
                self.found.cap, total = _numbers(marker[1])[:2]
                self._sentences["capped"] = _template(marker[1], keep=self.found.cap, total=total)
            elif (
                0 < len(text) < _LONGEST_PLACEHOLDER
                and not text.startswith(OFFLOADED)
                and not visibility.held_by(result)
            ):
                placeholders[text] += 1
        if len(placeholders) == 1:
            self._sentences["cleared"] = next(iter(placeholders))

    def _quotations(self, visibility: Visibility) -> None:
        for item, track in visibility.tracks.items():
            for _, visible in track:
                self.found.quotes |= visible.quoted
                if visible.quoted and visible.state == "cut" and item.kind == "result":
                    self.found.quoted_cuts.append(visible.head)
                elif visible.quoted and visible.state == "whole" and len(item.tool_uses) == 1:
                    self.found.quoted_wholes.append(visible.head)

    def _entries(self, visibility: Visibility, items: TrackedItems) -> None:
        read: set[Atom] = set()
        for change in visibility.changes:
            for position, atom in enumerate(change.added):
                if isinstance(atom, str) and atom not in read:
                    read.add(atom)
                    candidates, offset = items.entry(atom)
                    for item in candidates[-3:]:
                        pieces = change.added[position : position + syntax.most_pieces(item.text)]
                        self._entry(item, "".join(map(text_of, pieces))[offset:])

    def _entry(self, item: TrackedItem, shown: str) -> None:
        """Read the marker that follows as much of a result as its entry shows. A result may imitate one itself."""
        total = len(item.text)
        if shown.startswith(item.text) and shown[total : total + 1] in ("", "\n"):
            return
        if (marker := syntax.REFERENCE.match(shown)) and total in _numbers(marker[0]):
            self._sentences["reference"] = _template(marker[0], item.tool, total=total)
        elif marker := syntax.SHORTENED.search(shown, max(0, common_start(item.text, shown) - 16)):
            guesses = (guess for number in _numbers(marker[1]) for guess in (number, total - number))
            fitting = (n for n in guesses if 0 <= n < total and item.text[:n].rstrip() == shown[: marker.start()])
            if (keep := next(fitting, None)) is not None:
                self._shortened(marker[1], item.tool, keep, total)
                self.found.keep_chars = keep

    def _quoted_sentence(self, pieces: list[str]) -> None:
        """Where nothing was cut, a result may still quote the sentence."""
        quoted = next(filter(None, map(syntax.SHORTENED.search, pieces)), None)
        tool = quoted and re.search(r"call (\S+) ", quoted[1])
        if quoted and tool and len(stated := _numbers(quoted[1])) == 2:
            keep = stated[0] if _states_what_is_kept(quoted[1]) else stated[1] - stated[0]
            self._shortened(quoted[1], tool[1], keep, stated[1])

    def _shortened(self, sentence: str, tool: str, keep: int, total: int) -> None:
        """Two of the three numbers can be equal. Then the words tell which is meant, unless another cut does."""
        if "shortened" in self._sentences and not self._ambiguous:
            return
        self._ambiguous = len({keep, total - keep, total}) < 3
        kept, cut = {"keep": keep}, {"cut": total - keep}
        numbers = kept | {"total": total} | cut if _states_what_is_kept(sentence) else cut | {"total": total} | kept
        self._sentences["shortened"] = _template(sentence, tool, **numbers)

    def _note(self, text: str) -> None:
        self._sentences["note_header"], *lines = text.split("\n")
        if lines and (omitted := syntax.OMITTED.fullmatch(lines[0])):
            self._sentences["omitted"] = _escaped(lines.pop(0)).replace(omitted[1], "{count}", 1)
            self.found.note_messages = len(lines)
        self.found.note_lines += [line.partition(": ")[2] for line in lines]


def _states_what_is_kept(sentence: str) -> bool:
    """Whether a marker's first number is how much it shows, as in "10 of 20 characters", or how much it leaves out."""
    number = _NUMBER.search(sentence)
    if not number or _KEPT_WORDS.search(sentence, 0, number.start()):
        return True
    return not _CUT_WORDS.match(sentence, number.end())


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
