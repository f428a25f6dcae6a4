"""What some settings would do to each of the runs that are being tuned."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sessions.analysis.facts import fates, needed
from sessions.analysis.inspection import Inspection
from sessions.analysis.refusals import refusals
from sessions.analysis.totals import Totals, known_sum, least_certain
from sessions.diagnosis.findings import Finding, problems
from sessions.policies.settings import Settings
from sessions.remedy import Remedy
from sessions.simulation import Simulation, detected
from sessions.simulation.agreement import first_disagreement
from sessions.simulation.generous import WINDOW_SHARE
from sessions.words import counted

_CURABLE = {
    *(Remedy.KEEP_MORE_OF_EACH_RESULT, Remedy.KEEP_MORE_HISTORY, Remedy.KEEP_TASK, Remedy.KEEP_INSTRUCTIONS),
    *(Remedy.KEEP_PAIRS, Remedy.KEEP_SYSTEM_PROMPT, Remedy.COMPACT_EARLIER),
}
"""The remedies for problems that come of what a policy keeps."""
_CACHED_PRICE = 0.1
_REFUSED = {
    "orphan": "has a tool call or result without its partner",
    "separated": "has a message between a tool call and its result",
    "too long": "is too long for the model",
    "thinking": "sends back thinking after the messages before it have changed",
}


class Wishes(NamedTuple):
    """What the user asks of the advice."""

    watch: Sequence[str] = ()
    """Phrases that must stay in view."""
    max_input: int | None = None
    """The most input that a call may have."""
    all_policies: bool = False
    """Also search the policies that the harness does not have."""
    changes: Mapping[str, Any] = {}
    """Settings to start from in place of the recorded ones. Only their policy is then searched."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidate:
    """Some settings, and what they do to all the runs: without needless re-reads, and with the best-case cache."""

    settings: Settings
    policy: str
    values: dict[str, Any]
    flags: list[str]
    cost_usd: float | None
    cost_is_floor: bool
    expense: float
    """The cost; without a price, tokens with cached ones at a tenth."""
    input_tokens: int
    peak: int
    source: str
    """Whether the tokens are reported, counted or estimated: the least certain of the runs'."""
    needed: int
    """Facts and watched phrases."""
    missing: list[int]
    """For each run, how many of them are out of view when needed."""
    lost: int
    """How many of the missing have no summary in their place."""
    unwatched: int
    """How many of the lost are watched phrases."""
    fits: bool
    refused: bool
    """The provider would refuse some request."""
    fault: str
    """Where it does not fit or would be refused, and why; empty if it is sound."""
    untested: bool
    """It hides more than a healthy recording did, and neither that run nor a watched phrase shows what may go."""
    first_change: int | None
    """The index of the first call that the first run's script would make otherwise."""

    @property
    def kept(self) -> int:
        return self.needed - sum(self.missing)

    @property
    def sound(self) -> bool:
        return self.fits and not self.refused

    @property
    def ok(self) -> bool:
        return self.sound and self.kept == self.needed


class _Outcome(NamedTuple):
    """What is kept of one run under some settings, so that its simulation can be let go."""

    totals: Totals
    facts: Counter[str]
    """How many needed facts are in view, at risk and lost, with the watched phrases."""
    unwatched: int
    excess: str
    refusal: str
    """In words, the first call that is too large and the first that would be refused."""
    untested: bool
    first_change: int | None


