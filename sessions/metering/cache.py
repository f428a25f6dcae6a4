"""A provider's prompt cache at its best: whatever the rules allow to be read, is."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from sessions.metering.breakpoints import Breakpoints
from sessions.metering.cache_rules import CacheRule
from sessions.metering.counter import START, Block, Prefix
from sessions.metering.figures import Figures
from sessions.metering.sizing import Count
from sessions.model import Call
from sessions.providers.values import HOUR


class Request(Struct, frozen=True, gc=False):
    count: Count
    input_tokens: int
    rule: CacheRule
    model: str
    thread: str
    started: float | None

    def position(self, prefix: Prefix, more: int = 0) -> int:
        """The input up to `more` tokens past a prefix. What our count lacks is taken to come first."""
        count = self.count
        rest = count.end.tokens - prefix.tokens - more + count.framing
        if self.input_tokens >= count.visible:
            return self.input_tokens - rest
        return self.input_tokens * (count.visible - rest) // count.visible


class Use(Struct, frozen=True, gc=False):
    """What one request did with the cache, in tokens."""

    shared: int = 0
    read: int = 0
    written: int = 0
    written_1h: int = 0

    def reading(self, tokens: int) -> Use:
        """With at least this much read, and so much less written."""
        if (more := tokens - self.read) <= 0:
            return self
        return Use(self.shared, tokens, max(0, self.written - more), max(0, self.written_1h - more))


class PromptCache:
    """Give it one run's requests in order."""

    def __init__(self) -> None:
        self._previous: dict[str, Request] = {}
        self._entries: dict[object, dict[int, tuple[Request, int]]] = {}
        """For each model and set of tools, by a prefix's key: the last request to use it, and its lifetime."""

    def send(self, request: Request, breakpoints: Breakpoints) -> Use:
        before, self._previous[request.thread] = self._previous.get(request.thread), request
        shared = _shared(before, request) if before else 0
        if request.rule.trigger == "never":
            return Use(shared)
        count = request.count
        # Where a log lacks the system prompt, nothing shows that two threads have the same one.
        owner = request.thread if count.end.system_end is START and not count.preamble.complete else None
        entries = self._entries.setdefault((request.model, count.preamble.key, owner), {})
        if request.rule.trigger != "automatic":
            return Use(shared, *_by_breakpoint(request, breakpoints, entries))
        repeats = before and before.model == request.model and _alive(before, before.rule.lifetime, request)
        read = max(shared if repeats else 0, _by_token(request, entries))
        read -= read % request.rule.step
        return Use(shared, read if read >= request.rule.minimum else 0)


def _by_token(request: Request, entries: dict[int, tuple[Request, int]]) -> int:
    """The longest beginning that any live request shares. Stores this one's."""
    end, entry, read = request.count.end, (request, request.rule.lifetime), 0
    prefix = end
    while prefix.parent and prefix.key not in entries:
        entries[prefix.key] = entry
        prefix = prefix.parent
    for known in (prefix, end.system_end, START):
        earlier, lifetime = entries.get(known.key, entry)
        entries[known.key] = entry
        if earlier is not request and _alive(earlier, lifetime, request) and not read:
            if known is START:
                read = _reach(earlier, request, START, earlier.count.end.first, end.first)
            else:
                read = _reach(earlier, request, known)
    return read


def _by_breakpoint(
    request: Request, breakpoints: Breakpoints, entries: dict[int, tuple[Request, int]]
) -> tuple[int, int, int]:
    """What is read, what is written, and how much of that for an hour."""
    rule, read = request.rule, 0
    breakpoints = breakpoints[: rule.breakpoints]
    for point, _ in breakpoints:
        prefix: Prefix | None = point
        while prefix and not read and point.depth - prefix.depth <= rule.lookback:
            if (entry := entries.get(prefix.key)) and _alive(*entry, request):
                read = _reach(entry[0], request, prefix)
                entries[prefix.key] = (request, entry[1])
            prefix = prefix.parent
    stored = stored_1h = read
    for point, seconds in breakpoints:
        if (position := request.position(point)) >= rule.minimum:
            entries[point.key] = (request, seconds)
            stored = max(stored, position)
            stored_1h = max(stored_1h, position) if seconds >= HOUR else stored_1h
    return read, stored - read, stored_1h - read


def _alive(earlier: Request, lifetime: int, now: Request) -> bool:
    return earlier.started is None or now.started is None or now.started - earlier.started <= lifetime


def _shared(before: Request, now: Request) -> int:
    """How much of a request repeats the beginning of another."""
    old, new = before.count.end, now.count.end
    same_tools = before.count.preamble.key == now.count.preamble.key
    if not same_tools:
        if now.rule.order[0] == "tools":
            return 0
        old, new = old.system_end, new.system_end
    old_next = new_next = None
    while old.key != new.key:
        if old.depth > new.depth and old.parent:
            old_next, old = old.block, old.parent
        elif new.parent:
            new_next, new = new.block, new.parent
    if same_tools:
        return _reach(before, now, new, old_next, new_next)
    return min(new.tokens + _partly(now, old_next, new_next), now.input_tokens)


def _reach(before: Request, now: Request, common: Prefix, old: Block | None = None, new: Block | None = None) -> int:
    """The tokens that two requests with the same tools share: a common prefix, and the beginning of what follows."""
    more = _partly(now, old, new)
    if common.key == before.count.end.key:
        return min(before.position(common), now.position(now.count.end))
    if common.depth < now.count.end.system_end.depth and now.rule.order[0] == "system":
        return min(common.tokens + more, now.input_tokens)  # the tools and all else come after the difference
    return min(before.position(common, more), now.position(common, more))


def _partly(now: Request, old: Block | None, new: Block | None) -> int:
    return now.count.tally.shared_beginning(old, new) if old and new else 0


class Fit(NamedTuple):
    """How well the model predicts the cache reads that a run reported."""

    calls: int
    """Those that report their reads."""
    close: int
    """Those predicted within 5% of their input."""
    reported_tokens: int
    modelled_tokens: int


def fit(calls: Iterable[Call], figures: Iterable[Figures]) -> Fit | None:
    """`None` if no call reports its cache reads."""
    rows = [
        (call.usage.cache_read_tokens, own.modelled_cache_read_tokens, own.input_tokens)
        for call, own in zip(calls, figures, strict=True)
        if call.usage and call.usage.cache_read_tokens is not None and not call.view_missing
    ]
    close = sum(abs(reported - modelled) <= 0.05 * size for reported, modelled, size in rows)
    return Fit(len(rows), close, sum(row[0] for row in rows), sum(row[1] for row in rows)) if rows else None
