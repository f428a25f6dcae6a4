"""Work out how a recording was compacted: each policy guesses its values, and each guess is simulated."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import islice, tee
from typing import Any

from sessions.analysis.facts import fates, needed
from sessions.analysis.inspection import Inspection
from sessions.errors import InputError
from sessions.harnesses import Harness
from sessions.model import View
from sessions.policies.clues import SEARCH, Clues, Sent, Wordings
from sessions.policies.description import Knob, Policy
from sessions.policies.own import FULL, GENERAL, RECORDED
from sessions.policies.settings import MAX_RESULT_CHARS, Settings
from sessions.policies.slicing import SLICE
from sessions.simulation.agreement import agreement
from sessions.simulation.choosing import changed, installed_policies, policies
from sessions.simulation.recorded_wording import recorded_wording
from sessions.simulation.simulator import Simulator, holes
from sessions.simulation.surroundings import named_harness, noted_settings
from sessions.words import counted

SEARCHED_CALLS = 60
"""A value is searched for on this many calls from the first compaction on, and only then checked on them all."""


@dataclass(frozen=True)
class Detection:
    settings: Settings
    """Where a simulation starts from. If no policy reproduces the run, this is "recorded" with the nearest values."""
    closest: Policy | None
    """The policy that reproduces the most calls, if any resembles the run."""
    reproduced: int
    calls: int
    """The agent's own steps."""
    harness: Harness
    compacted: bool = True
    bounds: Mapping[Knob, range] = field(default_factory=dict)
    """The values that the recording only bounds."""
    agent: str = ""
    """The thread that the settings were read from, if it is not the main one or they do not hold for the others."""

    @property
    def policy(self) -> str:
        """The name to report: "full" if nothing was compacted, and "recorded" if no policy reproduces the run."""
        if not self.compacted and (self.settings.description.always_on or self.settings.description.serves):
            return FULL.name
        if self.settings.description.always_on and self.reproduced < self.calls:
            return RECORDED.name
        return self.settings.policy

    @property
    def values(self) -> dict[str, Any]:
        return self.settings.values() if self.policy == self.settings.policy else {}

    @property
    def summary(self) -> str:
        if not self.closest:
            return "compacted in a way of its own"
        source = f", with the settings of {self.agent}" if self.agent and self.reproduced < self.calls else ""
        return f"{self.closest.name} reproduces {self.reproduced:,}/{counted(self.calls, 'call')}{source}"

    @property
    def bound_notes(self) -> list[str]:
        return [f"The trace only shows that {knob.name} was {self.bounded(knob)}." for knob in self.bounds]

    def bounded(self, knob: Knob) -> str:
        """A value's bounds in words."""
        values = self.bounds[knob]
        if has_no_lower_bound(knob, values):
            return f"at most {values[-1]:,}"
        return f"between {values.start:,} and {values[-1]:,}"

    def changed(self, changes: Mapping[str, Any]) -> Settings:
        """The recorded settings with these changes. Raises `InputError` for a bad one."""
        base = self.settings
        if base.description is RECORDED and self.closest and any(knob.name in changes for knob in self.closest.knobs):
            base = base.under(self.closest)
        return changed(base, changes, self.harness)


def detected(run: Inspection) -> Detection:
    """The settings of the recording."""
    return run.recorded.kept(_detect)


def recorded_settings(run: Inspection) -> Settings:
    """`detected(run).settings`, with no simulation where the harness always runs one policy."""
    guess = run.recorded.kept(_always_on)
    return guess.settings if guess else detected(run).settings


def tuned_thread(run: Inspection) -> str:
    """The thread that advice on settings is for."""
    return run.main if run.recorded.kept(_always_on) else detected(run).agent or run.main


def is_exact(run: Inspection, knob: Knob) -> bool:
    """Whether the recording shows this knob's very value."""
    found = run.recorded.kept(_always_on) or detected(run)
    return knob not in found.bounds and found.settings.description is not RECORDED


def _always_on(run: Inspection) -> _Guess | None:
    policy = next((policy for policy in run.harness.policies if policy.always_on), None)
    if policy is None or not run.step_threads:
        return None
    wordings = Wordings()  # such a harness writes no sentences that a simulation would copy
    trial = _Trial(run, _first_compacted(run), wordings)
    guesses = (trial.settled(policy, values) for values in policy.guess(trial.clues))
    return next(filter(None, guesses), _Guess(Settings(policy), {}))