class Judge:
    """Simulates each set of settings once. The first run lends its recorded settings as the starting point."""

    def __init__(self, runs: Sequence[Inspection], wishes: Wishes) -> None:
        self.runs, self.wishes = runs, wishes
        self.problems = [curable_problems(run) for run in runs]
        found = detected(runs[0])
        as_recorded = self._candidate(found.settings, found.settings.flags(), runs)
        self.recorded = replace(as_recorded, policy=found.policy, values=found.values)
        self.judged: dict[Settings, Candidate] = {}

    def __call__(self, settings: Settings) -> Candidate:
        if settings not in self.judged:
            simulations = (Simulation(run, settings, straight=True) for run in self.runs)
            self.judged[settings] = self._candidate(settings, settings.flags(self.recorded.settings), simulations)
        return self.judged[settings]

    def _candidate(self, settings: Settings, flags: list[str], runs: Iterable[Inspection]) -> Candidate:
        outcomes = [self._outcome(run, healthy=not own) for run, own in zip(runs, self.problems, strict=True)]
        totals = [outcome.totals for outcome in outcomes]
        cost = known_sum(each.modelled_cost_usd for each in totals)
        tokens, cached = sum(each.input_tokens for each in totals), sum(each.cache_read_tokens for each in totals)
        return Candidate(
            settings=settings,
            policy=settings.policy,
            values=settings.values(),
            flags=flags,
            cost_usd=cost,
            cost_is_floor=any(each.cost_is_floor for each in totals),
            expense=tokens - (1 - _CACHED_PRICE) * cached if cost is None else cost,
            input_tokens=tokens,
            peak=max(each.peak_input_tokens for each in totals),
            source=least_certain({each.source for each in totals}),
            needed=sum(outcome.facts.total() for outcome in outcomes),
            missing=[outcome.facts["lost"] + outcome.facts["at risk"] for outcome in outcomes],
            lost=sum(outcome.facts["lost"] for outcome in outcomes),
            unwatched=sum(outcome.unwatched for outcome in outcomes),
            fits=not any(outcome.excess for outcome in outcomes),
            refused=any(outcome.refusal for outcome in outcomes),
            fault=self._fault(outcomes),
            untested=any(outcome.untested for outcome in outcomes),
            first_change=outcomes[0].first_change,
        )

    def _fault(self, outcomes: Sequence[_Outcome]) -> str:
        faults = [(run, each.refusal or each.excess) for run, each in zip(self.runs, outcomes, strict=True)]
        placed = [f"in {run.session.path}, {fault}" if len(faults) > 1 else fault for run, fault in faults if fault]
        return f"{placed[0]} (and {counted(len(placed) - 1, 'more run')})" if len(placed) > 1 else "".join(placed)

    def _outcome(self, run: Inspection, healthy: bool) -> _Outcome:
        watched = ["lost" if run.lost(phrase) else "in view" for phrase in self.wishes.watch]
        facts = Counter([*watched, *(fate.state for fate in fates(run, needed(run)))])
        is_blind = healthy and not watched and not run.recorded.kept(_shows_its_needs)
        return _Outcome(
            totals=run.totals,
            facts=facts,
            unwatched=watched.count("lost"),
            excess=self._excess(run, healthy),
            refusal=next((f"call {each.call + 1:,} {_REFUSED[each.flaw]}" for each in refusals(run)), ""),
            untested=is_blind and run.simulated and _hides_more(run),
            first_change=_first_change(run) if run.simulated and run.session.script.command else None,
        )

    def _excess(self, run: Inspection, healthy: bool) -> str:
        """A call may come as near the window as a healthy recording did."""
        most = self.wishes.max_input
        if most is not None and run.totals.peak_input_tokens > most:
            return f"a call takes {run.totals.peak_input_tokens:,} tokens, over the limit of {most:,}"
        proven = run.recorded.totals.peak_input_tokens if healthy else 0
        for number, figures in enumerate(run.figures, 1):
            size, window = figures.input_tokens, figures.window
            if window and size > max(proven, window * WINDOW_SHARE):
                return f"call {number:,} takes {size:,} tokens, over {WINDOW_SHARE:.0%} of its window of {window:,}"
        return ""


def _shows_its_needs(run: Inspection) -> bool:
    """Whether the model quoted or fetched again most of its results. One that weighs them in silence may need any."""
    results = {item for name in run.step_threads for item in run.items(name).all if item.kind == "result"}
    return len(results & {fact.item for fact in needed(run)}) > len(results) / 2


def _hides_more(simulation: Inspection) -> bool:
    """Whether some call sees less of a result, or of the user's words, than it did in the recording."""
    for name in simulation.recorded.step_threads:
        recorded = simulation.recorded.visibility(name)
        for item, track in simulation.visibility(name).tracks.items():
            for position, visible in track:
                if visible.state in ("cut", "gone") and visible.shown < recorded.at(item, position).shown:
                    return True
    return False


def _first_change(simulation: Inspection) -> int | None:
    """The index of the call that follows a thread's last unchanged step, since a summary may be written there."""
    changes = []
    for name, thread in simulation.recorded.step_threads.items():
        position = first_disagreement(thread.calls, simulation.session.threads[name].calls)
        if position is not None:
            changes.append(thread.indexes[position - 1] + 1 if position else thread.indexes[0])
    return min(changes, default=None)


def curable_problems(run: Inspection) -> list[Finding]:
    return [finding for finding in problems(run) if finding.remedy in _CURABLE]
