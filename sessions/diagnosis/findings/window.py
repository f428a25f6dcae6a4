"""A context that outgrows its window: requests too long, compactions that free little, and cuts that no one saw."""

from collections.abc import Iterator
from itertools import chain, pairwise

from sessions.analysis.inspection import Inspection
from sessions.analysis.refusals import refusals
from sessions.analysis.steps import Step, steps
from sessions.diagnosis.findings.causes import Cause
from sessions.diagnosis.findings.finding import Evidence, Finding
from sessions.diagnosis.findings.phrasing import tense
from sessions.remedy import Remedy
from sessions.words import call_numbers, counted

NEAR, FULL = 0.8, 0.95
"""The shares of the window at which a call is worth a hint, and is a problem."""
LITTLE = 0.25
"""A summary that frees less than this share of the context frees little."""
SMALL_CONTEXT = 1000
"""No summary can free much of fewer tokens than this."""
NOTABLE_SHRINK = 0.1
"""The share of the context whose unrecorded loss is worth a hint."""

_START = 4
"""Among how many of a view's first messages a summary is looked for."""
_PARTS = {
    "system": ("the system prompt", "Shorten the system prompt."),
    "tools": ("tool definitions", "Offer fewer tools."),
    "conversation": ("the conversation", "Summarise or drop older turns."),
    "tool_results": ("tool results", "Return less from the tools, or clear older results."),
    "ledger": ("what compaction wrote", "Keep less of each result when compacting."),
    "unrecorded": ("context that the trace lacks", "Compact sooner."),
}


def near_window(inspection: Inspection) -> Iterator[Finding]:
    """A context that fills up and is then compacted has worked as it should, so that is minor."""
    figures = inspection.figures
    indexes = [index for thread in inspection.step_threads.values() for index in thread.indexes]
    shares = {index: figures[index].input_tokens / window for index in indexes if (window := figures[index].window)}
    refused = [refusal.call for refusal in refusals(inspection) if refusal.flaw == "too long"]
    if not (near := sorted({*refused, *(index for index, share in shares.items() if share >= NEAR)})):
        return
    pressing = refused or _unrelieved(inspection, near)
    peak = max(pressing or near, key=lambda index: figures[index].input_tokens)
    own, share = figures[peak], shares.get(peak, 0)
    part, advice = _largest_part(inspection, peak)
    of_window = f", {share:.0%} of the window of {own.window:,}" if share else ""
    yield Finding(
        cause=Cause.WINDOW_FULL,
        severity="problem" if refused or (pressing and share >= FULL) else "hint",
        calls=tuple(near),
        explanation=f"Call {peak + 1} {tense(inspection, 'held', 'hold')} {own.input_tokens:,} tokens{of_window}; "
        f"the largest part is {part}.",
        cost=_room_left(inspection, peak, refused),
        remedy=Remedy.COMPACT_EARLIER,
        fix=advice,
        evidence=Evidence(peak),
        minor=not pressing,
    )


def _room_left(inspection: Inspection, peak: int, refused: list[int]) -> str:
    if refused:
        return f"The provider {tense(inspection, 'refused', 'refuse')} {call_numbers(refused)} as too long."
    room = (inspection.figures[peak].window or 0) - inspection.figures[peak].input_tokens
    return f"That leaves {counted(room, 'token')} for the next result." if room >= 0 else "It would not fit."


def _unrelieved(inspection: Inspection, near: list[int]) -> list[int]:
    """Those of the calls after which their thread is not compacted."""
    latest = {
        name: next((index for index in reversed(thread.indexes) if inspection.view_count(index).compaction), 0)
        for name, thread in inspection.step_threads.items()
    }
    return [index for index in near if index >= latest.get(inspection.session.calls[index].thread, 0)]


def _largest_part(inspection: Inspection, index: int) -> tuple[str, str]:
    """The largest part of a call's input with its size, and the advice that goes with it."""
    composition = inspection.figures[index].composition
    name = max(_PARTS, key=lambda name: getattr(composition, name))
    words, advice = _PARTS[name]
    return f"{words}, at {getattr(composition, name):,}", advice


def little_freed(inspection: Inspection) -> Iterator[Finding]:
    """Clearing and trimming take small steps on purpose, so only summaries are judged."""
    figures = inspection.figures
    sizes_before: dict[int, int] = {}
    for own in steps(inspection).values():
        for before, step in pairwise(own):
            was, now = figures[before.call_index].input_tokens, figures[step.call_index].input_tokens
            if now > (1 - LITTLE) * was > 0 and _folds_into_summary(step):
                sizes_before[step.call_index] = was
    if len(calls := tuple(sorted(sizes_before))) < 2:
        return
    last = figures[calls[-1]]
    share = last.input_tokens / last.window if last.window else 0
    yield Finding(
        cause=Cause.LITTLE_FREED,
        severity="problem" if share >= 1 - LITTLE else "hint",
        calls=calls,
        explanation=f"The summaries at {call_numbers(calls)} {tense(inspection, 'freed', 'free')} little: the last "
        f"{tense(inspection, 'took', 'take')} the context from {sizes_before[calls[-1]]:,} to {last.input_tokens:,} "
        f"tokens, and the largest part left is {_largest_part(inspection, calls[-1])[0]}.",
        cost="Each one costs a call, the cache and some detail, and the next is soon due.",
        fix="Keep less through each summary, or leave more room between what is kept and the point that starts one.",
        evidence=Evidence(calls[-1]),
        minor=last.input_tokens < SMALL_CONTEXT,
    )


def _folds_into_summary(step: Step) -> bool:
    """Whether replies leave the view at this step, and a summary stands at its start."""
    _, removed, added = step.change
    if not removed:
        return False
    staying = {message.parts for message in added}
    drops = any(message.role == "assistant" and message.parts not in staying for message in removed)
    return drops and any(message.is_summary for message in chain(added, step.call.view.first(_START)))


def unseen_losses(inspection: Inspection) -> Iterator[Finding]:
    """Only a recording's own usage can show them."""
    losses = {} if inspection.simulated else inspection.unseen_losses
    if calls := tuple(sorted(index for index, loss in losses.items() if loss.kind == "server")):
        worst = max(calls, key=lambda index: losses[index].tokens)
        yield Finding(
            cause=Cause.SERVER_CUT,
            severity="problem",
            calls=calls,
            explanation=f"The server dropped part of the request at {call_numbers(calls)}: call {worst + 1} sent "
            f"about {losses[worst].sent:,} tokens, and it read {losses[worst].reported:,}.",
            cost="The model worked without the rest, and no error said so.",
            fix="Raise the server's context length, or compact before the request reaches it.",
            evidence=Evidence(worst),
        )
    if calls := tuple(sorted(index for index, loss in losses.items() if loss.kind == "log")):
        worst = max(calls, key=lambda index: losses[index].tokens)
        also = f", and it also shrank at {call_numbers(set(calls) - {worst})}" if len(calls) > 1 else ""
        yield Finding(
            cause=Cause.UNLOGGED_SHRINK,
            severity="hint",
            calls=calls,
            explanation=f"The context shrank by {losses[worst].tokens:,} tokens at call {worst + 1} with nothing in "
            f"the log to show it{also}.",
            cost="From there on, some of what the log shows was no longer in view.",
            fix="Record the requests themselves, with ctxinspect run, to see what was dropped.",
            evidence=Evidence(worst),
            minor=losses[worst].tokens < NOTABLE_SHRINK * losses[worst].sent,
        )
