"""The prompt cache over a run or a simulation: what the rules allow, and what the recording shows beyond that."""

from sessions.metering import breakpoints
from sessions.metering.baseline import RecordedCall
from sessions.metering.cache import PromptCache, PromptRequest
from sessions.metering.counter import Count
from sessions.metering.figures import CacheUse
from sessions.model import Call


class RunCache:
    """The prompt cache over one run's calls, given in order."""

    def __init__(self) -> None:
        self._cache = PromptCache()
        self._placer = breakpoints.Placer()
        self._changed: set[str] = set()
        """The threads that have sent something other than the recording did."""

    def send(self, call: Call, recorded: RecordedCall, count: Count, size: int) -> tuple[CacheUse, CacheUse]:
        """What the rules allow from an empty cache, and that with any further reads that the recording shows."""
        original = call.recorded or call
        terms = recorded.bill.terms
        if recorded.bill.refused or call.view_missing:  # there is nothing to model
            return CacheUse.reported(original.usage), CacheUse.reported(original.usage)
        points = []
        if recorded.rule.trigger in ("marked", "newest"):
            points = self._placer.place(original, recorded, count)
            if call.cache_seconds:
                points = [(point, call.cache_seconds) for point, _ in points]
        request = PromptRequest(count, size, recorded.rule, terms.model, call.thread, call.started)
        expired = call.cache_seconds and self._cache.pause_before(request) > call.cache_seconds
        modelled = self._cache.send(request, points)
        best = modelled
        read = (original.usage and original.usage.cache_read_tokens) or 0
        if read > modelled.read and terms.same_cache and not expired:
            best = modelled.reading(min(read, self._as_recorded(request, recorded.count)))
        if count.end.key != recorded.count.end.key:
            self._changed.add(call.thread)
        return modelled, best

    def _as_recorded(self, request: PromptRequest, recorded: Count) -> int:
        """How much of a request the cache would hold if it did in the recording, as it may from an earlier run."""
        end = request.count.end
        if end.key == recorded.end.key and request.thread not in self._changed:
            return request.input_tokens
        return request.position(end.system_end) if end.system_end.key == recorded.end.system_end.key else 0
