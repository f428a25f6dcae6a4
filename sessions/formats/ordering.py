"""Puts the calls of a run's several files in one order."""

from sessions.model import Call


def in_order_of_time(calls: list[Call]) -> list[Call]:
    """A thread keeps its own order even if the clock was set back. Without every call's time, nothing moves."""
    if not all(call.started for call in calls):
        return calls
    latest: dict[str, float] = {}
    times = {}
    for call in calls:
        times[call] = latest[call.thread] = max(latest.get(call.thread, 0), call.started or 0)
    return sorted(calls, key=times.__getitem__)
