"""What a simulation's settings did for the recording's findings."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from sessions.diagnosis.findings import Finding, all_findings
from sessions.diagnosis.findings.caching import UNMODELLED
from sessions.simulation import Simulation
from sessions.words import counted, dollars


class Relief(NamedTuple):
    outcome: Literal["gone", "smaller", "still there"]
    words: str
    """The finding's title and, unless it is gone, its size in both runs."""


def reliefs(recorded: Sequence[Finding], simulation: Simulation) -> Iterator[Relief]:
    """For the recorded findings that the simulation's report lacks. One that has become minor is not gone."""
    simulated = all_findings(simulation)
    for cause, finding in {each.cause: each for each in recorded}.items():
        left = [each for each in simulated if each.cause == cause]
        if not _can_be_judged(finding, simulation) or not all(each.minor for each in left):
            continue
        if left:
            yield _remainder([each for each in recorded if each.cause == cause], left)
        elif finding.kind == "cache_break" or all(each.kind != finding.kind for each in simulated):
            yield Relief("gone", finding.title)  # any other kind may go on under another cause


def _can_be_judged(finding: Finding, simulation: Simulation) -> bool:
    """A simulation holds the ending as recorded, and its best-case cache may lack a miss that no setting has cured."""
    if finding.cause in UNMODELLED:
        return bool(finding.changes) and finding.changes.items() <= simulation.settings.fields().items()
    return finding.kind != "no_answer"


def _remainder(before: Sequence[Finding], after: Sequence[Finding]) -> Relief:
    """In dollars where both runs have them, or else in the calls concerned."""
    if all(each.cost_usd for each in (*before, *after)):
        old, new = (sum(each.cost_usd or 0 for each in side) for side in (before, after))
        figures = f"{dollars(old)} → {dollars(new)}"
    else:
        old, new = (len({call for each in side for call in each.calls}) for side in (before, after))
        figures = f"{old:,} → {counted(new, 'call')}"
    return Relief("smaller" if new < old else "still there", f"{before[0].title}, {figures}")
