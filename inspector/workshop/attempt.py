"""How far the learner has come with one step, and what to tell them."""

from dataclasses import dataclass

from inspector.text import one_line
from inspector.tui.state import State
from inspector.workshop.changed_settings import changed_settings
from inspector.workshop.checking import Exercise, InspectorSetup, StepOutcome
from inspector.workshop.figures import Sighting
from sessions.errors import InputError
from sessions.simulation import settings_of
from sessions.simulation.choosing import is_function


@dataclass
class Attempt:
    exercise: Exercise
    outcome: StepOutcome | None = None
    """What there is to tell once the step is done."""
    hinted: bool = False
    was_shown: bool = False
    """The learner asked for the answer."""
    has_lapsed: bool = False
    """The step was done, and the settings have since moved on to ones that fail it."""
    verdict: str = ""
    ink: str = ""
    _solved_at: InspectorSetup | None = None

    @property
    def open(self) -> bool:
        return self.outcome is None and self.exercise.step.kind != "read"

    @property
    def is_judged(self) -> bool:
        """Whether the screen is held to the goals. Settings still are once the step is done; the cursor is not."""
        return bool(self.open and self.exercise.step.goals) or self.exercise.needs_settings

    @property
    def setup(self) -> InspectorSetup:
        """What the inspector shows on coming to the step."""
        if not self.outcome:
            return self.exercise.start
        return self._solved_at or self.exercise.solution

    def answer(self, typed: str) -> None:
        """A prediction may be wrong, and is still done. Something to find has to be right."""
        exercise = self.exercise
        try:
            number = exercise.understood(typed)
        except InputError as error:
            self.tell(str(error), "warn")
            return
        said, right = exercise.worded(number), exercise.outcome.answer
        is_prediction = exercise.step.kind == "guess"
        if exercise.is_right(number):
            self.tell(f"✓ As you predicted: {right}" if is_prediction else f"✓ Right: {right}", "good")
        elif is_prediction:
            self.tell(f"You said: {said}\\\nThe run says: **{right}**", "warn")
        else:
            self.tell(f"✗ Not {'that one' if exercise.choices else said}. Try again, or press `H`.", "bad")
            return
        self.outcome = exercise.outcome

    def follow(self, state: State) -> None:
        """Judge the inspector's state, once its analysis has caught up with it."""
        run = state.snapshot.simulation if state.changes else state.snapshot.recorded
        if state.changes and state.snapshot.refusal:
            self.has_lapsed = self.outcome is not None
            self.tell(f"✗ `{one_line(state.snapshot.refusal, 200)}`", "bad")
        elif run and not state.is_behind and settings_of(run) == state.settings:
            setup = InspectorSetup(state.call, state.pane, state.watches, state.changes)
            self._observe(Sighting(run, state.call, state.pane, state.watches), setup)

    def _observe(self, screen: Sighting, setup: InspectorSetup) -> None:
        """Judge what is on screen by the step's goals. Once the learner has begun, say what is missing."""
        exercise = self.exercise
        missing = exercise.missing(screen)
        if missing and self.outcome:
            self.has_lapsed = True
            self.tell(f"Not now: {missing} `H` goes back to what worked.", "warn")
        elif missing:
            self.tell("" if setup == exercise.start else f"Not yet: {missing}", "warn")
        else:
            self.outcome, self.has_lapsed = exercise.outcome_at(screen), False
            self._tell_how(screen, setup)

    def _tell_how(self, screen: Sighting, setup: InspectorSetup) -> None:
        exercise = self.exercise
        is_own_function = is_function(setup.changes.get("policy", ""))
        self._solved_at = None if is_own_function else setup  # the function's file may be edited again
        if is_own_function:
            self.tell("✓ Done, with your function.", "good")
        elif setup.changes == exercise.solution.changes and (self.was_shown or exercise.step.code):
            self.tell(exercise.one_way, "made")
        elif exercise.needs_settings:
            self.tell(f"✓ Done, with {changed_settings(screen.run)}.", "good")
        else:
            self.tell("✓ Done.", "good")

    def give_up(self) -> None:
        self.outcome, self.was_shown = self.exercise.outcome, True
        answer = self.outcome.answer
        self.tell(f"The answer: **{answer}**" if answer else self.exercise.one_way, "made")

    def tell(self, verdict: str, ink: str) -> None:
        self.verdict, self.ink = verdict, ink
