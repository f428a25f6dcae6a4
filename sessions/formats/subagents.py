"""What the readers share whose subagents write files of their own."""

from sessions.model import Call
from sessions.words import counted


def in_order_of_time(calls: list[Call]) -> list[Call]:
    """A thread keeps its own order even if the clock was set back. Without every call's time, nothing moves."""
    if not all(call.started for call in calls):
        return calls
    latest: dict[str, float] = {}
    times = {}
    for call in calls:
        times[call] = latest[call.thread] = max(latest.get(call.thread, 0), call.started or 0)
    return sorted(calls, key=times.__getitem__)


def missing_files(names: list[str]) -> tuple[str, ...]:
    """The sentence for `Session.missing`, if the files of any subagents are absent."""
    if not names:
        return ()
    shown = ", ".join([*names[:3], "…"] if len(names) > 3 else names)
    verb = "is" if len(names) == 1 else "are"
    return (f"the totals are short: {counted(len(names), 'subagent file')} {verb} missing ({shown})",)
