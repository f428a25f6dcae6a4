"""What the readers share whose subagents write files of their own."""

from msgspec.structs import replace

from sessions.model import Call


class NamedCalls:
    """Puts calls into threads so that a call which has not changed stays the same object."""

    def __init__(self) -> None:
        self._named: dict[Call, Call] = {}

    def in_thread(self, call: Call, thread: str, parent: str) -> Call:
        named = self._named.get(call)
        if named is None or (named.thread, named.parent) != (thread, parent):
            named = self._named[call] = replace(call, thread=thread, parent=parent)
        return named


def in_order_of_time(calls: list[Call]) -> list[Call]:
    """A thread keeps its own order even if the clock was set back. Without every call's time, nothing moves."""
    if not all(call.started for call in calls):
        return calls
    latest: dict[str, float] = {}
    times = {}
    for call in calls:
        times[call] = latest[call.thread] = max(latest.get(call.thread, 0), call.started or 0)
    return sorted(calls, key=times.__getitem__)
