"""The widget that lists the calls of one thread."""

from __future__ import annotations

from bisect import bisect_left
from functools import partial
from typing import TYPE_CHECKING

from rich.ansi import re_ansi

from inspector.text import one_line
from inspector.tui.calls.columns import Columns
from inspector.tui.controller import Controller
from inspector.tui.state import State
from inspector.tui.widgets.outline import Outline
from inspector.tui.widgets.page import Page, Section, Spot

if TYPE_CHECKING:
    from sessions.analysis.turns import Branch
    from sessions.model import ScriptInfo, Thread


class CallList(Outline):
    """A block's subject is its call. That of a subagent's line is the call that started the subagent."""

    def __init__(self, controller: Controller) -> None:
        super().__init__("calls", self.redraw, self._row_chosen)
        self._controller = controller
        self._listed: tuple[str, bool] | None = None
        """The thread in the list, and whether its turns are known yet."""
        self.keeps_cursor = True

    @property
    def branch(self) -> Branch | None:
        """The line in the parent's list that stands for the chosen call, if it is another thread's."""
        state = self._controller.state
        return state.timeline.parents.get(state.call) if state.timeline else None

    def redraw(self) -> None:
        state = self._controller.state
        if not state.thread:
            self.show(Page.saying(_absence(state)), title="Calls")
            return
        page = self._page(state, state.thread)
        page.start = self._row_of_call()
        listed_before, self._listed = self._listed, (state.thread.name, state.timeline is not None)
        self.show(page, "calls", self._listed, self._title(state.thread.name))
        if self._listed != listed_before:
            self.go(Spot(page.start), centre=True)
        self.point_at_call()

    def _page(self, state: State, thread: Thread) -> Page:
        columns = Columns(state.snapshot, thread, self.room)
        if not state.inspection:
            rows = Section(range(len(thread.calls)), partial(columns.uncounted, thread))
            return Page(rows, header=[columns.header()])
        from inspector.tui.calls.listing import CallListing

        return CallListing(state, state.inspection, columns, self._controller.change).page(thread)

    def point_at_call(self) -> None:
        if self._controller.state.thread and self.block.subject != self._controller.state.call:
            row = self._row_of_call()
            self.go(Spot(row), centre=not self.is_near(row))

    def leave_branch(self) -> None:
        """Go back to the parent thread, onto the line of the branch."""
        if (branch := self.branch) and (timeline := self._controller.state.timeline):
            self._controller.change(call=branch.after)
            self.go(Spot(timeline.row_of[branch]))

    def _row_of_call(self) -> int:
        state = self._controller.state
        if state.timeline:
            return state.timeline.row_of[state.call]
        return bisect_left(state.thread.indexes, state.call) if state.thread else 0

    def _title(self, thread: str) -> str:
        session = self._controller.state.snapshot.session
        if not session or len(session.threads) == 1:
            return "Calls"
        way = "esc: back" if self.branch else f"h: {len(session.threads):,} threads"
        return f"Calls of {one_line(thread, 40)} · {way}"

    def _row_chosen(self, _row: int) -> None:
        if self.block.subject is not None:
            self._controller.change(call=self.block.subject)


def _absence(state: State) -> str:
    """Why there are no calls to list."""
    snapshot = state.snapshot
    if snapshot.following:
        return "Waiting for the first model call…"
    if not snapshot.recorded:
        return "Reading…"
    if snapshot.recorded.session.script.command:
        return f"NO MODEL CALL WAS RECORDED. {_likely_cause(snapshot.recorded.session.script)}"
    return "This trace holds no model call."


def _likely_cause(script: ScriptInfo) -> str:
    if not script.exit_status:
        return (
            "The script made none, or made them with a client or in a process that is not recorded. "
            "`ctxinspect proxy` records any client that takes a base URL."
        )
    errors = "".join(text for stream, text in script.output if stream == "stderr").strip()
    last_words = one_line(re_ansi.sub("", errors.rpartition("\n")[2]), 400)
    return f"The script ended with status {script.exit_status}.\n{last_words}"
