"""The list of lessons, with how far the learner has come in each."""

from collections.abc import Callable, Sequence
from functools import partial
from textwrap import wrap

from inspector.tui.dialogs.sheets import Sheet
from inspector.tui.widgets.hints import Hint
from inspector.tui.widgets.page import Block, Page
from inspector.tui.widgets.spans import GAP, Span
from inspector.tui.workers.background import Failed
from inspector.workshop.drawing import dots
from inspector.workshop.progress import Progress
from sessions.errors import InputError

ABOUT_LINES = 2


class Lessons(Sheet):
    heading, columns = "ctxinspect workshop", 84

    def __init__(self, lessons: Sequence[Progress], choose: Callable[[Progress, bool], object], start: int) -> None:
        """`choose` is also told whether to present the lesson."""
        super().__init__()
        self._lessons, self._choose, self._start = lessons, choose, start
        self.rows = len(lessons) + ABOUT_LINES + 5
        self._drawn = False

    @property
    def _chosen(self) -> Progress:
        return self._lessons[self.outline.cursor.block if self._drawn else self._start]

    def page(self, width: int) -> Page:
        done = sum(progress.finished for progress in self._lessons)
        header = [Span("Context engineering, on recorded runs", "bold"), GAP]
        header.append(Span(f"{done} of {len(self._lessons)} done ", "good" if done else "dim"))
        page = Page.of([self._block(*each) for each in enumerate(self._lessons, 1)], [[], header, []], self._start)
        about = wrap(self._chosen.lesson.about, width, max_lines=ABOUT_LINES, placeholder="…")
        page.footer = [[], *([Span(line, "made")] for line in [*about, "", ""][: ABOUT_LINES + 1])]
        self._drawn = True
        return page

    def _block(self, number: int, progress: Progress) -> Block:
        widest = max(len(each.lesson.tasks) for each in self._lessons)
        mark = Span(f"{'  ' * (widest - len(progress.lesson.tasks))}{'  ✓' if progress.finished else '   '}", "good")
        line = [Span(f"{number:>2}  ", "bold accent"), Span(progress.lesson.title), GAP, *dots(progress), mark]
        return Block(line, action=partial(self._choose, progress, False))

    def moved(self) -> None:
        self.redraw()

    def hints(self) -> Sequence[Hint]:
        chosen = self._chosen
        verb = "again" if chosen.finished else "go on" if chosen.count else "start"
        hints: list[Hint] = [("↑↓", "move", None), ("enter", verb, partial(self._choose, chosen, False))]
        hints.append(("p", "present", partial(self._choose, chosen, True)))
        return [*hints, ("r", "clear its progress", self._forget)] if chosen.count else hints

    def way_out(self) -> Hint:
        return "q", "quit", self.app.exit

    def action_close(self) -> None:
        """There is nothing behind the menu."""

    def _forget(self) -> None:
        try:
            self._chosen.forget()
        except InputError as error:
            self.post_message(Failed(error))
        self.redraw()
