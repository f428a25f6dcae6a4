"""Input paid for at the full price that the prompt cache could have served."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from sessions.analysis.inspection import Inspection
from sessions.analysis.steps import Step, is_as_sent, steps
from sessions.analysis.totals import known_sum
from sessions.analysis.turns import idle_seconds
from sessions.diagnosis.findings.causes import Cause
from sessions.diagnosis.findings.differences import Reason, first_difference, rewritten_end, setting_change
from sessions.diagnosis.findings.finding import Evidence, Finding
from sessions.diagnosis.findings.phrasing import tense
from sessions.diagnosis.findings.window import NEAR
from sessions.metering.figures import Figures
from sessions.model import Call
from sessions.remedy import Remedy
from sessions.simulation import simulate
from sessions.words import call_numbers, counted, dollars, duration

LEAST_TOKENS = 1000
"""A smaller miss is not counted."""
SERIOUS_SHARE = 0.1
"""The share of a run's cost at which changes to the system prompt are a problem."""
LONG_PAUSE = 3600
"""The most seconds that a breakpoint can ask for. After so long a miss is put down to the pause at any provider."""

_NOT_IN_PROMPT = "At the end of the system prompt it still breaks the cache."
_FIXES = {
    Cause.TIMESTAMP: f"Send the time in a message after the history, or round it to the day. {_NOT_IN_PROMPT}",
    Cause.SYSTEM_CHANGED: "Keep the system prompt the same from call to call, and send what changes in a message "
    f"after the history. {_NOT_IN_PROMPT}",
    Cause.TOOLS_REORDERED: "Send the tools in a fixed order, for instance sorted by name.",
    Cause.TOOLS_CHANGED: "Send the same tools at every call.",
    Cause.MODEL_CHANGED: "Each model has its own cache, so switch early in a run or not at all.",
    Cause.SETTING_CHANGED: "Keep that setting the same for a whole conversation, or change it at the start.",
    Cause.HISTORY_COMPACTED: "Compact seldom and in large steps, so that the calls between only append.",
    Cause.HISTORY_EDITED: "Send earlier messages back unchanged, and send what changes in a message after the history.",
    Cause.PAUSE: "Ask for a longer cache lifetime, or compact before a long break.",
    Cause.NO_BREAKPOINT: "Put a cache breakpoint on the newest message of each request.",
    Cause.UNLOGGED_CHANGE: "Record the requests themselves, with ctxinspect run, to see what changed.",
    Cause.PROVIDER_MISS: "A hit is never certain; where the API takes a cache key, a fixed one raises the odds.",
}
_BEYOND_USERS = "No setting prevents that. Compact between pieces of work, so that a miss costs less."
_USERS_FIXES = {
    **dict.fromkeys((Cause.TOOLS_REORDERED, Cause.HISTORY_EDITED, Cause.PROVIDER_MISS), _BEYOND_USERS),
    Cause.SYSTEM_CHANGED: "Change the agent's instructions and mode between conversations, not during one.",
    Cause.TOOLS_CHANGED: "Turn MCP servers and tools on or off between conversations, not during one.",
    Cause.PAUSE: "Compact before a long break, or start a new conversation after it.",
    Cause.NO_BREAKPOINT: "See whether the agent's settings, or a gateway, turn prompt caching off.",
}
"""For the user of a coding agent, who does not write its requests."""
_REMEDIES = {Cause.PAUSE: Remedy.LONGER_CACHE, Cause.HISTORY_COMPACTED: Remedy.COMPACT_LESS}
_AVOIDABLE = (Cause.TIMESTAMP, Cause.TOOLS_REORDERED)
UNMODELLED = (Cause.PAUSE, Cause.SETTING_CHANGED, Cause.PROVIDER_MISS, Cause.UNLOGGED_CHANGE)
"""The causes of misses that the best-case cache may not have."""


class _Miss(NamedTuple):
    call: int
    reason: Reason
    tokens: int
    usd: float | None


def cache_breaks(inspection: Inspection) -> Iterator[Finding]:
    groups: dict[Cause, list[_Miss]] = {}
    for thread, own in steps(inspection).items():
        for miss in _misses(inspection, thread, own):
            groups.setdefault(miss.reason.cause, []).append(miss)
    for cause, group in groups.items():
        yield _finding(inspection, cause, sorted(group, key=lambda miss: miss.call))


