"""The lesson's side of the screen. It only draws; the classroom says what."""

from collections.abc import Callable, Iterator, Sequence

from rich.columns import Columns
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widgets import Input, Static

from inspector.tui.widgets.outline import Bar
from inspector.tui.widgets.spans import Line, bar
from inspector.tui.widgets.theme import style
from inspector.workshop.attempt import Attempt
from inspector.workshop.drawing import Words, accent, numbered
from inspector.workshop.figures import Value

BAR_WIDTH = 12


class Card(Vertical):
    DEFAULT_CSS = """
    Card {
        background: $surface;
        VerticalScroll { padding: 0 1; scrollbar-size-vertical: 1; scrollbar-background: $surface; }
        #typing { display: none; height: 1; padding: 0 1; & > Static { width: auto; } }
        #prompt { color: $primary; text-style: bold; }
        Input, Input:focus { border: none; height: 1; width: 1fr; padding: 0 1; background: $background; }
        &.-typing #typing { display: block; }
    }
    """

    def __init__(self, lines: dict[str, Callable[[int], Line]]) -> None:
        """`lines` draws the single lines: "lesson" at the top, and "step-keys" and "lesson-keys" at the bottom."""
        super().__init__()
        self._bars = [Bar(draw, name, "cursor" if name == "lesson" else "band") for name, draw in lines.items()]
        self._text = Static()
        self.scroller = VerticalScroll(self._text, can_focus=False)
        self.input = Input(select_on_focus=False, max_length=30)

    def compose(self) -> ComposeResult:
        yield from (self._bars[0], self.scroller)
        yield Horizontal(Static("Your answer: ", id="prompt"), self.input, id="typing")
        yield from self._bars[1:]

    def show(self, attempt: Attempt, folded: bool, roomy: bool) -> None:
        """A roomy card has a heading, and keeps the question above its outcome."""
        if folded:
            self._text.update(Group(*filter(None, self._folded_parts(attempt))))
        else:
            spaced = [piece for part in self._parts(attempt, roomy) if part for piece in ("", part)]
            self._text.update(Group(*(spaced if roomy else spaced[1:])))
        if attempt.open and attempt.hinted and not folded:
            self.scroller.scroll_end(animate=False)
        else:
            self.scroller.scroll_home(animate=False)
        self.redraw_lines()

    def redraw_lines(self) -> None:
        for line in self._bars:
            line.redraw()

    def _words(self, text: str, ink: str = "text") -> Words | None:
        return Words(text, accent(self.app), style(ink, self.app.current_theme.dark)) if text else None

    def _folded_parts(self, attempt: Attempt) -> Iterator[RenderableType | None]:
        """The least that the learner needs while they look at the inspector."""
        exercise = attempt.exercise
        if attempt.has_lapsed or not attempt.outcome:
            yield self._words(exercise.task)
            choices = [
                Text.assemble((f"{number} ", accent(self.app)), choice.replace("`", ""))
                for number, choice in enumerate(exercise.choices, 1)
            ]
            yield Columns(choices, padding=(0, 3)) if choices else None
        yield self._words(attempt.verdict, attempt.ink)

    def _parts(self, attempt: Attempt, roomy: bool) -> Iterator[RenderableType | None]:
        exercise, outcome = attempt.exercise, attempt.outcome
        dark = self.app.current_theme.dark
        verdict = self._words(attempt.verdict, attempt.ink)
        if roomy and not exercise.step.opens:
            yield Text(exercise.step.title, style("bold text", dark))
        if outcome and not attempt.has_lapsed:
            yield self._words(exercise.task, "dim") if roomy else None
            yield from (verdict, self._bar_chart(outcome.bars), self._words(outcome.explanation))
            return
        yield self._words(exercise.text)
        yield numbered(exercise.choices, accent(self.app)) if exercise.choices else None
        hint = self._words(f"Hint: {exercise.hint}", "made") if attempt.hinted and attempt.open else None
        yield Group(*filter(None, (verdict, hint))) if verdict or hint else None

    def _bar_chart(self, bars: Sequence[tuple[str, Value]]) -> Table | None:
        """Bars of one unit share a scale."""
        table, dark = Table.grid(padding=(0, 1)), self.app.current_theme.dark
        table.add_column()
        table.add_column(justify="right", no_wrap=True)
        table.add_column(no_wrap=True)
        for label, value in bars:
            largest = max(abs(other.number) for _, other in bars if other.unit == value.unit)
            drawn = bar(abs(value.number) / (largest or 1), BAR_WIDTH, "accent")
            table.add_row(Text(label), Text(str(value), "bold"), Text(drawn.text, style(drawn.ink, dark)))
        return table if bars else None
