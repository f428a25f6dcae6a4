"""How far the learner has come with one step, and what to tell them."""

from dataclasses import dataclass

from inspector.workshop.checking import Exercise, Outcome
from inspector.workshop.figures import Sighting
from sessions.errors import InputError


@dataclass
class Attempt:
    exercise: Exercise
    outcome: Outcome | None = None
    """There is one once the step is done."""
    hinted: bool = False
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
            return self._tell(str(error), "warn")
        said, right = exercise.worded(number), exercise.outcome.answer
        if exercise.is_right(number):
            self._tell(f"✓ {'As you predicted' if exercise.step.kind == 'guess' else 'Right'}: {right}", "good")
        elif exercise.step.kind == "guess":
            self._tell(f"You said: {said}\\\nThe run says: **{right}**", "warn")
        else:
            self.hinted = True
            return self._tell(f"✗ Not {'that one' if exercise.choices else said}. Try again.", "bad")
        self.outcome = exercise.outcome
        return None

    def observe(self, screen: Sighting) -> bool:
        """Whether what is on screen has just met the step's goal."""
        if met := self.open and self.exercise.is_met(screen):
            self.outcome = self.exercise.outcome_at(screen)
            self._tell("✓ Done.", "good")
        return met

    def nudge(self) -> None:
        self.hinted = True
        self._tell("Not there yet. This step notices by itself when you are.", "warn")

    def give_up(self) -> None:
        self.outcome = outcome = self.exercise.outcome
        self._tell(
            f"The answer: **{outcome.answer}**" if outcome.answer else "The inspector now shows one way.", "made"
        )

    def _tell(self, verdict: str, ink: str) -> None:
        self.verdict, self.ink = verdict, ink
