"""What the lesson's card, the presenter view and the menu draw alike."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rich.console import Console, ConsoleOptions, JustifyMethod, RenderResult
from rich.markdown import Markdown
from rich.style import Style
from rich.table import Table
from rich.theme import Theme
from textual.app import App

from inspector.tui.widgets.spans import Span
from inspector.tui.widgets.theme import style
from inspector.workshop.lesson import LessonStep
from inspector.workshop.progress import LessonProgress

_KEY = re.compile(r"`(.|enter|esc|tab|space|(shift|ctrl)\+\w+)`")
_SENTENCE_END = re.compile(r"(?<=[.?!]) (?=[A-Z`])")


def without_keys(text: str) -> str:
    """The text without its sentences about keys, for a screen on which those keys do nothing."""
    paragraphs = []
    for paragraph in text.split("\n\n"):
        paragraphs.append(" ".join(each for each in _SENTENCE_END.split(paragraph) if not _KEY.search(each)))
    return "\n\n".join(filter(None, paragraphs))


@dataclass(frozen=True)
class Words:
    """Markdown in which keys and names, written as code, stand out."""

    text: str
    code: Style
    style: Style | str = "none"
    justify: JustifyMethod = "left"

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        marked = dict.fromkeys(("markdown.code", "markdown.item.bullet", "markdown.item.number"), self.code)
        with console.use_theme(Theme(marked)):
            segments = list(
                console.render(Markdown(self.text, style=self.style, justify=self.justify, hyperlinks=False), options)
            )
        yield from segments


def numbered(choices: Sequence[str], code: Style, gap: int = 0) -> Table:
    table = Table.grid(padding=(gap, 2, 0, 0))
    for number, choice in enumerate(choices, 1):
        table.add_row(Words(f"`{number}`", code), Words(choice, code))
    table.columns[0].width = 1
    return table


def accent(app: App[Any]) -> Style:
    """The style of keys and names in a lesson's text."""
    return style("bold accent", app.current_theme.dark)


def dots(progress: LessonProgress, here: LessonStep | None = None) -> list[Span]:
    """A dot for each step that asks something: ● solved, ◐ shown, ○ still to do."""
    spans = []
    for step in progress.lesson.tasks:
        if progress.has_solved(step):
            dot, ink = "●", "good"
        elif progress.has(step):
            dot, ink = "◐", "warn"
        else:
            dot, ink = "○", "dim"
        spans.append(Span(f" {dot}", "bold accent" if step is here else ink))
    return spans
