"""The one owner of the inspector's state. Panes, dialogs and the side panel act through it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from textual.message import Message
from textual.screen import Screen
from textual.widget import Widget

from inspector.text import printable
from inspector.tui.state import State
from inspector.tui.workers.analyst import Analyst, Trace
from inspector.tui.workers.background import Background, Failed
from inspector.tui.workers.snapshot import Snapshot

Redraw = Callable[[State, Collection[str]], object]
"""Is given the state before a change, and the names of the fields that were set."""


class SwitchTrace(Message):
    """The user has picked, or begun to record, another trace."""

    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self.trace = trace


class Controller:
    """Read `state`, and set it through `change` and `adjust`. `host` is the widget that draws it."""

    def __init__(self, host: Widget, trace: Trace, state: State, redraw: Redraw) -> None:
        self.host, self.trace, self.state = host, trace, state
        self.working = Background(host)
        """Runs what outlives the dialog that asked for it, such as an export."""
        self.is_pretending = False
        self._redraw = redraw
        self._analyst = Analyst(trace, partial(host.call_later, self._receive), self.fail)
        self._analyst.want(state.changes, state.watches)
        self._steered = False
        """Whether the user has chosen a call."""

    def start(self) -> None:
        self._analyst.start()

    def close(self) -> None:
        self._analyst.close()

    @property
    def idle(self) -> bool:
        return self._analyst.idle and not self.working.busy

    def change(self, **fields: Any) -> None:
        """Replace fields of the state, and redraw what depends on them."""
        before = self.state
        self.state = state = replace(before, **fields)
        if "call" in fields and "snapshot" not in fields:
            self._steered = True
        if (state.changes, state.watches) != (before.changes, before.watches):
            self._analyst.want(state.changes, state.watches)
        self._redraw(before, fields.keys())

    def adjust(self, changes: Mapping[str, Any]) -> None:
        """Change some of the settings in the panel. Raises `InputError` for a bad value."""
        if (settings := self.state.settings) and (detected := self.state.snapshot.detected):
            wanted, recorded = settings.changed(changes), detected.settings
            given = {name: getattr(wanted, name) for name in ("policy", *self.state.changes, *changes)}
            differing = {name: value for name, value in given.items() if value != getattr(recorded, name)}
            self.change(changes=differing and {**differing, "policy": wanted.policy}, wants_simulation=True)

    @contextmanager
    def pretending(self, snapshot: Snapshot) -> Iterator[None]:
        """Draw another snapshot of the same trace for a moment, with no pane left to the background."""
        real, self.is_pretending = self.state.snapshot, True
        try:
            self.change(snapshot=snapshot)
            yield
        finally:
            self.is_pretending = False
            self.change(snapshot=real)

    def tell(self, text: str) -> None:
        self.host.notify(printable(text), markup=False)

    def fail(self, error: Exception) -> None:
        self.host.post_message(Failed(error))

    def push(self, dialog: Screen[None]) -> None:
        self.host.app.push_screen(dialog)

    def switch(self, trace: Trace) -> None:
        self.host.post_message(SwitchTrace(replace(trace, pricing=self.trace.pricing)))

    def _receive(self, snapshot: Snapshot) -> None:
        self.change(snapshot=snapshot, call=self._call_in(snapshot), pane=self._pane_in(snapshot))

    def _call_in(self, snapshot: Snapshot) -> int:
        """Until the user chooses a call, start at the first or keep up with the newest. So too from the last call."""
        session, before = snapshot.session, self.state
        if not (session and session.calls):
            return before.call
        call = min(before.call, len(session.calls) - 1)
        if self._steered:
            at_end = not before.thread or before.call == before.thread.indexes[-1]
            keeps_up = at_end and before.snapshot.following
            return session.threads[session.calls[call].thread].indexes[-1] if keeps_up else call
        main = session.threads[snapshot.recorded.main if snapshot.recorded else session.calls[0].thread]
        if before.snapshot.following:
            return main.indexes[-1]
        return call if self.trace.follow or self.trace.live else main.indexes[0]

    def _pane_in(self, snapshot: Snapshot) -> str:
        """Without a call there is only the script's output to show, or else the warnings."""
        session, pane = snapshot.session, self.state.pane
        if session and session.calls:
            return "messages" if pane == "output" and not self.state.thread else pane
        if not (session and snapshot.recorded and (snapshot.progress == 1 or snapshot.following)):
            return pane
        if session.script.command or session.script.output:
            return "output"
        return pane if snapshot.following else "about"
