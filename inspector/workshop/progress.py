"""Which steps the learner has done: a file for each lesson, with a step's heading on each line."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inspector.workshop.catalog import FOLDER
from inspector.workshop.lesson import Lesson, Step
from sessions.errors import InputError


class Progress:
    """If the file cannot be written, `InputError` says so and the steps are still remembered until the app ends."""

    def __init__(self, lesson: Lesson) -> None:
        self.lesson, name = lesson, lesson.path.stem
        if lesson.path.parent != FOLDER:
            name = f"{name[:40]}-{hashlib.sha256(os.fsencode(lesson.path.resolve())).hexdigest()[:12]}"
        state = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"))
        self._path = state / "ctxinspect" / "workshop" / f"{name}.txt"
        try:
            self._done = set(self._path.read_text(encoding="utf-8", errors="replace").split("\n"))
        except OSError:
            self._done = set()

    def has(self, step: Step) -> bool:
        return step.kind != "read" and step.title in self._done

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

    def add(self, step: Step) -> None:
        if not self.has(step):
            self._done.add(step.title)
            with self._saving(), self._path.open("a", encoding="utf-8") as file:
                file.write(f"{step.title}\n")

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
