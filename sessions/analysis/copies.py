"""Tells which calls stand in several files.

A resumed or forked session begins with a copy of another's calls, and an agent that was recorded keeps its own log too.
"""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from sessions.harnesses import harnesses
from sessions.metering.bills import reported_input
from sessions.model import Call, Session

K = TypeVar("K")

_SHORTEST_UNIQUE_ID = 22
"""A provider's ids are at least this long. A local or scripted server numbers its replies anew in every run."""
_SLOT_SECONDS = 60
"""A log's time for a request is within this of a recording's."""

_Moment = tuple[str, int, int]
"""A call's harness, its input tokens and the slot of time in which it began."""


class CallKeys(NamedTuple):
    """What tells the calls of one file from those of others."""

    ids: tuple[str, ...]
    """One for each call; empty for a call that no id tells from others."""
    moments: tuple[_Moment | None, ...]
    """One for each call. A log may lack the provider's ids, so this is what it shares with a recording."""
    is_recording: bool
    ended: float


def call_keys(session: Session) -> CallKeys:
    writer = next((harness.name for harness in harnesses().values() if session.format in harness.formats), "")
    return CallKeys(
        ids=tuple(_id(call, in_log=bool(writer)) for call in session.calls),
        moments=tuple(_moment(call, writer or session.harness) for call in session.calls),
        is_recording=session.format == "ctxinspect",
        ended=max((call.started or 0 for call in session.calls), default=0),
    )


def copied_calls(files: Mapping[K, CallKeys]) -> dict[K, frozenset[int]]:
    """For each file that has any, the indexes of its calls that belong to another file.

    A call belongs to a recording before a log, and else to the file that ended first.
    """

    def precedence(name: K) -> tuple[bool, float, int, str]:
        return not files[name].is_recording, files[name].ended, len(files[name].ids), str(name)

    seen: set[str] = set()
    recorded: set[_Moment] = set()
    copied = {}
    for name in sorted(files, key=precedence):
        own = files[name]
        indexes = {index for index, each in enumerate(own.ids) if each in seen}
        seen.update(filter(None, own.ids))
        if own.is_recording:
            for harness, size, slot in filter(None, own.moments):
                recorded.update((harness, size, slot + step) for step in (-1, 0, 1))
        else:
            indexes.update(index for index, moment in enumerate(own.moments) if moment in recorded)
        if indexes:
            copied[name] = frozenset(indexes)
    return copied


def _id(call: Call, in_log: bool) -> str:
    """An agent copies a line of its log whole, so there a short id is enough together with the time."""
    size = call.usage.input_tokens if call.usage else None
    if len(call.identity) >= _SHORTEST_UNIQUE_ID:
        return f"{call.identity} {size}"
    return f"{call.identity} {size} {call.started}" if call.identity and call.started and in_log else ""


def _moment(call: Call, harness: str) -> _Moment | None:
    if not (harness and call.started):
        return None
    return harness, reported_input(call), int(call.started // _SLOT_SECONDS)
