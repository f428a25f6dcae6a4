"""A provider's prompt cache at its best: whatever the rules allow to be read, is."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct

from sessions.metering.blocks import CountedBlock
from sessions.metering.breakpoints import Breakpoints
from sessions.metering.cache_rules import CacheRule
from sessions.metering.counter import START, Count, Prefix
from sessions.metering.figures import CacheUse, Figures
from sessions.model import Call
from sessions.providers.values import HOUR


class PromptRequest(Struct, frozen=True, gc=False):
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
        counted = count.end.tokens + count.tools + count.other + count.framing
        if self.input_tokens >= counted:
            return self.input_tokens - rest
        return self.input_tokens * (counted - rest) // counted


class PromptCache:
    """The entries of every model's cache. Give it one run's requests in order."""

    def __init__(self) -> None:
        self._previous: dict[str, PromptRequest] = {}
        self._stores: dict[object, _Entries] = {}
        """For each model and set of tools."""

    def pause_before(self, request: PromptRequest) -> float:
        """The seconds since its thread's previous request, or 0 if that is not known."""
        before = self._previous.get(request.thread)
        return request.started - before.started if before and before.started and request.started else 0.0

    def send(self, request: PromptRequest, breakpoints: Breakpoints) -> CacheUse:
        before = self._previous.get(request.thread)
        self._previous[request.thread] = request
        shared = _shared(before, request) if before else 0
        if request.rule.trigger == "never":
            return CacheUse(shared)
        count = request.count
        # Where a log lacks the system prompt, nothing shows that two threads have the same one.
        owner = request.thread if count.end.system_end is START and not count.preamble.complete else None
        key = request.model, count.preamble.key, owner
        entries = self._stores.get(key) or self._stores.setdefault(key, _Entries())
        if request.rule.trigger != "automatic":
            return CacheUse(shared, *entries.by_breakpoint(request, breakpoints))
        repeats = before and before.model == request.model and _alive(before, before.rule.lifetime, request)
        read = max(shared if repeats else 0, entries.by_token(request))
        read -= read % request.rule.step
        return CacheUse(shared, read if read >= request.rule.minimum else 0)


class _Entries:
    """What the cache holds for one model and set of tools.

    A request with a new head, such as a system prompt with a clock in it, can share nothing beyond that head. Such a
    request is not walked, or the work would grow with the square of the calls.
    """

    def __init__(self) -> None:
        self._entries: dict[int, tuple[PromptRequest, int]] = {}
        """By a prefix's key: the last request to use it, and its lifetime."""
        self._heads: set[int] = set()
        self._unwalked: dict[int, PromptRequest] = {}
        """By its head's key, the latest request, while each with that head has continued the one before."""

    def by_token(self, request: PromptRequest) -> int:
        """The longest beginning that any live request shares. Stores this one's."""
        end = request.count.end
        entries = self._entries
        entry = (request, request.rule.lifetime)
        head = end.head_end
        last = self._unwalked.pop(end.head_end.key, None)
        if head.key not in self._heads:
            self._heads.add(head.key)
            self._unwalked[head.key] = request
            longest = self._store(head, request)
        elif last and _continues(end, last.count.end):
            self._unwalked[head.key] = request
            longest = last.count.end
            entries[longest.key] = (last, last.rule.lifetime)
        else:
            if last:
                self._store(last.count.end, last, every_block=True)
            longest = self._store(end, request)
        read = 0
        for known in (longest, end.system_end, START):
            earlier, lifetime = entries.get(known.key, entry)
            entries[known.key] = entry
            if earlier is not request and _alive(earlier, lifetime, request) and not read:
                if known is START:
                    read = _reach(earlier, request, START, earlier.count.end.first, end.first)
                else:
                    read = _reach(earlier, request, known)
        return read

    def _store(self, prefix: Prefix, request: PromptRequest, every_block: bool = False) -> Prefix:
        """Store a prefix and its beginnings back to the longest that was there, and return that."""
        entry = (request, request.rule.lifetime)
        while (prefix.key not in self._entries or (every_block and prefix.head)) and (earlier := prefix.earlier):
            self._entries[prefix.key] = entry
            prefix = earlier
        return prefix

    def by_breakpoint(self, request: PromptRequest, breakpoints: Breakpoints) -> tuple[int, int, int]:
        """What is read, what is written, and how much of that for an hour or more."""
        rule = request.rule
        head = request.count.end.head_end
        read = 0
        breakpoints = breakpoints[: rule.breakpoints]
        known_head = head.key in self._heads
        self._heads.add(head.key)
        for point, _ in breakpoints:
            prefix: Prefix | None = point if known_head else point.head_end
            while prefix and not read and point.depth - prefix.depth <= rule.lookback:
                if (entry := self._entries.get(prefix.key)) and _alive(entry[0], entry[1], request):
                    read = _reach(entry[0], request, prefix)
                    self._entries[prefix.key] = (request, entry[1])
                prefix = prefix.parent or prefix.earlier
        stored = read
        stored_1h = read
        for point, seconds in breakpoints:
            if (position := request.position(point)) >= rule.minimum:
                self._entries[point.key] = (request, seconds)
                stored = max(stored, position)
                if seconds >= HOUR:
                    stored_1h = max(stored_1h, position)
        return read, stored - read, stored_1h - read


