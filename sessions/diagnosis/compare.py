"""Set two inspections side by side. Either may be a simulation."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

from sessions.analysis.facts import in_view, needed
from sessions.analysis.inspection import Inspection
from sessions.analysis.labels import describe
from sessions.analysis.totals import Totals, totals_data
from sessions.diagnosis.descriptions import action, reread_mark
from sessions.diagnosis.findings import problems
from sessions.diagnosis.findings.phrasing import quoted_at
from sessions.diagnosis.side_by_side import side_by_side
from sessions.excerpts import common_start
from sessions.model import Message, View
from sessions.simulation import Simulation
from sessions.simulation.agreement import agreement
from sessions.tool_calls import signature
from sessions.words import call_numbers

_ACTION_CHARS = 22

Pair = tuple[int | None, int | None]
"""The index of a call in each run; `None` where only the other run has one."""


@dataclass(frozen=True)
class ComparedRun:
    totals: Totals
    cost_usd: float | None
    """With the best-case cache on both sides if either is a simulation."""
    source: str
    outcome: str
    facts_kept: int
    facts_needed: int
    problems: tuple[str, ...]
    """The kinds of finding that are problems."""
    lost: dict[str, list[int]]
    """For each watched phrase, the calls at which it was cut or gone."""


@dataclass(frozen=True)
class Comparison:
    a: ComparedRun
    b: ComparedRun
    pairs: list[Pair]
    parted: int | None
    """The first pair that was sent different messages or asked for different tools."""
    difference: str
    """What differs there, as a sentence."""
    modelled: bool
    """Both costs assume the best-case cache, since a side is a simulation."""

    @property
    def lines(self) -> list[tuple[str, str, str, str]]:
        """(what, in A, in B, the change), ready to show."""
        a = self.a
        b = self.b
        rows = side_by_side(a.totals, b.totals, modelled=self.modelled).values()
        return [
            *((row.label, row.before, row.after, row.change) for row in rows),
            ("input is", a.source, b.source, ""),
            ("facts in view", f"{a.facts_kept} of {a.facts_needed}", f"{b.facts_kept} of {b.facts_needed}", ""),
            *((f"“{phrase}”", _lost(a.lost[phrase]), _lost(b.lost[phrase]), "") for phrase in a.lost),
            ("problems", ", ".join(a.problems) or "none", ", ".join(b.problems) or "none", ""),
            ("outcome", a.outcome, b.outcome, ""),
        ]


def compare(a: Inspection, b: Inspection, watch: Sequence[str] = ()) -> Comparison:
    modelled = a.simulated or b.simulated
    pairs = list(_aligned(_actions(a), _actions(b)))
    parted, difference = _parting(a, b)
    difference += _later_parting(a, b, parted)
    return Comparison(side(a, watch, modelled), side(b, watch, modelled), pairs, parted, difference, modelled)


def comparison_data(a: Inspection, b: Inspection, watch: Sequence[str] = ()) -> dict[str, Any]:
    """What `compare --json` prints."""
    comparison = compare(a, b, watch)
    return {
        "a": _side_data(comparison.a, a),
        "b": _side_data(comparison.b, b),
        "parted_at": None if comparison.parted is None else comparison.parted + 1,
        "difference": comparison.difference,
        "table": [list(line) for line in comparison.lines],
        "calls": [{"a": _call_data(a, x), "b": _call_data(b, y)} for x, y in comparison.pairs],
    }


def _side_data(side: ComparedRun, run: Inspection) -> dict[str, Any]:
    return {
        "path": run.session.path,
        "simulated": run.simulated,
        "flags": run.flags if isinstance(run, Simulation) else [],
        "totals": totals_data(side.totals),
        "outcome": side.outcome,
        "facts_kept": side.facts_kept,
        "facts_needed": side.facts_needed,
        "problems": list(side.problems),
        "watch_lost_at": {phrase: [index + 1 for index in calls] for phrase, calls in side.lost.items()},
    }


def _call_data(run: Inspection, index: int | None) -> dict[str, Any] | None:
    if index is None:
        return None
    return {
        "index": index + 1,
        "input_tokens": run.input_tokens(index),
        "cache_read_tokens": run.cached_tokens(index),
        "cost_usd": run.figures[index].cost_usd,
        "next": [use.call.name for use in run.asked(index)],
        "action": action(run, index, _ACTION_CHARS) + reread_mark(run, index),
    }


def side(run: Inspection, watch: Sequence[str] = (), modelled: bool = False) -> ComparedRun:
    kept = in_view(run, needed(run.recorded))
    outcome = "answer" if run.answer is not None else f"no answer: {run.session.script.outcome}".removesuffix(": ")
    return ComparedRun(
        totals=run.totals,
        source=run.totals.source,
        cost_usd=run.totals.modelled_cost_usd if modelled else run.totals.cost_usd,
        outcome="not simulated" if run.simulated else outcome,
        facts_kept=sum(kept),
        facts_needed=len(kept),
        problems=tuple(dict.fromkeys(finding.kind for finding in problems(run))),
        lost={phrase: run.lost(phrase) for phrase in watch},
    )


def _lost(calls: Sequence[int]) -> str:
    return f"lost at {call_numbers(calls, 2)}" if calls else "never lost"


class _CallOutline(NamedTuple):
    """What a call was for, and the tools that it asked for."""

    purpose: str
    tools: tuple[Hashable, ...]


def _actions(run: Inspection) -> list[_CallOutline]:
    return [
        _CallOutline(call.purpose, tuple(signature(use.call) for use in run.asked(index)))
        for index, call in enumerate(run.session.calls)
    ]


def _aligned(a: Sequence[_CallOutline], b: Sequence[_CallOutline]) -> Iterator[Pair]:
    """Calls that asked for the same tools are paired, and those between them in order, if they have one purpose."""
    if a == b:
        yield from ((index, index) for index in range(len(a)))
        return
    for _, in_a, a_end, in_b, b_end in SequenceMatcher(None, a, b).get_opcodes():
        while in_a < a_end and in_b < b_end:
            if a[in_a].purpose == b[in_b].purpose:
                yield in_a, in_b
                in_a += 1
                in_b += 1
            elif a[in_a].purpose != "step":
                yield in_a, None
                in_a += 1
            else:
                yield None, in_b
                in_b += 1
        yield from zip_longest(range(in_a, a_end), range(in_b, b_end))


def _parting(a: Inspection, b: Inspection) -> tuple[int | None, str]:
    first = a.session.calls
    second = b.session.calls
    for index, position in enumerate(agreement(first, second)):
        opening = f"They part at call {index + 1}:"
        if position is not None:
            return index, f"{opening} {_difference(first[index].view, second[index].view, position)}."
        if first[index].envelope.tools != second[index].envelope.tools:
            return index, f"{opening} the tool definitions differ."
        asked = ([use.call for use in run.asked(index)] for run in (a, b))
        if len({tuple(map(signature, calls)) for calls in asked}) > 1:
            did = [", ".join(describe(use.call) for use in run.asked(index)[:3]) or "no tool" for run in (a, b)]
            return index, f"{opening} sent the same messages, A asks for {did[0]} and B for {did[1]}."
    if len(first) != len(second):
        shorter = min(len(first), len(second))
        return shorter, f"They agree up to call {shorter}, where {'A' if len(first) == shorter else 'B'} ends."
    return None, "Every call was sent the same messages and asked for the same tools."


def _later_parting(a: Inspection, b: Inspection, parted: int | None) -> str:
    """A reworded prompt parts two runs at once, and would hide where one of them starts to lose results."""
    for index in range(min(len(a.session.calls), len(b.session.calls))):
        x, y = (counts.cut + counts.gone for counts in (a.view_count(index), b.view_count(index)))
        if x != y and index == parted:
            return ""
        if x != y:
            return f" At call {index + 1}, {x:,} results are cut or gone in A and {y:,} in B."
    return ""


def _difference(a: View, b: View, position: int) -> str:
    sizes = f"A is sent {len(a):,} messages and B {len(b):,}, and " if len(a) != len(b) else ""
    if position < min(len(a), len(b)):
        x, y = (view.first(position + 1).last for view in (a, b))
        if x.role == y.role in ("system", "user") and x.origin == y.origin:
            at = common_start(x.text, y.text)
            return f"{sizes}message {position + 1} reads {quoted_at(x.text, at)} in A, {quoted_at(y.text, at)} in B"
    return f"{sizes}message {position + 1} is {_at(a, position)} in A, {_at(b, position)} in B"


def _at(view: View, position: int) -> str:
    if position >= len(view):
        return "missing"
    message: Message = view.first(position + 1).last
    if calls := message.tool_calls:
        return f"a call to {describe(calls[0])}"
    kind = message.origin if message.generated else {"tool": "tool result"}.get(message.role, f"{message.role} message")
    article = "an" if kind.startswith("a") else "a"
    return f"{article} {kind} of {len(message.text):,} characters"
