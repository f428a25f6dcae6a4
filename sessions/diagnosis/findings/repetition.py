"""Tell a tool call that got the model nothing new from polling, checking an edit and other ordinary repeats."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

from msgspec import Struct

from sessions.analysis.inspection import Inspection
from sessions.analysis.items import TrackedItem
from sessions.analysis.transcript import ToolUse
from sessions.analysis.visibility import VisiblePart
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
    use: ToolUse
    index: int
    """The call that asked."""
    item: TrackedItem
    """What the same tool call had given before."""
    visible: VisiblePart
    idle: bool
    """Nothing had happened since then that could call for another go."""


class Repetition:
    """The repeats in one thread of a recording."""

    def __init__(self, recorded: Inspection, thread: str) -> None:
        self._transcript, self._items = recorded.transcript(thread), recorded.items(thread)
        self._visibility = recorded.visibility(thread)

    def __iter__(self) -> Iterator[Repeat]:
        """Failures of one call count as the same result however they are worded."""
        items, transcript = self._items, self._transcript
        latest: dict[str, tuple[int, TrackedItem]] = {}  # by signature
        turn = -1
        for position, at_call in enumerate(transcript.at_calls):
            for use in items.arriving[position]:
                latest[items.of[use].signature] = position, items.of[use]
            if at_call.branched:
                latest = {}
            if any(message.from_user for message in at_call.new):
                turn = position
            for use in at_call.asked:
                if not (now := items.wanted(use)) or now.signature not in latest:
                    continue
                when, item = latest[now.signature]
                visible, failure = self._visibility.at(item, position), is_failure(item)
                same = item is now or (failure and is_failure(now))
                # The user may well ask for the same again, but not for a failure to be forgotten.
                if (
                    same
                    and (when > turn or (failure and visible.state == "gone"))
                    and self._in_vain(use, item, position)
                ):
                    reasons = self._news if _acts(use.call) and not failure else self._actions
                    idle = when > turn and not _between(reasons, when, position + 1)
                    yield Repeat(use, transcript.thread.indexes[position], item, visible, idle)

    def _in_vain(self, use: ToolUse, item: TrackedItem, position: int) -> bool:
        if (use.result and use.result.media) or self._paid_off(item, position):
            return False
        track = self._visibility.tracks[item]
        since, visible = track[bisect_right(track, position, key=lambda entry: entry[0]) - 1]
        says_only_done = len(item.text) < 200 and _acts(use.call) and not is_failure(item)
        return visible.state == "whole" or (position - since <= RECENT and not says_only_done)

    def _paid_off(self, item: TrackedItem, position: int) -> bool:
        """Whether the same call went on to give something new with nothing done in between, as polling does."""
        same = self._items.by_signature[item.signature]
        later = bisect_right(same, position, key=_arrival)
        if is_failure(item):
            return not is_failure(same[-1]) and not _between(self._actions, position + 1, same[-1].arrived)
        return later < len(same) and not _between(self._actions, position + 1, same[later].arrived)

    @cached_property
    def _news(self) -> list[TrackedItem]:
        return [item for item in self._items.all if item.tool_uses]

    @cached_property
    def _actions(self) -> list[TrackedItem]:
        return [item for item in self._news if _acts(item.tool_uses[0].call)]


def _between(items: Sequence[TrackedItem], after: int, before: int) -> bool:
    """Whether any of these arrived between the two positions."""
    return bisect_right(items, after, key=_arrival) < bisect_left(items, before, key=_arrival)


def _arrival(item: TrackedItem) -> int:
    return item.arrived


def is_failure(item: TrackedItem) -> bool:
    return bool((result := item.tool_uses[0].result) and failed(result))


def is_status(item: TrackedItem) -> bool:
    """Whether it is the short kind of result that an agent waits to see change."""
    call = item.tool_uses[0].call
    return len(item.text) < 500 and bool(
        _UNFINISHED.search(item.text) or _WAITS.search(call.name + call.arguments[:200])
    )


def _acts(call: ToolCall) -> bool:
    """Whether it may change something. Only its name can tell, so an unknown tool is taken to."""
    return not (_only_reads(call.name) or _READING_COMMAND.search(call.arguments))


@lru_cache(maxsize=1024)
def _only_reads(tool: str) -> bool:
    return bool(_READS.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", tool).lower()) or _WAITS.search(tool))
