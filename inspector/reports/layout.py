"""Text laid out for a terminal: aligned columns and wrapped paragraphs."""

import shutil
import textwrap
from collections.abc import Container, Sequence

from click import style

from inspector.text import printable


def columns(header: Sequence[str], rows: Sequence[Sequence[str]], left: Container[int] = ()) -> list[str]:
    """Aligned lines, the header first. Columns are flush right unless `left` has their number."""
    *cells, last = zip(header, *rows, strict=True)
    padded: list[Sequence[str]] = [_padded(column, number in left) for number, column in enumerate(cells)]
    padded.append(last if len(cells) in left else _padded(last, False))
    lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    return [style(lines[0], bold=True), *lines[1:]]


def _padded(column: Sequence[str], flush_left: bool) -> list[str]:
    pad = str.ljust if flush_left else str.rjust
    widths = {cell: _cell_width(cell) for cell in set(column)}
    widest = max(widths.values())
    return [pad(cell, widest - widths[cell] + len(cell)) for cell in column]


def _cell_width(text: str) -> int:
    if text.removeprefix("≥").isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def line_width() -> int:
    """The terminal's width, within what reads well."""
    return max(40, min(shutil.get_terminal_size().columns, 120))


def paragraph(text: str, lead: str = "") -> str:
    """The text wrapped to the terminal, with `lead` before the first line."""
    wrapper = textwrap.TextWrapper(line_width(), lead, " " * len(lead), break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(printable(text))


def severity_heading(text: str, severity: str) -> str:
    """A heading in the colour of a problem or of a hint."""
    return style(text, fg="red" if severity == "problem" else "yellow", bold=True)
