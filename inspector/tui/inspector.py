"""The inspector as one widget. It draws the controller's state, and turns keys into changes of it."""

from __future__ import annotations

import shlex
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container, Vertical
from textual.message import Message

from inspector.tui import chrome, keys, layout
from inspector.tui.calls import jumps
from inspector.tui.calls.strip import RunStrip
from inspector.tui.calls.view import CallList
from inspector.tui.controller import Controller
from inspector.tui.panes import PANES, TABS, tab_of
from inspector.tui.panes.tabs import shown_tabs, tabs_line
from inspector.tui.panes.typing_line import TypingLine
from inspector.tui.panes.view import PaneView
from inspector.tui.side.panel import SidePanel
from inspector.tui.state import State
from inspector.tui.widgets.outline import Bar
from inspector.tui.widgets.spans import Line
from inspector.tui.widgets.theme import DARK, LIGHT
from inspector.tui.workers.analyst import Trace
from sessions.words import counted

PLAY_SECONDS = 0.7


class Inspector(Vertical):
    """Read `state`; set it through `change`."""

    BINDINGS: ClassVar[list[BindingType]] = keys.bindings()
    DEFAULT_CSS = layout.CSS

    class Changed(Message):
        """The state has changed."""

    def __init__(
        self,
        trace: Trace,
        changes: Mapping[str, Any] | None = None,
        watch: Sequence[str] = (),
        *,
        hides_findings: bool = False,
        numbers_tabs: bool = True,
    ) -> None:
        """An app that takes the digits for itself turns `numbers_tabs` off."""
        super().__init__(classes="-from-calls")
        self.trace = trace
        state = State(changes=dict(changes or {}), watches=tuple(watch), hides_findings=hides_findings)
        self.controller = Controller(self, trace, state, self._redraw)
        self.change = self.controller.change
        self.strip = RunStrip(self.controller)
        self.calls = CallList(self.controller)
        self.detail = PaneView(self.controller)
        self.calls.chosen = self.detail.focus
        self.typing = TypingLine(self.controller)
        self.side = SidePanel(self.controller, self.detail.searcher.show_evidence)
        self._bars = [
            Bar(lambda width: chrome.title(self.state, trace.path, width, self._waited), "title", "band"),
            Bar(lambda width: chrome.notices(self.state, self.change, width), "notices"),
            Bar(lambda width: tabs_line(self.state, self.change, width, numbers_tabs), "tabs"),
            Bar(self._footer, "keys", "band"),
        ]
        self._caught_up = time.monotonic()
        self._was_waiting = False

    def compose(self) -> ComposeResult:
        title, notices, tabs, footer = self._bars
        yield from (title, notices, self.strip)
        yield Container(Vertical(self.calls, tabs, self.detail, self.typing, id="main"), self.side, id="body")
        yield footer

    def on_mount(self) -> None:
        self.calls.focus()
        self._player = self.set_interval(PLAY_SECONDS, self._play_on, pause=True)
        self.set_interval(0.25, self._tick)
        self.call_after_refresh(self.controller.analyst.start)

    def on_unmount(self) -> None:
        self.controller.analyst.close()

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width < layout.NARROW, "-narrow")
        self.set_class(event.size.height < layout.SHORT, "-short")
        self.set_class(event.size.height < layout.CRAMPED, "-cramped")

    def on_descendant_focus(self) -> None:
        in_side = self.side.has_focus_within
        if in_side or self.has_class("-settings"):
            self.set_class(in_side, "-settings")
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
        is_other_run = state.inspection is not before.inspection or state.thread is not before.thread
        anew = is_other_run or bool(changed & {"snapshot", "hides_findings"})
        if anew:
            self.calls.redraw()
            self.strip.redraw()
        elif "call" in changed:
            self.calls.point_at_call()
            self.strip.point_at_call()
        self._redraw_pane(before, changed, anew)
        if changed & {"snapshot", "changes", "wants_simulation"}:
            self.side.redraw()
        if anew or "finding_number" in changed:
            self.side.redraw_finding()
        self._redraw_typing_line(before)
        if before.snapshot.following and not state.snapshot.following:
            self._run_ended()
        for bar in self._bars:
            bar.redraw()
        self.post_message(self.Changed())

    def _redraw_pane(self, before: State, changed: set[str], anew: bool) -> None:
        state = self.state
        if state.sought is not self.detail.sought:
            self.detail.sought = state.sought
            self.detail.refresh()
        if anew or changed & {"pane", "zoom"} or ("call" in changed and PANES[state.pane].scope != "run"):
            self.detail.redraw(rezoomed=state.zoom != before.zoom)
        self.detail.point_at_finding()

    def _redraw_typing_line(self, before: State) -> None:
        """It stands under the output of a running script, and takes the focus when the script first prompts."""
        shown = self.state.pane == "output" and self.typing.chat is not None
        if self.typing.has_focus and not shown:
            self.calls.focus()
        self.typing.display = shown
        if shown and self.state.awaits_input and not (before.awaits_input or self.controller.is_chatting):
            self.action_pane("output")

    def _run_ended(self) -> None:
        if self.controller.earlier_trace and self.state.thread and self.screen.is_active:
            from inspector.tui.dialogs.comparing import compare_with_earlier

            compare_with_earlier(self.controller)

    def _tick(self) -> None:
        """Count the seconds of a wait in the title line, and notice a save of the user's function."""
        self.controller.follow_function()
        is_waiting = self._waited > 0
        if is_waiting or self._was_waiting:
            self._bars[0].redraw()
        self._was_waiting = is_waiting

    @property
    def _waited(self) -> float:
        """For how many seconds the user has been waiting for the analysis, a search or an export."""
        now = time.monotonic()
        if not self.state.is_behind:
            self._caught_up = now
        analysing = now - self._caught_up
        return max(analysing, self.controller.working.seconds, self.detail.searcher.background.seconds)

    def _footer(self, width: int) -> Line:
        focus = self.screen.focused.id if self.screen.focused else None
        return chrome.footer(self.state, focus or "", self.controller.act, width)

    # Keys

    def action_step(self, count: int) -> None:
        self.change(**jumps.by_calls(self.state, count))

    def action_turn(self, direction: int) -> None:
        self.change(**jumps.to_turn(self.state, direction))

    def action_compaction(self, direction: int) -> None:
        self.change(**jumps.to_compaction(self.state, direction))

    def action_finding(self, direction: int) -> None:
        self.change(**jumps.to_finding(self.state, direction))

    def action_costliest(self) -> None:
        self.change(**jumps.to_costliest(self.state))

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
        self.remove_class("-large-calls")
        self.change(pane=name)
        if self.typing.display:
            self.controller.is_chatting = True
            self.typing.focus()
        else:
            self.detail.focus()

    def action_tab(self, number: int) -> None:
        self._show_pane(TABS[number - 1][0])

    def action_cycle(self, direction: int) -> None:
        tabs = shown_tabs(self.state)
        self._show_pane(tabs[(tabs.index(tab_of(self.state.pane)) + direction) % len(tabs)][0])

    def action_other_view(self) -> None:
        tab = tab_of(self.state.pane)
        self._show_pane(tab[(tab.index(self.state.pane) + 1) % len(tab)])

    def _show_pane(self, name: str) -> None:
        """Bring a pane on screen, and leave the focus where it is if that can be."""
        self.remove_class("-large-calls")
        if self.has_class("-narrow", "-settings", "-from-calls"):
            self.remove_class("-from-calls").add_class("-from-detail")
        self.change(pane=name)

    def action_sideways(self, direction: int) -> None:
        if self.side.controls.has_focus:
            self.side.step(direction)
        elif self.detail.has_focus:
            self.action_step(direction * (self.state.zoom if self.state.pane == "map" else 1))
        else:
            self.action_cycle(direction)

    def action_back(self) -> None:
        if self.calls.has_focus and self.state.sought:
            self.change(sought=None)
        elif self.calls.has_focus and not self.has_class("-large-calls"):
            self.calls.leave_branch()
        self.remove_class("-large-calls", "-large-detail")
        self.calls.focus()

    def action_enlarge(self, part: str) -> None:
        was_large = self.has_class(f"-large-{part}")
        self.remove_class("-large-calls", "-large-detail").set_class(not was_large, f"-large-{part}")
        (self.calls if part == "calls" else self.detail).focus()

    def action_zoom(self, out: bool) -> None:
        if thread := self.state.thread:
            zoom = self.state.zoom
            if not out:
                zoom = max(1, zoom // 2)
            elif 2 * zoom <= len(thread.calls) // 8:
                zoom *= 2
            self.change(pane="map", zoom=zoom)

    def action_settings(self) -> None:
        if self.has_class("-settings"):
            return self.action_back()
        origin = "-from-detail" if self.detail.has_focus else "-from-calls"
        self.remove_class("-from-calls", "-from-detail", "-large-calls", "-large-detail").add_class("-settings", origin)
        self.side.controls.focus()

    def action_try_fix(self) -> None:
        before = self.state.changes
        self.controller.try_fix()
        if self.state.changes != before and not self.side.display:
            self.action_settings()

    def action_flip(self) -> None:
        if self.state.changes:
            self.change(wants_simulation=not self.state.wants_simulation)
        else:
            self.change(remark="There is no simulation yet. Press s and change a setting.")

    def action_reset(self) -> None:
        self.change(changes={}, wants_simulation=True)

    def action_dialog(self, name: str) -> None:
        from inspector.tui.dialogs.openers import open_dialog

        open_dialog(self.controller, name)

    def action_search(self) -> None:
        from inspector.tui.dialogs.phrases import ask_search

        ask_search(self.controller, self.detail.searcher.search)

    def action_find(self, forward: bool) -> None:
        if self.state.sought:
            self.detail.searcher.find_next(self.state.sought, forward)
        else:
            self.action_search()

    def action_copy(self) -> None:
        block = next((part for part in (self.side.totals, self.side.finding) if part.has_focus), self.detail).block
        text = "\n".join(passage.text for passage in block.passages) or block.title
        if self.side.controls.has_focus and self.state.settings:
            text = self.state.code or shlex.join(self.state.settings.flags())
        self.app.copy_to_clipboard(text.encode(errors="replace").decode())
        self.notify(f"Copied {counted(len(text), 'character')}.")

    def action_theme(self) -> None:
        self.app.theme = LIGHT if self.app.current_theme.dark else DARK
