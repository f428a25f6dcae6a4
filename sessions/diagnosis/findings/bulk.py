"""Input that a run carried and could have done without: large results, copies, unused tools, a heavy start."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import nlargest

from sessions.analysis.inspection import Inspection
from sessions.analysis.items import TrackedItem
from sessions.analysis.totals import known_sum
from sessions.analysis.weights import Scale, Stay, Weight, scales
from sessions.diagnosis.findings.causes import Cause
from sessions.diagnosis.findings.finding import Evidence, Finding
from sessions.diagnosis.findings.phrasing import amount, quoted, some, tense
from sessions.model import Call, Tool
from sessions.remedy import Remedy
from sessions.words import call_numbers, counted

LARGE_TOKENS = 4000
LARGE_CHARS = 8000
"""No shorter text is counted to see whether it is large."""
DUPLICATE_CHARS = 500
LEAST_SHARE = 0.02
"""What takes a smaller share of a run's input is not weighed at all."""
HEAVY_START = 30_000
"""A start-up context of fewer tokens is what any capable agent needs."""


def _run_input(inspection: Inspection) -> int:
    return max(1, inspection.totals.input_tokens)


def _cost(inspection: Inspection, tokens: int, usd: float | None, total: int) -> str:
    return f"{tense(inspection, 'took', 'take')} {amount(tokens, usd)}, {tokens / total:.0%} of the run's input."


def _name(item: TrackedItem) -> str:
    return item.label if item.tool_uses else f"the user's {quoted(item.text, 40)}"


def _load(stays: Sequence[Stay]) -> int:
    """How much the stays add to a run's input, in characters, which are never fewer than its tokens."""
    return sum(stay.visible.shown * (stay.stop - stay.start) for stay in stays)


def _large_results(inspection: Inspection, total: int) -> list[Weight]:
    """The heaviest few. They are picked by their characters, so that little has to be counted."""
    loads = {
        (scale, item): _load(stays)
        for scale in scales(inspection)
        for item, stays in scale.stays.items()
        if item.tool_uses and len(item.text) >= LARGE_CHARS and max(stay.visible.shown for stay in stays) >= LARGE_CHARS
    }
    if sum(loads.values()) < LEAST_SHARE * total:
        return []
    heaviest = nlargest(20, loads, key=loads.__getitem__)
    return [weight for scale, item in heaviest if (weight := scale.weigh(item)).size >= LARGE_TOKENS]


def oversized(inspection: Inspection) -> Iterator[Finding]:
    """A result that the server may have dropped is not weighed."""
    if any(loss.kind == "server" for loss in inspection.recorded.unseen_losses.values()):
        return
    total = _run_input(inspection)
    weights = _large_results(inspection, total)
    if (tokens := min(total, sum(weight.tokens for weight in weights))) < LEAST_SHARE * total:
        return
    first, usd = max(weights, key=lambda weight: weight.tokens), known_sum(weight.cost_usd for weight in weights)
    tools = [tool or "the tool" for tool, _ in Counter(weight.item.tool for weight in weights).most_common()]
    others = f"With {counted(len(weights) - 1, 'more large result')} it" if len(weights) > 1 else "It"
    in_part = ", whole or in part," if first.tokens < first.size * first.calls else ""
    yield Finding(
        cause=Cause.LARGE_RESULT,
        severity="hint",
        calls=tuple(sorted({weight.index for weight in weights})),
        explanation=f"{_name(first.item)} returned {first.size:,} tokens, which {counted(first.calls, 'call')} "
        f"{tense(inspection, 'carried', 'carry')}{in_part} "
        f"from call {first.index + 1} on.",
        cost=f"{others} {_cost(inspection, tokens, usd, total)}",
        remedy=Remedy.CAP_RESULTS,
        fix=f"Return less from {some(tools, 'tool')}.",
        evidence=Evidence(first.index, first.item),
        tokens=tokens,
        cost_usd=usd,
    )


def duplicates(inspection: Inspection) -> Iterator[Finding]:
    total = _run_input(inspection)
    extras = [(scale, *extra) for scale in scales(inspection) for extra in _extra_copies(inspection, scale)]
    if sum(_load([stay]) for *_, stay in extras) < LEAST_SHARE * total:
        return
    weights: list[tuple[Weight, TrackedItem, int]] = [
        (scale.weigh(item, [stay]), original, scale.thread.indexes[stay.start])
        for scale, item, original, stay in extras
    ]
    tokens = min(total, sum(weight.tokens for weight, *_ in weights))
    usd = known_sum(weight.cost_usd for weight, *_ in weights)
    if tokens < LEAST_SHARE * total:
        return
    first, original, index = max(weights, key=lambda each: each[0].tokens)
    calls = tuple(sorted({index for *_, index in weights}))
    twice = "twice" if original is first.item else f"beside the same text from {_name(original)}"
    yield Finding(
        cause=Cause.SECOND_COPY,
        severity="hint",
        calls=calls,
        explanation=f"From call {index + 1}, {_name(first.item)} {tense(inspection, 'was', 'be')} in view {twice}"
        + (f"; second copies came at {call_numbers(calls)}." if len(calls) > 1 else "."),
        cost=f"The extra text {_cost(inspection, tokens, usd, total)}",
        fix="Send each text once, and answer a repeat with a note that nothing has changed.",
        evidence=Evidence(index, first.item),
        tokens=tokens,
        cost_usd=usd,
    )


