"""A provider's prompt cache at its best: whatever the rules allow to be read, is."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct

from sessions.catalog.rates import CacheUse
from sessions.metering.baseline import RecordedCall
from sessions.metering.breakpoints import Breakpoints, Placer
from sessions.metering.counter import Count
from sessions.metering.figures import Figures
from sessions.metering.prefixes import START, Prefix
from sessions.metering.sent import PromptRequest, SentTree
from sessions.model import Call
from sessions.providers.markers import HOUR, MAX_BREAKPOINTS


class PromptCache:
    """The caches of all the models of a run or a simulation. Give it the calls in order."""

    def __init__(self) -> None:
        self._placer = Placer()
        self._previous: dict[str, PromptRequest] = {}
        self._stores: dict[object, _Entries] = {}
        """For each model and set of tools."""
        self._changed: set[str] = set()
        """The threads that have sent something other than the recording did."""

    def send(self, call: Call, recorded: RecordedCall, count: Count, size: int) -> tuple[CacheUse, CacheUse]:
        """What the rules allow from an empty cache, and that with any further reads that the recording shows."""
        reported = recorded.bill.cache
        terms = recorded.bill.terms
        if recorded.bill.refused or call.view_missing:  # there is nothing to model
            return reported, reported
        request = PromptRequest(count, size, recorded.rule, terms.model, call.thread, call.started)
        before = self._previous.get(call.thread)
        self._previous[call.thread] = request
        modelled = self._modelled(call, recorded, request, before)
        best = modelled
        expired = call.cache_seconds and before and not request.is_within(call.cache_seconds, before)
        if reported.read > modelled.read and terms.same_cache and not expired:
            best = modelled.reading(min(reported.read, self._as_recorded(request, recorded.count)))
        if count.end.key != recorded.count.end.key:
            self._changed.add(call.thread)
        return modelled, best

    def _modelled(
        self, call: Call, recorded: RecordedCall, request: PromptRequest, before: PromptRequest | None
    ) -> CacheUse:
        rule = request.rule
        count = request.count
        shared = request.repeated(before) if before else 0
        if rule.trigger == "never":
            return CacheUse(shared)
        # Where a log lacks the system prompt, nothing shows that two threads have the same one.
        owner = request.thread if count.end.system_end is START and not count.preamble.complete else None
        key = request.model, count.preamble.key, owner
        entries = self._stores.get(key) or self._stores.setdefault(key, _Entries(request))
        if rule.trigger != "automatic":
            return CacheUse(shared, *entries.by_breakpoint(request, self._placer.place(call, recorded, count)))
        repeats = before and before.model == request.model and request.is_within(before.rule.lifetime, before)
        read = max(shared if repeats else 0, entries.by_token(request))
        read -= read % rule.step
        return CacheUse(shared, read if read >= rule.minimum else 0)

    def _as_recorded(self, request: PromptRequest, recorded: Count) -> int:
        """How much of a request the cache would hold if it did in the recording, as it may from an earlier run."""
        end = request.count.end
        if end.key == recorded.end.key and request.thread not in self._changed:
            return request.input_tokens
        return request.position(end.system_end.tokens) if end.system_end.key == recorded.end.system_end.key else 0


class _Entries:
    """What the cache holds for one model and set of tools."""

    def __init__(self, first: PromptRequest) -> None:
        self._sent = SentTree(first)
        self._entries: dict[int, tuple[PromptRequest, int]] = {}
        """By a prefix's key: the last request to use it, and its lifetime."""
        self._gaps: dict[int, Prefix] = {}
        """By a prefix's key: a beginning of it, with no entry between the two."""

    def by_token(self, request: PromptRequest) -> int:
        """The most that a live request shares: the longest beginning, else the system prompt, else the tools."""
        longest, sender = self._sent.add(request)
        end = request.count.end
        entry = (request, request.rule.lifetime)
        read = 0
        for known in (longest, end.system_end, START):
            first_use = (sender, sender.rule.lifetime) if known.depth <= longest.depth else entry
            earlier, lifetime = self._entries.get(known.key, first_use)
            self._entries[known.key] = entry
            if not read and earlier is not request and request.is_within(lifetime, earlier):
                more = 0
                if known is START and end.first and earlier.count.end.first:
                    more = request.count.counter.shared_beginning(earlier.count.end.first, end.first)
                read = request.reach(earlier, known, more)
        return read

    def by_breakpoint(self, request: PromptRequest, breakpoints: Breakpoints) -> tuple[int, int, int]:
        """What is read, what is written, and how much of that for an hour or more."""
        longest, _ = self._sent.add(request)
        rule = request.rule
        breakpoints = breakpoints[:MAX_BREAKPOINTS]
        read = 0
        for point, _ in breakpoints:
            start = longest if longest.depth < point.depth else point
            if read := self._look_back(request, start, point.depth - rule.lookback):
                break
        stored = read
        stored_1h = read
        for point, seconds in breakpoints:
            if (position := request.position(point.tokens)) >= rule.minimum:
                if point.depth <= longest.depth and point.key not in self._entries:
                    self._gaps.clear()
                self._entries[point.key] = (request, seconds)
                stored = max(stored, position)
                if seconds >= HOUR:
                    stored_1h = max(stored_1h, position)
        return read, stored - read, stored_1h - read

    def _look_back(self, request: PromptRequest, prefix: Prefix, least_depth: int) -> int:
        """Read and renew the longest live entry among a prefix and its beginnings."""
        start = prefix
        while prefix.key not in self._entries and prefix.depth > max(0, least_depth):
            prefix = self._gaps.get(prefix.key) or prefix.up_to(prefix.depth - 1)
            self._gaps[start.key] = prefix
        while prefix and prefix.depth >= least_depth:
            entry = self._entries.get(prefix.key)
            if entry and request.is_within(entry[1], entry[0]):
                self._entries[prefix.key] = (request, entry[1])
                if read := request.reach(entry[0], prefix):
                    return read
            prefix = prefix.up_to(prefix.depth - 1) if prefix.stretch else prefix.parent
        return 0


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
