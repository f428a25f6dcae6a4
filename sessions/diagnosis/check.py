"""Hold a run to limits, as a gate for continuous integration."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sessions.analysis.inspection import Inspection
from sessions.diagnosis.compare import change, side
from sessions.diagnosis.findings import KINDS, find
from sessions.errors import InputError
from sessions.words import call_numbers, dollars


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
    """One verdict for each rule. With no rule given, any finding that is a problem fails."""
    if not run.session.calls:
        return [Verdict("calls", False, "The trace holds no model call.")]
    verdicts = [_required(run, phrase) for phrase in require]
    unknown = [
        index for index, call in enumerate(run.session.calls) if not call.error and run.input_tokens(index) is None
    ]
    if unknown and (max_input is not None or max_total_input is not None):
        rule = "max-total-input" if max_input is None else "max-input"
        text = f"The input is unknown at {call_numbers(unknown)}: the trace has neither messages nor usage there."
        verdicts.append(Verdict(rule, False, text))
    if max_input is not None:
        over = [index for index, figures in enumerate(run.figures) if figures.input_tokens > max_input]
        peak = f"The largest call has {max(figures.input_tokens for figures in run.figures):,} input tokens"
        where = f", passed at {call_numbers(over)}" if over else ""
        verdicts.append(Verdict("max-input", not over, f"{peak}; the limit is {max_input:,}{where}."))
    if max_total_input is not None:
        total = run.totals.input_tokens
        text = f"The run has {total:,} input tokens; the limit is {max_total_input:,}."
        verdicts.append(Verdict("max-total-input", total <= max_total_input, text))
    if max_cost is not None:
        verdicts.append(_affordable(run, max_cost))
    if baseline:
        verdicts += _no_worse(run, baseline, tolerance)
    return verdicts + [verdict for kind in fail_on or ["problem"] * (not verdicts) for verdict in _found(run, kind)]


def _required(run: Inspection, phrase: str) -> Verdict:
    states = run.watch(phrase)
    if lost := run.lost(phrase):
        return Verdict("require", False, f"“{phrase}” was out of view at {call_numbers(lost)}.")
    if "seen" not in states:
        return Verdict("require", False, f"“{phrase}” was never in view.")
    return Verdict("require", True, f"“{phrase}” stayed in view from call {states.index('seen') + 1} on.")


def _affordable(run: Inspection, limit: float) -> Verdict:
    totals = run.totals
    if totals.cost_usd is None or any(figures.cost_usd is None for figures in run.figures):
        return Verdict("max-cost", False, "The cost is unknown, since a model has no price; give one with --price.")
    text = f"The run cost {dollars(totals.cost_usd, totals.cost_is_floor)}; the limit is {dollars(limit)}."
    text += " The trace gives only a lower bound, so the real cost may be over." * totals.cost_is_floor
    return Verdict("max-cost", totals.cost_usd <= limit, text)


def _found(run: Inspection, kind: str) -> list[Verdict]:
    if kind not in (*KINDS, "problem"):
        raise InputError(f"there is no kind of finding {kind!r}; choose from problem, {', '.join(KINDS)}")
    found = [finding for finding in find(run) if kind in (finding.kind, finding.severity)]
    return [Verdict(finding.kind, False, finding.text) for finding in found] or [Verdict(kind, True, "None found.")]


def _no_worse(run: Inspection, baseline: Inspection, tolerance: float) -> Iterator[Verdict]:
    """Costs use the best-case cache on both sides, so that a chance miss at the provider fails no build."""
    old, new = side(baseline, modelled=True), side(run, modelled=True)
    for name, before, after, show in (
        ("Input", old.totals.input_tokens, new.totals.input_tokens, "{:,} tokens".format),
        ("Peak input", old.totals.peak_input_tokens, new.totals.peak_input_tokens, "{:,} tokens".format),
        ("Cost with the best-case cache", old.cost_usd, new.cost_usd, dollars),
    ):
        if before is not None and after is not None:
            text = f"{name} went from {show(before)} to {show(after)} ({change(before, after) or 'no change'})."
            yield Verdict("baseline", after <= before * (1 + tolerance / 100), text)
    if added := [kind for kind in new.problems if kind not in old.problems]:
        yield Verdict("baseline", False, f"New problems: {', '.join(added)}.")
    if baseline.answer is not None and run.answer is None:
        yield Verdict("baseline", False, "The baseline ended in an answer and this run did not.")
