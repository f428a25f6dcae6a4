"""The middle of the side panel: the recording's totals, and a simulation's beside them."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from inspector.tui.state import State
from inspector.tui.widgets.page import Block, Page, prose
from inspector.tui.widgets.spans import GAP, Line, Span
from inspector.tui.widgets.wrapping import wrapped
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


class _Note(NamedTuple):
    text: str
    ink: str
    short: str
    """One line, for a box that has no room for the text."""


def totals_page(state: State, width: int, height: int | None) -> Page:
    """`height` is `None` if the box grows with its page."""
    snapshot = state.snapshot
    recorded, simulation = snapshot.recorded, snapshot.simulation if state.changes else None
    if not recorded or not recorded.session.calls:
        return Page.saying("")
    if state.refusal:
        return Page([prose(f"✗ {state.refusal}", "bad"), prose("Save the file to try again.", "dim", [[]])])
    if state.changes and not simulation and snapshot.refusal:
        return Page.saying("Running your function…")
    if not simulation:
        return Page(_fitted(list(_alone(state, recorded)), _about_detection(state), width, height))
    blocks = _fitted(list(_beside(state, recorded, simulation)), _notes(state, simulation), width, height)
    return Page(blocks, legend="* both with the best-case cache")


def totals_title(state: State) -> str:
    """It says how the tokens are known: the recording's, and then the simulation's if that differs."""
    runs = state.snapshot.runs if state.changes else state.snapshot.runs[:1]
    sources = dict.fromkeys(run.totals.source for run in runs)
    return f"Totals ({' → '.join(sources)})"


def _fitted(rows: list[Line], notes: Iterable[_Note], width: int, height: int | None) -> list[Block]:
    """The rows and then the notes, of which none is cut off by the box's lower edge."""
    blocks, used = [Block(brief=rows)], len(rows)
    for note in notes:
        is_cut = height is not None and used < height < used + len(wrapped(note.text, width))
        text = note.short if is_cut else note.text
        blocks.append(prose(text, note.ink))
        used += len(wrapped(text, width))
    return blocks


def _facts(state: State, run: Inspection) -> str:
    details = state.snapshot.details.get(run)
    return f"{details.facts_kept:,}/{len(details.facts):,}" if details else "…"


def _alone(state: State, recorded: Inspection) -> Iterator[Line]:
    rows = side_by_side(recorded.totals, recorded.totals, modelled=False)
    for name in ("input_tokens", "peak_input_tokens", "cost", "tool_runs"):
        yield [Span(_LABELS[name], "dim"), GAP, Span(rows[name].before)]
    yield [Span("facts kept", "dim"), GAP, Span(_facts(state, recorded))]


def _about_detection(state: State) -> Iterator[_Note]:
    bounds = state.snapshot.detected.bound_notes if state.snapshot.detected else ()
    yield from (_Note(text, "dim", "≈ and ≤ are bounds; see i.") for text in bounds)
    if not bounds:
        yield _Note("Change a setting to simulate it. No model is called.", "dim", "Change a setting to simulate it.")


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


def _notes(state: State, simulation: Simulation) -> Iterator[_Note]:
    if simulation.stale:
        stale = f"! Stale: {counted(len(simulation.stale), 'reused result')}"
        yield _Note(f"{stale} would differ from a real run.", "bad", f"{stale}.")
    if code := state.code:
        yield _Note(code, "tool", "y copies these settings as code.")
    yield from (_Note(f"! {caveat}", "warn", "! There is a caveat; i shows it.") for caveat in simulation.caveats)
