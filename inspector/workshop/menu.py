"""The list of lessons, with how far the learner has come in each."""

from collections.abc import Callable, Sequence
from functools import partial

from inspector.tui.dialogs.sheets import Sheet
from inspector.tui.widgets.hints import Hint
from inspector.tui.widgets.page import Block, Page, Spot
from inspector.tui.widgets.spans import GAP, Span
from inspector.tui.widgets.wrapping import boxed
from inspector.tui.workers.background import Failed
from inspector.workshop.catalog import is_optional
from inspector.workshop.drawing import dots
from inspector.workshop.progress import LessonProgress
from sessions.errors import InputError

ABOUT_LINES = 2


class Lessons(Sheet):
    heading, columns = "ctxinspect workshop", 84
    is_home = True

    def __init__(
        self,
        lessons: Sequence[LessonProgress],
        choose: Callable[[LessonProgress, bool], object],
        start: int,
        presenting: bool,
    ) -> None:
        """`choose` is also told whether to present the lesson."""
        super().__init__()
        self._lessons, self._choose, self._start = lessons, choose, start
        self.rows = len(lessons) + ABOUT_LINES + 3
        self._presenting = presenting
        self.outline.cursor = Spot(start)

    @property
    def _chosen(self) -> LessonProgress:
        return self._lessons[self.outline.cursor.block]

    def page(self, width: int) -> Page:
        planned = [each for each in self._lessons if not is_optional(each.lesson.path)]
        done = sum(progress.finished for progress in planned)
        header = [Span("Context engineering, on recorded runs", "bold"), GAP]
        header.append(Span(f"{done} of {len(planned)} done ", "good" if done else "dim"))
        page = Page(
            [self._block(*each) for each in enumerate(self._lessons, 1)], header=[header, []], start=self._start
        )
        about = boxed(self._chosen.lesson.about, width, ABOUT_LINES)
        page.footer = [[], *([Span(line, "made")] for line in about)]
        page.legend = "● solved · ◐ shown · ○ to do"
        return page

    def _block(self, number: int, progress: LessonProgress) -> Block:
        lesson = progress.lesson
        widest = max(len(each.lesson.tasks) for each in self._lessons)
        padding = Span("  " * (widest - len(lesson.tasks)))
        tick = Span("  ✓" if all(map(progress.has_solved, lesson.tasks)) else "   ", "good")
        note = Span("  optional" if is_optional(lesson.path) else "", "dim")
        line = [Span(f"{number:>2}  ", "bold accent"), Span(lesson.title), note, GAP, *dots(progress), padding, tick]
        return Block(line, action=partial(self._choose, progress, False))

    def key_a(self) -> None:
        """The key that goes on in a lesson goes on here too."""
        self._choose(self._chosen, False)

    def key_space(self) -> None:
        """And so does the key that goes on in the slides."""
        self.key_a()

    def moved(self) -> None:
        self.redraw()

    def hints(self) -> Sequence[Hint]:
        chosen = self._chosen
        if self._presenting:
            return [("↑↓", "move", None), ("space", "present", self.key_space)]
        verb = "go on" if chosen.count else "start"
        if chosen.finished:
            verb = "again"
        hints: list[Hint] = [("↑↓", "move", None), ("enter", verb, partial(self._choose, chosen, False))]
        hints.append(("p", "present", partial(self._choose, chosen, True)))
        return [*hints, ("r", "clear its progress", self._forget)] if chosen.count else hints

    def _forget(self) -> None:
        try:
            self._chosen.forget()
        except InputError as error:
            self.post_message(Failed(error))
        self.redraw()
