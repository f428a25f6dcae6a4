"""Which steps the learner has done: a file for each lesson, with a step's heading on each line.

The heading of a step whose answer was asked for has a mark after it.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inspector.workshop.catalog import FOLDER, name_of
from inspector.workshop.lesson import Lesson, LessonStep
from sessions.errors import InputError

_SHOWN = "\t(shown)"


def progress_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "ctxinspect", "workshop")


class LessonProgress:
    """If the file cannot be written, `InputError` says so and the steps are still remembered until the app ends."""

    def __init__(self, lesson: Lesson) -> None:
        self.lesson = lesson
        name = name_of(lesson.path)
        if lesson.path.parent != FOLDER:
            name = f"{lesson.path.stem[:40]}-{hashlib.sha256(os.fsencode(lesson.path.resolve())).hexdigest()[:12]}"
        self._path = progress_folder() / f"{name}.txt"
        try:
            self._done = set(self._path.read_text(encoding="utf-8", errors="replace").split("\n"))
        except OSError:
            self._done = set()

    def has_solved(self, step: LessonStep) -> bool:
        return step.title in self._done

    def has(self, step: LessonStep) -> bool:
        """Whether the step was solved or shown."""
        return self.has_solved(step) or step.title + _SHOWN in self._done

    @property
    def count(self) -> int:
        return sum(map(self.has, self.lesson.tasks))

    @property
    def finished(self) -> bool:
        return self.count == len(self.lesson.tasks)

    @property
    def resume_at(self) -> int:
        """The first step still to do, or the beginning if none or all are done."""
        left = (n for n, step in enumerate(self.lesson.steps) if step.kind != "read" and not self.has(step))
        return next(left, 0) if self.count else 0

    def add(self, step: LessonStep, was_shown: bool) -> None:
        line = step.title + _SHOWN if was_shown else step.title
        if line not in self._done:
            self._done.add(line)
            with self._saving(), self._path.open("a", encoding="utf-8") as file:
                file.write(f"{line}\n")

    def forget(self) -> None:
        self._done.clear()
        with self._saving():
            self._path.unlink(missing_ok=True)

    @contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            yield
        except OSError as error:
            raise InputError(f"Progress cannot be saved in {self._path.parent}: {error.strerror}") from None
