"""The line of tabs above the pane."""

from functools import partial

from inspector.tui.panes import PANES, TABS, tab_of
from inspector.tui.state import Change, State
from inspector.tui.widgets.spans import GAP, Line, Span, width_of

_LETTERS = {"output": "o", "about": "i"}
"""The last tabs go by their letters, so that a hidden tab before them leaves no gap in the numbers."""


def shown_tabs(state: State) -> list[tuple[str, ...]]:
    """Those that this run can fill, and the one that is open. About is there only while it is open."""
    snapshot = state.snapshot
    script = snapshot.session.script if snapshot.session else None
    totals = snapshot.recorded.totals if snapshot.recorded else None
    fills = {
        "changes": not totals or totals.calls > 1,
        "results": not totals or totals.tool_calls or totals.compactions or state.simulated,
        "findings": not state.hides_findings,
        "ledger": snapshot.written or (script and script.layers),
        "output": script and (script.output or (script.command and snapshot.following)),
        "about": False,
    }
    return [tab for tab in TABS if fills.get(tab[0], True) or state.pane in tab]


def tabs_line(state: State, change: Change, width: int, numbered: bool) -> Line:
    """The tabs, and at the right the panes of the open one. The padding gives way first, and then those."""
    right = _views(state, change)
    for padding in (" ", ""):
        line = [span for tab in shown_tabs(state) for span in _tab(state, change, tab, padding, numbered)]
        if width_of(line) + width_of(right) <= width:
            break
    return [*line, *right] if width_of(line) + width_of(right) <= width else line


def _tab(state: State, change: Change, tab: tuple[str, ...], padding: str, numbered: bool) -> Line:
    label = PANES[state.pane if state.pane in tab else tab[0]].label
    if tab[0] == "ledger":
        label = state.snapshot.written_label.title()
    number = f"{_LETTERS.get(tab[0], TABS.index(tab) + 1)} " if numbered else ""
    choose = partial(change, pane=tab[0])
    if state.pane in tab:
        return [Span(" "), Span(f"{padding}{number}{label}{padding}", "bold paper on accent", choose)]
    return [Span(" "), Span(f"{padding}{number}", "accent", choose), Span(f"{label}{padding}", "dim", choose)]


def _views(state: State, change: Change) -> list[Span]:
    others = [name for name in tab_of(state.pane) if name != state.pane]
    if not others:
        return []
    choose = partial(change, pane=others[0])
    return [GAP, Span("v", "bold accent", choose), Span(f" {PANES[others[0]].label} ", "dim", choose)]
