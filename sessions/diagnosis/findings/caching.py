"""Input paid for at the full price that the prompt cache could have served: `cache_break`, `compaction_cost_more`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple
from weakref import WeakKeyDictionary

from sessions.analysis.inspection import Inspection
from sessions.analysis.totals import known_sum
from sessions.diagnosis.findings.causes import Cause
from sessions.diagnosis.findings.finding import Evidence, Finding
from sessions.diagnosis.findings.phrasing import brief, quoted_at, some, tense
from sessions.excerpts import common_start
from sessions.metering.cache_rules import CacheRule
from sessions.metering.figures import Figures
from sessions.model import Call, Envelope, Message, Thread
from sessions.policies import Settings
from sessions.remedy import Remedy
from sessions.simulation import simulate
from sessions.words import call_numbers, counted, dollars

LEAST_TOKENS = 1000
"""A smaller miss is not worth a word."""
SERIOUS_SHARE = 0.1
"""Of a run's cost."""

_TIME = re.compile(r"\d{4}-\d\d-\d\d|\d:\d\d|\b1[6-9]\d{8}")
_FIXES = {
    Cause.TIMESTAMP: "Move the time to the end of the request, or round it to the day.",
    Cause.SYSTEM_CHANGED: "Keep the system prompt the same from call to call, and put what changes last.",
    Cause.TOOLS_REORDERED: "Send the tools in a fixed order, for instance sorted by name.",
    Cause.TOOLS_CHANGED: "Send the same tools at every call.",
    Cause.MODEL_CHANGED: "Each model has its own cache, so switch early in a run or not at all.",
    Cause.HISTORY_COMPACTED: "Compact seldom and in large steps, so that the calls between only append.",
    Cause.HISTORY_EDITED: "Send earlier messages back unchanged, and put what changes last.",
    Cause.PAUSE: "Ask for a longer cache lifetime, or shorten the pauses.",
    Cause.NO_BREAKPOINT: "Put a cache breakpoint on the newest message of each request.",
    Cause.UNLOGGED_CHANGE: "Record the requests themselves, with ctxinspect proxy, to see what changed.",
    Cause.PROVIDER_MISS: "A hit is never certain; where the API takes a cache key, a fixed one raises the odds.",
}
_REMEDIES = {Cause.PAUSE: Remedy.LONGER_CACHE, Cause.HISTORY_COMPACTED: Remedy.COMPACT_LESS}
_AVOIDABLE = (Cause.TIMESTAMP, Cause.TOOLS_REORDERED)
_uncut: WeakKeyDictionary[Inspection, list[Figures]] = WeakKeyDictionary()


class _Cause(NamedTuple):
    name: Cause
    """A key of `_FIXES`."""
    words: str
    phrase: str | None = None


class _Break(NamedTuple):
    call: int
    cause: _Cause
    tokens: int
    usd: float | None


def cache_breaks(inspection: Inspection) -> Iterator[Finding]:
    groups: dict[Cause, list[_Break]] = {}
    for thread in inspection.session.threads.values():
        for found in _breaks(inspection, thread):
            groups.setdefault(found.cause.name, []).append(found)
    spent = sum(own.cost_usd or 0 for own in inspection.figures) if groups else 0
    for name, group in groups.items():
        calls, first = tuple(sorted(found.call for found in group)), group[0]
        tokens, usd = sum(found.tokens for found in group), known_sum(found.usd for found in group)
        habit = len(group) > 2 and usd is not None and usd >= SERIOUS_SHARE * spent
        yield Finding(
            cause=name,
            severity="problem" if name in _AVOIDABLE or (habit and name == Cause.SYSTEM_CHANGED) else "hint",
            calls=calls,
            explanation=f"The prompt cache {tense(inspection, 'missed', 'miss')} at {call_numbers(calls)}"
            f"{f'. At call {first.call + 1},' if len(calls) > 1 else ':'} {first.cause.words}.",
            cost=f"{counted(tokens, 'token')} sent before {tense(inspection, 'were', 'be')} paid for in full again"
            f"{'' if usd is None else f', {dollars(usd)} more than from the cache'}.",
            remedy=_REMEDIES.get(name),
            fix=_FIXES[name],
            evidence=Evidence(first.call, None, first.cause.phrase),
            tokens=tokens,
            cost_usd=usd,
        )


