"""A lesson beside the inspector. The keyboard belongs to the inspector, except while an answer is being typed."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Input

from inspector.text import one_line
from inspector.tui.inspector import Inspector
from inspector.tui.widgets.hints import Hint, key_line
from inspector.tui.widgets.spans import GAP, Line, Span
from inspector.tui.workers.analyst import Trace
from inspector.tui.workers.background import Failed
from inspector.workshop.attempt import Attempt
from inspector.workshop.card import Card
from inspector.workshop.checking import Exercise, InspectorSetup
from inspector.workshop.drawing import dots
from inspector.workshop.editor import edit_function
from inspector.workshop.lesson_inspector import LessonInspector
from inspector.workshop.presenter import Presenter
from inspector.workshop.progress import LessonProgress
from sessions.errors import InputError

BESIDE = 124
"""From this many columns on, the card stands beside the inspector; with fewer, it lies below."""
TALL = 36
"""With fewer rows than this, a card that lies below folds away while the learner works."""

_KEYS = {
    "a": "advance",
    "b": "turn(-1)",
    "H": "hint",
    "l": "fold",
    "p": "present",
    "L": "leave",
    "J": "scroll_text(1)",
    "K": "scroll_text(-1)",
    "W": "write",
    "escape": "stop_typing",
    **{digit: f"digit('{digit}')" for digit in "0123456789"},
}


class Classroom(Screen[None]):
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [Binding(key, action, priority=True) for key, action in _KEYS.items()]
    DEFAULT_CSS = """
    Classroom {
        layers: desk card;
        #desk { layer: desk; padding-left: 44; }
        Card { layer: card; dock: left; width: 44; }
        #lesson-keys { dock: bottom; }
        &.-below {
            #desk { padding: 0 0 14 0; }
            Card { dock: bottom; width: 100%; height: 14; }
            #lesson-keys { display: none; }
        }
        &.-roomy Card VerticalScroll { height: auto; max-height: 85%; margin-bottom: 1; }
        &.-below.-short {
            #desk { padding: 0 0 4 0; }
            Card { height: auto; }
            Card VerticalScroll { height: auto; min-height: 2; max-height: 70vh; }
            #desk Inspector #strip { display: none; }
        }
        &.-below.-short.-folded {
            #desk { padding: 0; }
            Card { layer: desk; }
        }
    }
    """

    class Left(Message):
        """The learner wants the menu."""

    def __init__(self, exercises: Sequence[Exercise], progress: LessonProgress, presenting: bool = False) -> None:
        super().__init__()
        self.progress, self._presenting = progress, presenting
        self.attempts = [Attempt(exercise) for exercise in exercises]
        self.position = 0 if presenting else progress.resume_at
        self.inspector = self._new_inspector()
        self.card = Card({"lesson": self._title, "step-keys": self._step_keys, "lesson-keys": self._lesson_keys})
        self._wanted: InspectorSetup | None = self.attempt.exercise.start
        self._folded = False
        self._was_in_pane = False
        self._has_unread_outcome = False
        """The step was solved while the card was folded, so what it means has yet to be told."""

    @property
    def attempt(self) -> Attempt:
        return self.attempts[self.position]

    def _new_inspector(self) -> Inspector:
        trace = Trace(str(self.attempt.exercise.path))
        return LessonInspector(trace, hides_findings=self._hides_findings, numbers_tabs=False)

    @property
    def _hides_findings(self) -> bool:
        """In a mystery, until each step on this trace is done."""
        same_trace = (each for each in self.attempts if each.exercise.path == self.attempt.exercise.path)
        is_unsolved = any(each.open and not self._was_done(each) for each in same_trace)
        return self.progress.lesson.is_mystery and is_unsolved

    def _was_done(self, attempt: Attempt) -> bool:
        """Whether it is a step that the learner did on an earlier day, and has resumed after."""
        return self.attempts.index(attempt) < self.position and self.progress.has(attempt.exercise.step)

    def compose(self) -> ComposeResult:
        yield Container(self.inspector, id="desk")
        yield self.card

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._redraw())
        if self._presenting:
            self.action_present()

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width < BESIDE, "-below")
        self.set_class(event.size.height < TALL, "-short")
        self.set_class(event.size.width >= BESIDE and event.size.height >= TALL, "-roomy")
        self._redraw()

    # Steps

    async def go(self, position: int) -> None:
        """Each step starts from its own view, so that the keys which it names do what it says."""
        self.position, exercise = position, self.attempts[position].exercise
        if str(exercise.path) != self.inspector.trace.path:
            old, self.inspector = self.inspector, self._new_inspector()
            await old.remove()
            await self.query_one("#desk").mount(self.inspector)
        self._set_up(self.attempt.setup)
        self._has_unread_outcome = False
        self._redraw(folded=False)

    def _set_up(self, setup: InspectorSetup) -> None:
        """An inspector can only be set once it has read the whole trace."""
        self._wanted = setup
        if self.inspector.state.snapshot.detected:
            self._wanted = None
            self.inspector.change(
                **setup._asdict(), wants_simulation=True, playing=False, hides_findings=self._hides_findings
            )
            self.inspector.side.controls.action_edge(False)
            self.inspector.action_back()

    def on_inspector_changed(self) -> None:
        if self._wanted:
            self._set_up(self._wanted)
            return
        attempt = self.attempt
        if not attempt.is_judged:
            return
        was_open, told = attempt.open, (attempt.verdict, attempt.outcome)
        attempt.follow(self.inspector.state)
        if told == (attempt.verdict, attempt.outcome):
            return
        if was_open and not attempt.open:
            # The card stays folded, since it would cover what the learner has just brought about.
            self._has_unread_outcome = self._folded and self._folds
            self._record()
        self._redraw()

    def _record(self) -> None:
        """If the step is done, save that, and show the findings if they were waiting for it."""
        if not self.attempt.outcome:
            return
        if self.inspector.state.hides_findings and not self._hides_findings:
            self.inspector.change(hides_findings=False)
        try:
            self.progress.add(self.attempt.exercise.step, self.attempt.was_shown)
        except InputError as error:
            self.post_message(Failed(error))

    def _answer(self, typed: str) -> None:
        self.attempt.answer(typed)
        self.action_stop_typing()
        if not self.attempt.open and self.attempt.exercise.step.solution:
            self._set_up(self.attempt.exercise.solution)
        self._record()
        self._redraw(folded=self._folded and self.attempt.open)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._answer(event.value)

    # Keys

    @property
    def _typing(self) -> bool:
        return self.focused is self.card.input

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "stop_typing":
            return self._typing
        return not self._typing

    def on_key(self) -> None:
        """Only the keys that are meant for the inspector or the answer come this way."""
        if not self._typing:
            self._redraw(folded=True)

    def on_click(self, event: events.Click) -> None:
        if event.widget and self.inspector in event.widget.ancestors:
            self.on_key()

    def on_descendant_focus(self) -> None:
        self.card.set_class(self._typing, "-typing")
        self.card.redraw_lines()

    async def action_advance(self) -> None:
        """Always goes on: to what a solved step means, or else to the next step, done or not."""
        if self._has_unread_outcome:
            self.action_hint()
        else:
            await self.action_turn(1)

    async def action_turn(self, direction: int) -> None:
        if self.position + direction == len(self.attempts):
            self.action_leave()
        elif self.position + direction >= 0:
            await self.go(self.position + direction)

    def action_digit(self, digit: str) -> None:
        if self.attempt.open and self.attempt.exercise.choices:
            self._answer(digit)
        elif self.attempt.open and self.attempt.exercise.answer:
            self._start_typing(digit)

    def _start_typing(self, text: str) -> None:
        self.card.add_class("-typing")
        self.card.input.value, self.card.input.cursor_position = text, len(text)
        self._was_in_pane = self.focused is self.inspector.detail
        self.set_focus(self.card.input)

    def action_stop_typing(self) -> None:
        if self._typing:
            self.set_focus(self.inspector.detail if self._was_in_pane else self.inspector.calls)

    def action_hint(self) -> None:
        """The hint, then the answer. On a step that is done, its explanation, over settings that solve it."""
        attempt = self.attempt
        if attempt.exercise.step.kind == "read":
            attempt.tell("This page asks nothing. Press `a` to go on.", "made")
        elif attempt.open and attempt.hinted:
            attempt.give_up()
            self._set_up(attempt.setup)
        elif attempt.has_lapsed:
            self._set_up(attempt.setup)
        attempt.hinted = attempt.open
        self._record()
        self._redraw(folded=False)

    def action_write(self) -> None:
        self._redraw(folded=True)
        edit_function(self.inspector.controller, self.attempt.exercise.task)

    def action_fold(self) -> None:
        self._redraw(folded=not self._folded)

    def action_scroll_text(self, direction: int) -> None:
        self.card.scroller.scroll_relative(y=3 * direction, animate=False)

    def action_present(self) -> None:
        exercises = [attempt.exercise for attempt in self.attempts]

        async def returned(place: tuple[int, bool] | None) -> None:
            position, revealed = place or (self.position, False)
            if revealed and self.attempts[position].open:
                self.attempts[position].give_up()
            if revealed or position != self.position:
                await self.go(position)

        self.app.push_screen(Presenter(exercises, self.position), returned)

    def action_leave(self) -> None:
        self.post_message(self.Left())

    # Drawing

    @property
    def _folds(self) -> bool:
        return self.has_class("-below", "-short")

    def _redraw(self, folded: bool | None = None) -> None:
        if folded is not None:
            self._folded = folded
        if not self._folded:
            self._has_unread_outcome = False
        self.set_class(self._folded, "-folded")
        self.card.show(self.attempt, self._folded and self._folds, self.has_class("-roomy"))
        self.call_after_refresh(self.card.redraw_lines)

    def _title(self, width: int) -> Line:
        lesson, step = self.progress.lesson, self.attempt.exercise.step
        if not self.has_class("-below"):
            return [Span(f" {one_line(lesson.title if self.has_class('-roomy') else step.title)}", "bold")]
        within = [] if step.opens else [Span(f" · {one_line(lesson.title)}", "dim")]
        return [Span(f" {one_line(step.title)}", "bold"), *within, GAP, *self._dots()]

    def _dots(self) -> Line:
        return [*dots(self.progress, self.attempt.exercise.step), Span(" ")]

    def _hint(self, key: str, meaning: str) -> Hint:
        return key, meaning, partial(self.call_later, self.run_action, _KEYS[key])

    def _step_keys(self, width: int) -> Line:
        attempt, exercise = self.attempt, self.attempt.exercise
        if self._typing:
            return key_line([("enter", "check", None), ("esc", "look again", self.action_stop_typing)], [], width)
        hints: list[Hint] = []
        if attempt.open and exercise.choices:
            hints.append((f"1-{len(exercise.choices)}", "choose", None))
        elif attempt.open and exercise.answer:
            hints.append(("0-9", "answer", partial(self._start_typing, "")))
        if attempt.open:
            hints += [self._hint("H", "show me" if attempt.hinted else "hint"), self._hint("a", "skip")]
        elif self._has_unread_outcome:
            hints.append(self._hint("a", "what it means"))
        else:
            hints.append(self._hint("a", "next" if self.position + 1 < len(self.attempts) else "finish"))
        if self._folds:
            hints.append(self._hint("l", "read" if self._folded else "look behind"))
        if self.card.scroller.max_scroll_y:
            hints.append(("J K", "scroll", self._hint("J", "")[2]))
        if self.position:
            hints.append(self._hint("b", "back"))
        return key_line(hints, self._ways_out() if self.has_class("-below") else [], width)

    def _ways_out(self) -> list[Hint]:
        return [self._hint("p", "present"), self._hint("L", "lessons")]

    def _lesson_keys(self, width: int) -> Line:
        return [*key_line([] if self._typing else self._ways_out(), [], width), *self._dots()]
