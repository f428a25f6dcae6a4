"""The keys that open a dialog. Each imports its own, since the first frame does not wait for the analysis."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from textual.containers import Vertical

from inspector.tui.controller import Controller

if TYPE_CHECKING:
    from sessions.analysis.inspection import Inspection


class DialogOpener(Vertical):
    controller: Controller

    def _run_with_calls(self) -> Inspection | None:
        if (run := self.controller.state.inspection) and run.session.calls:
            return run
        self.notify("There are no calls yet.")
        return None

    def action_help(self) -> None:
        from inspector.tui.dialogs.help import Help

        self.controller.push(Help())

    def action_palette(self) -> None:
        from inspector.tui.dialogs.palette import Palette

        self.controller.push(Palette(partial(self.call_later, self.run_action)))

    def action_watch(self) -> None:
        from inspector.tui.dialogs.phrases import ask_watch

        ask_watch(self.controller)

    def action_threads(self) -> None:
        from inspector.tui.dialogs.places import ask_thread

        if run := self._run_with_calls():
            ask_thread(self.controller, run)

    def action_go_to(self) -> None:
        from inspector.tui.dialogs.places import ask_call

        if run := self._run_with_calls():
            ask_call(self.controller, run)

    def action_tune(self) -> None:
        from inspector.tui.dialogs.tuning import Tuner

        if run := self._run_with_calls():
            self.controller.push(Tuner(self.controller, run.recorded))

    def action_rerun(self) -> None:
        from inspector.tui.dialogs.rerun import offer_rerun

        offer_rerun(self.controller)

    def action_compare(self) -> None:
        from inspector.tui.dialogs.comparing import offer_comparison

        if run := self._run_with_calls():
            offer_comparison(self.controller, run)

    def action_open_trace(self) -> None:
        from inspector.tui.dialogs.picker import offer_traces

        offer_traces(self.controller)

    def action_export(self) -> None:
        from inspector.tui.dialogs.sharing import offer_export

        if self._run_with_calls():
            offer_export(self.controller)
