"""The workshop's app. It only moves between the menu, a lesson, and any trace that the learner opens from one."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from inspector.tui.app import BaseApp, TraceScreen, finish
from inspector.tui.controller import SwitchTrace
from inspector.tui.inspector import Inspector
from inspector.tui.widgets.hints import key_line
from inspector.tui.widgets.outline import Bar
from inspector.tui.workers.analyst import Trace
from inspector.tui.workers.background import Failed
from inspector.workshop.catalog import built_in
from inspector.workshop.checking import Exercise, prepare
from inspector.workshop.classroom import Classroom
from inspector.workshop.lesson import Lesson, read
from inspector.workshop.menu import Lessons
from inspector.workshop.progress import Progress
from sessions.errors import InputError


class Detour(TraceScreen):
    """A rerun, or another trace, opened in the middle of a lesson."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("l,L", "dismiss")]

    def compose(self) -> ComposeResult:
        yield from super().compose()
        back = [("l", "back to the lesson", lambda: self.call_later(self.action_dismiss))]
        yield Bar(lambda width: key_line(back, [], width), "way-back", "cursor")


class WorkshopApp(BaseApp):
    def __init__(self, lesson: Lesson | None, exercises: Sequence[Exercise] = (), presenting: bool = False) -> None:
        """A teacher's own lesson joins the end of the menu."""
        super().__init__()
        lessons = {path: read(path) for path in built_in().values()} | ({lesson.path: lesson} if lesson else {})
        self._lessons = {path: Progress(each) for path, each in lessons.items()}
        self._current = self._lessons[lesson.path] if lesson else None
        self._exercises, self._presenting = exercises, presenting
        self.reruns: list[Trace] = []

    def on_mount(self) -> None:
        if self._current:
            self.push_screen(Classroom(self._exercises, self._current, self._presenting))
        else:
            self.push_screen(self._menu())

    def _menu(self) -> Lessons:
        """It starts on the first unfinished lesson from the current one on."""
        lessons = list(self._lessons.values())
        here = lessons.index(self._current) if self._current else 0
        start = next((n for n in [*range(here, len(lessons)), *range(here)] if not lessons[n].finished), here)
        return Lessons(lessons, self._open, start)

    def _open(self, progress: Progress, presenting: bool) -> None:
        try:
            exercises = prepare(progress.lesson)
        except InputError as error:
            self.post_message(Failed(error))
        else:
            self._current = progress
            self.switch_screen(Classroom(exercises, progress, presenting or self._presenting))

    def on_classroom_left(self) -> None:
        if isinstance(self.screen, Classroom):
            self.switch_screen(self._menu())

    def on_switch_trace(self, message: SwitchTrace) -> None:
        if message.trace.live:
            self.reruns.append(message.trace)
        show = self.switch_screen if isinstance(self.screen, Detour) else self.push_screen
        show(Detour(Inspector(message.trace)))


def run_workshop(lesson: Lesson | None, exercises: Sequence[Exercise], presenting: bool) -> None:
    app = WorkshopApp(lesson, exercises, presenting)
    try:
        app.run_to_end()
    finally:
        finish(app.reruns)
