"""Break a text into screen lines from any offset, at a cost that does not depend on the text's length."""

from bisect import bisect_right

from rich.cells import cell_len

from inspector.tui.widgets.spans import shown

STRETCH = 8192
"""A longer paragraph also breaks at multiples of this, so that its lines can be found without reading all of it."""


def line_end(text: str, start: int, width: int) -> int:
    """Where the line that begins at `start` ends, its newline or last space included."""
    limit = (start // STRETCH + 1) * STRETCH
    ahead = text[start : start + width + 1]
    if start + width >= limit and _breaks_at(text, limit):
        ahead = ahead[: limit - start]
    line, newline, _ = ahead.partition("\n")
    room = width
    if not line.isascii() or "\t" in line:
        room = max(1, bisect_right(range(1, len(line) + 1), width, key=lambda size: cell_len(shown(line[:size]))))
    if len(line) <= room:
        return start + len(line) + len(newline)
    space = line.rfind(" ", room // 2, room + 1)
    if space <= 0 and _next_word_fits(text, start + line.rfind(" ", 0, room) + 1, room):
        space = line.rfind(" ", 0, room)
    if space <= 0:
        space = max(line.rfind(mark, room // 3, room) for mark in "(/=")
    if space <= 0:
        space = line.rfind("_", room // 3, room)
    return start + (space + 1 if space > 0 else room)


def wrapped(text: str, width: int) -> list[str]:
    """All the lines of a short text."""
    lines, start = [], 0
    while start < len(text):
        end = line_end(text, start, width)
        lines.append(text[start:end].rstrip())
        start = end
    return lines


def boxed(text: str, width: int, height: int) -> list[str]:
    """Exactly `height` lines. A text that needs more ends in an ellipsis."""
    lines = wrapped(text, width)
    if len(lines) > height:
        last = lines[height - 1]
        lines[height - 1] = last[: line_end(last, 0, width - 1)].rstrip() + "…"
    return (lines + [""] * height)[:height]


def _next_word_fits(text: str, start: int, width: int) -> bool:
    ahead = text[start : start + width + 1]
    return len(ahead) <= width or any(mark in ahead for mark in " =\n")


def line_start(text: str, offset: int, width: int) -> int:
    """Where the line that holds `offset` begins."""
    offset = max(0, min(offset, len(text) - 1))
    stretch = offset // STRETCH * STRETCH
    start = text.rfind("\n", max(0, stretch - STRETCH), offset) + 1 or stretch
    while start < offset and (end := line_end(text, start, width)) <= offset:
        start = end
    return start


def _breaks_at(text: str, offset: int) -> bool:
    return text.find("\n", offset - STRETCH, offset) < 0
