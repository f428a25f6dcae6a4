"""Requests that a provider refuses, and runs that stop short: `orphan_tool_message`, `near_window` and `no_answer`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from sessions.analysis.inspection import Inspection
from sessions.analysis.totals import known_sum
from sessions.diagnosis.findings.causes import Cause
from sessions.diagnosis.findings.finding import Evidence, Finding
from sessions.diagnosis.findings.phrasing import amount, brief, calls_opening, named, quoted, tense
from sessions.model import Thread, ToolCall, ToolResult
from sessions.remedy import Remedy
from sessions.words import call_numbers, counted

NEAR, FULL = 0.8, 0.95
"""Shares of the window."""

_TOO_LONG = re.compile(r"context[ _](length|window)|prompt is too long|input is too long|input token count", re.I)
_FINISHES = re.compile(r"final|finish|submit|answer|respon|result|complete|done|exit|transfer|handoff|output", re.I)
_PARTS = {
    "system": ("the system prompt", "Shorten the system prompt."),
    "tools": ("tool definitions", "Offer fewer tools."),
    "conversation": ("the conversation", "Summarise or drop older turns."),
    "tool_results": ("tool results", "Return less from the tools, or clear older results."),
    "ledger": ("what compaction wrote", "Keep less of each result when compacting."),
    "unrecorded": ("context that the trace lacks", "Compact sooner."),
}


def orphans(inspection: Inspection) -> Iterator[Finding]:
    """A view rebuilt from a log can lack a message that was sent, so only real requests are judged."""
    threads = inspection.session.threads.values() if inspection.session.exact else ()
    if not (found := sorted((pair for thread in threads for pair in _orphans(inspection, thread)), key=lambda p: p[0])):
        return
    calls, part = tuple(index for index, _ in found), found[0][1]
    what = (
        f"the tool call {named(part)} without its result"
        if isinstance(part, ToolCall)
        else f"a result of {brief(part.name) or 'a tool'} without the tool call that it answers"
    )
    refused = [index for index in calls if inspection.session.calls[index].error]
    yield Finding(
        cause=Cause.PAIR_SPLIT,
        remedy=Remedy.KEEP_PAIRS,
        severity="problem",
        calls=calls,
        explanation=f"{calls_opening(calls)} {tense(inspection, 'sent', 'send')} {what} (id {brief(part.id)}).",
        cost=f"The provider refused {call_numbers(refused)}." if refused else "Most providers refuse such a request.",
        fix="When trimming history, keep or drop a tool call and its results together.",
        evidence=Evidence(calls[0], None, part.id),
    )


def _orphans(inspection: Inspection, thread: Thread) -> Iterator[tuple[int, ToolCall | ToolResult]]:
    balance: Counter[str] = Counter()  # calls less results, by id
    parts: dict[tuple[str, bool], ToolCall | ToolResult] = {}
    changes = inspection.visibility(thread.name).changes
    for index, call, change in zip(thread.indexes, thread.calls, changes, strict=True):
        for step, atoms in ((-1, change.removed), (1, change.added)):
            for atom in atoms:
                if isinstance(atom, (ToolCall, ToolResult)):
                    parts[atom.id, asks := isinstance(atom, ToolCall)] = atom
                    balance[atom.id] += step if asks else -step
                    if not balance[atom.id]:
                        del balance[atom.id]
        # Where ids are optional, one side may have them and the other not.
        if balance and "" not in balance and call.envelope.fields and not (call.unrecorded or call.view_missing):
            id, excess = next(iter(balance.items()))
            yield index, parts[id, excess > 0]


def near_window(inspection: Inspection) -> Iterator[Finding]:
    figures, calls = inspection.figures, inspection.session.calls
    shares = {i: own.input_tokens / own.window for i, own in enumerate(figures) if own.window}
    errors = () if inspection.simulated else enumerate(call.error for call in calls)
    refused = [index for index, error in errors if error and _TOO_LONG.search(error)]
    if not (near := sorted({*refused, *(index for index, share in shares.items() if share >= NEAR)})):
        return
    peak = max(refused or near, key=lambda index: shares.get(index, 0))
    own, share = figures[peak], shares.get(peak, 0)
    relieved = any(inspection.view_count(index).compaction for index in range(peak + 1, len(calls)))
    part = max(_PARTS, key=lambda name: getattr(own.composition, name))
    of_window = f", {share:.0%} of the window of {own.window:,}" if own.window else ""
    if refused:
        cost = f"The provider refused {call_numbers(refused)} as too long."
    elif over := [index for index in near if shares[index] > 1]:
        cost = f"{calls_opening(over)} would not fit."
    else:
        cost = f"That leaves {counted((own.window or 0) - own.input_tokens, 'token')} for the next result."
    yield Finding(
        cause=Cause.WINDOW_FULL,
        remedy=Remedy.COMPACT_EARLIER,
        severity="problem" if refused or share > 1 or (share >= FULL and not relieved) else "hint",
        calls=tuple(near),
        explanation=f"Call {peak + 1} {tense(inspection, 'held', 'hold')} {own.input_tokens:,} tokens{of_window}; "
        f"the largest part is {_PARTS[part][0]}, at {getattr(own.composition, part):,}.",
        cost=cost,
        fix=_PARTS[part][1],
        evidence=Evidence(peak),
    )


def no_answer(inspection: Inspection, found: Sequence[Finding]) -> list[Finding]:
    """A log that merely stops may be a session that its user left, or one still being written."""
    run, thread = inspection.session.script, inspection.session.threads[inspection.main]
    index, last = thread.indexes[-1], thread.calls[-1]
    running = last.pending or (run.command and run.exit_status is None and not run.outcome)
    if inspection.answer is not None or running or run.stopped or run.outcome == "answer":
        return []
    stuck = [
        finding
        for finding in (found if not inspection.simulated else ())
        if finding.kind in ("reread", "loop", "stale_reuse")
        and finding.severity == "problem"
        and finding.calls[-1] >= thread.indexes[-3:][0]
    ]
    ended = bool(run.outcome or run.exit_status)
    if last.error:
        cause = f"The run ended with no answer: call {index + 1} failed with {quoted(last.error.rstrip('.'), 120)}."
        fix = "Correct the request or, if the fault is a passing one, retry it."
        grave = ended or inspection.session.exact
    elif last.tool_calls and (ended or stuck or _stops_short(inspection, thread)):
        how = "reached its step limit" if run.outcome == "step limit" else "ended" if ended else "stops"
        cause = f"The run {how} at call {index + 1} with no answer, still asking for {named(last.tool_calls[0])}."
        repeating = stuck or inspection.rereads
        fix = (
            "End the repeats first; more steps would only add to them."
            if repeating
            else "Allow more steps, or fewer and larger ones."
        )
        grave = ended or bool(stuck)
    else:
        return []
    if inspection.simulated:
        fix = "A simulation keeps the recorded replies; run the agent with these settings to see whether it answers."
    tokens = sum(own.input_tokens for own in inspection.figures if own.cost_usd != 0)
    usd = known_sum(own.cost_usd for own in inspection.figures)
    spent = f" and {amount(tokens, usd)}" if tokens else ""
    return [
        Finding(
            cause=Cause.CALL_FAILED if last.error else Cause.STOPPED,
            severity="problem" if grave and not inspection.simulated else "hint",
            calls=(index,),
            explanation=cause,
            cost=f"It took {counted(len(inspection.figures), 'call')}{spent}.",
            fix=fix,
            evidence=Evidence(index),
        )
    ]


def _stops_short(inspection: Inspection, thread: Thread) -> bool:
    """Whether a record of real requests ends on a tool that is not itself a way to answer."""
    last = thread.calls[-1]
    real = inspection.session.exact and bool(last.envelope.fields) and len(thread.calls) > 2
    return real and not any(_FINISHES.search(call.name) for call in last.tool_calls)
