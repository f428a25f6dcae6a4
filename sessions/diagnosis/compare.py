"""Set two inspections side by side. Either may be a simulation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

from sessions.analysis.facts import fates, needed
from sessions.analysis.inspection import Inspection
from sessions.analysis.labels import describe
from sessions.analysis.totals import totals_data
from sessions.chain import common_length
from sessions.diagnosis.descriptions import action, reread_mark
from sessions.diagnosis.findings import problems
from sessions.diagnosis.findings.phrasing import quoted_at
from sessions.diagnosis.side_by_side import side_by_side
from sessions.excerpts import common_start
from sessions.model import Message, View
from sessions.simulation import Simulation
from sessions.simulation.agreement import agreement
from sessions.tool_calls import signature
from sessions.words import call_numbers, counted

_ACTION_CHARS = 22

Pair = tuple[int | None, int | None]
"""The index of a call in each run; `None` where only the other run has one."""


class Comparison(NamedTuple):
    a: dict[str, Any]
    b: dict[str, Any]
    """Each run's totals, outcome, facts and problems, as plain data."""
    lines: list[tuple[str, str, str, str]]
    """(what, in A, in B, the change), ready to show. If either run is a simulation, both have the best-case cache."""
    pairs: list[Pair]
    parted: int | None
    """The first pair that was sent different messages or asked for different tools."""
    difference: str
    """What differs there, as a sentence."""


def compare(a: Inspection, b: Inspection, watch: Sequence[str] = ()) -> Comparison:
    first, second = _side(a, watch), _side(b, watch)
    rows = side_by_side(a.totals, b.totals, modelled=a.simulated or b.simulated).values()
    lines = [(row.label, row.before, row.after, row.change) for row in rows]
    in_a, in_b = _in_words(first), _in_words(second)
    lines += [(label, in_a[label], in_b[label], "") for label in in_a]
    parted, difference = _parting(a, b)
    pairs = list(_aligned(_actions(a), _actions(b)))
    return Comparison(first, second, lines, pairs, parted, difference + _later_parting(a, b, parted))


def comparison_data(a: Inspection, b: Inspection, watch: Sequence[str] = ()) -> dict[str, Any]:
    """What `compare --json` prints."""
    comparison = compare(a, b, watch)
    return {
        "a": comparison.a,
        "b": comparison.b,
        "parted_at": None if comparison.parted is None else comparison.parted + 1,
        "difference": comparison.difference,
        "table": [list(line) for line in comparison.lines],
        "calls": [{"a": _call_data(a, x), "b": _call_data(b, y)} for x, y in comparison.pairs],
    }


def _side(run: Inspection, watch: Sequence[str]) -> dict[str, Any]:
    facts = Counter(fate.state for fate in fates(run, needed(run)))
    outcome = "answer" if run.answer is not None else f"no answer: {run.session.script.outcome}".removesuffix(": ")
    return {
        "path": run.session.path,
        "simulated": run.simulated,
        "flags": run.flags if isinstance(run, Simulation) else [],
        "totals": totals_data(run.totals),
        "outcome": "not simulated" if run.simulated else outcome,
        "facts_kept": facts["in view"],
        "facts_lost": facts["lost"],
        "facts_at_risk": facts["at risk"],
        "facts_needed": facts.total(),
        "problems": list(dict.fromkeys(finding.kind for finding in problems(run))),
        "watch_lost_at": {phrase: [index + 1 for index in run.lost(phrase)] for phrase in watch},
    }


def _in_words(side: dict[str, Any]) -> dict[str, str]:
    """One run's cells of the lines that follow the totals, by their labels."""
    at_risk = f" ({side['facts_at_risk']:,} left to a summary)" if side["facts_at_risk"] else ""
    return {
        "input is": side["totals"]["source"],
        "output is": side["totals"]["output_source"] or "unknown",
        "needed facts lost": (f"{side['facts_lost']:,}" if side["facts_lost"] else "none") + at_risk,
        **{f"“{phrase}”": _lost(numbers) for phrase, numbers in side["watch_lost_at"].items()},
        "problems": ", ".join(side["problems"]) or "none",
        "outcome": side["outcome"],
    }


def _lost(numbers: Sequence[int]) -> str:
    return f"lost at {call_numbers((number - 1 for number in numbers), 2)}" if numbers else "never lost"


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


class _CallOutline(NamedTuple):
    """What a call was for, and the tools that it asked for."""

    purpose: str
    tools: tuple[str, ...]


def _actions(run: Inspection) -> list[_CallOutline]:
    return [_CallOutline(call.purpose, _tools(run, index)) for index, call in enumerate(run.session.calls)]


def _tools(run: Inspection, index: int) -> tuple[str, ...]:
    return tuple(signature(use.call) for use in run.asked(index))


def _aligned(a: Sequence[_CallOutline], b: Sequence[_CallOutline]) -> Iterator[Pair]:
    """Calls that asked for the same tools are paired, and those between them in order, if they have one purpose."""
    same = common_length(a, b)  # left to itself, the matcher may pair a run's start with the other's repeat of it
    yield from ((index, index) for index in range(same))
    for _, *bounds in SequenceMatcher(None, a[same:], b[same:]).get_opcodes():
        in_a, a_end, in_b, b_end = (same + bound for bound in bounds)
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
        if _tools(a, index) != _tools(b, index):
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
        if x != y:
            results = "1 result is" if x == 1 else f"{x:,} results are"
            return "" if index == parted else f" At call {index + 1}, {results} cut or gone in A and {y:,} in B."
    return ""


def _difference(a: View, b: View, position: int) -> str:
    sizes = f"A is sent {counted(len(a), 'message')} and B {len(b):,}, and " if len(a) != len(b) else ""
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
    return f"{article} {kind} of {counted(len(message.text), 'character')}"
