"""The conversations of a recording, and how well a request fits as the next call of one."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from msgspec.structs import replace

from sessions.excerpts import common_start
from sessions.model import Call
from sessions.previews import preview
from sessions.recording.replay.places import RequestPlace, alike, marks

_ACTION = re.compile(r"```|<code>|^Action:", re.MULTILINE)
"""In a reply's text, the sign that the next user's message is a result."""
_QUOTED = 100
_MOST_BROKEN_OFF = 32


class Recorded(NamedTuple):
    """A call of the recording."""

    number: int
    """Counted from 1."""
    call: Call
    place: RequestPlace


@dataclass(eq=False)
class Track:
    """One conversation, and how far the rerun has come in it."""

    waiting: deque[Recorded] = field(default_factory=deque)
    served: Recorded | None = None
    request: RequestPlace | None = None
    """The rerun's request that `served` answered."""
    exchange: Call | None = None
    """That request, with the reply that it got."""
    repeats: int = 0
    """How often that request has been answered again."""
    has_repeated: bool = False
    questions: dict[str, None] = field(default_factory=dict)
    """What the user has said so far, in either run, in order."""

    def advance(self, request: Call, place: RequestPlace) -> Recorded:
        """Give the next recorded call to this request."""
        self.served = self.waiting.popleft()
        self.request = place
        self.exchange = replace(request, reply=self.served.call.reply)
        self.repeats = 0
        self.questions |= dict.fromkeys((*self.served.place.said, *place.said))
        return self.served

    def is_due(self, other: Recorded) -> bool:
        """Whether a call of another conversation was made where this one now stands."""
        if not self.served or other.number < self.served.number:
            return False
        return not self.waiting or other.number < self.waiting[0].number

    def is_own(self, request: RequestPlace) -> bool:
        """Whether this conversation's agent may have sent the request."""
        known = [self.waiting[0].place] if self.waiting else []
        return any(request.same_agent(place) for place in (*known, self.request) if place)

    def newly_asked(self) -> tuple[str, ...]:
        """What the user said between the last reply and the next recorded call."""
        place = self.waiting[0].place
        if not self.served:
            return place.said
        last = self.served.call
        if last.tool_calls or (place.reply and any(_ACTION.search(message.text) for message in last.reply)):
            return ()
        if place.reply & marks(last.reply):
            return place.said
        return tuple(text for text in place.said if text not in self.questions)


def tracks_of(calls: Sequence[Recorded]) -> list[Track]:
    """The calls by conversation. One that breaks off at a tool call is joined to the one that takes up its question."""
    last_of_thread = {each.call.thread: each for each in calls}
    by_thread: dict[str, Track] = {}
    broken_off: deque[Track] = deque(maxlen=_MOST_BROKEN_OFF)
    questions: set[str] = {""}
    views: set[int] = set()
    for recorded in calls:
        _, call, place = recorded
        if call.thread not in by_thread:
            goes_on = place.question in questions and place.digest not in views
            earlier = _taken_up(broken_off, place) if goes_on else None
            by_thread[call.thread] = earlier or Track()
        track = by_thread[call.thread]
        if track.waiting and track.waiting[-1].call.error and track.waiting[-1].call.view is call.view:
            track.waiting.pop()  # a stream that broke, and was asked for again
        track.waiting.append(recorded)
        if call.tool_calls and last_of_thread[call.thread] is recorded:
            broken_off.append(track)
        questions.add(place.question)
        views.add(place.digest)
    return list(dict.fromkeys(by_thread.values()))


def _taken_up(broken_off: deque[Track], place: RequestPlace) -> Track | None:
    """Remove and return the same agent's conversation, preferably one about the same question."""
    own = [track for track in reversed(broken_off) if place.same_agent(track.waiting[-1].place)]
    if not own:
        return None
    track = max(own, key=lambda each: each.waiting[-1].place.question == place.question)
    broken_off.remove(track)
    track.questions[place.question] = None
    return track


class Likeness(IntEnum):
    """How the new question in a request compares with that of a recorded call."""

    NONE = 0
    """They differ, or one of the two brings no question."""
    SIMILAR = 1
    SAME = 2


class TrackFit(NamedTuple):
    """How a request compares with the next call of a track."""

    track: Track
    difference: str
    """Why it cannot be that call, as the end of a sentence that begins with the request; empty if it can."""
    own: bool
    continues: int
    """How many marks show that it follows the track's last reply."""
    likeness: Likeness
    rank: tuple[int, ...]


def fit(request: RequestPlace, track: Track, owners: set[Track]) -> TrackFit:
    """`owners` are the conversations in which the request's last reply was given."""
    number, _, place = track.waiting[0]
    last_reply = marks(track.served.call.reply) if track.served else frozenset()
    continues = len(request.reply & (place.reply | last_reply))
    own = track.is_own(request)
    asked = track.newly_asked()
    likeness = _likeness(request.said, asked)
    may_be_trimmed = own and (continues or not owners or track in owners)
    if likeness or (continues and not asked) or (may_be_trimmed and _asks_nothing_new(request, track, continues)):
        difference = _tools_difference(request, track.waiting[0], own)
    else:
        difference = _question_difference(request, number, asked)
    same = request.system == place.system, request.tools == place.tools
    rank = own or continues > 0, continues, likeness, *same, -number
    return TrackFit(track, difference, own, continues, likeness, rank)


def _likeness(said: tuple[str, ...], asked: tuple[str, ...]) -> Likeness:
    if not (said and asked):
        return Likeness.NONE
    if said[-len(asked) :] == asked:
        return Likeness.SAME
    return Likeness.SIMILAR if _among(asked[-1], said) or _among(said[-1], asked) else Likeness.NONE


def _among(text: str, others: Iterable[str]) -> bool:
    return any(alike(text, other) for other in others)


def _asks_nothing_new(request: RequestPlace, track: Track, continues: int) -> bool:
    """Whether the request may be the next call with its question, or the last reply, trimmed away."""
    if not track.served:
        return not (request.question or track.waiting[0].place.said)
    if continues:
        return not request.said
    recent = list(track.questions)[-3:]
    return not request.question or request.question in track.questions or _among(request.question, recent)


def _tools_difference(request: RequestPlace, recorded: Recorded, own: bool) -> str:
    called = {call.name for call in recorded.call.tool_calls}
    if gone := sorted(called & recorded.place.tools - request.tools):
        return f"does not offer the tool {gone[0]}, which the reply to call {recorded.number} of the recording calls"
    if recorded.place.tools and not request.tools and not own:
        return f"has another system prompt than call {recorded.number} of the recording, and none of its tools"
    return ""


def _question_difference(request: RequestPlace, number: int, asked: tuple[str, ...]) -> str:
    ours = request.said[-1] if request.said else ""
    if not asked:
        what = f"asks {quoted(ours)}" if ours else "belongs to another conversation"
        return f"{what}, where call {number} of the recording goes on from the last reply"
    if not ours:
        return f"asks nothing new, where call {number} of the recording asks {quoted(asked[-1])}"
    shared = common_start(ours, asked[-1])
    start = shared - _QUOTED // 4 if shared > _QUOTED // 2 else 0
    return f"asks {quoted(ours, start)}, where call {number} of the recording asks {quoted(asked[-1], start)}"


def quoted(text: str, start: int = 0) -> str:
    return f'"{preview(text, _QUOTED, start)}"'