def _finding(inspection: Inspection, cause: Cause, group: Sequence[_Miss]) -> Finding:
    calls = tuple(miss.call for miss in group)
    example, remedy, fix = group[0], _REMEDIES.get(cause), _FIXES[cause]
    if inspection.harness.client:
        fix = _USERS_FIXES.get(cause, fix)
    if cause == Cause.PAUSE:
        example = max(group, key=lambda miss: miss.tokens)
        if _outlasts_any_cache(inspection, example.call):
            remedy, fix = None, "No cache lasts so long: before a long break, compact or end the conversation."
    tokens, usd = sum(miss.tokens for miss in group), known_sum(miss.usd for miss in group)
    spent = inspection.totals.cost_usd or 0
    is_habit = len(group) > 2 and usd is not None and usd >= SERIOUS_SHARE * spent
    lead_in = f". At call {example.call + 1}," if len(calls) > 1 else ":"
    more = f", {dollars(usd)} more than from the cache" if usd else ""
    share = f" and {usd / spent:.0%} of the run's cost" if usd and usd < spent else ""
    return Finding(
        cause=cause,
        severity="problem" if cause in _AVOIDABLE or (is_habit and cause == Cause.SYSTEM_CHANGED) else "hint",
        calls=calls,
        explanation=f"The prompt cache {tense(inspection, 'missed', 'miss')} at {call_numbers(calls)}{lead_in} "
        f"{example.reason.words}.",
        cost=f"{counted(tokens, 'token')} sent before {tense(inspection, 'were', 'be')} paid for in full again"
        f"{more}{share}.",
        remedy=remedy,
        fix=fix,
        evidence=Evidence(example.call, None, example.reason.phrase),
        tokens=tokens,
        cost_usd=usd,
        minor=_is_unavoidable(inspection, cause, len(group)),
    )


def _outlasts_any_cache(inspection: Inspection, index: int) -> bool:
    """Whether the pause before this call is longer than a breakpoint can ask for."""
    thread, position = inspection.locate(index)
    before, call = thread.calls[position - 1], thread.calls[position]
    pause = (call.started or 0) - (before.started or 0)
    return pause > LONG_PAUSE and inspection.meter.cache_rule(call).trigger == "marked"


def _is_unavoidable(inspection: Inspection, cause: Cause, misses: int) -> bool:
    """Any compaction costs one miss, and a provider misses now and then by chance."""
    if cause == Cause.PROVIDER_MISS:
        return misses < max(3, len(inspection.figures) / 2)
    return cause in (Cause.HISTORY_COMPACTED, Cause.UNLOGGED_CHANGE) and misses < 3


def _misses(inspection: Inspection, thread: str, own: Sequence[Step]) -> Iterator[_Miss]:
    figures, at_calls = inspection.figures, inspection.transcript(thread).at_calls
    served = _served(own)
    caches = any(figures[s.call_index].cache_read_tokens or figures[s.call_index].cache_write_tokens for s in served)
    unmarked = not caches and len(served) > 3 and not _has_markers(own)
    for before, step in pairwise(served):
        now = figures[step.call_index]
        sent_before = min(figures[before.call_index].input_tokens, now.input_tokens)
        if sent_before - now.cache_read_tokens < LEAST_TOKENS or at_calls[step.position].branched:
            continue
        rule = inspection.meter.cache_rule(step.call)
        if rule.trigger == "never" or sent_before < rule.minimum:
            continue
        reason = None
        if caches or rule.trigger != "marked":
            reason = _reason(inspection, before.call, step, fell=caches and now.cache_read_tokens < sent_before / 2)
        elif unmarked and is_as_sent(inspection, step.call):
            reason = Reason(Cause.NO_BREAKPOINT, "the request asked for no caching")
        if reason and (miss := _priced(inspection, step, reason, sent_before)):
            yield miss


def _served(own: Sequence[Step]) -> list[Step]:
    """The steps that were answered, each with how it differs from the one that was answered before it."""
    served = [step for step in own if not (step.call.error or step.call.pending)]
    for position, (before, step) in enumerate(pairwise(served), 1):
        if before.call is not step.before:
            served[position] = step._replace(before=before.call, change=step.call.view.change(before.call.view))
    return served


def _has_markers(own: Sequence[Step]) -> bool:
    envelopes = {step.call.envelope for step in own}
    in_tools = any(b"cache_control" in tool.raw for envelope in envelopes for tool in envelope.tools)
    in_fields = any("cache_control" in str(each.fields) or "cachePoint" in str(each.fields) for each in envelopes)
    return in_tools or in_fields or any(message.cache_seconds for step in own for message in step.change.added)


