"""The conversations of a recording, and how well a request fits as the next call of one."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from sessions.excerpts import common_start
from sessions.model import Call
from sessions.previews import preview
from sessions.recording.replay.places import Place, alike, marks

_ACTION = re.compile(r"```|<code>|^Action:", re.MULTILINE)
"""In a reply's text, the sign that the next user's message is a result."""
_QUOTED = 100


class Recorded(NamedTuple):
    """A call of the recording."""

    number: int
    """Counted from 1."""
    call: Call
    place: Place


@dataclass(eq=False)
class Track:
    """One conversation, and how far the rerun has come in it."""

    waiting: deque[Recorded] = field(default_factory=deque)
    served: Recorded | None = None
    request: Place | None = None
    """The rerun's request that `served` answered."""
    repeats: int = 0
    """How often that request has been answered again."""
    has_repeated: bool = False
    questions: dict[str, None] = field(default_factory=dict)
    """What the user has said so far, in either run, in order."""

    def advance(self, request: Place) -> Recorded:
        self.served, self.request, self.repeats = self.waiting.popleft(), request, 0
        self.questions |= dict.fromkeys((*self.served.place.said, *request.said))
        return self.served

    def is_own(self, request: Place) -> bool:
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


class Fit(NamedTuple):
    """How a request compares with the next call of a track."""

    track: Track
    difference: str
    """Why it cannot be that call, as the end of a sentence that begins with the request; empty if it can."""
    own: bool
    continues: int
    """How many marks show that it follows the track's last reply."""
    likeness: int
    """2 if it brings the same new question, 1 if a similar one, 0 if another or if the call brings none."""
    rank: tuple[int, ...]


def fit(request: Place, track: Track, elsewhere: bool) -> Fit:
    """`elsewhere` says that the request's last reply was given in another conversation."""
    number, _, place = track.waiting[0]
    last_reply = marks(track.served.call.reply) if track.served else frozenset()
    continues = len(request.reply & (place.reply | last_reply))
    own, asked = track.is_own(request), track.newly_asked()
    likeness = _likeness(request.said, asked)
    may_be_trimmed = own and (continues or not elsewhere)
    if likeness or (continues and not asked) or (may_be_trimmed and _asks_nothing_new(request, track, continues)):
        difference = _tools_difference(request, track.waiting[0], own)
    else:
        difference = _question_difference(request, number, asked)
    same = request.system == place.system, request.tools == place.tools
    return Fit(track, difference, own, continues, likeness, (own or continues > 0, continues, likeness, *same, -number))


def _likeness(said: tuple[str, ...], asked: tuple[str, ...]) -> int:
    if not (said and asked):
        return 0
    if said[-len(asked) :] == asked:
        return 2
    return int(_among(asked[-1], said) or _among(said[-1], asked))


def _among(text: str, others: Iterable[str]) -> bool:
    return any(alike(text, other) for other in others)


def _asks_nothing_new(request: Place, track: Track, continues: int) -> bool:
    """Whether the request may be the next call with its question, or the last reply, trimmed away."""
    if not track.served:
        return not (request.question or track.waiting[0].place.said)
    if continues:
        return not request.said
    recent = list(track.questions)[-3:]
    return not request.question or request.question in track.questions or _among(request.question, recent)


def _tools_difference(request: Place, recorded: Recorded, own: bool) -> str:
    called = {call.name for call in recorded.call.tool_calls}
    if gone := sorted(called & recorded.place.tools - request.tools):
        return f"does not offer the tool {gone[0]}, which the reply to call {recorded.number} of the recording calls"
    if recorded.place.tools and not request.tools and not own:
        return f"has another system prompt than call {recorded.number} of the recording, and none of its tools"
    return ""


def _question_difference(request: Place, number: int, asked: tuple[str, ...]) -> str:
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
