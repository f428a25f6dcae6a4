"""Take the pane's cursor to a phrase: the next match of a search, or the evidence for a finding."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from inspector.tui.controller import Controller
from inspector.tui.widgets.outline import Outline
from inspector.tui.widgets.page import Layout, Spot
from inspector.tui.workers.background import Background
from sessions.errors import InputError
from sessions.user_patterns import UserPattern, phrase_pattern

if TYPE_CHECKING:
    from sessions.analysis.changes import Atom
    from sessions.analysis.inspection import Inspection
    from sessions.analysis.items import TrackedItem


class Searcher:
    def __init__(self, controller: Controller, pane: Outline) -> None:
        self._controller, self._pane = controller, pane
        self.background = Background(pane)
        self._once_drawn: Callable[[], object] | None = None

    def pane_drawn(self) -> None:
        then, self._once_drawn = self._once_drawn, None
        if then:
            then()

    def _change_then(self, then: Callable[[], object], **fields: object) -> None:
        """Change the state, and call `then` once the pane has been drawn."""
        self._once_drawn = then
        self._controller.change(**fields)

    def search(self, phrase: str) -> None:
        """As for a watch, but a phrase in lower case matches any case. An empty one ends the search."""
        self._controller.change(sought=None)
        if phrase:
            self.find_next(phrase_pattern(phrase, ignore_case=phrase == phrase.lower()), forward=True, onward=False)

    def find_next(self, sought: UserPattern, forward: bool, onward: bool = True) -> None:
        """Past the pane's last match, the messages go on to the next call that brings one; other panes wrap.

        Matches are highlighted only once the pattern has proved quick enough, away from the screen.
        """
        state, lines = self._controller.state, self._pane.lines
        run = state.inspection
        beyond = self._pane.cursor if onward else None
        in_messages = state.pane == "messages" and state.thread is not None

        def search() -> Spot | int | None:
            if spot := lines.find(sought, beyond, forward):
                return spot
            call = _next_call_with(run, state.call, sought, forward) if run and in_messages else None
            return lines.find(sought, None, forward) if call is None else call

        def arrive(found: Spot | int | None) -> None:
            self._controller.change(sought=sought)
            if isinstance(found, int):
                self._change_then(partial(self._go_to_match, sought, last=True), call=found)
            elif found:
                self._reveal(lines, found)
            else:
                self._controller.tell("No match in this thread." if in_messages else "No match in this pane.")

        self.background.run(search, arrive)

    def show_evidence(self, call: int, item: TrackedItem | None, phrase: str | None = None) -> None:
        """Show a result, or a phrase, as it stood at a call."""
        self._pane.focus()
        state = self._controller.state
        if not (run := state.inspection):
            return
        watched = phrase in state.watches
        sought = _evidence_pattern(phrase, watched) if phrase else None
        thread, position = run.locate(call)
        items = run.items(thread.name).all
        if sought and watched and not item:
            item = next((item for item in items if item.arrived <= position and sought.search(item.text)), None)
        if item in items and not run.session.calls[call].view_missing:
            reveal = partial(self._reveal_item, items.index(item), sought)
            self._change_then(reveal, call=thread.indexes[max(position, item.arrived)], pane="results", sought=sought)
        elif sought:
            self._change_then(partial(self._go_to_match, sought, last=False), call=call, pane="messages", sought=sought)
        else:
            self._controller.change(call=call, pane="changes" if position else "messages", sought=None)

    def _reveal_item(self, index: int, sought: UserPattern | None) -> None:
        lines = self._pane.lines
        found = lines.matches(index, sought) if sought and index < lines.page.size else ()
        self._pane.reveal(next(iter(found), Spot(index)))

    def _go_to_match(self, sought: UserPattern, last: bool) -> None:
        """Go to the first match of the page, or of the last block that has one."""
        lines = self._pane.lines

        def search() -> Spot | None:
            spot = lines.find(sought, None, not last)
            return spot and next(lines.matches(spot.block, sought), spot)

        self.background.run(search, partial(self._reveal, lines))

    def _reveal(self, lines: Layout, spot: Spot | None) -> None:
        if spot and self._pane.lines is lines:
            self._pane.focus()
            self._pane.reveal(spot)


def _evidence_pattern(phrase: str, watched: bool) -> UserPattern | None:
    with suppress(InputError):
        return phrase_pattern(phrase if watched else "re:" + re.escape(phrase.strip()[:200].partition("\n")[0]))
    return None


def _next_call_with(run: Inspection, here: int, sought: UserPattern, forward: bool) -> int | None:
    """The nearest other call that brings a match, going round at the thread's end."""
    others = [call for call in _calls_with(run, here, sought) if call != here]
    if not forward:
        others.reverse()
    ahead = [call for call in others if (call > here) == forward]
    return next(iter(ahead or others), None)


def _calls_with(run: Inspection, call: int, sought: UserPattern) -> Iterator[int]:
    """The calls of this one's thread whose reply has a match, or that are the first to be sent one."""
    from sessions.analysis.changes import text_of

    thread, _ = run.locate(call)
    seen: set[Atom] = set()
    for index, own, change in zip(thread.indexes, thread.calls, run.visibility(thread.name).changes, strict=True):
        new = [atom for atom in change.added if atom not in seen]
        texts = [*map(text_of, new), *(message.text for message in own.reply), *(c.arguments for c in own.tool_calls)]
        seen.update(new, own.tool_calls)
        if any(map(sought.search, texts)):
            yield index
