"""The app. It only wires the parts together."""

from __future__ import annotations

import multiprocessing
import os
import sys
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import textual.screen
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.driver import Driver

from inspector.text import printable
from inspector.tui.controller import SwitchTrace
from inspector.tui.inspector import Inspector
from inspector.tui.widgets.screen import SettlingScreen
from inspector.tui.widgets.theme import DARK, THEMES
from inspector.tui.workers.analyst import Live, Trace
from inspector.tui.workers.background import Failed
from sessions.errors import InputError
from sessions.user_patterns import phrase_pattern

if TYPE_CHECKING:
    from sessions.metering.prices import Pricing

_FRAME_SECONDS = 0.004
"""At Textual's 60 frames a second, a pane that is ready just after the list of calls would wait 16 ms for its turn."""


class BaseApp(App[None]):
    """The themes and the telling of errors, for any app with an `Inspector` in it."""

    TITLE = "ctxinspect"
    ENABLE_COMMAND_PALETTE = False  # the inspector has its own; Textual's crashes on an early key
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "quit", "Quit"),
        Binding("ctrl+c", "quit", "Quit", priority=True),
    ]

    def __init__(self) -> None:
        super().__init__()
        for theme in THEMES:
            self.register_theme(theme)
        self.theme = DARK
        self.reruns: list[Trace] = []
        """The recordings that were started from inside the app."""

    def get_driver_class(self) -> type[Driver]:
        """A user who has told Textual how to read the keyboard keeps that."""
        if sys.platform == "win32" or os.environ.keys() & {"ESCDELAY", "TEXTUAL_DRIVER"}:
            return super().get_driver_class()
        from inspector.tui.keyboard import PromptDriver

        return PromptDriver

    def on_failed(self, message: Failed) -> None:
        from inspector.crashes import crash_notice

        error = message.error
        text = str(error) if isinstance(error, InputError) else f"There was {crash_notice(error)}"
        self.notify(printable(text), severity="error", timeout=15, markup=False)

    def on_switch_trace(self, message: SwitchTrace) -> None:
        if message.trace.live:
            self.reruns.append(message.trace)

    def _fatal_error(self) -> None:
        """In place of Textual's traceback, whose variables hold recorded text."""
        self._close_messages_no_wait()

    def run_to_end(self) -> None:
        """Run the app, and raise any error that ended it. The command line tells the user of it."""
        textual.screen.UPDATE_PERIOD = _FRAME_SECONDS  # type: ignore[misc]
        multiprocessing.set_start_method("spawn", force=True)  # a fork would copy locks that other threads hold
        try:
            self.run()
        finally:
            for trace in self.reruns:
                _finish(trace)
        if self._exception:
            raise self._exception


def _finish(rerun: Trace) -> None:
    """End a recording, and say where its trace is."""
    assert rerun.live
    rerun.live.stop()
    while rerun.live.running:
        time.sleep(0.02)
    print(f"Rerun:  {printable(rerun.path)}", file=sys.stderr)


class TraceScreen(SettlingScreen):
    def __init__(self, inspector: Inspector) -> None:
        super().__init__()
        self.inspector = inspector

    def compose(self) -> ComposeResult:
        yield self.inspector


class InspectorApp(BaseApp):
    def __init__(self, trace: Trace, changes: Mapping[str, Any] | None = None, watch: Sequence[str] = ()) -> None:
        """A trace whose path is a folder, or empty, opens the picker."""
        super().__init__()
        self._named, self._changes, self._watch = trace, changes, watch
        self.inspector: Inspector | None = None
        self.refusal: InputError | None = None
        """Why the trace that the app was started on cannot be read."""

    def on_mount(self) -> None:
        trace = self._named
        if trace.path and not os.path.isdir(trace.path):
            return self._open(trace)
        from inspector.tui.dialogs.picker import Picker

        self.push_screen(Picker("ctxinspect · open a trace", self._open, trace, trace.path, home=True))

    def _open(self, trace: Trace) -> None:
        """The settings from the command line apply to the first trace only; watches carry over."""
        if self.inspector:
            self.inspector = Inspector(trace, watch=self.inspector.state.watches)
        else:
            self.inspector = Inspector(trace, self._changes, self._watch)
        if isinstance(self.screen, TraceScreen):
            self.switch_screen(TraceScreen(self.inspector))
        else:
            self.push_screen(TraceScreen(self.inspector))

    def on_switch_trace(self, message: SwitchTrace) -> None:
        self._open(message.trace)

    def on_failed(self, message: Failed) -> None:
        inspector = self.inspector
        if not (isinstance(message.error, InputError) and inspector and not inspector.state.snapshot.recorded):
            return
        if inspector.trace is self._named and not inspector.trace.live:
            self.refusal = message.error
            self.exit()
        elif not inspector.trace.live:
            self.call_later(inspector.action_dialog, "traces")


def run_app(
    path: str | None,
    *,
    follow: bool = False,
    live: Live | None = None,
    changes: Mapping[str, Any] | None = None,
    watch: Sequence[str] = (),
    pricing: Pricing | None = None,
    harness: str = "",
) -> None:
    """Show a trace, or the picker for a folder or `None`. Raises `InputError` if the trace cannot be read."""
    loader = None
    for phrase in watch:
        phrase_pattern(phrase)
    if path == "-":
        from sessions.formats import Loader

        loader = Loader(path, follow=False)
    if not os.isatty(0):
        os.dup2(1, 0)  # keys come from the terminal that we draw on
    app = InspectorApp(Trace(path or "", follow, live, pricing, harness, loader=loader), changes, watch)
    try:
        app.run_to_end()
    finally:
        if live:
            live.stop()
            if app.reruns:
                print("The rest is about the first run.", file=sys.stderr)
    if app.refusal:
        raise app.refusal
