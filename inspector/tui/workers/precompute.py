"""Work out everything that the screen reads, away from the screen, so that a key press only has to draw."""

from collections.abc import Sequence
from dataclasses import dataclass

from sessions.analysis.facts import Fact, Fate, fates, needed
from sessions.analysis.inspection import Inspection
from sessions.analysis.weights import Weight, by_result, by_tool
from sessions.diagnosis.findings import Finding, find
from sessions.metering.cache import Fit, fit
from sessions.simulation import Simulation


@dataclass(frozen=True)
class Details:
    """What takes longer than the list of calls, and so may come a moment after it."""

    findings: Sequence[Finding]
    facts: Sequence[tuple[Fact, Fate]]
    """Those that left the view come first."""
    facts_kept: int
    heavy_results: Sequence[Weight]
    heavy_tools: Sequence[Weight]
    cache_fit: Fit | None


def prepare(run: Inspection, watches: Sequence[str]) -> None:
    """An inspection keeps each result once it has been asked for."""
    _ = run.totals, run.answer, run.rereads
    for thread in run.session.threads.values():
        run.view_count(thread.indexes[0])
    for phrase in watches:
        run.watch(phrase)
    if isinstance(run, Simulation):
        _ = run.needless, run.stale, run.caveats


def details(run: Inspection) -> Details:
    if isinstance(run, Simulation):
        _ = run.totals_without_needless
    facts = needed(run)
    ranked = sorted(zip(facts, fates(run, facts), strict=True), key=lambda pair: pair[1].state == "in view")
    return Details(
        findings=find(run),
        facts=ranked,
        facts_kept=sum(fate.state == "in view" for _, fate in ranked),
        heavy_results=by_result(run),
        heavy_tools=by_tool(run),
        cache_fit=fit(run.session.calls, run.figures),
    )


def tools(run: Inspection) -> tuple[str, ...]:
    """Those that the run called, the most used first."""
    return tuple(name for name, _ in run.tools_called.most_common() if name)