def _breaks(inspection: Inspection, thread: Thread) -> Iterator[_Break]:
    figures, meter, at_calls = inspection.figures, inspection.meter, inspection.transcript(thread.name).at_calls
    caches = any(figures[i].cache_read_tokens or figures[i].cache_write_tokens for i in thread.indexes)
    served = [(n, i) for n, i in enumerate(thread.indexes) if not (thread.calls[n].error or thread.calls[n].pending)]
    for (earlier, old), (position, index) in pairwise(served):
        before, call, own = thread.calls[earlier], thread.calls[position], figures[index]
        sent_before = min(figures[old].input_tokens, own.input_tokens)
        if sent_before - own.cache_read_tokens < LEAST_TOKENS or at_calls[position].branched or call.view_missing:
            continue
        rule = meter.cache_rule(call)
        if rule.trigger == "never" or sent_before < rule.minimum:
            continue
        read = own.cache_read_tokens
        if not caches and rule.trigger == "marked":
            asks = inspection.session.exact and call.envelope.fields and len(served) > 3
            cause = _Cause(Cause.NO_BREAKPOINT, "the request asked for no caching") if asks else None
        elif cause := _change(before, call):
            read = max(read, own.modelled_cache_read_tokens)  # the change is not to blame for a miss before it
        elif caches and read < sent_before / 2:
            cause = _unchanged(inspection, before, call, meter.cache_rule(before))
        if cause and cause.name in (Cause.HISTORY_COMPACTED, Cause.HISTORY_EDITED):
            summaries = [message for message in call.view.diff(before.view).added if message.origin == "summary"]
            new = sum(meter.message_tokens(call, message) for message in (*at_calls[position].new, *summaries))
            sent_before = min(sent_before, own.input_tokens - new)
        elif cause and (rewritten := _rewritten(before, call)):
            tail = sum(meter.message_tokens(call, message) for message in rewritten)
            sent_before = min(sent_before, own.input_tokens - tail)
        if cause and (tokens := sent_before - read) >= LEAST_TOKENS:
            price = meter.input_price(call)
            premium = rule.write_premium if own.cache_write_tokens else 1
            if not price or price[0] > price[1]:
                yield _Break(index, cause, tokens, tokens * (price[0] * premium - price[1]) if price else None)


def _rewritten(before: Call, call: Call) -> Sequence[Message]:
    """The end of a request that the cache would have missed anyway, since the conversation itself changed there."""
    _, removed, added = call.view.diff(before.view)
    for position, (old, new) in enumerate(zip(removed, added, strict=False)):
        reworded = old.role == new.role in ("system", "user") and not (old.generated or new.generated)
        if not (reworded or old.parts == new.parts or _same_text(old, new)):
            return added[position:]
    return ()


def _unchanged(inspection: Inspection, before: Call, call: Call, rule: CacheRule) -> _Cause | None:
    """Why a request that only appends to the one before was not served from the cache."""
    if before.started and call.started and (pause := call.started - before.started) > rule.lifetime:
        return _Cause(Cause.PAUSE, f"{_duration(pause)} had passed, and its entries last {_duration(rule.lifetime)}")
    if not call.usage or call.usage.cache_read_tokens is None:
        return None
    if (inspection.session.exact and call.envelope.fields) or rule.trigger == "automatic":
        return _Cause(Cause.PROVIDER_MISS, "the provider did not serve it, though no recorded message had changed")
    return _Cause(
        Cause.UNLOGGED_CHANGE,
        "no recorded message changed, so the likely cause is the system prompt or tools, which the log lacks",
    )


def _duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    return counted(minutes, "minute") if minutes < 120 else counted(round(minutes / 60), "hour")


def _change(before: Call, call: Call) -> _Cause | None:
    """The first thing in a request that differs from the one before."""
    if before.envelope.model != call.envelope.model:
        return _Cause(
            Cause.MODEL_CHANGED,
            f"the model changed from {brief(before.envelope.model)} to {brief(call.envelope.model)}",
        )
    if before.envelope is not call.envelope and (cause := _tools_change(before.envelope, call.envelope)):
        return cause
    kept, removed, added = call.view.diff(before.view)
    for n, (old, new) in enumerate(zip_longest(removed, added[: len(removed)])):
        if new and (old.parts == new.parts or _same_text(old, new)):
            continue
        if new and old.role == new.role != "tool" and not (old.generated or new.generated):
            # A message that was edited is still followed by what followed it; one that was dropped is not.
            stays = len(added) >= len(removed) and (old is removed[-1] or removed[n + 1].parts == added[n + 1].parts)
            if old.role == "system" or (stays and not call.compaction):
                return _reworded(old, new, kept + n + 1)
        return _Cause(Cause.HISTORY_COMPACTED, f"compaction rewrote the request from message {kept + n + 1} on")
    return _Cause(Cause.HISTORY_COMPACTED, "the provider compacted the context") if call.compaction else None