def _detect(run: Inspection) -> Detection:
    calls = sum(len(thread.calls) for thread in run.step_threads.values())
    compacted = any(run.transcript(name).compacted for name in run.step_threads)
    if own := run.kept(_always_on):
        count = _reproduced(run, own.settings, Wordings()) if compacted else calls
        return Detection(own.settings, own.settings.description, count, calls, run.harness, compacted, own.bounds)
    noted = run.kept(noted_settings)
    if not calls:
        return Detection(noted or Settings(FULL), FULL, 0, 0, run.harness, compacted=False)

    wordings = run.kept(recorded_wording)
    if noted and _reproduced(run, noted, wordings) == calls:
        return Detection(noted, noted.description, calls, calls, run.harness)
    full = Settings(FULL, {MAX_RESULT_CHARS: wordings.cap})
    if named_harness(run).ceiling and compacted and _reproduced(run, full, wordings) == calls:
        return Detection(full, FULL, calls, calls, run.harness)
    first = _first_compacted(run)
    found = _by_guessing(run, first, wordings, calls, compacted)
    if found.reproduced < calls and (harmed := _most_harmed(run, first)) != first:  # each agent may have its own
        return _by_guessing(run, harmed, wordings, calls, compacted)
    return found


def _first_compacted(run: Inspection) -> str:
    """The main thread, unless only another was compacted."""
    names = sorted(run.step_threads, key=lambda name: name != run.main)
    return next((name for name in names if run.transcript(name).compacted), names[0])


def _most_harmed(run: Inspection, first: str) -> str:
    """The compacted thread that fetched most again, or else lost most needed facts; among equals, `first`."""
    others = [name for name in run.step_threads if name != first and run.transcript(name).compacted]
    if not others:
        return first
    rereads = Counter(run.session.calls[index].thread for index in run.rereads.values())
    lost = Counter(fact.thread for fact, fate in zip(needed(run), fates(run, needed(run)), strict=True) if fate.lost)
    return max(first, *others, key=lambda name: (rereads[name], lost[name]))


def _by_guessing(run: Inspection, thread: str, wordings: Wordings, calls: int, compacted: bool) -> Detection:
    trial = _Trial(run, thread, wordings)
    cleared = any(call.cleared_results for call in run.session.calls)
    best = trial.best(_candidates(run, trial.clues, compacted or bool(wordings.sentences)))
    if not compacted and not cleared and not (best and best.agreed == trial.judged):
        return Detection(trial.base.under(FULL), FULL, calls, calls, run.harness, compacted=False)
    agent = "" if thread == run.main else thread
    if not best:
        return Detection(trial.base, None, 0, calls, run.harness, agent=agent)
    settings = best.settings
    if not trial.resembles(best):
        return Detection(settings.under(RECORDED), None, 0, calls, run.harness, agent=agent)
    reproduced = calls if best.agreed == calls else _reproduced(run, settings, wordings)
    explained = reproduced == calls or (best.agreed == trial.judged and not trial.is_whole)
    start = settings if explained else settings.under(RECORDED)
    if best.agreed == trial.judged and not explained:
        agent = thread
    compacted = compacted or cleared
    return Detection(start, settings.description, reproduced, calls, run.harness, compacted, best.bounds, agent)


def _reproduced(run: Inspection, settings: Settings, wordings: Wordings) -> int:
    """How many of all the threads' steps these settings reproduce."""
    count = 0
    for name, thread in run.step_threads.items():
        simulated = Simulator(run, name, settings, run.meter.for_simulation(), wordings).calls()
        count += list(agreement(thread.calls, simulated)).count(None)
    return count


def _candidates(run: Inspection, clues: Clues, compacted: bool) -> list[Policy]:
    """A provider's policy, which a request states; the harness's own; the installed; any that could be copied."""
    own = run.harness.policies
    envelope = clues.calls[0].call.envelope if clues.calls else None
    providers = [policy for policy in policies().values() if policy.serves and envelope and policy.serves(envelope)]
    if not compacted:
        return providers
    others = (*GENERAL.values(), SLICE) if run.harness.name else policies().values()
    usable = (policy for policy in (*installed_policies(), *others) if not (policy.always_on or policy.serves))
    return list(dict.fromkeys([*providers, *own, *usable])) if clues.calls else []


@dataclass
class _Guess:
    settings: Settings
    bounds: dict[Knob, range]
    agreed: int = 0
    """How many calls it reproduces before the first that differs."""


