"""A text that is sent at every call with a little more in it, kept as pieces that its versions share.

Joining every version would take time and memory in proportion to the square of the calls.
"""

import re
from typing import NamedTuple

from sessions.chain import EMPTY, Chain, common_length
from sessions.harnesses.origins import marked
from sessions.model import Message, Rope, Text
from sessions.policies.ledger import syntax

EditSteps = list[str | tuple[int, int]]
"""The steps that make a text: a string is itself, and a pair is that slice of the earlier text."""

_LONG = 2**15
"""A text that is no known ledger is left whole until it has this many characters."""
_LABEL_ROOM = 32
_LAST_SAFE_CUT = re.compile(r".*\n(?=[^\s/])", re.DOTALL)


class GrowingText(NamedTuple):
    pieces: Chain[str]
    length: int
    is_ledger: bool
    """It has a known ledger's pieces: a header, then a label and a body for each entry."""

    def edited(self, edit: EditSteps, known: dict[str, str]) -> "GrowingText | None":
        """The next version, unless that is another kind of text. `known` keeps one copy of each piece."""
        first, *rest = edit
        if isinstance(first, str) or first[0]:
            first = (0, 0)
            rest = edit
        unchanged = min([first[1], *(step[0] for step in rest if not isinstance(step, str))])
        kept, length = self._entries_before(unchanged) if self.is_ledger else self._pieces_before(unchanged)
        moved = [step if isinstance(step, str) else (step[0] - length, step[1] - length) for step in rest]
        text = edited("".join(self.pieces.since(kept)), [(0, first[1] - length), *moved])
        if not self.is_ledger:
            pieces = _cut_before(text, unchanged - length) if 2 * unchanged > self.length else []
        elif kept:
            pieces = _ledger_pieces(f"{syntax.OPENING}\n{text}")[1:]
        else:
            pieces = _ledger_pieces(text)
        if not pieces:
            return None
        pieces = [known.setdefault(piece, piece) for piece in pieces]
        same = common_length(self.pieces.since(kept), pieces)
        return GrowingText(self.pieces.first(kept + same).plus(pieces[same:]), length + len(text), self.is_ledger)

    def _entries_before(self, position: int) -> tuple[int, int]:
        """The pieces and characters up to the last entry whose label ends before this position."""
        kept = self.pieces
        length = self.length
        while kept.size > 1 and length + _LABEL_ROOM > position:
            length -= len(kept.last) + len(kept.parent.last)
            kept = kept.parent.parent
        return (kept.size, length) if kept.size > 1 else (0, 0)

    def _pieces_before(self, position: int) -> tuple[int, int]:
        kept = self.pieces
        length = self.length
        while kept.size and length >= position:
            length -= len(kept.last)
            kept = kept.parent
        return kept.size, length


def begun(old: str, edit: EditSteps, *, is_prompt: bool) -> GrowingText | None:
    """The edited text in pieces, if it is a ledger, or a long system prompt that has grown at its end."""
    text = edited(old, edit)
    if pieces := _ledger_pieces(text):
        return GrowingText(EMPTY.plus(pieces), len(text), is_ledger=True)
    if is_prompt and _LONG < len(old) < len(text) and text.startswith(old[: -len(old) // 8]):
        return GrowingText(EMPTY.plus(_cut_before(text, len(old))), len(text), is_ledger=False)
    return None


def edited(old: str, edit: EditSteps) -> str:
    if any(not 0 <= step[0] <= step[1] <= len(old) for step in edit if not isinstance(step, str)):
        raise ValueError("its edit does not fit the earlier text")
    return "".join([step if isinstance(step, str) else old[step[0] : step[1]] for step in edit])


def _cut_before(text: str, position: int) -> list[str]:
    """The text in two, parted at the last place up to this position at which a rope may be cut."""
    cut = _LAST_SAFE_CUT.match(text, 0, position + 2)
    return [text[: cut.end()], text[cut.end() :]] if cut else [text]


def _ledger_pieces(text: str) -> list[str]:
    """Nothing unless the text is a ledger."""
    part = marked(Message("system", (Text(text),)), {}).parts[0]
    return list(part.pieces) if isinstance(part, Rope) else []
