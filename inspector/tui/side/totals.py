"""The lower half of the side panel: a simulation's totals beside the recording's."""

from collections.abc import Iterator

from inspector.tui.state import State
from inspector.tui.widgets.page import Block, Page, prose
from inspector.tui.widgets.spans import GAP, Line, Span
from sessions.analysis.inspection import Inspection
from sessions.analysis.totals import Totals
from sessions.diagnosis.side_by_side import change
from sessions.simulation import Simulation
from sessions.words import counted, dollars


def totals_page(state: State) -> Page:
    snapshot = state.snapshot
    recorded, detected = snapshot.recorded, snapshot.detected
    simulation = snapshot.simulation if state.changes else None
    if not recorded or not recorded.session.calls:
        return Page.saying("")
    blocks = [Block(brief=list(_totals(state, recorded, simulation)))]
    notes = _notes(simulation) if simulation else [("Change a setting to simulate it. No model is called.", "dim")]
    blocks += [prose(text, ink, above=[[]]) for text, ink in notes]
    legend = detected.summary if detected else ""
    return Page.of(blocks, legend=legend if len(legend) <= 32 else legend.partition(" ")[2])


def _row(label: str, old: str, new: str, ink: str = "") -> Line:
    return [Span(label, "dim"), GAP, Span(old, "dim" if ink == "dim" else ""), Span(f"{new:>12}", ink)]


def _figures(totals: Totals) -> dict[str, tuple[str, float | None]]:
    counts = {"calls": totals.calls, "input": totals.input_tokens, "peak": totals.peak_input_tokens}
    return {
        **{label: (f"{count:,}", count) for label, count in counts.items()},
        "cost*": (dollars(totals.modelled_cost_usd, totals.cost_is_floor), totals.modelled_cost_usd),
        "tool runs": (f"{totals.tool_runs:,}", totals.tool_runs),
    }


def _beside(old: Totals, new: Totals | None) -> Iterator[Line]:
    for label, (text, before) in _figures(old).items():
        now, after = _figures(new)[label] if new else ("–", before)
        ink = "" if before is None or after is None or after == before else "good" if after < before else "warn"
        yield _row(label, text, now, ink)
        if label == "cost*" and (difference := change(before, after)):
            yield _row("", "", difference, ink)


def _totals(state: State, recorded: Inspection, simulation: Simulation | None) -> Iterator[Line]:
    details = state.snapshot.details

    def facts(run: Inspection | None) -> str:
        return "–" if not run else f"{details[run].facts_kept:,}/{len(details[run].facts):,}" if run in details else "…"

    shown = "bold underline"
    yield [
        GAP,
        Span("recorded", "dim" if state.simulated else shown),
        Span("   "),
        Span("simulated", shown if state.simulated else "dim"),
    ]
    yield from _beside(recorded.totals, simulation.totals if simulation else None)
    yield _row("facts kept", facts(recorded), facts(simulation))
    if simulation and simulation.needless and simulation in details:
        yield []
        yield [Span(f"without {counted(len(simulation.needless), 'needless re-read')} ↺", "bold")]
        yield from _beside(recorded.totals, simulation.totals_without_needless)
    yield [Span("* both with the best-case cache", "dim")]


def _notes(simulation: Simulation) -> Iterator[tuple[str, str]]:
    if simulation.stale:
        yield f"! Stale: {counted(len(simulation.stale), 'reused result')} would differ from a real run.", "bad"
    yield from ((f"! {caveat}", "warn") for caveat in simulation.caveats)
    yield "The model's actions are held as recorded; a real run may act otherwise.", "dim"
