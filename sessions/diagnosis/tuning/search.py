"""Which settings to try, and which of them is best."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

from sessions.analysis.reading import Progress
from sessions.diagnosis.findings import find, problems
from sessions.diagnosis.remedies import keeping_more_at, settings_in_force
from sessions.diagnosis.tuning.judging import Candidate, Judge
from sessions.policies.description import Policy
from sessions.policies.own import FULL, OWN_POLICIES
from sessions.policies.settings import Settings
from sessions.remedy import Remedy
from sessions.simulation import Simulation, detected
from sessions.simulation.choosing import installed_policies, policies
from sessions.simulation.generous import ceiling, generous, input_limit
from sessions.simulation.simulation import unlike_recording

HEADROOM = 1.25
"""An advised value is this much above the least that worked, since the next run will differ."""
LEAST_SAVING, LEAST_SAVING_USD = 0.05, 0.01
"""A change has to save both to be worth making."""
LARGE_SAVING = 0.25
"""Where a change has to be made anyway, this share counts however small the run."""
AT_RISK_SHARE = 0.05
"""A saving may leave this share of the needed facts to a summary."""
_SHARES = (1, 0.9, 0.75, 0.6, 0.45, 0.3, 0.2, 0.1)
"""Of the limit, tried in turn where the whole does not fit. Three simulations find one among the last seven."""


class Search:
    def __init__(self, judge: Judge, progress: Progress | None) -> None:
        self._judge, self._run, self._recorded = judge, judge.runs[0], judge.recorded
        changes = judge.wishes.changes
        self.present = detected(self._run).changed(changes) if changes else settings_in_force(self._run)
        self._limit = min(input_limit(self._run), judge.wishes.max_input or 10**15)
        self.failed = any(judge.problems) or self._recorded.unwatched > 0
        """Some run had a problem that came of what its policy kept, or lost a watched phrase."""
        self.troubled = self.failed or not self._recorded.fits
        in_use = self.present.description
        self.unlike_recording = unlike_recording(self._run, in_use)
        self.is_idle = bool(self.unlike_recording) and self._sends_everything(self.present)
        """The user's function is not the run's rule and changes nothing, so it would only seem to cure."""
        self.policies = [] if self.is_idle else self._policies()
        self.roomy: list[Candidate] = []
        """For each policy the most generous values that fit. No compaction comes next after the policy in use."""
        self.lean: list[Candidate] = []
        """For each policy the least values that lose nothing more, with headroom; then the fixes of the findings."""
        for done, policy in enumerate(self.policies):
            if progress:
                progress(done, len(self.policies))
            start = self.present.under(policy)
            self.roomy.append(self._roomiest(start))
            if not all(judge.problems):
                self.lean += [self._least(start), *self._other_choices(start)]
        if not (all(judge.problems) or self.is_idle):
            self.lean += self._fixes()
        self.off = None if in_use.always_on or self.is_idle else judge(self.present.under(FULL))
        if self.off:
            self.roomy.insert(int(self.present.description in self.policies), self.off)

    def _sends_everything(self, settings: Settings) -> bool:
        whole, given = (Simulation(self._run, each) for each in (settings.under(FULL), settings))
        return given.totals.input_tokens == whole.totals.input_tokens

    def _policies(self) -> list[Policy]:
        """The one in use first."""
        harness, present = self._run.harness, self.present.description
        if "policy" in self._judge.wishes.changes:
            return [present] if present.tuned else []
        offered = list(harness.policies)
        if self._judge.wishes.all_policies:
            offered += [*installed_policies(), *OWN_POLICIES]
        if not harness.policies:
            envelope = self._run.session.threads[self._run.main].calls[0].envelope
            offered += [policy for policy in policies().values() if policy.serves and policy.serves(envelope)]
        safe = (policy for policy in offered if policy.is_offered)
        return [policy for policy in dict.fromkeys([present, *safe]) if policy.tuned]

    def best(self) -> Candidate:
        """One run that has another kind of problem is no ground for keeping less."""
        if len(self._judge.runs) == 1 and problems(self._run):
            return self.cure() or self._recorded
        return self.cure() or self.saving() or self._paying_cache() or self._recorded

    def cure(self) -> Candidate | None:
        """Of the settings that keep most, the first, unless another is clearly cheaper."""
        tried = self.roomy if self.failed else [*(each for each in self.lean if not each.untested), *self.roomy]
        cures = [each for each in tried if self.troubled and each.sound and self._improves(each)]
        if self.failed and self.off in cures and len(cures) > 1 and self.off.peak > self._limit / 2:
            cures.remove(self.off)  # a run that goes on to its end may well be twice as long
        if not cures:
            return None
        most = max(map(_keeping, cures))
        equals = [each for each in cures if _keeping(each) == most]
        cheapest = min(equals, key=lambda each: each.expense)
        saves_much = cheapest.expense < (1 - LARGE_SAVING) * equals[0].expense
        return cheapest if saves_much or _saves(cheapest, equals[0]) else equals[0]

    def _improves(self, candidate: Candidate) -> bool:
        return not self._recorded.sound or _keeping(candidate) > _keeping(self._recorded)

    def saving(self, untested: bool = False) -> Candidate | None:
        """The cheapest that loses no needed fact: of those that may be advised, or else of the untested."""
        tried = (each for each in (*self.roomy, *self.lean) if each.untested == untested)
        harmless = [each for each in tried if each.sound and self._keeps_enough(each)]
        cheapest = min(harmless, key=lambda each: each.expense, default=None)
        return cheapest if cheapest and _saves(cheapest, self._recorded) else None

    def longer_cache(self) -> Candidate | None:
        """The settings in use with the longest lifetime of the cache, if they have a shorter one."""
        for knob in self.present.description.tuned:
            if Remedy.LONGER_CACHE in knob.remedies and self.present[knob] != knob.steps[-1]:
                return self._judge(self.present.having({knob: knob.steps[-1]}))
        return None

    def _paying_cache(self) -> Candidate | None:
        """A longer lifetime puts nothing at risk, so a cent is reason enough."""
        longer = self.longer_cache()
        return longer if longer and longer.sound and _saves(longer, self._recorded, share=0) else None

    def _keeps_enough(self, candidate: Candidate) -> bool:
        recorded = self._recorded
        if candidate.unwatched or candidate.lost > recorded.lost:
            return False
        return recorded.kept - candidate.kept <= AT_RISK_SHARE * recorded.needed

    def _roomiest(self, start: Settings) -> Candidate:
        most, last_resort = self._most(start), start.description.last_resort
        if most.ok or not (self.failed and last_resort):
            return most
        return max(most, self._most(start.having(last_resort)), key=lambda each: (each.sound, _keeping(each)))

    def _most(self, start: Settings) -> Candidate:
        policy = start.description
        start = start.having(policy.safeguards) if self.failed else start
        in_use = policy is self.present.description and self._recorded.sound

        def at(share: float) -> Candidate:
            settings = generous(self._run, start, self._limit, share)
            if in_use and share == 1:
                settings = settings.having({knob: start[knob] for knob in keeping_more_at(start, settings)})
            return self._judge(settings)

        if at(1).sound or not self.troubled:  # the most that fits is a cure; on a run that long, it saves nothing
            return at(1)
        found = bisect_left(_SHARES, True, 1, key=lambda share: at(share).sound)
        return at(_SHARES[min(found, len(_SHARES) - 1)])

    def _least(self, start: Settings) -> Candidate:
        main, *others = start.description.tuned_numbers
        if start.description is not self.present.description:  # a trigger of half the peak spares the cache
            half = min(self._limit, self._recorded.peak) // 2
            start = start.having({knob: ceiling(self._run, start, knob, half) for knob in others})
        most = ceiling(self._run, start, main, self._limit)
        values = [value for value in main.steps if main.least_advised <= value <= most and value] or [most]

        def at(value: Any) -> Candidate:
            return self._judge(start.having({main: value}))

        found = bisect_left(values, True, key=lambda value: self._keeps_enough(at(value)) or not at(value).fits)
        if found == len(values):
            return at(values[-1])
        if not at(values[found]).fits:
            return at(values[max(0, found - 1)])
        roomy = next((value for value in main.steps if value >= values[found] * HEADROOM), values[-1])
        return at(roomy) if at(roomy).fits else at(values[found])

    def _fixes(self) -> Iterator[Candidate]:
        """The changes that the report advises, unless they undo one that the user asked for."""
        asked = self._judge.wishes.changes
        for finding in find(self._run):
            if finding.changes and all(asked.get(name, value) == value for name, value in finding.changes.items()):
                yield self._judge(detected(self._run).changed({**asked, **finding.changes}))

    def _other_choices(self, start: Settings) -> Iterator[Candidate]:
        """Each value of a knob such as the cache's lifetime, with the rest as recorded."""
        for knob in start.description.tuned:
            if knob.kind == "choice" and start.description is self.present.description:
                values = (value for value in knob.steps if value not in (None, start[knob]))
                yield from (self._judge(start.having({knob: value})) for value in values)


def _keeping(candidate: Candidate) -> tuple[int, int]:
    return -candidate.unwatched, candidate.kept


def _saves(candidate: Candidate, before: Candidate, share: float = LEAST_SAVING) -> bool:
    saving = before.expense - candidate.expense
    return saving > share * before.expense and (before.cost_usd is None or saving >= LEAST_SAVING_USD)