def _reason(inspection: Inspection, before: Call, step: Step, *, fell: bool) -> Reason | None:
    """`fell` says that most of what had been sent before was not read from the cache.

    Where the cache had expired, whatever else changed cost nothing. What changes at every call is told all the same.
    """
    call = step.call
    difference = first_difference(before, call, step.change)
    if fell and not (difference and difference.cause in _AVOIDABLE) and (pause := _pause(inspection, before, call)):
        return pause
    if difference or not fell or not call.usage or call.usage.cache_read_tokens is None:
        return difference
    if setting := setting_change(before, call):
        return setting
    if is_as_sent(inspection, call) or inspection.meter.cache_rule(before).trigger == "automatic":
        return Reason(Cause.PROVIDER_MISS, "the provider did not serve it, though no recorded message had changed")
    return Reason(
        Cause.UNLOGGED_CHANGE, "no recorded message changed, so the likely cause is the system prompt or tools"
    )


def _pause(inspection: Inspection, before: Call, call: Call) -> Reason | None:
    """An entry ages from the start of the call before, but a pause is told from its end, as everywhere."""
    if not (before.started and call.started):
        return None
    age, lifetime = call.started - before.started, inspection.meter.cache_rule(before).lifetime
    idle = idle_seconds(before, call)
    if age > lifetime:
        lasts, passed = duration(lifetime), duration(max(idle, lifetime))
        over = "over " if passed == lasts else ""
        return Reason(Cause.PAUSE, f"{over}{passed} had passed, and its entries last {lasts}")
    if age >= LONG_PAUSE and call.usage:
        return Reason(Cause.PAUSE, f"{duration(idle)} had passed")
    return None


def _priced(inspection: Inspection, step: Step, reason: Reason, sent_before: int) -> _Miss | None:
    """`None` if little was lost that could have been served, or the cache is no cheaper."""
    meter, call, own = inspection.meter, step.call, inspection.figures[step.call_index]
    if reason.cause in (Cause.HISTORY_COMPACTED, Cause.HISTORY_EDITED):
        new = inspection.transcript(call.thread).at_calls[step.position].new
        unseen = [*new, *(message for message in step.change.added if message.origin == "summary")]
    else:
        unseen = list(rewritten_end(step.change))
    could_read = min(sent_before, own.input_tokens - sum(meter.message_tokens(call, message) for message in unseen))
    read = own.cache_read_tokens
    if reason.cause not in UNMODELLED:  # a change is not to blame for a miss before it
        read = max(read, own.modelled_cache_read_tokens)
    tokens = could_read - read
    rates = meter.rates(call)
    if tokens < LEAST_TOKENS or (rates and rates.fresh <= rates.cached):
        return None
    if not rates:
        return _Miss(step.call_index, reason, tokens, None)
    paid = rates.write if own.cache_write_tokens else rates.fresh
    return _Miss(step.call_index, reason, tokens, tokens * (paid - rates.cached))


def compaction_cost_more(inspection: Inspection) -> Iterator[Finding]:
    """The run and its uncut form are both priced with the best-case cache."""
    figures = inspection.figures
    calls = tuple(index for index in range(len(figures)) if inspection.view_count(index).compaction)
    window = max(own.window or 0 for own in figures)
    if not calls or (window and _surely_overflows(inspection, window)):
        return
    full = inspection.recorded.kept(_uncut)
    peak = max(own.input_tokens for own in full)
    cost, uncut = (known_sum(own.modelled_cost_usd for own in side) for side in (figures, full))
    if not cost or not uncut or cost < uncut * 1.05 or peak > NEAR * (window or math.inf):
        return
    saved = sum(own.input_tokens for own in full) - sum(own.input_tokens for own in figures)
    savings = counted(saved, "token") if saved > 0 else "no tokens"
    has_summaries = any(call.passes or call.purpose == "summary" for call in inspection.session.calls)
    summaries = " and the summaries" if has_summaries else ""
    yield Finding(
        cause=Cause.NEEDLESS_COMPACTION,
        remedy=Remedy.COMPACT_LESS,
        severity="hint",
        calls=calls,
        explanation=f"Compaction from call {calls[0] + 1} on {tense(inspection, 'saved', 'save')} {savings}, "
        f"which does not pay for the lost cache hits{summaries}.",
        cost=f"With the best-case cache the run costs {dollars(cost)}, against {dollars(uncut)} uncut.",
        fix=f"Compact later or not at all: the largest call would have {peak:,} tokens.",
        evidence=Evidence(calls[0]),
        cost_usd=cost - uncut,
    )


def _uncut(recorded: Inspection) -> list[Figures]:
    return simulate(recorded, {"policy": "full"}).figures


def _surely_overflows(inspection: Inspection, window: int) -> bool:
    """Whether some thread's results alone outgrow the window, even at six characters to a token."""
    results = (inspection.items(name).of.values() for name in inspection.step_threads)
    return any(sum(len(item.text) for item in own) > 6 * window for own in results)