def _same_text(old: Message, new: Message) -> bool:
    """Though it is split into other parts, or some reasoning is left out."""
    return not old.generated and old.text == new.text != "" and old.tool_calls == new.tool_calls


def _reworded(old: Message, new: Message, number: int) -> _Cause:
    text, position = new.text, common_start(old.text, new.text)
    where = "the system prompt" if new.role == "system" else f"message {number}"
    start = text.rfind("\n", 0, position) + 1
    line = text[start : start + 200].partition("\n")[0] or None
    if _TIME.search(text[max(start, position - 24) : position + 40].partition("\n")[0]):
        return _Cause(Cause.TIMESTAMP, f"a timestamp changed {where}, {quoted_at(text, position)}", line)
    at = f"at {quoted_at(text, position)}" if line and old.text != text else "in form, or at its end"
    return _Cause(Cause.SYSTEM_CHANGED if new.role == "system" else Cause.HISTORY_EDITED, f"{where} changed {at}", line)


def _tools_change(before: Envelope, now: Envelope) -> _Cause | None:
    old, new = ([tool.name for tool in envelope.tools] for envelope in (before, now))
    if old == new:
        edited = [
            b.name for a, b in zip(before.tools, now.tools, strict=True) if _definition(a.raw) != _definition(b.raw)
        ]
        return (
            _Cause(Cause.TOOLS_CHANGED, f"the definition of {some(edited, 'tool')} changed", edited[0])
            if edited
            else None
        )
    if sorted(old) == sorted(new):
        was, name = next((a, b) for a, b in zip(old, new, strict=True) if a != b)
        return _Cause(Cause.TOOLS_REORDERED, f"the tools were reordered, with {name} in place of {was}", name)
    return _Cause(
        Cause.TOOLS_CHANGED, f"the tools changed, {_difference(new, old, 'gaining') or _difference(old, new, 'losing')}"
    )


def _definition(raw: bytes) -> bytes:
    return re.sub(rb',?\s*"cache_control":\s*\{[^}]*\}', b"", raw)


def _difference(names: Sequence[str], others: Sequence[str], verb: str) -> str:
    extra = [name for name in names if name not in others]
    return f"{verb} {some(extra, 'tool')}" if extra else ""


def compaction_cost_more(inspection: Inspection) -> Iterator[Finding]:
    """Both sides are priced with the best-case cache."""
    figures = inspection.figures
    calls = tuple(index for index in range(len(figures)) if inspection.view_count(index).compaction)
    window = max(own.window or 0 for own in figures)
    if not calls or (window and _surely_overflows(inspection, window)):
        return
    if inspection.recorded not in _uncut:
        _uncut[inspection.recorded] = simulate(inspection, Settings(policy="full")).figures
    full = _uncut[inspection.recorded]
    cost, uncut = (known_sum(own.modelled_cost_usd for own in side) for side in (figures, full))
    if (
        not cost
        or not uncut
        or cost < uncut * 1.05
        or any(own.window and own.input_tokens > own.window for own in full)
    ):
        return
    saved = sum(own.input_tokens for own in full) - sum(own.input_tokens for own in figures)
    savings = counted(saved, "token") if saved > 0 else "no tokens"
    summaries = " and the summaries" if any(call.passes for call in inspection.session.calls) else ""
    yield Finding(
        cause=Cause.NEEDLESS_COMPACTION,
        remedy=Remedy.COMPACT_LESS,
        severity="hint",
        calls=calls,
        explanation=f"Compaction from call {calls[0] + 1} on {tense(inspection, 'saved', 'save')} {savings}, "
        f"which does not pay for the lost cache hits{summaries}.",
        cost=f"With the best-case cache the run costs {dollars(cost)}, against {dollars(uncut)} uncut.",
        fix=f"Compact later or not at all: the largest call would have {max(f.input_tokens for f in full):,} tokens.",
        evidence=Evidence(calls[0]),
        cost_usd=cost - uncut,
    )


def _surely_overflows(inspection: Inspection, window: int) -> bool:
    """Whether some thread's results alone outgrow the window, even at six characters to a token."""
    return any(
        sum(len(item.text) for item in inspection.items(name).all) > 6 * window for name in inspection.session.threads
    )
