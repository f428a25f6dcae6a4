"""A lesson as plain Markdown, with its figures filled in."""

from collections.abc import Sequence

from inspector.workshop.catalog import number_of
from inspector.workshop.checking import Exercise
from inspector.workshop.lesson import Lesson

_BLANK = "Your answer: ____________________"
_BOX = "☐ Done"


def handout(lesson: Lesson, exercises: Sequence[Exercise], with_answers: bool) -> str:
    """Without answers, it also leaves out the hints and the closing page, which would give them away."""
    number = number_of(lesson.path)
    paragraphs = [f"# Lesson {number}: {lesson.title}" if number else f"# {lesson.title}"]
    for exercise in exercises:
        if not with_answers and exercise is exercises[-1] and exercise.step.kind == "read":
            break
        if not exercise.step.opens:
            paragraphs.append(f"## {exercise.step.title}")
        paragraphs.append(exercise.text)
        paragraphs.append("\n".join(f"{n}. {choice}" for n, choice in enumerate(exercise.choices, 1)))
        if exercise.step.kind == "read":
            continue
        if with_answers:
            paragraphs += _answers(exercise)
        else:
            paragraphs.append(_BLANK if exercise.answer or "?" in exercise.task else _BOX)
    return "\n\n".join(filter(None, paragraphs))


def _answers(exercise: Exercise) -> list[str]:
    outcome = exercise.outcome
    bars = "\n".join(f"- {label}: {value}" for label, value in outcome.bars)
    answer = f"Answer: {outcome.answer}" if outcome.answer else exercise.one_way
    return [f"Hint: {exercise.hint}", answer, bars, outcome.explanation]