def _extra_copies(inspection: Inspection, scale: Scale) -> Iterator[tuple[TrackedItem, TrackedItem, Stay]]:
    """Each whole copy, with the item of the earlier one, for as long as that is in view too."""
    copies: dict[str, list[tuple[Stay, TrackedItem]]] = {}
    for item, stays in scale.stays.items():
        if len(item.text) >= DUPLICATE_CHARS:
            copies.setdefault(item.text, []).extend([(stay, item) for stay in stays if stay.visible.state == "whole"])
    for same in (same for same in copies.values() if len(same) > 1):
        (held, original), *later = sorted(same, key=lambda copy: copy[0].start)
        for stay, item in later:
            # Under other settings a re-read would not have been made, so its copy is not theirs.
            needless = inspection.simulated and any(use in inspection.rereads for use in item.tool_uses[1:3])
            if stay.start < held.stop and not needless:
                yield item, original, stay._replace(stop=min(stay.stop, held.stop))
            if stay.stop > held.stop:
                held, original = stay, item


def unused_tools(inspection: Inspection) -> Iterator[Finding]:
    """The main thread's tools are judged, once it is long enough."""
    scale = next((scale for scale in scales(inspection) if scale.thread.name == inspection.main), None)
    if scale is None or len(scale.thread.calls) < 5:
        return
    calls, indexes, total = scale.thread.calls, scale.thread.indexes, _run_input(inspection)
    tools = [tool for tool in calls[-1].envelope.tools if not tool.deferred]
    unused = [tool for tool in tools if tool.name not in inspection.tools_called and tool.description]
    unused.sort(key=lambda tool: -len(tool.raw))
    share = sum(len(tool.raw) for tool in unused) / max(1, sum(len(tool.raw) for tool in tools))
    start = _offered_since(calls, unused)
    sizes = [
        inspection.figures[index].composition.tools
        for index in indexes[start:]
        if not inspection.session.calls[index].error
    ]
    size = round(share * min(sizes, default=0))
    tokens = size * len(sizes)
    if size < 100 or tokens < LEAST_SHARE * total:
        return
    usd = scale.cost(size, start, len(calls))
    yield Finding(
        cause=Cause.UNUSED_TOOLS,
        severity="hint",
        calls=(indexes[start],),
        explanation=f"The model never called {some([tool.name for tool in unused], 'tool')}, defined in about {size:,} "
        f"tokens at each of {counted(len(calls) - start, 'call')}.",
        cost=f"The definitions {_cost(inspection, tokens, usd, total)}",
        fix="Offer only the tools that the task can need, or shorten their descriptions.",
        evidence=Evidence(indexes[start], None, unused[0].name),
        tokens=tokens,
        cost_usd=usd,
    )


def _offered_since(calls: Sequence[Call], tools: Sequence[Tool]) -> int:
    """The position from which every call offers all of these tools."""
    offering = {envelope for envelope in {call.envelope for call in calls} if set(envelope.tools).issuperset(tools)}
    return next((n for n in range(len(calls), 0, -1) if calls[n - 1].envelope not in offering), 0)


def start_up(inspection: Inspection) -> Iterator[Finding]:
    """What every call of a thread carries before the user's first word: the system prompt, tools and memory files."""
    sizes = {scale: size for scale in scales(inspection) if (size := _start_up_size(inspection, scale))}
    if not sizes:
        return
    counts = {scale: sum(not call.error for call in scale.thread.calls) for scale in sizes}
    tokens = sum(size * counts[scale] for scale, size in sizes.items())
    usd = known_sum(scale.cost(size, 0, len(scale.thread.calls)) for scale, size in sizes.items())
    chief = max(sizes, key=lambda scale: sizes[scale] * counts[scale])
    others = "With what other threads began with, that" if len(sizes) > 1 else "That"
    yield Finding(
        cause=Cause.START_UP,
        severity="hint",
        calls=tuple(sorted(scale.thread.indexes[0] for scale in sizes)),
        explanation=f"Before the user's first word the context held {sizes[chief]:,} tokens of instructions and "
        f"tools, which {counted(counts[chief], 'call')} {tense(inspection, 'carried', 'carry')}.",
        cost=f"{others} {_cost(inspection, tokens, usd, _run_input(inspection))}",
        remedy=Remedy.LIGHTER_START,
        evidence=Evidence(chief.thread.indexes[0]),
        tokens=tokens,
        cost_usd=usd,
        minor=sizes[chief] < HEAVY_START or counts[chief] < 10,
    )


def _start_up_size(inspection: Inspection, scale: Scale) -> int:
    """It is 0 for a thread that takes up an earlier conversation, whose own start is not in the trace."""
    thread, figures = scale.thread, inspection.figures
    first = thread.calls[0]
    if first.view_missing or first.unrecorded or any(m.role == "assistant" or m.generated for m in first.view):
        return 0
    said = sum(inspection.meter.message_tokens(first, message) for message in first.view if message.from_user)
    smallest = min(
        (figures[i].input_tokens for i, call in zip(thread.indexes, thread.calls, strict=True) if not call.error),
        default=0,
    )
    return max(0, min(smallest, figures[thread.indexes[0]].input_tokens - said))
