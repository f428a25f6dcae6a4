"""How far the learner has come with one step, and what to tell them."""

from dataclasses import dataclass

from inspector.workshop.checking import Exercise, StepOutcome
from inspector.workshop.figures import Sighting
from sessions.errors import InputError


@dataclass
class Attempt:
    exercise: Exercise
    outcome: StepOutcome | None = None
    """What there is to tell once the step is done."""
    hinted: bool = False
    was_shown: bool = False
    """The learner asked for the answer."""
    verdict: str = ""
    ink: str = ""

    @property
    def open(self) -> bool:
        return self.outcome is None and self.exercise.step.kind != "read"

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

    def observe(self, screen: Sighting, has_begun: bool) -> None:
        """Finish the step if what is on screen meets its goals. Once the learner has begun, say what is missing."""
        if not (self.open and self.exercise.step.goals):
            return
        if missing := self.exercise.missing(screen):
            self.tell(f"Not yet: {missing}" if has_begun else "", "warn")
        else:
            self.outcome = self.exercise.outcome_at(screen)
            self.tell("✓ Done.", "good")

    def give_up(self) -> None:
        self.outcome, self.was_shown = self.exercise.outcome, True
        answer = self.outcome.answer
        self.tell(f"The answer: **{answer}**" if answer else self.exercise.one_way, "made")

    def tell(self, verdict: str, ink: str) -> None:
        self.verdict, self.ink = verdict, ink
