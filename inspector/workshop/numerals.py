"""A figure in solid strokes, as large as its room allows, to be read from the back of a room."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.style import Style
from rich.text import Text

_ROWS = (
    "███  █  ███ ███ █ █ ███ ███ ███ ███ ███    ",
    "█ █ ██    █   █ █ █ █   █     █ █ █ █ █    ",
    "█ █  █  ███ ███ ███ ███ ███   █ ███ ███ ███",
    "█ █  █  █     █   █   █ █ █   █ █ █   █    ",
    "███ ███ ███ ███   █ ███ ███   █ ███ ███    ",
    "                                           ",
)
_SHAPES = {sign: [row[4 * n : 4 * n + 3] for row in _ROWS] for n, sign in enumerate("0123456789-")}
_SHAPES |= {".": list("    █ "), ",": list("    ██")}
_HALVES = {"  ": " ", "█ ": "▀", " █": "▄", "██": "█"}


def _large(sign: str) -> list[str]:
    if sign not in _SHAPES:
        return [f"{sign if y == 2 else ' '}  " for y in range(6)]
    return ["".join(dot * 2 for dot in f"{row} ") for row in _SHAPES[sign]]


def _small(sign: str) -> list[str]:
    if sign not in _SHAPES:
        return ["  ", f"{sign} ", "  "]
    rows = _SHAPES[sign]
    return ["".join(_HALVES[a + b] for a, b in zip(rows[y], rows[y + 1], strict=True)) + " " for y in (0, 2, 4)]


def drawn(figures: Sequence[str], width: int) -> list[list[str]]:
    """The rows of each figure, at the largest size at which all of them are narrower than `width`."""
    for shape in (_large, _small):
        made = [list(map("".join, zip(*map(shape, figure), strict=True))) for figure in figures]
        if all(len(rows[0]) < width for rows in made):
            return made
    return [[figure] for figure in figures]


@dataclass(frozen=True)
class Numerals:
    """Figures side by side, each above its label."""

    figures: Sequence[tuple[str, str]]
    style: Style

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = options.max_width // len(self.figures)
        for row in zip(*drawn([figure for _, figure in self.figures], width), strict=True):
            yield Text("".join(part.center(width) for part in row), self.style, no_wrap=True)
        yield Text("".join(label[: width - 1].center(width) for label, _ in self.figures), "bold")
