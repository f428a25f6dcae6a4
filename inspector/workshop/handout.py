"""A lesson as plain Markdown with its figures and answers filled in, for where there is no terminal."""

from collections.abc import Iterator, Sequence

from inspector.workshop.checking import Exercise
from inspector.workshop.lesson import Lesson


def handout(lesson: Lesson, exercises: Sequence[Exercise]) -> str:
    paragraphs = [f"# {lesson.title}"]
    for exercise in exercises:
        if not exercise.step.opens:
            paragraphs.append(f"## {exercise.step.title}")
        paragraphs += filter(None, _paragraphs(exercise))
    return "\n\n".join(paragraphs)


def _paragraphs(exercise: Exercise) -> Iterator[str]:
    answer, explanation, bars = exercise.outcome
    yield exercise.text
    yield "\n".join(f"{number}. {choice}" for number, choice in enumerate(exercise.choices, 1))
    yield exercise.hint and f"Hint: {exercise.hint}"
    yield answer and f"Answer: {answer}"
    yield "\n".join(f"- {label}: {value}" for label, value in bars)
    yield explanation
