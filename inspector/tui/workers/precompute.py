"""Work out everything that the screen reads, away from the screen, so that a key press only has to draw."""

from collections.abc import Sequence
from dataclasses import replace

from inspector.tui.workers.snapshot import Snapshot
from inspector.tui.workers.timeline import Timeline
from sessions.analysis.inspection import Inspection
from sessions.secrets.patterns import spot
from sessions.simulation import Simulation


def prepared(snapshot: Snapshot) -> Snapshot:
    """The snapshot with all that the strip and the list of calls need."""
    list(spot(""))  # every shortened line is checked for secrets, and the first check compiles the rules
    runs = snapshot.runs
    for run in runs:
        prepare(run, snapshot.watches)
    figures = [each for run in runs for each in run.figures]
    return replace(
        snapshot,
        timelines={run: run.kept(Timeline) for run in runs},
        written=frozenset(origin for run in runs for origin in run.kept(_written)),
        largest=max((each.input_tokens for each in figures), default=0),
        dearest=max((each.cost_usd for each in figures if each.cost_usd is not None), default=None if figures else 0),
    )


def _written(run: Inspection) -> set[str]:
    """The kinds of message that compaction wrote, at the calls where it starts."""
    calls = [run.session.calls[index] for index in run.kept(Timeline).compactions[:20]]
    found = {str(message.origin) for call in calls for message in call.view if message.generated}
    has_layers = isinstance(run, Simulation) and run.settings.policy == "budget"
    if not found and (has_layers or any(figures.composition.ledger for figures in run.figures)):
        return {"ledger"}
    return found


def prepare(run: Inspection, watches: Sequence[str]) -> None:
    """Ask for each result once, since an inspection keeps it from then on."""
    _ = run.totals, run.answer, run.rereads, run.tools_called
    for thread in run.session.threads.values():
        run.view_count(thread.indexes[0])
    for phrase in watches:
        run.watch(phrase)
    if isinstance(run, Simulation):
        _ = run.totals_without_needless, run.stale, run.caveats
