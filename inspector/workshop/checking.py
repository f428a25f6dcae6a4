"""A lesson joined to its traces: its figures worked out, and the learner's answers judged by them."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import sample_runs
from inspector.tui.panes import PANES
from inspector.workshop.changed_settings import changed_settings
from inspector.workshop.figures import Sighting, Value
from inspector.workshop.formulas import Subject, WantedView, call_index
from inspector.workshop.lesson import Lesson, LessonError, LessonStep, Prose, Written
from sessions.analysis.inspection import Inspection
from sessions.analysis.reading import Reading
from sessions.errors import InputError
from sessions.simulation import simulate

T = TypeVar("T")

EXACT_BELOW = 1000
"""A count below this must be given exactly. Any other figure may be rounded."""
TOLERANCE = 0.02
_TYPED = re.compile(
    r"(?:call|#|\$|~|=)?\s*(-?(?:\d{1,15}\.?\d{0,9}|\.\d{1,9}))\s*(k|m)?(?:\s*[%×x]|\s+[a-z ]+)?", re.ASCII
)


class Traces:
    """The runs that one lesson speaks of, each read or simulated once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._runs: dict[tuple[str, str], Inspection] = {}

    def path(self, name: str) -> Path:
        if name in sample_runs.RECORDINGS:
            return sample_runs.RECORDINGS[name].path
        path = (self._folder / name).absolute()
        try:
            if path.is_file():
                return path
        except OSError as error:
            raise InputError(f"cannot read {name}: {error.strerror}") from None
        raise InputError(f"{name!r} is neither a file beside the lesson nor a sample: {', '.join(sample_runs.TRACES)}")

    def run(self, name: str, changes: Mapping[str, Any] | None = None) -> Inspection:
        key = name, repr(changes or None)
        if key not in self._runs:
            run = simulate(self.run(name), changes) if changes else Reading().load(self.path(name))
            if not run.session.calls:
                raise InputError(f"{name} holds no model call")
            self._runs[key] = run
        return self._runs[key]


class InspectorSetup(NamedTuple):
    """What to set the inspector to. The names are those of its state."""

    call: int
    pane: str
    watches: tuple[str, ...]
    changes: Mapping[str, Any]


class StepOutcome(NamedTuple):
    """What is told once a step is done."""

    answer: str
    """Empty where the step was to do something."""
    explanation: str
    bars: list[tuple[str, Value]]


@dataclass(frozen=True)
class _Subject:
    traces: Traces
    trace: str
    screen: Sighting

    def run(self, trace: str | None = None, changes: Mapping[str, Any] | None = None) -> Inspection:
        return self.traces.run(trace or self.trace, changes)

    def work_out(self, formula: Written[Callable[[Subject], T]]) -> T:
        with formula.place.blamed():
            return formula.it(self)

    def say(self, prose: Prose) -> str:
        return "".join(part if isinstance(part, str) else str(self.work_out(part)) for part in prose).strip()


