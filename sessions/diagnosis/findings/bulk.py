"""Input that a run carried and could have done without: large results, copies, a very long history."""

from collections.abc import Iterator, Sequence
from heapq import nlargest

from sessions.analysis.inspection import Inspection
from sessions.analysis.items import TrackedItem
from sessions.analysis.totals import known_sum
from sessions.analysis.weights import Scale, Stay, Weight, scales
from sessions.diagnosis.findings.causes import Cause
from sessions.diagnosis.findings.finding import Evidence, Finding
from sessions.diagnosis.findings.phrasing import quoted, tense, took
from sessions.remedy import Remedy
from sessions.words import call_numbers, counted

LARGE_TOKENS = 4000
LARGE_CHARS = 8000
"""No shorter text is counted to see whether it is large."""
DUPLICATE_CHARS = 500
WEIGHED_SHARE = 0.02
"""What takes a smaller share of a run's input is not weighed at all."""
LONG_CONTEXT = 200_000
"""The window within which most agents work."""
MANY_CALLS = 10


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
    if sum(loads.values()) < WEIGHED_SHARE * total:
        return []
    heaviest = nlargest(20, loads, key=loads.__getitem__)
    return [weight for scale, item in heaviest if (weight := scale.weigh(item)).size >= LARGE_TOKENS]


def oversized(inspection: Inspection) -> Iterator[Finding]:
    """A result that the server may have dropped is not weighed."""
    if any(loss.kind == "server" for loss in inspection.recorded.unseen_losses.values()):
        return
    total = inspection.totals.input_tokens
    weights = _large_results(inspection, total)
    tokens = min(total, sum(weight.tokens for weight in weights))
    if tokens <= WEIGHED_SHARE * total:
        return
    first, usd = max(weights, key=lambda weight: weight.tokens), known_sum(weight.cost_usd for weight in weights)
    others = f"With {counted(len(weights) - 1, 'more large result')} it" if len(weights) > 1 else "It"
    yield Finding(
        cause=Cause.LARGE_RESULT,
        severity="hint",
        calls=tuple(sorted({weight.index for weight in weights})),
        explanation=f"{_name(first.item)} returned {first.size:,} tokens, which {_carried(inspection, first)}.",
        cost=f"{others} {took(inspection, tokens, usd)}",
        remedy=Remedy.CAP_RESULTS,
        fix=_smaller(inspection, first.item),
        evidence=Evidence(first.index, first.item),
        tokens=tokens,
        cost_usd=usd,
    )


def _carried(inspection: Inspection, weight: Weight) -> str:
    carried = tense(inspection, "carried", "carry")
    if weight.calls == 1:
        return f"call {weight.index + 1} {carried}"
    in_part = ", whole or in part," if weight.tokens < weight.size * weight.calls else ""
    return f"{counted(weight.calls, 'call')} {carried}{in_part} from call {weight.index + 1} on"


def _smaller(inspection: Inspection, item: TrackedItem) -> str:
    if inspection.outcomes.files_read(item.tool_uses[0].call):
        return "Have the agent search a large file or read a part of it, or split the file."
    return f"Return less from {item.tool or 'the tool'}, or clear its results once they are used."


def duplicates(inspection: Inspection) -> Iterator[Finding]:
    total = inspection.totals.input_tokens
    extras = [(scale, *extra) for scale in scales(inspection) for extra in _extra_copies(inspection, scale)]
    if sum(_load([stay]) for *_, stay in extras) <= WEIGHED_SHARE * total:
        return
    weights: list[tuple[Weight, TrackedItem, int]] = [
        (scale.weigh(item, [stay]), original, scale.thread.indexes[stay.start])
        for scale, item, original, stay in extras
    ]
    tokens = min(total, sum(weight.tokens for weight, *_ in weights))
    usd = known_sum(weight.cost_usd for weight, *_ in weights)
    if tokens <= WEIGHED_SHARE * total:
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
        cost=f"The extra text {took(inspection, tokens, usd)}",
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


def long_context(inspection: Inspection) -> Iterator[Finding]:
    """A large window puts compaction off, while every call pays for all that went before."""
    figures = inspection.figures
    excesses = {
        index: (figures[index].input_tokens - LONG_CONTEXT, scale, position)
        for scale in scales(inspection)
        for position, index in enumerate(scale.thread.indexes)
        if position and figures[index].input_tokens > LONG_CONTEXT and figures[index].consumed
    }
    if len(calls := tuple(sorted(excesses))) < MANY_CALLS:
        return
    tokens = sum(excess for excess, *_ in excesses.values())
    usd = known_sum(scale.cost(excess, position, position + 1) for excess, scale, position in excesses.values())
    peak = max(figures[index].input_tokens for index in calls)
    yield Finding(
        cause=Cause.LONG_CONTEXT,
        severity="hint",
        calls=calls,
        explanation=f"The context {tense(inspection, 'passed', 'pass')} {LONG_CONTEXT:,} tokens at call {calls[0] + 1} "
        f"and {tense(inspection, 'grew', 'grow')} to {peak:,}; {counted(len(calls), 'call')} "
        f"{tense(inspection, 'were', 'be')} that long.",
        cost=f"The part above {LONG_CONTEXT:,} {took(inspection, tokens, usd)}",
        remedy=Remedy.COMPACT_EARLIER,
        fix="Compact earlier, or start a new conversation for each new piece of work.",
        evidence=Evidence(calls[0]),
        tokens=tokens,
        cost_usd=usd,
    )
