"""The tuner's result: the best settings, the others in order, and a command that checks them."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sessions import interpreter
from sessions.analysis.inspection import Inspection
from sessions.analysis.reading import Progress
from sessions.analysis.totals import usd_data
from sessions.diagnosis.remedies import code_for
from sessions.diagnosis.tuning.advice import advice_for, caps_in_words, real_cost
from sessions.diagnosis.tuning.judging import Candidate, Judge, Wishes
from sessions.diagnosis.tuning.search import Search
from sessions.errors import InputError
from sessions.policies.own import GENERAL
from sessions.simulation.choosing import installed_policies
from sessions.words import counted

METHOD = "Simulated with the model's actions fixed, needless re-reads left out and the best-case cache."
UNTESTED = "? marks settings that hide more, in a run that does not show what it needed."
_MOST_LOSSY = 4


@dataclass(frozen=True)
class Tuning:
    runs: Sequence[Inspection]
    best: Candidate
    recorded: Candidate
    candidates: list[Candidate]
    """The best; the others that could be advised, cheapest first; then a few that lose facts or do not fit."""
    advice: str
    check: str
    """The command that tries the advice on the real script; empty if the trace names none."""

    @property
    def listed(self) -> list[Candidate]:
        """The candidates, with the recording second."""
        return list(dict.fromkeys([self.best, self.recorded, *self.candidates]))

    @property
    def harmed(self) -> list[Inspection]:
        """The runs in which the advice puts out of view a needed fact that the recording kept."""
        missing = zip(self.runs, self.best.missing, self.recorded.missing, strict=True)
        return [run for run, after, before in missing if after > before]

    @property
    def recorded_label(self) -> str:
        """What to call the recording's row."""
        cost = real_cost(self.runs, self.recorded)
        return f"as recorded, with the best-case cache; really {cost}" if cost else "as recorded"

    def code(self, candidate: Candidate) -> str:
        """A candidate as code or configuration for the runs' harness; empty if that has no such thing."""
        if candidate is self.recorded or caps_in_words(candidate, self.recorded):
            return ""
        return code_for(self.runs[0], candidate.settings)


def tune(runs: Sequence[Inspection], wishes: Wishes | None = None, progress: Progress | None = None) -> Tuning:
    """One advice for all the runs. Raises `InputError` if they give nothing to go by."""
    wishes = wishes or Wishes()
    tuned, left_out = _tunable([run.recorded for run in runs])
    for phrase in wishes.watch:
        if all(set(run.watch(phrase)) == {"not yet"} for run in tuned):
            raise InputError(f"{phrase!r} is nowhere in this trace, so no setting can keep it in view")
    judge = Judge(tuned, wishes)
    search = Search(judge, progress)
    best = search.best()
    advice = " ".join([advice_for(judge, search, best), *left_out])
    return Tuning(tuned, best, judge.recorded, _ranked(judge, search, best), advice, _check(judge, best))


def _tunable(runs: Sequence[Inspection]) -> tuple[list[Inspection], list[str]]:
    """The runs of the harness that took most input, the largest first; and sentences about the others."""
    whole = [run for run in runs if any(not call.view_missing for call in run.session.calls)]
    if not whole:
        where = f"{runs[0].session.path}: the trace holds" if len(runs) == 1 else "these traces hold"
        raise InputError(f"{where} no messages, so there is nothing to tune")
    tokens: Counter[str] = Counter()
    for run in whole:
        tokens[run.harness.name] += run.totals.input_tokens
    name = tokens.most_common(1)[0][0]
    tuned = sorted((run for run in whole if run.harness.name == name), key=lambda run: -run.totals.input_tokens)
    reasons = {"of another harness": len(whole) - len(tuned), "with no messages": len(runs) - len(whole)}
    return tuned, [f"Left out: {counted(count, 'run')} {reason}." for reason, count in reasons.items() if count]


def _ranked(judge: Judge, search: Search, best: Candidate) -> list[Candidate]:
    """Of settings that send the same, one stands for the rest; but the user looks for a policy that they installed."""
    shown: dict[tuple[int, float, int, str], Candidate] = {}
    for each in (best, judge.recorded, *([search.off] if search.off else []), *search.roomy, *search.lean):
        installed = each.policy if each.settings.description in installed_policies() else ""
        shown.setdefault((each.input_tokens, each.expense, each.kept, installed), each)
    lossy: dict[int, Candidate] = {}
    for each in sorted(judge.judged.values(), key=lambda each: (-each.kept, each.expense)):
        if each.kept < best.kept and each.expense < best.expense and each not in shown.values():
            lossy.setdefault(each.kept, each)
    others = [each for each in shown.values() if each not in (best, judge.recorded)]
    others.sort(key=lambda each: (not each.sound, -each.kept, each.expense))
    return [best, *others, *list(lossy.values())[:_MOST_LOSSY]]


def _check(judge: Judge, best: Candidate) -> str:
    run = judge.runs[0]
    script, policy = run.session.script, best.settings.description
    if best is judge.recorded or not script.command or policy.always_on:
        return ""
    words = ["ctxinspect", "run", "--replies", run.session.path]
    if script.python and script.python != interpreter.choose().path:
        words += ["--python", script.python]
    starts = [problem.calls[0] for problem in judge.problems[0]]
    if best.first_change is not None:  # recorded replies would pass whatever the calls are sent
        starts.append(best.first_change)
    if starts:
        words += ["--live-from", str(min(starts) + 1)]
    if script.settings and policy.name in GENERAL:  # our own agent takes its settings from the flags
        words += best.flags
    if not (script.python or script.command[0].endswith(".py")):
        words.append("--")
    return shlex.join([*words, *script.command])


def tuning_data(tuning: Tuning) -> dict[str, Any]:
    code, harness = tuning.code(tuning.best), tuning.runs[0].harness
    return {
        "advice": tuning.advice,
        "harness": harness.name or None,
        "runs": [run.session.path for run in tuning.runs],
        "harmed_runs": [run.session.path for run in tuning.harmed],
        "best": _candidate_data(tuning.best, tuning),
        "recorded": _candidate_data(tuning.recorded, tuning),
        "recorded_label": tuning.recorded_label,
        "candidates": [_candidate_data(candidate, tuning) for candidate in tuning.candidates],
        "code": {harness.title or tuning.best.policy: code} if code else {},
        "check": tuning.check or None,
    }


def _candidate_data(candidate: Candidate, tuning: Tuning) -> dict[str, Any]:
    return {
        "policy": candidate.policy,
        "settings": candidate.values,
        "flags": candidate.flags,
        "as_recorded": candidate is tuning.recorded,
        "cost_usd": usd_data(candidate.cost_usd),
        "cost_is_floor": candidate.cost_is_floor,
        "input_tokens": candidate.input_tokens,
        "peak_input_tokens": candidate.peak,
        "source": candidate.source,
        "facts_kept": candidate.kept,
        "facts_needed": candidate.needed,
        "fits_window": candidate.fits,
        "refused": candidate.refused,
        "fault": candidate.fault or None,
        "untested": candidate.untested,
    }