class Exercise:
    """One step, joined to its trace. Each part is worked out when it is first wanted."""

    def __init__(self, step: LessonStep, traces: Traces) -> None:
        self.step, self._traces = step, traces
        with step.trace.place.blamed():
            self.path = traces.path(step.trace.it)

    def check(self) -> None:
        """Work everything out. Raises `LessonError` for whatever the traces do not bear out."""
        step, subject = self.step, self._subject
        solved = self._seeing(self.solution)
        _ = self.text, self.hint, self.choices, self.answer
        for claim in step.claims:
            if not subject.work_out(claim):
                raise claim.place.error("this claim is not true of the trace")
        for words, goal in step.goals:
            subject.say(words)
            if not solved.work_out(goal):
                raise (step.solution or goal).place.error("this solution does not meet the step's until:")
        if step.goals and not self.missing(subject.screen):
            raise step.goals[0][1].place.error("this is already so when the step begins")
        _ = self.outcome

    @cached_property
    def _recorded(self) -> _Subject:
        trace = self.step.trace
        with trace.place.blamed():
            return _Subject(self._traces, trace.it, Sighting(self._traces.run(trace.it)))

    @cached_property
    def _subject(self) -> _Subject:
        return self._seeing(self.start)

    @cached_property
    def start(self) -> InspectorSetup:
        run = self._recorded.run()
        return self._setup(self.step.show, InspectorSetup(run.session.threads[run.main].indexes[0], "messages", (), {}))

    @cached_property
    def solution(self) -> InspectorSetup:
        return self._setup(self.step.solution, self.start) if self.step.solution else self.start

    @cached_property
    def text(self) -> str:
        return self._said(self.step.text)

    @cached_property
    def hint(self) -> str:
        return self._said(self.step.hint)

    @cached_property
    def choices(self) -> list[str]:
        return [self._said(label) for label, _ in self.step.choices]

    def _said(self, prose: Prose) -> str:
        """Words with no figure in them do not wait for the trace."""
        words = [part for part in prose if isinstance(part, str)]
        return "".join(words).strip() if len(words) == len(prose) else self._subject.say(prose)

    @cached_property
    def outcome(self) -> StepOutcome:
        """As it is after the step's own solution."""
        return self._outcome(self._seeing(self.solution))

    @property
    def task(self) -> str:
        """The last paragraph of the text, which is what stays on a small screen."""
        return self.text.rpartition("\n\n")[2]

    @property
    def needs_settings(self) -> bool:
        """Whether its goals are met by changing the settings."""
        return bool(self.step.goals and self.step.solution and self.step.solution.it.changes)

    @property
    def one_way(self) -> str:
        """How the step's own solution meets its goals."""
        if self.step.code:
            return f"One way: `{self.step.code}`"
        if self.needs_settings:
            return f"One way: {changed_settings(self._seeing(self.solution).screen.run)}."
        start, end = self.start, self.solution
        moves = [f"watch “{phrase}”" for phrase in end.watches if phrase not in start.watches]
        if end.call != start.call:
            moves.append(f"go to call {end.call + 1}")
        if end.pane != start.pane:
            moves.append(f"open the {PANES[end.pane].label} pane")
        return f"One way: {', then '.join(moves)}."

    def _setup(self, view: Written[WantedView], before: InspectorSetup) -> InspectorSetup:
        wanted, subject = view.it, self._recorded
        changes = {**before.changes, **wanted.changes}
        with view.place.blamed():
            run = subject.run(None, changes)
            index = call_index(wanted.call, subject, run) if wanted.call else before.call
        return InspectorSetup(index, wanted.pane or before.pane, (*before.watches, *wanted.watches), changes)

    def _seeing(self, setup: InspectorSetup) -> _Subject:
        run = self._recorded.run(None, setup.changes)
        return replace(self._recorded, screen=Sighting(run, setup.call, setup.pane, setup.watches))

    @cached_property
    def answer(self) -> Value | None:
        """With choices, it is the number of the one that is true."""
        step, subject = self.step, self._subject
        if step.answer:
            with step.answer.place.blamed():
                if (value := subject.work_out(step.answer)).unit == "word":
                    raise InputError("a typed answer is a number; ask for a word with choice: lines")
            return value
        if not step.choices:
            return None
        true = [n for n, (_, test) in enumerate(step.choices) if subject.work_out(test)]
        if len(true) != 1:
            place = step.choices[true[1] if true else 0][1].place
            raise place.error(f"exactly one choice must be true of the trace, and {len(true)} are")
        return Value(true[0] + 1)

    def _outcome(self, subject: _Subject) -> StepOutcome:
        bars = [(subject.say(label), subject.work_out(figure)) for label, figure in self.step.bars]
        for (_, value), (_, figure) in zip(bars, self.step.bars, strict=True):
            if value.unit == "word":
                raise figure.place.error("a bar shows a number")
        answer = self.worded(self.answer.number) if self.answer and self.choices else str(self.answer or "")
        return StepOutcome(answer, subject.say(self.step.explanation), bars)

    def outcome_at(self, screen: Sighting) -> StepOutcome:
        """With the figures of the learner's own way to the goal, if that way has them all."""
        try:
            return self._outcome(replace(self._subject, screen=screen))
        except LessonError:
            return self.outcome

    def missing(self, screen: Sighting) -> str:
        """The words of the first goal that the screen does not meet; empty if it meets them all."""
        subject = replace(self._subject, screen=screen)
        for words, goal in self.step.goals:
            try:
                if not subject.work_out(goal):
                    return subject.say(words) or self.task
            except LessonError:  # such as the first compaction, under settings that never compact
                return self._subject.say(words) or self.task
        return ""

    def understood(self, typed: str) -> float:
        """The number that the learner means. Raises `InputError` if there is none."""
        found = _TYPED.fullmatch(typed.lower().replace(",", "").replace("×", "x").strip())
        number = float(found[1]) * {"k": 1e3, "m": 1e6, None: 1}[found[2]] if found else None
        if self.choices and number not in range(1, len(self.choices) + 1):
            raise InputError(f"Press a number from 1 to {len(self.choices)}.")
        if number is None:
            raise InputError("Type a number, such as 12, 0.5 or 30k.")
        return number

    def is_right(self, number: float) -> bool:
        assert self.answer
        right, unit = self.answer.number, self.answer.unit
        if unit == "call" or (unit == "count" and abs(right) < EXACT_BELOW):
            return number == right
        return abs(number - right) <= abs(right) * TOLERANCE or self.worded(number) == str(self.answer)

    def worded(self, number: float) -> str:
        assert self.answer
        if self.choices:
            return self.choices[int(number) - 1]
        unit = self.answer.unit
        return str(Value(number, unit)) if number % 1 == 0 or unit not in ("count", "call") else f"{number:g}"


def exercises_of(lesson: Lesson) -> list[Exercise]:
    """Unchecked, and so ready at once."""
    traces = Traces(lesson.path.parent)
    return [Exercise(step, traces) for step in lesson.steps]


def prepare(lesson: Lesson) -> list[Exercise]:
    """Raises `LessonError`, so that no mistake waits for a class to reach it."""
    exercises = exercises_of(lesson)
    for exercise in exercises:
        exercise.check()
    return exercises
