"""Where a request's cache breakpoints are: as it set them, or as its agent would have."""

from __future__ import annotations

from itertools import islice

from sessions.metering.baseline import RecordedCall
from sessions.metering.counter import Count
from sessions.metering.prefixes import START, Prefix
from sessions.model import Call
from sessions.providers.markers import HOUR, MAX_BREAKPOINTS

Breakpoints = list[tuple[Prefix, int]]
"""Where each one is and its lifetime in seconds, from the last one back."""


class Placer:
    """Places the breakpoints of one run's calls, given in order."""

    def __init__(self) -> None:
        self._lifetimes: dict[str, int] = {}

    def place(self, call: Call, recorded: RecordedCall, count: Count) -> Breakpoints:
        """The breakpoints of a call, recorded or simulated, whose request has this count."""
        points = self._as_its_agent_would(call.recorded or call, recorded, count)
        return [(point, call.cache_seconds) for point, _ in points] if call.cache_seconds else points

    def _as_its_agent_would(self, call: Call, recorded: RecordedCall, count: Count) -> Breakpoints:
        rule = recorded.rule
        end = count.end
        recorded_end = recorded.count.end
        own = _as_sent(call, recorded)
        if rule.trigger == "newest":
            kept = [
                point for point, _ in own if end.key == recorded_end.key or _in_same_system(point, end, recorded_end)
            ]
            return [(point, rule.lifetime) for point in (end, *kept)]
        if own and (end.key == recorded_end.key or _in_same_system(own[0][0], end, recorded_end)):
            return own
        if own and own[0][0].depth <= recorded_end.system_end.depth:
            return [(end.system_end, own[0][1])]  # this agent does not cache its conversation
        seconds = own[0][1] if own else self._implied_lifetime(call, recorded)
        return [(end, seconds), (end.system_end, seconds)] if seconds else []

    def _implied_lifetime(self, call: Call, recorded: RecordedCall) -> int:
        if not recorded.bill.terms.same_cache:
            return recorded.rule.lifetime
        seconds = _reported_lifetime(recorded)
        if call.envelope.fields:
            return seconds
        # In a log, only a call that writes to the cache shows which lifetime its thread asks for.
        if recorded.bill.cache.written or not self._lifetimes.get(call.thread):
            self._lifetimes[call.thread] = seconds
        return self._lifetimes[call.thread]


def lifetime(call: Call, recorded: RecordedCall) -> int:
    """The lifetime of a recorded call's last breakpoint, else the one that its usage shows, else the rule's."""
    own = _as_sent(call, recorded)
    return own[0][1] if own else _reported_lifetime(recorded) or recorded.rule.lifetime


def _as_sent(call: Call, recorded: RecordedCall) -> Breakpoints:
    """The breakpoints on the whole request, in its messages and on its tools."""
    count = recorded.count
    rule = recorded.rule
    points = []
    if whole := call.envelope.fields.get("cache_control"):
        points.append((count.end, HOUR if "1h" in str(whole) else rule.lifetime))
    if count.end.marked or count.end.block.cache_seconds or count.end.stretch:
        marked = islice(count.end.breakpoints(), MAX_BREAKPOINTS)
        points += [(point, max(point.block.cache_seconds, rule.lifetime)) for point in marked]
    if count.preamble.cache_seconds:
        points.append((START, count.preamble.cache_seconds))
    return points


def _in_same_system(point: Prefix, end: Prefix, recorded_end: Prefix) -> bool:
    return point.depth <= recorded_end.system_end.depth and end.system_end.key == recorded_end.system_end.key


def _reported_lifetime(recorded: RecordedCall) -> int:
    """0 if the call's usage shows no use of the cache."""
    use = recorded.bill.cache
    if not (use.read or use.written):
        return 0
    return max(HOUR, recorded.rule.lifetime) if use.written_1h else recorded.rule.lifetime
