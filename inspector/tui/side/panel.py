"""The side panel's widget."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from textwrap import wrap
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Vertical

from inspector.tui.controller import Controller
from inspector.tui.side.finding import finding_page, finding_title
from inspector.tui.widgets.outline import Outline
from inspector.tui.widgets.page import Block, Page
from inspector.tui.widgets.spans import Span

if TYPE_CHECKING:
    from inspector.tui.side.controls import Control

ROOMY = 32
"""From this many rows on, the chosen control is explained below the others."""
HELP_LINES = 3


class SidePanel(Vertical):
    def __init__(self, controller: Controller, open_evidence: Callable[[], object]) -> None:
        super().__init__(id="side")
        self._controller, self._more = controller, False
        self.controls = Outline("controls", self.redraw, lambda _: self.redraw())
        self.totals = Outline("totals", self.redraw)
        self.finding = Outline("finding", self.redraw_finding)
        self._open_evidence = open_evidence

    def compose(self) -> ComposeResult:
        yield self.controls
        yield self.totals
        yield self.finding

    @property
    def control(self) -> Control | None:
        """The one under the cursor."""
        control: Control | None = self.controls.block.subject
        return control

    def redraw_finding(self) -> None:
        state = self._controller.state
        self.finding.set_class(state.hides_findings, "-hidden")
        self.finding.show(
            finding_page(state, self._open_evidence), subject=state.finding_number, title=finding_title(state)
        )

    def redraw(self) -> None:
        state = self._controller.state
        settings, detected = state.settings, state.snapshot.detected
        if not (settings and detected):
            waiting = "Detecting the recorded settings…" if state.thread else "Settings appear with the first call."
            self.controls.show(Page.saying(waiting), title="Compaction")
            self.totals.show(Page.saying(""), title="Totals")
            return
        from inspector.tui.side.controls import control_line, controls
        from inspector.tui.side.totals import totals_page

        def block(control: Control | None) -> Block:
            if not control:
                return Block([Span("▾ fewer settings" if self._more else "▸ more settings", "dim")], action=self._fold)
            line = control_line(control, detected.settings, partial(self.step, control=control))
            return Block(line, action=partial(self._edit, control), subject=control)

        blocks = list(map(block, controls(settings, state.snapshot.tools, self._more)))
        page, here = Page.of(blocks), blocks[min(self.controls.cursor.block, len(blocks) - 1)].subject
        if self.size.height >= ROOMY and self.controls.has_focus:
            help = wrap(
                here.help if here else "Finer settings, and a size cap for each tool.",
                self.controls.room,
                max_lines=HELP_LINES,
                placeholder="…",
            )
            page.footer = [[], *([Span(line, "dim")] for line in [*help, *[""] * HELP_LINES][:HELP_LINES])]
        self.controls.styles.height = len(blocks) + len(page.footer) + 2
        self.controls.show(page, title="Compaction")
        self.totals.show(totals_page(state), title="Totals")
        self.totals.styles.height = self.totals.full_height

    def step(self, direction: int, control: Control | None = None) -> None:
        if control := control or self.control:
            self._controller.adjust(control.stepped(direction))

    def _edit(self, control: Control) -> None:
        from inspector.tui.side.editing import edit_setting

        if control.toggles:
            self.step(1, control)
        else:
            edit_setting(self._controller, control)

    def _fold(self) -> None:
        self._more = not self._more
        self.redraw()
