"""Chooses the recorded call that answers each request of a rerun."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import islice
from typing import NamedTuple

from sessions.model import Call
from sessions.recording.replay.places import Place, Places, marks
from sessions.recording.replay.summaries import placeholder, wants_summary
from sessions.recording.replay.tracks import Fit, Recorded, Track, fit, quoted

_CANDIDATES = 32
"""A request is compared with this many of the conversations that have yet to begin."""
_MOST_REPEATS = 2
_ABOUT_THE_REQUEST = (400, 413, 422)
"""A call that failed with one of these would fail again. Any other failure was bad luck, and is left out."""


class Match(NamedTuple):
    """The recorded call that answers a request; else a summary is wanted, or there is a difference."""

    recorded: Recorded | None = None
    reworded: bool = False
    """The request's question is not quite the recorded one."""
    difference: str = ""
    """The end of a sentence that begins with the request."""


class Matcher:
    def __init__(self, calls: Sequence[Call]) -> None:
        self._places = Places()
        self._summaries: list[Recorded] = []
        self._refusals: defaultdict[int, list[Recorded]] = defaultdict(list)
        self._unbegun: dict[Track, None] = {}
        self._by_question: defaultdict[str, dict[Track, None]] = defaultdict(dict)
        self._going: dict[Track, None] = {}
        """The conversations that have begun and have replies left, with the latest to be served last."""
        self._by_request: dict[int, Track] = {}
        self._by_reply: dict[Hashable, Track] = {}
        self._last_step: Call | None = None
        for track in self._tracks(calls):
            self._unbegun[track] = self._by_question[track.waiting[0].place.question][track] = None

    def _tracks(self, calls: Sequence[Call]) -> list[Track]:
        tracks: defaultdict[str, Track] = defaultdict(Track)
        for call in calls:
            if call.purpose == "summary":
                self._places.learn_summary(call.reply)
        for number, call in enumerate(calls, 1):
            recorded = Recorded(number, call, self._places.of(call))
            if call.status in _ABOUT_THE_REQUEST and call.response:
                self._refusals[recorded.place.digest].append(recorded)
            elif call.pending or (call.error and not call.reply):
                continue
            elif call.purpose == "summary":
                self._summaries.append(recorded)
            else:
                waiting = tracks[call.thread].waiting
                if waiting and waiting[-1].call.error and waiting[-1].call.view is call.view:
                    waiting.pop()  # a stream that broke, and was asked for again
                waiting.append(recorded)
        return list(tracks.values())

    def unserved(self) -> list[Recorded]:
        """The next step of each conversation that has one left."""
        heads = [track.waiting[0] for track in (*self._going, *self._unbegun)]
        return sorted((head for head in heads if head.call.purpose == "step"), key=lambda head: head.number)

    def match(self, request: Call) -> Match:
        """Each recorded call is given once, unless the script repeats a request."""
        place = self._places.of(request)
        if refusal := self._same_refusal(request, place):
            return Match(refusal)
        fits = self._fits(place)
        best = next((each for each in fits if not each.difference), None)
        if not (best and best.own and best.likeness == 2):
            if summary := self._same_summary(place):
                return Match(summary)
            carries_one = bool(request.view) and self._places.is_summary(request.view.last)
            if wants_summary(request, place, best, self._last_step, carries_one):
                self._places.learn_summary(placeholder(request, 0))
                return Match(self._summary_due())
        if not (best and (best.continues or best.likeness)) and (repeated := self._repeated(place)):
            return Match(repeated)
        if best:
            return Match(self._advance(best.track, request, place), reworded=best.likeness == 1)
        return Match(difference=self._difference(place, fits))

    def _fits(self, place: Place) -> list[Fit]:
        """The request against the conversations that it may belong to, best first."""
        owners = self._owners(place)
        same_question = islice(self._by_question.get(place.question, ()), _CANDIDATES)
        fits = [self._fit(place, track, owners) for track in (*self._going, *same_question)]
        if not any(each.own and (each.continues or each.likeness == 2) and not each.difference for each in fits):
            fits += [self._fit(place, track, owners) for track in islice(self._unbegun, _CANDIDATES)]
        return sorted(fits, key=lambda each: each.rank, reverse=True)

    def _owners(self, place: Place) -> set[Track]:
        """The conversations in which the request's last reply was given."""
        return {self._by_reply[mark] for mark in place.reply if mark in self._by_reply}

    def _fit(self, place: Place, track: Track, owners: set[Track]) -> Fit:
        return fit(place, track, elsewhere=bool(owners) and track not in owners)

    def _advance(self, track: Track, request: Call, place: Place) -> Recorded:
        recorded = track.advance(place)
        self._unbegun.pop(track, None)
        self._by_question[recorded.place.question].pop(track, None)
        self._going.pop(track, None)
        if track.waiting:
            self._going[track] = None
        self._by_request[place.digest] = track
        self._by_reply |= dict.fromkeys(marks(recorded.call.reply), track)
        if recorded.call.purpose == "step":
            self._last_step = request
        return recorded

    def _repeated(self, place: Place) -> Recorded | None:
        """The last reply again, if the request is a retry that the recording lacks."""
        track = self._by_request.get(place.digest)
        if not (track and track.served and track.request == place and place.question):
            return None
        if track.waiting and track.waiting[0].place.digest == track.served.place.digest:
            return None
        if track.repeats == _MOST_REPEATS or not (track.waiting or track.has_repeated):
            return None
        track.repeats, track.has_repeated = track.repeats + 1, True
        return track.served

    def _same_refusal(self, request: Call, place: Place) -> Recorded | None:
        refusals = self._refusals.get(place.digest, [])
        same = next((each for each in refusals if each.call.envelope.fields == request.envelope.fields), None)
        if same:
            refusals.remove(same)
        return same

    def _same_summary(self, place: Place) -> Recorded | None:
        return self._take_summary([each for each in self._summaries if each.place.digest == place.digest])

    def _summary_due(self) -> Recorded | None:
        """The recorded summary that was written where a conversation now stands."""
        for track in reversed(self._going):
            assert track.served
            numbers, parents = range(track.served.number, track.waiting[0].number), ("", track.served.call.thread)
            if due := [each for each in self._summaries if each.number in numbers and each.call.parent in parents]:
                return self._take_summary(due)
        return None

    def _take_summary(self, fitting: list[Recorded]) -> Recorded | None:
        if not fitting:
            return None
        self._summaries.remove(fitting[0])
        return fitting[0]

    def _difference(self, place: Place, fits: list[Fit]) -> str:
        ended = [track.served for track in self._owners(place) if track.served and not track.waiting]
        if fits and (fits[0].continues or not ended):
            return fits[0].difference
        what = f"asks {quoted(place.said[-1])}" if place.said else "goes on"
        if ended:
            return (
                f"{what} after call {ended[0].number} of the recording, where the replies of that conversation run out"
            )
        return f"{what}, but the recording's replies have run out"
