"""The view for a projector: one question at a time, in black and white, with its answer a key away."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Center, VerticalScroll
from textual.message import Message
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Static

from inspector.tui.widgets.hints import Hint, key_line
from inspector.tui.widgets.outline import Bar
from inspector.tui.widgets.theme import DARK, LIGHT
from inspector.workshop.catalog import number_of
from inspector.workshop.checking import Exercise
from inspector.workshop.drawing import Words, numbered, without_keys
from inspector.workshop.numerals import Numerals

_ACCENTS = {True: "#ffe14d", False: "#0030c0"}
"""On black, and on white."""


def _on_a_slide(text: str) -> str:
    """For a text that cannot be left out, even if it is all about keys."""
    return without_keys(text) or f"On your own screen: {text}"


class Presenter(Screen[tuple[int, bool]]):
    """It closes with the step that it has reached, and whether that is revealed. It records no progress."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space,enter,right,pagedown,a", "advance", priority=True),
        Binding("left,pageup,b", "turn(-1)", priority=True),
        Binding("n", "turn(1)"),
        Binding("H", "hint"),
        Binding("d", "theme"),
        Binding("p,escape", "close"),
    ]
    DEFAULT_CSS = """
    Presenter {
        background: black; color: white;
        #heading { background: white; color: black; padding: 1; text-align: center; text-style: bold; }
        &:light { background: white; color: black; #heading { background: black; color: white; } }
        VerticalScroll { scrollbar-size-vertical: 1; align-vertical: middle; }
        Center { margin-top: 1; & > Static { width: 100%; max-width: 72; } & > .wide { max-width: 100%; } }
    }
    """

    class Ended(Message):
        """The presenter has gone on from the last slide."""

    def __init__(self, exercises: Sequence[Exercise], position: int) -> None:
        super().__init__()
        self._exercises, self.position = exercises, position
        self.revealed = self._hinted = False

    @property
    def _exercise(self) -> Exercise:
        return self._exercises[self.position]

    @property
    def _hidden(self) -> bool:
        return self._exercise.step.kind != "read" and not self.revealed

    def compose(self) -> ComposeResult:
        step = self._exercise.step
        number = number_of(step.place.path) if step.opens else None
        yield Static(Text((f"Lesson {number}: {step.title}" if number else step.title).upper()), id="heading")
        yield VerticalScroll(*map(Center, self._answer() if self.revealed else self._question()))
        yield Bar(lambda width: key_line(self._hints(), [("p", "inspector", self.action_close)], width), "keys", "band")

    @property
    def _accent(self) -> Style:
        return Style(color=_ACCENTS[self.app.current_theme.dark], bold=True)

    def _question(self) -> Iterator[Widget]:
        exercise = self._exercise
        lead = exercise.text.removesuffix(exercise.task) if self._hidden else exercise.text
        if lead := without_keys(lead):
            yield Static(Words(lead, self._accent))
        if self._hidden:
            yield Static(Words(_on_a_slide(exercise.task), self._accent, "bold"))
        if exercise.choices:
            yield Static(numbered(exercise.choices, self._accent, gap=int(not self._hinted)))
        if self._hinted:
            yield Static(Words(f"Hint: {_on_a_slide(exercise.hint)}", self._accent, "italic"))

    def _answer(self) -> Iterator[Widget]:
        exercise = self._exercise
        answer, explanation, bars = exercise.outcome
        figures = [(label, str(value)) for label, value in bars]
        if exercise.choices or (answer and bars):
            yield Static(Words(f"Answer: {answer}", self._accent, self._accent, "center"))
        elif answer:
            figures = [("", answer)]
        else:
            yield Static(Words(exercise.one_way, self._accent, "bold", "center"))
        if figures:
            yield Static(Numerals(figures, self._accent), classes="wide")
        yield Static(Words(without_keys(explanation), self._accent))

    def _hints(self) -> list[Hint]:
        def hint(key: str, meaning: str, action: str) -> Hint:
            return key, meaning, partial(self.call_later, self.run_action, action)

        place = f"{self.position + 1}/{len(self._exercises)}", "", None
        onward = "next" if self.position + 1 < len(self._exercises) else "next lesson"
        asking = []
        if self._hidden:
            onward = "reveal"
            asking = [hint("H", "hint", "hint"), hint("n", "skip", "turn(1)")]
        colours = hint("d", "light" if self.app.current_theme.dark else "dark", "theme")
        return [place, hint("space", onward, "advance"), hint("←", "back", "turn(-1)"), *asking, colours]

    async def _redraw(self) -> None:
        await self.recompose()
        self.query_one(VerticalScroll).focus()

    async def action_advance(self) -> None:
        if self._hidden:
            self.revealed = True
            await self._redraw()
        else:
            await self.action_turn(1)

    async def action_turn(self, direction: int) -> None:
        if self.position + direction == len(self._exercises):
            self.post_message(self.Ended())
            return
        if direction > 0 or not self.revealed:
            self.position = max(0, self.position + direction)
        self.revealed = self._hinted = False
        await self._redraw()

    async def action_hint(self) -> None:
        self._hinted = self._hidden and not self._hinted
        await self._redraw()

    async def action_theme(self) -> None:
        self.app.theme = LIGHT if self.app.current_theme.dark else DARK
        await self._redraw()

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss((self.position, self.revealed))
