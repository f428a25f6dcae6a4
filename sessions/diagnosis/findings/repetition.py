"""Tell a tool call that got the model nothing new from polling, checking an edit and other ordinary repeats."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

from msgspec import Struct

from sessions.analysis.inspection import Inspection
from sessions.analysis.items import Row
from sessions.analysis.transcript import Fetch
from sessions.analysis.visibility import Sight
from sessions.model import ToolCall
from sessions.tool_calls import failed

RECENT = 30
"""Going back to a result that left the view more calls ago than this is ordinary work."""

_READS = re.compile(
    r"(?<![a-z])(read|get|list|ls|search|find|grep|glob|fetch|query|look|view|show|describe|check|inspect|think)"
)
_READING_COMMAND = re.compile(r'"(?:command|cmd)":\s*"(?:cat|ls|rg|grep|head|tail|find|sed -n|wc|sleep) [^>;&]*$')
_UNFINISHED = re.compile(r"\b(running|pending|queued|waiting|processing|in[ _]progress|not (yet|ready))\b", re.I)
_WAITS = re.compile(r"sleep|wait|poll|status|health", re.I)


class Repeat(Struct, frozen=True):
    fetch: Fetch
    index: int
    """The call that asked."""
    row: Row
    """What the same tool call had given before."""
    sight: Sight
    idle: bool
    """Nothing had happened since then that could call for another go."""


class Repetition:
    """The repeats in one thread of a recording."""

    def __init__(self, recorded: Inspection, thread: str) -> None:
        self._transcript, self._rows = recorded.transcript(thread), recorded.rows(thread)
        self._visibility = recorded.visibility(thread)

    def __iter__(self) -> Iterator[Repeat]:
        """Failures of one call count as the same result however they are worded."""
        rows, transcript = self._rows, self._transcript
        latest: dict[str, tuple[int, Row]] = {}  # by signature
        turn = -1
        for position, moment in enumerate(transcript.moments):
            for fetch in rows.arriving[position]:
                latest[rows.of[fetch].signature] = position, rows.of[fetch]
            if moment.branched:
                latest = {}
            if any(message.from_user for message in moment.new):
                turn = position
            for fetch in moment.asked:
                if not (now := rows.wanted(fetch)) or now.signature not in latest:
                    continue
                when, row = latest[now.signature]
                sight, failure = self._visibility.at(row, position), is_failure(row)
                same = row is now or (failure and is_failure(now))
                # The user may well ask for the same again, but not for a failure to be forgotten.
                if (
                    same
                    and (when > turn or (failure and sight.state == "gone"))
                    and self._in_vain(fetch, row, position)
                ):
                    reasons = self._news if _acts(fetch.call) and not failure else self._actions
                    idle = when > turn and not _between(reasons, when, position + 1)
                    yield Repeat(fetch, transcript.thread.indexes[position], row, sight, idle)

    def _in_vain(self, fetch: Fetch, row: Row, position: int) -> bool:
        if (fetch.result and fetch.result.media) or self._paid_off(row, position):
            return False
        track = self._visibility.tracks[row]
        since, sight = track[bisect_right(track, position, key=lambda entry: entry[0]) - 1]
        says_only_done = len(row.text) < 200 and _acts(fetch.call) and not is_failure(row)
        return sight.state == "whole" or (position - since <= RECENT and not says_only_done)

    def _paid_off(self, row: Row, position: int) -> bool:
        """Whether the same call went on to give something new with nothing done in between, as polling does."""
        same = self._rows.by_signature[row.signature]
        later = bisect_right(same, position, key=_arrival)
        if is_failure(row):
            return not is_failure(same[-1]) and not _between(self._actions, position + 1, same[-1].arrived)
        return later < len(same) and not _between(self._actions, position + 1, same[later].arrived)

    @cached_property
    def _news(self) -> list[Row]:
        return [row for row in self._rows.all if row.fetches]

    @cached_property
    def _actions(self) -> list[Row]:
        return [row for row in self._news if _acts(row.fetches[0].call)]


def _between(rows: Sequence[Row], after: int, before: int) -> bool:
    """Whether any of these arrived between the two positions."""
    return bisect_right(rows, after, key=_arrival) < bisect_left(rows, before, key=_arrival)


def _arrival(row: Row) -> int:
    return row.arrived


def is_failure(row: Row) -> bool:
    return bool((result := row.fetches[0].result) and failed(result))


def is_status(row: Row) -> bool:
    """Whether it is the short kind of result that an agent waits to see change."""
    call = row.fetches[0].call
    return len(row.text) < 500 and bool(_UNFINISHED.search(row.text) or _WAITS.search(call.name + call.arguments[:200]))


def _acts(call: ToolCall) -> bool:
    """Whether it may change something. Only its name can tell, so an unknown tool is taken to."""
    return not (_only_reads(call.name) or _READING_COMMAND.search(call.arguments))


@lru_cache(maxsize=1024)
def _only_reads(tool: str) -> bool:
    return bool(_READS.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", tool).lower()) or _WAITS.search(tool))