class _Trial:
    """Tries settings on one thread."""

    def __init__(self, run: Inspection, thread: str, wordings: Wordings) -> None:
        self._run, self._thread = run, thread
        window = run.figures[run.session.threads[thread].indexes[-1]].window
        self.clues = Clues(list(self._sent()), wordings, window)
        calls = run.session.threads[thread].calls
        self._first = calls.index(self.clues.compacted[0].call) if self.clues.compacted else 0
        self.judged = next((hole + 1 for hole in holes(run.transcript(thread)) if hole >= self._first), len(calls))
        """How many calls a guess is judged on. The size of a result that the trace lacks may decide the later ones."""
        self.is_whole = self.judged == len(calls)
        self.base = Settings(RECORDED, {MAX_RESULT_CHARS: wordings.cap})

    def _sent(self) -> Iterator[Sent]:
        transcript = self._run.transcript(self._thread)
        counts = self._run.visibility(self._thread).view_counts
        for call, at_call, own in zip(transcript.thread.calls, transcript.at_calls, counts, strict=True):
            if call.view and not call.view_missing:
                differs = own.cut or own.gone or len(call.view) != len(at_call.history)
                other_end = own.ledger and call.view.last.parts != at_call.history.last.parts
                yield Sent(call, at_call.history, at_call.new, transcript.compacted and bool(differs or other_end))

    def resembles(self, guess: _Guess) -> bool:
        """Whether it is one of the harness's own, wrote the same ledger, or gets the first compaction right."""
        policy = guess.settings.description
        has_ledger = "ledger_header" in self.clues.wordings.sentences
        return policy in self._run.harness.policies or has_ledger or guess.agreed > self._first

    def best(self, candidates: list[Policy]) -> _Guess | None:
        """The first guess that reproduces the thread, or else the one that gets furthest."""
        best = None
        for policy in candidates:
            for values in policy.guess(self.clues):
                if (guess := self.settled(policy, values)) is None:
                    continue
                guess.agreed = self._first_difference(guess.settings, self.judged)[0]
                if guess.agreed == self.judged:
                    return guess
                if not policy.variant and (best is None or guess.agreed > best.agreed):
                    best = guess
        return best

    def settled(self, policy: Policy, values: Mapping[str, Any]) -> _Guess | None:
        """The guess with a number for each range or search."""
        knobs = {knob.name: knob for knob in policy.knobs}
        bounds = {knobs[name]: value for name, value in values.items() if isinstance(value, range)}
        given = {name: value for name, value in values.items() if value is not SEARCH}
        given |= {knob.name: _plainest(knob, allowed) for knob, allowed in bounds.items()}
        try:
            settings = changed(self.base, {"policy": policy.name, **given})
        except InputError:  # a value that was read from the trace
            return None
        for knob in (knobs[name] for name, value in values.items() if value is SEARCH):
            bounds[knob] = self._search(settings, knob)
            settings = settings.having({knob: _plainest(knob, bounds[knob])})
        wide = {knob: allowed for knob, allowed in bounds.items() if len(allowed) > 1}
        return _Guess(settings, wide)

    def _search(self, settings: Settings, knob: Knob) -> range:
        """The values that reproduce the thread; failing that, the one at which the simulation tips over."""
        sign = 1 if knob.counts else -1  # whether more of it sends more

        def span(stop: int) -> range:
            @cache
            def excess(value: int) -> int:
                return sign * self._first_difference(settings.having({knob: value}), stop)[1]

            values = range(knob.steps[0], knob.steps[-1] + 1)
            low = bisect_left(values, 0, key=excess)
            return values[low : bisect_right(values, 0, low, key=excess)] or values[max(0, low - 1) : max(1, low)]

        sample = min(self.judged, self._first + SEARCHED_CALLS)
        found = span(sample)
        agreed = self._first_difference(settings.having({knob: _plainest(knob, found)}), self.judged)[0]
        return span(self.judged) if sample <= agreed < self.judged and len(found) > 1 else found

    def _first_difference(self, settings: Settings, stop: int) -> tuple[int, int]:
        """The first call that differs, and there 1 if the simulation sends more, else -1. With no difference, 0."""
        recorded = self._run.session.threads[self._thread].calls[:stop]
        simulator = Simulator(self._run, self._thread, settings, self._run.meter.for_simulation(), self.clues.wordings)
        simulated, compared = tee(islice(simulator.calls(), stop))
        for position, (call, difference) in enumerate(zip(simulated, agreement(recorded, compared), strict=True)):
            if difference is not None:
                ours, theirs = _amount(call.view), _amount(recorded[position].view)
                summarised_more = len(call.passes) > len(recorded[position].passes)
                return position, -1 if ours < theirs or (ours == theirs and summarised_more) else 1
        return len(recorded), 0


def _amount(view: View) -> tuple[int, int]:
    """How much of the conversation itself a view holds: its messages' parts, and then their text."""
    own = [message for message in view if not message.generated]
    return sum(len(message.parts) for message in own), sum(len(message.text) for message in own)


def has_no_lower_bound(knob: Knob, allowed: range) -> bool:
    least: int = knob.steps[0] if knob.steps else 0
    return allowed.start <= least


def _plainest(knob: Knob, allowed: range) -> int:
    """The default if it is allowed, else the roundest number that is."""
    if isinstance(knob.default, int) and knob.default in allowed:
        return knob.default
    if has_no_lower_bound(knob, allowed):  # it is likelier near the one bound that the trace gives
        return max(allowed.start, allowed[-1] - allowed[-1] % int(10 ** (len(str(allowed[-1])) - 1)))
    for unit in (factor * 10**power for power in range(9, -1, -1) for factor in (5, 1)):
        value: int = math.ceil(max(1, allowed.start) / unit) * unit
        if value in allowed:
            return value
    return allowed.start
