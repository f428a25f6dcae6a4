"""What some settings would do to each of the runs that are being tuned."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from sessions.analysis.facts import fates, needed
from sessions.analysis.inspection import Inspection
from sessions.analysis.refusals import refusals
from sessions.analysis.totals import known_sum
from sessions.diagnosis.findings import Finding, find
from sessions.policies.settings import Settings
from sessions.remedy import Remedy
from sessions.simulation import Simulation, detected
from sessions.simulation.generous import WINDOW_SHARE

_CURABLE = {
    *(Remedy.KEEP_MORE_OF_EACH_RESULT, Remedy.KEEP_MORE_HISTORY, Remedy.KEEP_TASK, Remedy.KEEP_INSTRUCTIONS),
    *(Remedy.KEEP_PAIRS, Remedy.KEEP_SYSTEM_PROMPT, Remedy.COMPACT_EARLIER),
}
"""The remedies for problems that come of what a policy keeps."""
_CACHED_PRICE = 0.1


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


class Outcome(NamedTuple):
    """One run under some settings, without the re-reads that they make needless and with the best-case cache."""

    cost_usd: float | None
    cost_is_floor: bool
    input_tokens: int
    cached_tokens: int
    peak: int
    needed: int
    """Facts and watched phrases. `lost` and `at_risk` count those of them that are out of view when needed."""
    lost: int
    at_risk: int
    unwatched: int
    """How many of the lost are watched phrases."""
    fits: bool
    refused: bool
    """The provider would refuse some request."""

    @property
    def missing(self) -> int:
        return self.lost + self.at_risk


@dataclass(frozen=True, eq=False)
class Candidate:
    """Some settings, with their outcomes added up over the runs."""

    settings: Settings
    policy: str
    values: dict[str, Any]
    flags: list[str]
    outcomes: Sequence[Outcome]

    def total(self, figure: str) -> int:
        return sum(getattr(outcome, figure) for outcome in self.outcomes)

    @cached_property
    def cost_usd(self) -> float | None:
        return known_sum([outcome.cost_usd for outcome in self.outcomes])

    @property
    def cost_is_floor(self) -> bool:
        return any(outcome.cost_is_floor for outcome in self.outcomes)

    @property
    def input_tokens(self) -> int:
        return self.total("input_tokens")

    @property
    def peak(self) -> int:
        return max(outcome.peak for outcome in self.outcomes)

    @property
    def needed(self) -> int:
        return self.total("needed")

    @property
    def kept(self) -> int:
        return self.needed - self.total("missing")

    @property
    def fits(self) -> bool:
        return all(outcome.fits for outcome in self.outcomes)

    @property
    def refused(self) -> bool:
        return any(outcome.refused for outcome in self.outcomes)

    @property
    def sound(self) -> bool:
        return self.fits and not self.refused

    @property
    def ok(self) -> bool:
        return self.sound and self.kept == self.needed

    @property
    def expense(self) -> float:
        """The cost; without a price, tokens with cached ones at a tenth."""
        if self.cost_usd is None:
            return self.input_tokens - (1 - _CACHED_PRICE) * self.total("cached_tokens")
        return self.cost_usd


class Judge:
    """Simulates each set of settings once. The first run lends its recorded settings as the starting point."""

    def __init__(self, runs: Sequence[Inspection], wishes: Wishes) -> None:
        self.runs, self.wishes = runs, wishes
        self.problems = [curable_problems(run) for run in runs]
        detection = detected(runs[0])
        outcomes = [self._outcome(run, position) for position, run in enumerate(runs)]
        self.recorded = Candidate(
            detection.settings, detection.policy, detection.values, detection.settings.flags(), outcomes
        )
        self.judged: dict[Settings, Candidate] = {}

    def __call__(self, settings: Settings) -> Candidate:
        if settings not in self.judged:
            simulations = (Simulation(run, settings, straight=True) for run in self.runs)
            outcomes = [self._outcome(simulation, position) for position, simulation in enumerate(simulations)]
            flags = settings.flags(self.recorded.settings)
            self.judged[settings] = Candidate(settings, settings.policy, settings.values(), flags, outcomes)
        return self.judged[settings]

    def _outcome(self, run: Inspection, position: int) -> Outcome:
        facts, totals = needed(run), run.totals
        states = Counter(fate.state for fate in fates(run, facts))
        unwatched = sum(bool(run.lost(phrase)) for phrase in self.wishes.watch)
        return Outcome(
            cost_usd=totals.modelled_cost_usd,
            cost_is_floor=totals.cost_is_floor,
            input_tokens=totals.input_tokens,
            cached_tokens=totals.cache_read_tokens,
            peak=totals.peak_input_tokens,
            needed=len(facts) + len(self.wishes.watch),
            lost=states["lost"] + unwatched,
            at_risk=states["at risk"],
            unwatched=unwatched,
            fits=self._fits(run, healthy=not self.problems[position]),
            refused=bool(refusals(run)),
        )

    def _fits(self, run: Inspection, healthy: bool) -> bool:
        """A call may come as near the window as a healthy recording did."""
        if self.wishes.max_input is not None and run.totals.peak_input_tokens > self.wishes.max_input:
            return False
        proven = run.recorded.totals.peak_input_tokens if healthy else 0
        sizes = ((figures.input_tokens, figures.window) for figures in run.figures)
        return all(size <= max(proven, window * WINDOW_SHARE) for size, window in sizes if window)


def problems(run: Inspection) -> list[Finding]:
    return [finding for finding in find(run) if finding.severity == "problem"]


def curable_problems(run: Inspection) -> list[Finding]:
    return [finding for finding in problems(run) if finding.remedy in _CURABLE]
