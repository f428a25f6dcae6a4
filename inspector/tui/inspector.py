"""The inspector as one widget. It draws the controller's state, and turns keys into changes of it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.message import Message

from inspector.text import one_line
from inspector.tui import chrome, keys
from inspector.tui.controller import Controller
from inspector.tui.panes import PANES
from inspector.tui.panes.view import PaneView
from inspector.tui.side.panel import SidePanel
from inspector.tui.state import State
from inspector.tui.widgets.outline import Bar, Outline
from inspector.tui.widgets.page import Page, Spot
from inspector.tui.widgets.spans import Line
from inspector.tui.widgets.theme import DARK, LIGHT
from inspector.tui.workers.analyst import Trace

if TYPE_CHECKING:
    from sessions.analysis.inspection import Inspection

NARROW = 110
"""Below this many columns the side panel is an overlay."""
PLAY_SECONDS = 0.7


class Inspector(Vertical):
    """Read `state`; set it through `change`. Every change posts `Inspector.Changed`."""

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

    def __init__(self, trace: Trace, changes: Mapping[str, Any] | None = None, watch: Sequence[str] = ()) -> None:
        super().__init__()
        self.trace = trace
        self.controller = Controller(
            self, trace, State(changes=dict(changes or {}), watches=tuple(watch)), self._redraw
        )
        self.change = self.controller.change
        self.calls = Outline("calls", self._draw_calls, self._call_chosen)
        self.calls.keeps_cursor = True
        self.detail = PaneView(self.controller)
        self.calls.chosen = self.detail.focus
        self.side = SidePanel(self.controller)
        self._bars = [
            Bar(lambda width: chrome.title(self.state, trace.path, width), "title", "band"),
            Bar(lambda width: chrome.notices(self.state, self.detail, width), "notices"),
            Bar(lambda width: chrome.tabs(self.state, self.detail, width), "tabs"),
            Bar(self._footer, "keys", "band"),
        ]

    def compose(self) -> ComposeResult:
        title, notices, tabs, footer = self._bars
        yield from (title, notices)
        yield Horizontal(Vertical(self.calls, tabs, self.detail, id="main"), self.side, id="body")
        yield footer

    def on_mount(self) -> None:
        self.calls.focus()
        self._player = self.set_interval(PLAY_SECONDS, self._play_on, pause=True)
        self.call_after_refresh(self.controller.start)

    def on_unmount(self) -> None:
        self.controller.close()

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width < NARROW, "-narrow")

    def on_descendant_focus(self) -> None:
        self.set_class(self.side.controls.has_focus or self.side.totals.has_focus, "-settings")
        self.side.redraw()
        self._bars[-1].redraw()

    @property
    def settled(self) -> bool:
        """Whether nothing is being worked out. A message may still be on its way."""
        return self.controller.idle and not self.detail.busy

    @property
    def state(self) -> State:
        return self.controller.state

    # Drawing

    def _redraw(self, before: State, fields: Collection[str]) -> None:
        """Draw again what depends on the fields that were set."""
        state, changed = self.state, set(fields)
        if state.playing:
            self._player.resume()
        else:
            self._player.pause()
        if state.sought is not self.detail.sought:
            self.detail.sought = state.sought
            self.detail.refresh()
        anew = "snapshot" in changed or state.inspection is not before.inspection or state.thread is not before.thread
        if anew:
            self._draw_calls()
        if "call" in changed:
            self._point_at_call()
        if anew or changed & {"pane", "zoom"} or ("call" in changed and PANES[state.pane].scope != "run"):
            self.detail.redraw(rezoomed=state.zoom != before.zoom)
        if changed & {"snapshot", "changes", "wants_simulation"}:
            self.side.redraw()
        for bar in self._bars:
            bar.redraw()
        self.post_message(self.Changed(state))

    def _footer(self, width: int) -> Line:
        focus = self.screen.focused.id if self.screen.focused else None
        return chrome.footer(self.state, focus or "", partial(self.call_later, self.run_action), width)

    def _draw_calls(self) -> None:
        state, thread = self.state, self.state.thread
        if not (thread and state.snapshot.session):
            return self.calls.show(Page.saying(chrome.absence(state)), title="Calls")
        from inspector.tui.calls.listing import call_list

        page, threads = call_list(state, thread, self.calls.room), len(state.snapshot.session.threads)
        title = f"Calls of {one_line(thread.name, 40)} · h: {threads:,} threads" if threads > 1 else "Calls"
        self.calls.show(page, "calls", thread.name, title)

    def _point_at_call(self) -> None:
        position = bisect_left(self.state.thread.indexes, self.state.call) if self.state.thread else 0
        if self.calls.cursor.block != position:
            self.calls.go(Spot(position), centre=not self.calls.is_near(position))

    def _call_chosen(self, position: int) -> None:
        if thread := self.state.thread:
            self.change(call=thread.indexes[position])

    # Keys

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
            self.change(sought=None)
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

    def action_find(self, forward: bool) -> None:
        if self.state.sought:
            self.detail.searcher.find_next(forward)
        else:
            self.action_search()

    def action_copy(self) -> None:
        block = (self.side.totals if self.side.totals.has_focus else self.detail).block
        text = "\n".join(passage.text for passage in block.passages) or block.title
        self.app.copy_to_clipboard(text.encode(errors="replace").decode())
        self.notify(f"Copied {len(text):,} characters.")

    def action_theme(self) -> None:
        self.app.theme = LIGHT if self.app.current_theme.dark else DARK

    # Dialogs. They import the analysis, which the first frame does not wait for.

    def _run_with_calls(self) -> Inspection | None:
        if (run := self.state.inspection) and run.session.calls:
            return run
        self.notify("There are no calls yet.")
        return None

    def action_help(self) -> None:
        from inspector.tui.dialogs.help import Help

        self.controller.push(Help())

    def action_search(self) -> None:
        from inspector.tui.dialogs.phrases import ask_search

        ask_search(self.controller, self.detail.searcher.search)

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
