"""A line of the screen as spans of text. Every span is made printable here, and none is ever read as markup."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from textual.strip import Strip

from inspector.text import printable
from inspector.tui.widgets.theme import style
from sessions.errors import InputError
from sessions.user_patterns import UserPattern


class Span(NamedTuple):
    text: str
    ink: str = ""
    click: Callable[[], object] | None = None


Line = Sequence[Span]

GAP = Span(" ")
"""What follows it is set against the right edge, and what precedes it gives way."""

DOT = Span(" · ", "faint")


def shown(text: str) -> str:
    return printable(text).replace("\t", "    ").replace("\n", " ")


def width_of(line: Line) -> int:
    return sum(cell_len(span.text) for span in line)


def fit(line: Line, width: int) -> list[Span]:
    """The line, printable and exactly this wide."""
    gap = next((n for n, span in enumerate(line) if span is GAP), len(line))
    spans = [Span(shown(text), ink, click) for text, ink, click in line]
    right = clipped(spans[gap:], width)
    left = clipped(spans[:gap], room := width - width_of(right))
    return [*left, Span(" " * (room - width_of(left))), *right]


def clipped(spans: list[Span], width: int) -> list[Span]:
    if width_of(spans) <= width:
        return spans
    for n, span in enumerate(spans):
        if (size := cell_len(span.text)) >= width:
            return [*spans[:n], span._replace(text=set_cell_size(span.text, width - 1) + "…" if width > 0 else "")]
        width -= size
    return spans


def joined(parts: Sequence[Line], width: int, between: Span = DOT) -> list[Span]:
    """As many of the parts as fit whole. The first is always there."""
    line: list[Span] = []
    for part in filter(width_of, parts):
        longer = [*line, between, *part] if line else list(part)
        if not line or width_of(longer) <= width:
            line = longer
    return line


def bar(share: float, width: int, ink: str) -> Span:
    """A bar that is `width` cells long at a share of 1, padded to that width."""
    halves = max(1, round(min(share, 1) * width * 2)) if share > 0 else 0
    return Span(("━" * (halves // 2) + "╸" * (halves % 2))[:width].ljust(width), ink)


def clicked(line: Line, x: int) -> Callable[[], object] | None:
    for span in line:
        if (x := x - cell_len(span.text)) < 0:
            return span.click
    return None


def strip(line: Line, paper: str, dark: bool, sought: UserPattern | None = None) -> Strip:
    """A fitted line, ready for the terminal."""
    segments = []
    for text, ink, _ in line:
        plain, start = style(f"text on {paper} {ink}", dark), 0
        for begin, end in _matches(sought, text):
            segments.append(Segment(text[start:begin], plain))
            segments.append(Segment(text[begin:end], style("bold underline paper on warn", dark)))
            start = end
        segments.append(Segment(text[start:], plain))
    return Strip(segments)


def merged(cells: Sequence[Span]) -> list[Span]:
    """Equal neighbours as one span, which is far quicker to draw."""
    return [cell._replace(text=cell.text * len(list(same))) for cell, same in groupby(cells)]


def _matches(sought: UserPattern | None, text: str) -> list[tuple[int, int]]:
    """A pattern that has run out of time highlights nothing. The search itself tells the user."""
    with suppress(InputError):
        return [found.span() for found in sought.finditer(text)] if sought else []
    return []
