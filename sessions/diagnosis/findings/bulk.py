"""Input that a run carried and could have done without: `oversized_result`, `duplicate` and `unused_tools`."""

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
from sessions.diagnosis.findings.phrasing import amount, named, quoted, some, tense
from sessions.remedy import Remedy
from sessions.words import call_numbers, counted

LARGE_TOKENS = 4000
LARGE_CHARS = 8000
"""No shorter text is counted to see whether it is large."""
DUPLICATE_CHARS = 500
LARGE_SHARE, LEAST_SHARE = 0.05, 0.02
"""Of a run's input. Below the first a large result is not worth a word, and below the second nothing is."""


def bulk(inspection: Inspection) -> Iterator[Finding]:
    total, threads = max(1, sum(own.input_tokens for own in inspection.figures)), scales(inspection)
    for search in (_oversized, _duplicates, _unused_tools):
        yield from search(inspection, threads, total)


def _cost(inspection: Inspection, tokens: int, usd: float | None, total: int) -> str:
    return (
        f"{tense(inspection, 'took', 'take')} {amount(tokens, usd)}, {min(1, tokens / total):.0%} of the run's input."
    )


def _name(item: TrackedItem) -> str:
    return named(item.tool_uses[0].call) if item.tool_uses else f"the user's {quoted(item.text, 40)}"


def _load(stays: Sequence[Stay]) -> int:
    """In characters, which are never fewer than tokens in text of any length."""
    return sum(stay.visible.shown * (stay.stop - stay.start) for stay in stays)


def _oversized(inspection: Inspection, threads: Sequence[Scale], total: int) -> Iterator[Finding]:
    long = [
        (scale, item)
        for scale in threads
        for item, stays in scale.stays.items()
        if item.tool_uses and max(stay.visible.shown for stay in stays) >= LARGE_CHARS
    ]
    if sum(_load(scale.stays[item]) for scale, item in long) < LARGE_SHARE * total:
        return
    heaviest = nlargest(20, long, key=lambda pair: _load(pair[0].stays[pair[1]]))
    weights = [weight for scale, item in heaviest if (weight := scale.weigh(item)).size >= LARGE_TOKENS]
    if (tokens := sum(weight.tokens for weight in weights)) < LARGE_SHARE * total:
        return
    first, usd = max(weights, key=lambda weight: weight.tokens), known_sum(weight.cost_usd for weight in weights)
    tools = [tool or "the tool" for tool, _ in Counter(weight.item.tool for weight in weights).most_common()]
    others = f"With {counted(len(weights) - 1, 'more large result')} it" if len(weights) > 1 else "It"
    yield Finding(
        cause=Cause.LARGE_RESULT,
        severity="hint",
        calls=tuple(sorted({weight.index for weight in weights})),
        explanation=f"{_name(first.item)} returned {first.size:,} tokens, which {counted(first.calls, 'call')} "
        f"{tense(inspection, 'carried', 'carry')}{', whole or in part,' * (first.tokens < first.size * first.calls)} "
        f"from call {first.index + 1} on.",
        cost=f"{others} {_cost(inspection, tokens, usd, total)}",
        remedy=Remedy.CAP_RESULTS,
        fix=f"Return less from {some(tools, 'tool')}.",
        evidence=Evidence(first.index, first.item),
        tokens=tokens,
        cost_usd=usd,
    )


def _duplicates(inspection: Inspection, threads: Sequence[Scale], total: int) -> Iterator[Finding]:
    extras = [(scale, *extra) for scale in threads for extra in _extra_copies(inspection, scale)]
    if sum(_load([stay]) for *_, stay in extras) < LEAST_SHARE * total:
        return
    weights: list[tuple[Weight, TrackedItem, int]] = [
        (scale.weigh(item, [stay]), original, scale.thread.indexes[stay.start])
        for scale, item, original, stay in extras
    ]
    tokens, usd = sum(weight.tokens for weight, *_ in weights), known_sum(weight.cost_usd for weight, *_ in weights)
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
    """Each whole copy, with the row of the earlier one, for as long as that is in view too."""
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


def _unused_tools(inspection: Inspection, threads: Sequence[Scale], total: int) -> Iterator[Finding]:
    """Of the main thread, once it is long enough to judge."""
    scale = next(scale for scale in threads if scale.thread.name == inspection.main)
    calls, indexes = scale.thread.calls, scale.thread.indexes
    tools = calls[-1].envelope.tools
    if len(calls) < 5 or not tools:
        return
    called = inspection.tools_called
    unused = sorted((tool for tool in tools if tool.name not in called and tool.description), key=lambda t: -len(t.raw))
    share = sum(len(tool.raw) for tool in unused) / max(1, sum(len(tool.raw) for tool in tools))
    size = round(share * inspection.figures[indexes[-1]].composition.tools)
    envelopes = {call.envelope for call in calls}
    offering = {envelope for envelope in envelopes if set(envelope.tools).issuperset(unused)}
    start = next((n for n in range(len(calls), 0, -1) if calls[n - 1].envelope not in offering), 0)
    tokens = size * (len(calls) - start)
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
