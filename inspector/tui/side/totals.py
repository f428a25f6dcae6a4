"""The middle of the side panel: the recording's totals, and a simulation's beside them."""

import re
from collections.abc import Iterator

from inspector.tui.state import State
from inspector.tui.widgets.page import Block, Page, prose
from inspector.tui.widgets.spans import GAP, Line, Span
from sessions.analysis.inspection import Inspection
from sessions.diagnosis.side_by_side import TotalsRow, side_by_side
from sessions.simulation import Simulation
from sessions.words import counted

_LABELS = {
    "calls": "calls",
    "input_tokens": "input",
    "peak_input_tokens": "peak",
    "cost": "cost",
    "tool_runs": "tool runs",
}
_INKS = {"better": "good", "worse": "warn", "": ""}


def totals_page(state: State) -> Page:
    snapshot = state.snapshot
    recorded, simulation = snapshot.recorded, snapshot.simulation if state.changes else None
    if not recorded or not recorded.session.calls:
        return Page.saying("")
    if state.refusal:
        return Page.of([prose(f"✗ {state.refusal}", "bad"), prose("Save the file to try again.", "dim", [[]])])
    if state.changes and not simulation and snapshot.refusal:
        return Page.saying("Running your function…")
    if not simulation:
        notes = [prose(text, "dim") for text in _about_detection(state)]
        return Page.of([Block(brief=list(_alone(state, recorded))), *notes])
    blocks = [Block(brief=list(_beside(state, recorded, simulation)))]
    blocks += [prose(text, ink) for text, ink in _notes(state, simulation)]
    return Page.of(blocks, legend="* both with the best-case cache")


def _facts(state: State, run: Inspection) -> str:
    details = state.snapshot.details.get(run)
    return f"{details.facts_kept:,}/{len(details.facts):,}" if details else "…"


def _alone(state: State, recorded: Inspection) -> Iterator[Line]:
    rows = side_by_side(recorded.totals, recorded.totals, modelled=False)
    for name in ("input_tokens", "peak_input_tokens", "cost", "tool_runs"):
        yield [Span(_LABELS[name], "dim"), GAP, Span(rows[name].before)]
    yield [Span("facts kept", "dim"), GAP, Span(_facts(state, recorded))]


def _about_detection(state: State) -> Iterator[str]:
    if detected := state.snapshot.detected:
        yield from detected.bound_notes or ["Change a setting to simulate it. No model is called."]


def _line(label: str, row: TotalsRow) -> Line:
    ink, change = _INKS[row.trend], row.change
    if len(change) > 6:
        change = re.sub(r"\.\d", "", change)
    return [Span(label, "dim"), GAP, Span(row.before), Span(f" {row.after:>10}", ink), Span(f"{change:>7}", ink)]


def _beside(state: State, recorded: Inspection, simulation: Simulation) -> Iterator[Line]:
    """What a real run would come to is first. Counts of calls appear only where they tell something new."""
    if simulation.needless:
        yield [Span(f"without {counted(len(simulation.needless), 'needless re-read')} ↺", "bold")]
    shown = "bold underline"
    yield [
        GAP,
        Span("recorded", "dim" if state.simulated else shown),
        Span("  "),
        Span("simulated", shown if state.simulated else "dim"),
        Span(" " * 7),
    ]
    rows = side_by_side(recorded.totals, simulation.totals_without_needless, modelled=True)
    for name, label in (_LABELS | {"cost": "cost*"}).items():
        if name not in ("calls", "tool_runs") or (rows[name].trend and not simulation.needless):
            yield _line(label, rows[name])
    yield _line("facts", _facts_row(state, recorded, simulation))
    if simulation.needless:
        yield [Span("with them, as in the list", "dim")]
        rows = side_by_side(recorded.totals, simulation.totals, modelled=True)
        yield _line("input", rows["input_tokens"]._replace(trend=""))
        yield _line("cost*", rows["cost"]._replace(trend=""))


def _facts_row(state: State, recorded: Inspection, simulation: Simulation) -> TotalsRow:
    row = TotalsRow("facts", _facts(state, recorded), _facts(state, simulation), "", "")
    before, after = (state.snapshot.details.get(run) for run in (recorded, simulation))
    if not (before and after) or before.facts_kept == after.facts_kept:
        return row
    return row._replace(trend="better" if after.facts_kept > before.facts_kept else "worse")


def _notes(state: State, simulation: Simulation) -> Iterator[tuple[str, str]]:
    if simulation.stale:
        yield f"! Stale: {counted(len(simulation.stale), 'reused result')} would differ from a real run.", "bad"
    if code := state.code:
        yield code, "tool"
    yield from ((f"! {caveat}", "warn") for caveat in simulation.caveats)
