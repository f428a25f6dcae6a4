"""How a ledger is written and read. Nothing else knows its syntax.

A ledger is a header line and then entries of the form `- [3] tool(arguments) = text`. As a rope its pieces are the
header, then each entry's label and each entry's line in turn.
"""

import re
from collections.abc import Container

OPENING = "Facts already gathered"
NOTE_OPENING = "Earlier in this conversation"

SHORTENED = re.compile(r" … (\[shortened: [^\]\n]*\])")
"""What follows the part of a result that an entry keeps."""
REFERENCE = re.compile(r"\[result not shown: [^\]\n]*\]")
"""What stands in for a result of which an entry keeps nothing."""
OMITTED = re.compile(r"\((\d+) earlier messages?[^)\n]*\)")
"""The line with which a history note counts what it leaves out."""

_LABEL = re.compile(r"- \[\d+\]")
_BEFORE_ENTRY = re.compile(rf"\n({_LABEL.pattern})(?= )")
_CALL_END = ") = "


def label(number: int) -> str:
    return f"- [{number}]"


def line(signature: str, shown: str) -> str:
    """All of an entry that follows its label."""
    return f" {signature} = {shown}\n"


def shortened(kept: str, marker: str) -> str:
    return f"{kept.rstrip()} … {marker}"


def pieces(text: str) -> list[str]:
    split = _BEFORE_ENTRY.split(text)
    split[:-1:2] = [piece + "\n" for piece in split[:-1:2]]
    return split


def is_label(piece: str) -> bool:
    return bool(_LABEL.fullmatch(piece))


def most_pieces(result: str) -> int:
    """How many pieces the line of this result can fall into, since a result may imitate entries itself."""
    return 1 + 2 * result.count("\n- [")


def split_line(piece: str, signatures: Container[str] | None = None) -> tuple[str, int]:
    """A line's call, and where its text starts; an empty call if it has none, or none of these."""
    end = piece.find(_CALL_END)
    while end >= 0 and signatures is not None and piece[1 : end + 1] not in signatures:
        end = piece.find(_CALL_END, end + 1)
    return (piece[1 : end + 1], end + len(_CALL_END)) if end >= 0 else ("", 0)


def is_reference(piece: str) -> bool:
    """Whether a line keeps nothing of its result."""
    return f"{_CALL_END}[result not shown: " in piece
