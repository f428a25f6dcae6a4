"""The side panel's widget."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Vertical

from inspector.tui.controller import Controller
from inspector.tui.side.finding import finding_page, finding_title
from inspector.tui.widgets.outline import Outline
from inspector.tui.widgets.page import Page

if TYPE_CHECKING:
    from inspector.tui.side.settings import SettingsPage

ROOMY = 28
"""From this many rows on, long names are spelled out and the help has more lines."""


class SidePanel(Vertical):
    def __init__(self, controller: Controller, open_evidence: Callable[..., object]) -> None:
        super().__init__(id="side")
        self._controller, self._open_evidence = controller, open_evidence
        self._is_unfolded = False
        self._settings: SettingsPage | None = None
        self.controls = Outline("controls", self._redraw_controls, lambda _: self._redraw_controls())
        self.totals = Outline("totals", self._redraw_totals)
        self.finding = Outline("finding", self.redraw_finding)

    def compose(self) -> ComposeResult:
        yield self.controls
        yield self.totals
        yield self.finding

    def redraw(self) -> None:
        self._redraw_controls()
        self._redraw_totals()

    def redraw_finding(self) -> None:
        state = self._controller.state
        self.finding.set_class(state.hides_findings, "-hidden")
        page = finding_page(state, self._open_evidence)
        self.finding.show(page, subject=state.finding_number, title=finding_title(state))

    def step(self, direction: int) -> None:
        """Change the value under the cursor."""
        if self._settings and self.controls.cursor.block == 0:
            self._settings.step_policy(direction)
        elif self._settings and self.controls.block.subject:
            self._settings.step(self.controls.block.subject, direction)

    def _redraw_controls(self) -> None:
        state = self._controller.state
        if not (state.settings and state.snapshot.detected):
            waiting = "Detecting the recorded settings…" if state.thread else "Settings appear with the first call."
            self.controls.show(Page.saying(waiting), title="Compaction")
            return
        from inspector.tui.side.settings import SettingsPage

        is_roomy = self.size.height >= ROOMY
        self._settings = SettingsPage(self._controller, state.snapshot.detected, state.settings, self.controls.room)
        page = self._settings.page(self._is_unfolded, self._fold, spells_out=is_roomy)
        if self.controls.has_focus:
            row = min(self.controls.cursor.block, page.size - 1)
            help = self._settings.help(row, page.block(row).subject, is_roomy)
            page.footer = [[], *help] if is_roomy else help
        self.controls.show(page, "settings", title="Compaction")
        self.controls.styles.height = self.controls.full_height

    def _redraw_totals(self) -> None:
        if not self._controller.state.snapshot.detected:
            self.totals.show(Page.saying(""), title="Totals")
            return
        from inspector.tui.side.totals import totals_page, totals_title

        is_beside_controls = self.totals.region.x > self.controls.region.x
        height = self.totals.size.height if is_beside_controls else None
        state = self._controller.state
        self.totals.show(totals_page(state, self.totals.room, height), title=totals_title(state))
        self.totals.styles.height = self.totals.full_height

    def _fold(self) -> None:
        self._is_unfolded = not self._is_unfolded
        self._redraw_controls()