def _continues(end: Prefix, beginning: Prefix) -> bool:
    while end.depth > beginning.depth and (earlier := end.earlier):
        end = earlier
    return end.key == beginning.key


def _alive(earlier: PromptRequest, lifetime: int, now: PromptRequest) -> bool:
    return earlier.started is None or now.started is None or now.started - earlier.started <= lifetime


def _shared(before: PromptRequest, now: PromptRequest) -> int:
    """How much of a request repeats the beginning of another."""
    old = before.count.end
    new = now.count.end
    same_tools = before.count.preamble.key == now.count.preamble.key
    if not same_tools:
        if now.rule.order[0] == "tools":
            return 0
        old = old.system_end
        new = new.system_end
    elif old.head and new.head and old.head.key != new.head.key and old.head.depth == new.head.depth:
        old = old.head
        new = new.head
    old_next = None
    new_next = None
    while old.key != new.key:
        if old.depth > new.depth and (earlier := old.parent or old.earlier):
            old_next = old.block
            old = earlier
        elif earlier := new.parent or new.earlier:
            new_next = new.block
            new = earlier
    if same_tools:
        return _reach(before, now, new, old_next, new_next)
    return min(new.tokens + _partly(now, old_next, new_next), now.input_tokens)


def _reach(
    before: PromptRequest,
    now: PromptRequest,
    common: Prefix,
    old: CountedBlock | None = None,
    new: CountedBlock | None = None,
) -> int:
    """The tokens that two requests with the same tools share: a common prefix, and the beginning of what follows."""
    more = _partly(now, old, new)
    if common.key == before.count.end.key:
        return min(before.position(common), now.position(now.count.end))
    if common.depth < now.count.end.system_end.depth and now.rule.order[0] == "system":
        return min(common.tokens + more, now.input_tokens)  # the tools and all else come after the difference
    return min(before.position(common, more), now.position(common, more))


def _partly(now: PromptRequest, old: CountedBlock | None, new: CountedBlock | None) -> int:
    return now.count.counter.shared_beginning(old, new) if old and new else 0


class CacheFit(Struct):
    """How well the model predicts the cache reads that a run reported."""

    calls: int = 0
    """Those that report their reads."""
    close: int = 0
    """Those predicted within 5% of their input."""
    reported_tokens: int = 0
    modelled_tokens: int = 0


def fit(calls: Iterable[Call], figures: Iterable[Figures]) -> CacheFit | None:
    """`None` if no call reports its cache reads."""
    fitted = CacheFit()
    for call, own in zip(calls, figures, strict=True):
        if call.usage and call.usage.cache_read_tokens is not None and not call.view_missing:
            fitted.calls += 1
            fitted.reported_tokens += call.usage.cache_read_tokens
            fitted.modelled_tokens += own.modelled_cache_read_tokens
            if abs(call.usage.cache_read_tokens - own.modelled_cache_read_tokens) <= 0.05 * own.input_tokens:
                fitted.close += 1
    return fitted if fitted.calls else None
