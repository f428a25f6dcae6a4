"""What the lesson's card, the presenter view and the menu draw alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, JustifyMethod, RenderResult
from rich.markdown import Markdown
from rich.style import Style
from rich.table import Table
from rich.theme import Theme

from inspector.tui.widgets.spans import Span
from inspector.workshop.progress import Progress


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


def dots(progress: Progress, here: object = None) -> list[Span]:
    """One for each step that asks something."""
    return [
        Span(
            " ●" if progress.has(step) else " ○",
            "bold accent" if step is here else "good" if progress.has(step) else "dim",
        )
        for step in progress.lesson.tasks
    ]
