"""Hold a run to limits, as a gate for continuous integration."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sessions.analysis.inspection import Inspection
from sessions.diagnosis.findings import KINDS, all_findings, find, problems
from sessions.diagnosis.side_by_side import change
from sessions.errors import InputError
from sessions.words import call_numbers, counted, dollars, first_warning, listed


class Verdict(NamedTuple):
    rule: str
    passed: bool
    text: str


def check(
    run: Inspection,
    *,
    require: Sequence[str] = (),
    fail_on: Sequence[str] = (),
    max_input: int | None = None,
    max_total_input: int | None = None,
    max_cost: float | None = None,
    baseline: Inspection | None = None,
    tolerance: float = 10,
) -> list[Verdict]:
    """The verdicts on each rule. With no rule given, any finding that is a problem fails.

    A rule that cannot be decided fails, and says why.
    """
    if not run.session.calls:
        return [Verdict("calls", False, "The trace holds no model call.")]
    verdicts = [_required(run, phrase) for phrase in require]
    if max_input is not None:
        verdicts.append(_each_call_within(run, max_input))
    if max_total_input is not None:
        verdicts.append(_total_within(run, max_total_input))
    if max_cost is not None:
        verdicts.append(_affordable(run, max_cost))
    if baseline:
        verdicts += _no_worse(run, baseline, tolerance)
    if not fail_on and not verdicts:
        fail_on = ["problem"]
    for kind in fail_on:
        verdicts += _found(run, kind)
    return [_unless(_missing_calls(run), verdict) for verdict in verdicts]


def _unless(doubt: str, verdict: Verdict) -> Verdict:
    """A rule that held on the evidence there is fails all the same if some is missing."""
    if not doubt or not verdict.passed:
        return verdict
    return Verdict(verdict.rule, False, f"This cannot be decided. {doubt} From the rest: {verdict.text}")


def _missing_calls(run: Inspection) -> str:
    reasons = [reason.rstrip(".") for reason in run.session.missing]
    return f"Calls may be missing: {first_warning(reasons)}." if reasons else ""


def _input_doubt(run: Inspection) -> str:
    unknown = [
        index
        for index, call in enumerate(run.recorded.session.calls)
        if not call.error and (run.input_tokens(index) is None or (call.unrecorded and not call.usage))
    ]
    if not unknown:
        return ""
    return f"The input is unknown at {call_numbers(unknown)}: the trace has neither all the messages nor usage there."


def _cost_doubt(run: Inspection) -> str:
    if run.session.missing:
        return _missing_calls(run)
    if run.totals.unpriced:
        return f"The cost leaves out {listed(run.totals.unpriced)}; --price gives a model a price."
    if run.totals.cost_is_floor or run.totals.cost_usd is None:
        return "Part of the cost is unknown; --price gives a model a price."
    return _input_doubt(run)


def _messages_doubt(run: Inspection) -> str:
    lacking = [i for i, call in enumerate(run.session.calls) if call.view_missing and call.purpose == "step"]
    return f"The trace lacks the messages of {call_numbers(lacking)}." if lacking else ""


def _unrecorded_parts(run: Inspection) -> list[str]:
    """What the model may have been sent that the trace does not hold."""
    calls = run.session.calls
    parts = []
    if not run.session.exact and (steps := [c for c in calls if c.purpose == "step" and not c.view_missing]):
        if not any(message.role == "system" for message in steps[0].view):
            parts.append("the system prompt")
        if not any(call.envelope.tools for call in steps):
            parts.append("the tool definitions")
    if blank := [index for index, call in enumerate(calls) if call.view_missing]:
        parts.append(f"the messages of {call_numbers(blank)}")
    if partial := [index for index, call in enumerate(calls) if call.unrecorded]:
        parts.append(f"part of the context of {call_numbers(partial)}")
    if run.session.missing:
        parts.append("some of the run's records")
    return parts


def _each_call_within(run: Inspection, limit: int) -> Verdict:
    over = [index for index, figures in enumerate(run.figures) if figures.input_tokens > limit]
    peak = f"The largest call has {max(figures.input_tokens for figures in run.figures):,} input tokens"
    where = f", passed at {call_numbers(over)}" if over else ""
    return _unless(_input_doubt(run), Verdict("max-input", not over, f"{peak}; the limit is {limit:,}{where}."))


def _total_within(run: Inspection, limit: int) -> Verdict:
    total = run.totals.input_tokens
    text = f"The run has {total:,} input tokens; the limit is {limit:,}."
    return _unless(_input_doubt(run), Verdict("max-total-input", total <= limit, text))


def _required(run: Inspection, phrase: str) -> Verdict:
    states, lost = run.watch(phrase), run.lost(phrase)
    if surely := [index for index in lost if states[index] != "unsure"]:
        return Verdict("require", False, f"“{phrase}” was out of view at {call_numbers(surely)}.")
    if lost:
        doubt = "the reported input shows that the model got less than the trace holds"
        return Verdict("require", False, f"“{phrase}” may have been out of view at {call_numbers(lost)}: {doubt}.")
    if "seen" not in states and (lacking := _unrecorded_parts(run)):
        doubt = f"“{phrase}” is nowhere in the trace, but that lacks {listed(lacking)}."
        return Verdict("require", False, f"This cannot be decided. {doubt}")
    if "seen" not in states:
        return Verdict("require", False, f"“{phrase}” was never in view.")
    held = Verdict("require", True, f"“{phrase}” stayed in view from call {states.index('seen') + 1} on.")
    return _unless(_messages_doubt(run), held)


def _affordable(run: Inspection, limit: float) -> Verdict:
    cost = run.totals.cost_usd
    if cost is None:
        return Verdict("max-cost", False, "The cost is unknown, since a model has no price; give one with --price.")
    text = f"The run cost {dollars(cost, run.totals.cost_is_floor)}; the limit is {dollars(limit)}."
    return _unless(_cost_doubt(run), Verdict("max-cost", cost <= limit, text))


def _found(run: Inspection, kind: str) -> list[Verdict]:
    """A kind that is asked for by name fails even on a finding too minor for the report."""
    if kind not in (*KINDS, "problem"):
        raise InputError(f"there is no kind of finding {kind!r}; choose from problem, {', '.join(KINDS)}")
    if kind == "problem":
        found = [finding for finding in find(run) if finding.severity == "problem"]
    else:
        found = [finding for finding in all_findings(run) if finding.kind == kind]
    if found:
        return [Verdict(finding.kind, False, finding.text) for finding in found]
    return [_unless(_messages_doubt(run), Verdict(kind, True, "None found."))]


def _no_worse(run: Inspection, baseline: Inspection, tolerance: float) -> Iterator[Verdict]:
    """Costs use the best-case cache on both sides, so that a chance miss at the provider fails no build.

    Where neither run has a price, only tokens are held.
    """
    old, new = baseline.totals, run.totals

    def held(name: str, before: float, after: float, show: Callable[[float], str]) -> Verdict:
        text = f"{name} went from {show(before)} to {show(after)} ({change(before, after) or 'no change'})."
        return Verdict("baseline", after <= before * (1 + tolerance / 100), text)

    tokens, doubt = "{:,} tokens".format, _input_doubt(run)
    yield _unless(doubt, held("Input", old.input_tokens, new.input_tokens, tokens))
    yield _unless(doubt, held("Peak input", old.peak_input_tokens, new.peak_input_tokens, tokens))
    was, now = old.modelled_cost_usd, new.modelled_cost_usd
    if was is not None and now is not None:
        yield _unless(_cost_doubt(run), held("Cost with the best-case cache", was, now, dollars))
    elif was is not None or now is not None:
        yield Verdict("baseline", False, "The costs cannot be compared: one run has no price. Give one with --price.")
    known = {finding.kind for finding in problems(baseline)}
    if added := dict.fromkeys(finding.kind for finding in problems(run) if finding.kind not in known):
        yield Verdict("baseline", False, f"New problems: {', '.join(added)}.")
    if baseline.answer is not None and run.answer is None:
        yield Verdict("baseline", False, "The baseline ended in an answer and this run did not.")
    if any(call.replayed for call in run.session.calls) and (hidden := _most_hidden(run) - _most_hidden(baseline)) > 0:
        text = f"The rerun cuts or drops {counted(hidden, 'more result')}, and recorded replies cannot show the harm."
        yield Verdict("baseline", False, f"{text} If that is meant, record the baseline again.")


def _most_hidden(run: Inspection) -> int:
    """The most results that were cut or gone at one call."""
    counts = map(run.view_count, range(len(run.session.calls)))
    return max((each.cut + each.gone for each in counts), default=0)
