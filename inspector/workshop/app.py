"""The workshop's app. It only moves between the menu, a lesson, and any trace that the learner opens from one."""

from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from inspector.tui.app import BaseApp, TraceScreen
from inspector.tui.controller import SwitchTrace
from inspector.tui.inspector import Inspector
from inspector.tui.widgets.hints import key_line
from inspector.tui.widgets.outline import Bar
from inspector.tui.workers.background import Failed
from inspector.workshop.catalog import FOLDER, built_in, is_optional
from inspector.workshop.checking import Exercise, exercises_of, prepare
from inspector.workshop.classroom import Classroom
from inspector.workshop.drawing import Words, accent
from inspector.workshop.lesson import Lesson, read
from inspector.workshop.menu import Lessons
from inspector.workshop.presenter import Presenter
from inspector.workshop.progress import LessonProgress
from sessions.errors import InputError


def _exercises(lesson: Lesson) -> list[Exercise]:
    """A teacher's lesson is checked first. The built-in ones are checked by `--check`, so they open at once."""
    return exercises_of(lesson) if lesson.path.parent == FOLDER else prepare(lesson)


class Detour(TraceScreen):
    """A rerun, or another trace, opened in the middle of a lesson."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("a,l,L", "dismiss")]
    DEFAULT_CSS = "Detour > #task { padding: 0 1; background: $surface; }"

    def __init__(self, inspector: Inspector, task: str) -> None:
        """`task` stays in sight below the trace."""
        super().__init__(inspector)
        self._task_text = task

    def compose(self) -> ComposeResult:
        yield from super().compose()
        if self._task_text:
            yield Static(Words(self._task_text, accent(self.app)), id="task")
        back = [("a", "back to the lesson", lambda: self.call_later(self.action_dismiss))]
        yield Bar(lambda width: key_line(back, [], width), "way-back", "cursor")


class WorkshopApp(BaseApp):
    def __init__(self, path: Path | None, presenting: bool = False, seed: int = 0) -> None:
        """A teacher's own lesson joins the end of the menu. Raises `InputError` if the lesson has a mistake."""
        super().__init__()
        paths = [*built_in().values(), path] if path else built_in().values()
        self._lessons = {each: LessonProgress(read(each, seed)) for each in paths}
        self._current = self._lessons[path] if path else None
        self._exercises = _exercises(self._current.lesson) if self._current else []
        self._presenting = presenting

    def on_mount(self) -> None:
        if self._current:
            self.push_screen(Classroom(self._exercises, self._current, self._presenting))
        else:
            self.push_screen(self._menu())

    def _menu(self) -> Lessons:
        """The menu starts on the first unfinished lesson from the current one on."""
        lessons = list(self._lessons.values())
        here = lessons.index(self._current) if self._current else 0
        start = next((n for n in [*range(here, len(lessons)), *range(here)] if not lessons[n].finished), here)
        return Lessons(lessons, self._open, start, self._presenting)

    def _open(self, progress: LessonProgress, presenting: bool) -> None:
        try:
            exercises = _exercises(progress.lesson)
        except InputError as error:
            self.post_message(Failed(error))
        else:
            self._current = progress
            if isinstance(self.screen, Presenter):
                self.pop_screen()
            self.switch_screen(Classroom(exercises, progress, presenting or self._presenting))

    def on_classroom_left(self) -> None:
        if isinstance(self.screen, Classroom):
            self.switch_screen(self._menu())

    def on_presenter_ended(self) -> None:
        """Go on to the next lesson's slides. The last slide of the plan stays up."""
        lessons = list(self._lessons.values())
        if not (self._current and isinstance(self.screen, Presenter)):
            return
        later = lessons[lessons.index(self._current) + 1 :]
        if later and is_optional(later[0].lesson.path) == is_optional(self._current.lesson.path):
            self._open(later[0], presenting=True)
        else:
            self.notify("That was the last slide.")

    def on_switch_trace(self, message: SwitchTrace) -> None:
        show = self.switch_screen if isinstance(self.screen, Detour) else self.push_screen
        show(Detour(Inspector(message.trace), self._task_for_another_run()))

    def _task_for_another_run(self) -> str:
        """The step's task, if it is one that has the learner open a run."""
        room = next((screen for screen in self.screen_stack if isinstance(screen, Classroom)), None)
        exercise = room.attempt.exercise if room else None
        return exercise.task if exercise and "`O`" in exercise.text else ""
