"""The widget that shows the chosen pane."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from inspector.tui.controller import Controller
from inspector.tui.panes import PANES
from inspector.tui.panes.searching import Searcher
from inspector.tui.widgets.outline import Outline
from inspector.tui.widgets.page import Page, Spot
from inspector.tui.workers.background import Background

if TYPE_CHECKING:
    from sessions.analysis.inspection import Inspection


class PaneView(Outline):
    def __init__(self, controller: Controller) -> None:
        super().__init__("detail", self.redraw, self._moved_to)
        self._controller = controller
        self._paging = Background(self)
        self.searcher = Searcher(controller, self)

    @property
    def busy(self) -> bool:
        return self._paging.busy or self.searcher.background.busy

    def _moved_to(self, block: int) -> None:
        if self._controller.state.pane == "findings":
            self._controller.change(finding_number=block)

    def point_at_finding(self) -> None:
        state = self._controller.state
        if state.pane == "findings" and state.findings and self.cursor.block != state.finding_number:
            self.go(Spot(state.finding_number))

    def redraw(self, rezoomed: bool = False) -> None:
        state = self._controller.state
        run, pane = state.inspection, PANES[state.pane]
        self._paging.cancel()
        if not run or not (run.session.calls or state.pane in ("output", "about")):
            self.show(Page.saying("Counting tokens…" if state.thread else ""))
            return
        from inspector.tui.panes.pages import PAGES
        from inspector.tui.panes.scene import Scene

        scene = Scene(state, run, self._controller.change, self.searcher.show_evidence, self.room, self.size.height)
        make = partial(PAGES[state.pane], scene)
        subject = self._subject_of(run)

        def show(page: Page) -> None:
            self.show(page, state.pane, subject, keep=pane.scope != "call" and self.has_focus and not rezoomed)
            self.searcher.pane_drawn()

        if pane.slow and not self._controller.is_pretending:
            self._paging.run(make, show, patience=0.006)
        else:
            show(make())

    def _subject_of(self, run: Inspection) -> object:
        """What the page is about. The cursor keeps its place for as long as this stays the same."""
        state = self._controller.state
        if PANES[state.pane].scope in ("call", "rows"):
            return state.call, run.session.calls[state.call].pending, state.zoom
        if state.pane == "output":
            return len(run.session.script.output)
        return state.thread and state.thread.name
