"""Tells which calls stand in several files, as those do that a resumed or forked session begins with."""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from sessions.harnesses import harnesses
from sessions.model import Call, Session

K = TypeVar("K")

_SHORTEST_UNIQUE_ID = 22
"""A provider's ids are at least this long. A local or scripted server numbers its replies anew in every run."""


class CallKeys(NamedTuple):
    """What tells the calls of one file from those of others."""

    keys: tuple[str, ...]
    """One for each call; empty for a call that cannot be told from others."""
    precedence: tuple[bool, float, int]
    """A call belongs to the file with the lowest: our own recording before a log, then the one that ended first."""


def call_keys(session: Session) -> CallKeys:
    ended = max((call.started or 0 for call in session.calls), default=0)
    is_agents_log = any(session.format in harness.formats for harness in harnesses().values())
    keys = tuple(_key(call, is_agents_log) for call in session.calls)
    return CallKeys(keys, (session.format != "ctxinspect", ended, len(session.calls)))


def copied_calls(files: Mapping[K, CallKeys]) -> dict[K, frozenset[int]]:
    """For each file that has any, the indexes of its calls that belong to another file."""
    seen: set[str] = set()
    copied = {}
    for name, own in sorted(files.items(), key=lambda item: (item[1].precedence, str(item[0]))):
        if not seen.isdisjoint(own.keys):
            copied[name] = frozenset(index for index, key in enumerate(own.keys) if key in seen)
        seen.update(filter(None, own.keys))
    return copied


def _key(call: Call, is_agents_log: bool) -> str:
    """An agent copies a line of its log whole, so there a short id is enough together with the time."""
    size = call.usage.input_tokens if call.usage else None
    if len(call.identity) >= _SHORTEST_UNIQUE_ID:
        return f"{call.identity} {size}"
    return f"{call.identity} {size} {call.started}" if call.identity and call.started and is_agents_log else ""
