"""Chooses the recorded call that answers each request of a rerun."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from itertools import islice
from typing import NamedTuple

from sessions.model import Call
from sessions.recording.replay.places import Places, RequestPlace, marks
from sessions.recording.replay.summaries import PLACEHOLDER, has_placeholder, history_of, quotations, wants_summary
from sessions.recording.replay.tracks import Likeness, Recorded, Track, TrackFit, fit, quoted, tracks_of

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


class _GuessedSummary(NamedTuple):
    """A request that was taken for a summariser's only because it quotes these conversations."""

    difference: str
    subjects: set[Track]


class Matcher:
    """Follows one rerun through the calls of a recording."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self._places = Places()
        self._places.learn_summary(PLACEHOLDER)
        self._summaries: list[Recorded] = []
        self._refusals: defaultdict[int, list[Recorded]] = defaultdict(list)
        self._unbegun: dict[Track, None] = {}
        self._by_question: defaultdict[str, dict[Track, None]] = defaultdict(dict)
        self._going: dict[Track, None] = {}
        """The conversations that have begun and have replies left, with the latest to be served last."""
        self._by_request: dict[int, Track] = {}
        self._by_reply: dict[Hashable, Track] = {}
        self._lately: deque[Track] = deque(maxlen=_CANDIDATES)
        """The conversations of the latest steps."""
        self._guess: _GuessedSummary | None = None
        for track in tracks_of(self._set_aside(calls)):
            self._unbegun[track] = None
            self._by_question[track.waiting[0].place.question][track] = None

    def _set_aside(self, calls: Sequence[Call]) -> list[Recorded]:
        """Keep the refusals and summaries, and return the other calls that were answered."""
        for call in calls:
            if call.purpose == "summary":
                self._places.learn_summary("\n".join(message.text for message in call.reply))
        others = []
        for number, call in enumerate(calls, 1):
            recorded = Recorded(number, call, self._places.of(call))
            if call.status in _ABOUT_THE_REQUEST and call.response:
                self._refusals[recorded.place.digest].append(recorded)
            elif call.pending or (call.error and not call.reply):
                continue
            elif call.purpose == "summary":
                self._summaries.append(recorded)
            else:
                others.append(recorded)
        return self._without_summaries(others)

    def _without_summaries(self, calls: list[Recorded]) -> list[Recorded]:
        """Keep as summaries too the calls outside the first conversation that share a summariser's template."""
        templates = {each.place.template for each in self._summaries} - {None}
        others = []
        for recorded in calls:
            if recorded.place.template in templates and recorded.call.thread != calls[0].call.thread:
                self._summaries.append(recorded)
            else:
                others.append(recorded)
        return others

    def unserved(self) -> list[Recorded]:
        """The next step of each conversation that has one left."""
        heads = [track.waiting[0] for track in (*self._going, *self._unbegun)]
        return sorted((head for head in heads if head.call.purpose == "step"), key=lambda head: head.number)

    def match(self, request: Call) -> Match:
        """Each recorded call is given once, unless the script repeats a request."""
        place = self._places.of(request)
        refusals = self._refusals.get(place.digest, [])
        if refusal := _take(refusals, lambda each: each.call.envelope.fields == request.envelope.fields):
            return Match(refusal)
        fits = self._fits(place)
        best = next((each for each in fits if not each.difference), None)
        sure = best and best.own and best.likeness is Likeness.SAME
        if not sure and (summary := self._summary(request, place, best)):
            return summary
        if not (best and (best.continues or best.likeness)) and (repeated := self._repeated(place)):
            return Match(repeated)
        if not best:
            return self._unmatched(request, place, self._difference(place, fits))
        if difference := self._refuted_guess(request, best.track):
            return Match(difference=f"shows that an earlier call was no summariser's: that one {difference}")
        return Match(self._advance(best.track, request, place), reworded=best.likeness is Likeness.SIMILAR)

    def _summary(self, request: Call, place: RequestPlace, best: TrackFit | None) -> Match | None:
        """The match of a request that was recorded as a summariser's, or that says it is one."""
        if same := _take(self._summaries, lambda each: each.place.digest == place.digest):
            return Match(same)
        latest = self._lately[-1] if self._lately else None
        if not wants_summary(request, place, best, latest.exchange if latest else None):
            return None
        if not latest:
            return Match()
        subjects = self._quoted_in(request) or [latest]
        recorded = self._summary_due(subjects[0]) or self._aside_due(subjects[0], request, place)
        return Match(recorded or self._sequel(subjects, request, place))

    def _unmatched(self, request: Call, place: RequestPlace, difference: str) -> Match:
        """A request that quotes a conversation changes with its history, so its words need not be as recorded.

        If no recorded call is due, it may be a summariser's in words of its own. The next step will show.
        """
        if place.reply or not (subjects := self._quoted_in(request)):
            return Match(difference=difference)
        if aside := self._aside_due(subjects[0], request, place):
            return Match(aside)
        if sequel := self._sequel(subjects, request, place):
            return Match(sequel, reworded=True)
        going = {track for track in subjects if track.waiting}
        if place.tools or not going:
            return Match(difference=difference)
        if summary := self._summary_due(subjects[0]):
            return Match(summary)
        self._guess = self._guess or _GuessedSummary(difference, going)
        return Match()

    def _refuted_guess(self, request: Call, track: Track) -> str:
        """The guessed summariser's difference, once all that it may have served have gone on without its summary."""
        if self._guess and has_placeholder(request):
            self._guess = None
        if not self._guess:
            return ""
        self._guess.subjects.discard(track)
        return "" if self._guess.subjects else self._guess.difference

    def _quoted_in(self, request: Call) -> list[Track]:
        """The conversations of which the request holds something, with the most quoted first."""
        steps = {track: track.exchange for track in reversed(self._lately) if track.exchange}
        counts = {track: quotations(request, history_of(step)) for track, step in steps.items()}
        return sorted(filter(counts.get, counts), key=counts.__getitem__, reverse=True)

    def _summary_due(self, subject: Track) -> Recorded | None:
        """The recorded summary that was written where the conversation now stands."""
        assert subject.served
        parents = ("", subject.served.call.thread)
        return _take(self._summaries, lambda each: subject.is_due(each) and each.call.parent in parents)

    def _aside_due(self, subject: Track, request: Call, place: RequestPlace) -> Recorded | None:
        """The recorded call with the same prompt that was made where the conversation now stands."""
        for track in (*self._going, *islice(self._unbegun, _CANDIDATES)):
            head = track.waiting[0]
            another_agent = head.call.purpose == "side" or not subject.is_own(head.place)
            if another_agent and subject.is_due(head) and place.same_errand(head.place):
                return self._advance(track, request, place)
        return None

    def _fits(self, place: RequestPlace) -> list[TrackFit]:
        """The request against the conversations that it may belong to, best first."""
        owners = self._owners(place)
        same_question = islice(self._by_question.get(place.question, ()), _CANDIDATES)
        fits = [fit(place, track, owners) for track in (*self._going, *same_question)]
        possible = (each for each in fits if each.own and not each.difference)
        if not any(each.continues or each.likeness is Likeness.SAME for each in possible):
            fits += [fit(place, track, owners) for track in islice(self._unbegun, _CANDIDATES)]
        return sorted(fits, key=lambda each: each.rank, reverse=True)

    def _owners(self, place: RequestPlace) -> set[Track]:
        """The conversations in which the request's last reply was given."""
        return {self._by_reply[mark] for mark in place.reply if mark in self._by_reply}

    def _advance(self, track: Track, request: Call, place: RequestPlace) -> Recorded:
        recorded = track.advance(request, place)
        self._unbegun.pop(track, None)
        self._by_question[recorded.place.question].pop(track, None)
        self._going.pop(track, None)
        if track.waiting:
            self._going[track] = None
        self._by_request[place.digest] = track
        self._by_reply |= dict.fromkeys(marks(recorded.call.reply), track)
        if recorded.call.purpose == "step":
            if track in self._lately:
                self._lately.remove(track)
            self._lately.append(track)
        return recorded

    def _repeated(self, place: RequestPlace) -> Recorded | None:
        """The last reply again, if the request is a retry that the recording lacks."""
        track = self._by_request.get(place.digest)
        if not (track and track.served and track.request == place and place.question):
            return None
        if track.waiting and track.waiting[0].place.digest == track.served.place.digest:
            return None
        if track.repeats == _MOST_REPEATS or not (track.waiting or track.has_repeated):
            return None
        track.repeats += 1
        track.has_repeated = True
        return track.served

    def _sequel(self, subjects: list[Track], request: Call, place: RequestPlace) -> Recorded | None:
        """The recorded call that quotes the same last reply: in a chain, or a loop that flattens its history."""
        given = [subject.served for subject in subjects if subject.served and not subject.waiting]
        quoted_replies = [each for each in given if quotations(request, each.call.reply)]
        if not quoted_replies:
            return None
        last = max(quoted_replies, key=lambda each: each.number)
        for track in islice(self._unbegun, _CANDIDATES):
            head = track.waiting[0]
            if head.number > last.number and head.place.tools == place.tools and quotations(head.call, last.call.reply):
                return self._advance(track, request, place)
        return None

    def _difference(self, place: RequestPlace, fits: list[TrackFit]) -> str:
        ended = [track.served for track in self._owners(place) if track.served and not track.waiting]
        if fits and (fits[0].continues or not ended):
            return fits[0].difference
        what = f"asks {quoted(place.said[-1])}" if place.said else "goes on"
        if not ended:
            return f"{what}, but the recording's replies have run out"
        return f"{what} after call {ended[0].number} of the recording, where the replies of that conversation run out"


def _take(calls: list[Recorded], wanted: Callable[[Recorded], bool]) -> Recorded | None:
    """Remove and return the first call that is wanted."""
    if found := next(filter(wanted, calls), None):
        calls.remove(found)
    return found
