"""Take the cursor to a phrase: the next match of a search, or the evidence for a finding."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from inspector.tui.widgets.page import Spot
from sessions.analysis.changes import Atom, text_of
from sessions.analysis.inspection import Inspection
from sessions.analysis.items import TrackedItem
from sessions.analysis.watch import pattern
from sessions.errors import InputError

if TYPE_CHECKING:
    from inspector.tui.inspector import Inspector


def search_pattern(phrase: str) -> re.Pattern[str]:
    """As for a watch, but a phrase in lower case matches any case."""
    return re.compile(pattern(phrase).pattern, re.IGNORECASE if phrase == phrase.lower() else 0)


def find_next(inspector: Inspector, sought: re.Pattern[str], forward: bool, onward: bool = True) -> None:
    """In the pane. Past its last match, the messages go on to the next call that brings one; other panes wrap."""
    state, lines = inspector.state, inspector.detail.lines
    run, beyond = state.inspection, inspector.detail.cursor if onward else None

    def search() -> Spot | int | None:
        if spot := lines.find(sought, beyond, forward):
            return spot
        calls = list(_calls_with(run, state.call, sought)) if run and state.thread and state.pane == "messages" else []
        ahead = [call for call in calls if (call > state.call if forward else call < state.call)]
        if others := ahead or [call for call in calls if call != state.call]:
            return others[0 if forward else -1]
        return lines.find(sought, None, forward)

    def arrive(found: Spot | int | None) -> None:
        if isinstance(found, int):
            inspector.show(lambda: _go(inspector, sought, last=True), call=found)
        elif found and inspector.detail.lines is lines:
            inspector.detail.focus()
            inspector.detail.reveal(found)
        elif not found:
            inspector.notify("No match in this thread." if state.pane == "messages" else "No match in this pane.")

    inspector.searching.run(search, arrive)


def _calls_with(run: Inspection, call: int, sought: re.Pattern[str]) -> Iterator[int]:
    """The calls of this one's thread whose reply has a match, or that are the first to be sent one."""
    thread, _ = run.locate(call)
    seen: set[Atom] = set()
    for index, own, change in zip(thread.indexes, thread.calls, run.visibility(thread.name).changes, strict=True):
        new = [atom for atom in change.added if atom not in seen]
        texts = [*map(text_of, new), *(message.text for message in own.reply), *(c.arguments for c in own.tool_calls)]
        seen.update(new, own.tool_calls)
        if any(map(sought.search, texts)):
            yield index


def _go(inspector: Inspector, sought: re.Pattern[str], last: bool) -> None:
    """To the first match of the page, or of the last block that has one."""
    lines = inspector.detail.lines

    def search() -> Spot | None:
        spot = lines.find(sought, None, not last)
        return spot and next(lines.matches(spot.block, sought), spot)

    def arrive(spot: Spot | None) -> None:
        if spot and inspector.detail.lines is lines:
            inspector.detail.focus()
            inspector.detail.reveal(spot)

    inspector.searching.run(search, arrive)


def show_evidence(inspector: Inspector, call: int, item: TrackedItem | None, phrase: str | None) -> None:
    run, detail = inspector.state.inspection, inspector.detail
    if not run:
        return
    sought, watched = None, phrase in inspector.state.watches
    if phrase:
        with suppress(InputError):
            sought = pattern(phrase if watched else "re:" + re.escape(phrase.strip()[:200].partition("\n")[0]))
    thread, position = run.locate(call)
    items = run.items(thread.name).all
    if sought and not item and watched:
        item = next((item for item in items if item.arrived <= position and sought.search(item.text)), None)
    inspector.seek(sought)
    if item in items and not run.session.calls[call].view_missing:
        index = items.index(item)

        def reveal() -> None:
            found = detail.lines.matches(index, sought) if sought and index < detail.lines.page.size else ()
            detail.reveal(next(iter(found), Spot(index)))

        inspector.show(reveal, call=thread.indexes[max(position, item.arrived)], pane="results")
    elif sought:
        inspector.show(partial(_go, inspector, sought, last=False), call=call, pane="messages")
    else:
        inspector.change(call=call, pane="changes" if position else "messages")
