"""The inspector as one widget. It holds a `State`, draws it, and turns keys into changes of it."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.message import Message

from inspector.text import one_line
from inspector.tui import chrome, keys, panes
from inspector.tui.panes import PANES
from inspector.tui.side.panel import SidePanel
from inspector.tui.state import Snapshot, State
from inspector.tui.widgets.outline import Bar, Outline
from inspector.tui.widgets.page import Page, Spot
from inspector.tui.widgets.theme import DARK, LIGHT
from inspector.tui.workers.analyst import Analyst, Trace
from inspector.tui.workers.background import Background, Failed

if TYPE_CHECKING:
    from sessions.analysis.items import TrackedItem

NARROW = 110
"""Below this many columns the side panel is an overlay."""
PLAY_SECONDS = 0.7


class Inspector(Vertical):
    """Read `state`; set it through `change` and `adjust`. Every change posts `Inspector.Changed`."""

    BINDINGS: ClassVar[list[BindingType]] = keys.bindings()
    DEFAULT_CSS = """
    Inspector {
        Outline { border: round $border-blurred; border-title-color: $text-muted; border-subtitle-color: $text-muted; }
        Outline:focus { border: round $primary; border-title-color: $primary; border-title-style: bold; }
        #body { height: 1fr; layers: main overlay; }
        #main { width: 1fr; layer: main; }
        #calls { height: 46%; min-height: 5; }
        #detail { height: 1fr; }
        #side { width: 38; layer: main; background: $background; }
        #controls { height: 6; max-height: 50%; }
        #totals { height: 1fr; }
        &.-narrow #side { display: none; dock: right; layer: overlay; }
        &.-enlarged #calls, &.-enlarged #side { display: none; }
        &.-settings #side { display: block; }
    }
    """

    class Changed(Message):
        def __init__(self, state: State) -> None:
            super().__init__()
            self.state = state

    class Switch(Message):
        """The user has picked, or begun to record, another trace."""

        def __init__(self, trace: Trace) -> None:
            super().__init__()
            self.trace = trace

    def __init__(self, trace: Trace, changes: Mapping[str, Any] | None = None, watch: Sequence[str] = ()) -> None:
        super().__init__()
        self.trace = trace
        self.state = State(changes=dict(changes or {}), watches=tuple(watch))
        self.calls = Outline("calls", self._draw_calls, self._call_chosen)
        self.calls.keeps_cursor = True
        self.detail = Outline("detail", self._draw_pane)
        self.calls.chosen = self.detail.focus
        self.side = SidePanel(self)
        self.searching, self.working, self._paging = Background(self), Background(self), Background(self)
        self._bars = [
            Bar(lambda width: chrome.title(self.state, trace.path, width), "title", "band"),
            Bar(lambda width: chrome.notices(self.state, self, width), "notices"),
            Bar(lambda width: chrome.tabs(self.state, self, width), "tabs"),
            Bar(lambda width: chrome.footer(self, width), "keys", "band"),
        ]
        self._analyst = Analyst(trace, partial(self.call_later, self._receive), lambda e: self.post_message(Failed(e)))
        self._steered = self._hurried = False
        self._once_drawn: Callable[[], object] | None = None

    def compose(self) -> ComposeResult:
        title, notices, tabs, footer = self._bars
        yield from (title, notices)
        yield Horizontal(Vertical(self.calls, tabs, self.detail, id="main"), self.side, id="body")
        yield footer

    def on_mount(self) -> None:
        self.calls.focus()
        self._player = self.set_interval(PLAY_SECONDS, self._play_on, pause=True)
        self._analyst.want(self.state.changes, self.state.watches)
        self.call_after_refresh(self._analyst.start)

    def on_unmount(self) -> None:
        self._analyst.close()

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width < NARROW, "-narrow")

    def on_descendant_focus(self) -> None:
        self.set_class(self.side.controls.has_focus or self.side.totals.has_focus, "-settings")
        self.side.redraw()
        self._bars[-1].redraw()

    @property
    def settled(self) -> bool:
        """Whether nothing is being worked out. A message may still be on its way."""
        return self._analyst.idle and not (self.searching.busy or self.working.busy or self._paging.busy)

    # The state

    def change(self, **fields: Any) -> None:
        """Replace fields of the state, and redraw what depends on them."""
        before = self.state
        self.state = state = replace(before, **fields)
        self._steered |= "call" in fields and "snapshot" not in fields
        if (state.changes, state.watches) != (before.changes, before.watches):
            self._analyst.want(state.changes, state.watches)
        (self._player.resume if state.playing else self._player.pause)()
        anew = "snapshot" in fields or state.inspection is not before.inspection or state.thread is not before.thread
        if anew:
            self._draw_calls()
        if "call" in fields:
            self._point_at_call()
        if anew or fields.keys() & {"pane", "zoom"} or ("call" in fields and PANES[state.pane].scope != "run"):
            self._draw_pane(rezoomed=state.zoom != before.zoom)
        if fields.keys() & {"snapshot", "changes", "wants_simulation"}:
            self.side.redraw()
        for bar in self._bars:
            bar.redraw()
        self.post_message(self.Changed(state))

    def adjust(self, changes: Mapping[str, Any]) -> None:
        """Change some of the settings in the panel. Raises `InputError` for a bad value."""
        if (settings := self.state.settings) and (detected := self.state.snapshot.detected):
            wanted, recorded = settings.changed(changes), detected.settings
            given = {name: getattr(wanted, name) for name in ("policy", *self.state.changes, *changes)}
            differing = {name: value for name, value in given.items() if value != getattr(recorded, name)}
            self.change(changes=differing and {**differing, "policy": wanted.policy}, wants_simulation=True)

    def open(self, call: int, row: TrackedItem | None = None, phrase: str | None = None) -> None:
        from inspector.tui.searching import show_evidence

        self.detail.focus()
        show_evidence(self, call, row, phrase)

    def show(self, then: Callable[[], object], **fields: Any) -> None:
        """Change the state, and do something once the pane has been drawn."""
        self._once_drawn = then
        self.change(**fields)

    @contextmanager
    def pretending(self, snapshot: Snapshot) -> Iterator[None]:
        """Draw another snapshot of the same trace for a moment, with no pane left to the background."""
        real, self._hurried = self.state.snapshot, True
        try:
            self.change(snapshot=snapshot)
            yield
        finally:
            self._hurried = False
            self.change(snapshot=real)

    def _receive(self, snapshot: Snapshot) -> None:
        """Until the user chooses a call, start at the first, or keep up with the newest. So too from the last call."""
        session, before = snapshot.session, self.state
        call, pane = before.call, before.pane
        if session and session.calls:
            chosen = session.calls[min(call, len(session.calls) - 1)].thread
            if not self._steered:
                chosen = snapshot.recorded.main if snapshot.recorded else session.calls[0].thread
            indexes, live = session.threads[chosen].indexes, before.snapshot.following
            if live and (not self._steered or not before.thread or call == before.thread.indexes[-1]):
                call = indexes[-1]
            elif not self._steered and not (self.trace.follow or self.trace.live):
                call = indexes[0]
            call = min(call, len(session.calls) - 1)
            if pane == "output" and not before.thread:
                pane = "messages"
        elif session and snapshot.recorded and (snapshot.progress == 1 or snapshot.following):
            pane = (
                "output" if session.script.command or session.script.output else pane if snapshot.following else "about"
            )
        self.change(snapshot=snapshot, call=call, pane=pane)

    # Drawing

    def _draw_calls(self) -> None:
        state, thread = self.state, self.state.thread
        if not (thread and state.snapshot.session):
            return self.calls.show(Page.saying(chrome.absence(state)), title="Calls")
        from inspector.tui.calls import call_list

        page, threads = call_list(state, thread, self.calls.room), len(state.snapshot.session.threads)
        title = f"Calls of {one_line(thread.name, 40)} · h: {threads:,} threads" if threads > 1 else "Calls"
        self.calls.show(page, "calls", thread.name, title)

    def _point_at_call(self) -> None:
        position = bisect_left(self.state.thread.indexes, self.state.call) if self.state.thread else 0
        if self.calls.cursor.block != position:
            self.calls.go(Spot(position), centre=not self.calls.is_near(position))

    def _draw_pane(self, rezoomed: bool = False) -> None:
        state, run, pane = self.state, self.state.inspection, PANES[self.state.pane]
        self._paging.cancel()
        if not run or not (run.session.calls or state.pane in ("output", "about")):
            return self.detail.show(Page.saying("Counting tokens…" if state.thread else ""))
        from inspector.tui.panes.scene import Scene

        make = partial(panes.page, state.pane, Scene(state, run, self, self.detail.room, self.detail.size.height))
        subject: object = state.thread and state.thread.name
        if pane.scope in ("call", "rows"):
            subject = state.call, run.session.calls[state.call].pending, state.zoom
        elif state.pane == "output":
            subject = len(run.session.script.output)

        def show(page: Page) -> None:
            self.detail.show(
                page, state.pane, subject, keep=pane.scope != "call" and self.detail.has_focus and not rezoomed
            )
            then, self._once_drawn = self._once_drawn, None
            if then:
                then()

        return self._paging.run(make, show, patience=0.006) if pane.slow and not self._hurried else show(make())

    def _call_chosen(self, position: int) -> None:
        if thread := self.state.thread:
            self.change(call=thread.indexes[position])

    # Keys

    def action_dialog(self, name: str) -> None:
        getattr(import_module("inspector.tui.dialogs.openers"), name)(self)

    def action_step(self, count: int) -> None:
        if thread := self.state.thread:
            position = bisect_left(thread.indexes, self.state.call) + count
            self.change(call=thread.indexes[max(0, min(position, len(thread.indexes) - 1))])

    def action_compaction(self, direction: int) -> None:
        run, thread, here = self.state.inspection, self.state.thread, self.state.call
        if run and thread:
            position = bisect_left(thread.indexes, here)
            ahead = thread.indexes[position + 1 :] if direction > 0 else reversed(thread.indexes[:position])
            if (call := next((index for index in ahead if run.view_count(index).compaction), None)) is None:
                self.notify(f"No {'later' if direction > 0 else 'earlier'} compaction in this thread.")
            else:
                self.change(call=call, pane="changes" if self.state.pane == "messages" else self.state.pane)

    def action_play(self) -> None:
        if self.side.controls.has_focus:
            self.side.controls.action_choose()
        elif thread := self.state.thread:
            restarts = self.state.call == thread.indexes[-1] and not self.state.playing
            self._player.reset()
            self.change(playing=not self.state.playing, call=thread.indexes[0] if restarts else self.state.call)

    def _play_on(self) -> None:
        self.action_step(1)
        if not self.state.thread or self.state.call == self.state.thread.indexes[-1]:
            self.change(playing=False)

    def action_pane(self, name: str) -> None:
        self.change(pane=name)
        self.detail.focus()

    def action_cycle(self, direction: int) -> None:
        names = list(PANES)
        self.change(pane=names[(names.index(self.state.pane) + direction) % len(names)])

    def action_sideways(self, direction: int) -> None:
        if self.side.controls.has_focus:
            self.side.step(direction)
        elif self.detail.has_focus:
            self.action_step(direction * (self.state.zoom if self.state.pane == "map" else 1))
        else:
            self.action_cycle(direction)

    def action_back(self) -> None:
        if self.calls.has_focus:
            self.seek(None)
        self.remove_class("-enlarged")
        self.calls.focus()

    def action_enlarge(self) -> None:
        self.toggle_class("-enlarged")
        self.detail.focus()

    def action_zoom(self, out: bool) -> None:
        if thread := self.state.thread:
            zoom = self.state.zoom * 2 if out else self.state.zoom // 2
            self.change(pane="map", zoom=zoom if 1 <= zoom <= max(1, len(thread.calls) // 8) else self.state.zoom)

    def action_settings(self) -> None:
        if self.has_class("-settings"):
            return self.action_back()
        self.add_class("-settings")
        self.side.controls.focus()

    def action_flip(self) -> None:
        if self.state.changes:
            self.change(wants_simulation=not self.state.wants_simulation)
        else:
            self.notify("There is no simulation yet. Press s and change a setting.")

    def action_reset(self) -> None:
        self.change(changes={}, wants_simulation=True)

    def seek(self, sought: re.Pattern[str] | None) -> None:
        """Highlight the matches of a pattern, and let `n` go to them."""
        self.detail.sought = sought
        self.detail.refresh()
        self._bars[-1].redraw()

    def action_find(self, forward: bool) -> None:
        from inspector.tui.searching import find_next

        if self.detail.sought:
            find_next(self, self.detail.sought, forward)
        else:
            self.action_dialog("search")

    def action_copy(self) -> None:
        block = (self.side.totals if self.side.totals.has_focus else self.detail).block
        text = "\n".join(passage.text for passage in block.passages) or block.title
        self.app.copy_to_clipboard(text.encode(errors="replace").decode())
        self.notify(f"Copied {len(text):,} characters.")

    def action_theme(self) -> None:
        self.app.theme = LIGHT if self.app.current_theme.dark else DARK
