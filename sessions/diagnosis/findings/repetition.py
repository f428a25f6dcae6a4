"""Tell a tool call that got the model nothing new from polling, checking an edit and other ordinary repeats."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from msgspec import Struct

from sessions.analysis.inspection import Inspection
from sessions.analysis.items import TrackedItem
from sessions.analysis.labels import describe
from sessions.analysis.outcomes import never_ran
from sessions.analysis.totals import known_sum
from sessions.analysis.transcript import ToolUse
from sessions.diagnosis.findings.causes import Cause
from sessions.diagnosis.findings.finding import Evidence, Finding
from sessions.diagnosis.findings.phrasing import amount, some
from sessions.model import Thread
from sessions.remedy import Remedy
from sessions.words import counted

NOTABLE_SHARE = 0.1
"""The share of a run's calls from which even one or two repeats are worth a word."""

_REMEDIES = {
    Cause.RESULT_CUT: Remedy.KEEP_MORE_OF_EACH_RESULT,
    Cause.RESULT_DROPPED: Remedy.KEEP_MORE_HISTORY,
    Cause.FAILURE_DROPPED: Remedy.KEEP_MORE_HISTORY,
    Cause.TOOL_CUT: Remedy.RAISE_RESULT_LIMIT,
}


class Repeat(Struct, frozen=True):
    use: ToolUse
    thread: Thread
    position: int
    """Of the call that asked."""
    item: TrackedItem
    """The result that the model had been given before."""
    idle: bool
    """Nothing had happened since then that could call for another go."""

    @property
    def index(self) -> int:
        return self.thread.indexes[self.position]


def repeats(inspection: Inspection) -> list[Repeat]:
    """Those of the recording, thread by thread, since a simulation keeps the model's actions."""
    return inspection.recorded.kept(_repeats)


def _repeats(recorded: Inspection) -> list[Repeat]:
    return [repeat for name in recorded.step_threads for repeat in _Repetition(recorded, name)]


class _Repetition:
    """The repeats in one thread of a recording."""

    def __init__(self, recorded: Inspection, thread: str) -> None:
        self._transcript, self._items = recorded.transcript(thread), recorded.items(thread)
        self._outcomes, self._missed = recorded.outcomes, recorded.missed
        self._latest: dict[str, tuple[int, TrackedItem]] = {}  # by signature, with the position at which it came
        self._turn = -1  # the position at which the user last spoke

    def __iter__(self) -> Iterator[Repeat]:
        for position, at_call in enumerate(self._transcript.at_calls):
            for use in self._items.arriving[position]:
                item = self._items.of[use]
                self._latest[item.signature] = position, item
            if at_call.branched:
                self._latest = {}
            if any(message.from_user for message in at_call.new):
                self._turn = position
            for use in at_call.asked:
                if repeat := self._repeat(use, position):
                    yield repeat

    def _repeat(self, use: ToolUse, position: int) -> Repeat | None:
        thread, missed = self._transcript.thread, self._missed.get(use)
        now = self._items.wanted(use)
        when, item = self._latest.get(now.signature, (0, None)) if now else (0, None)
        if now is None or item is None or not self._alike(item, now):
            return Repeat(use, thread, position, missed, idle=False) if missed else None
        # The user may well ask for the same again, but a result that compaction took is missed in any turn.
        is_same_turn = when >= self._turn
        has_media = bool(use.result and use.result.media)
        if not missed and (not is_same_turn or has_media or self._paid_off(item, position)):
            return None
        acts_again = self._outcomes.acts(use.call) and not self._outcomes.failed(item)
        reasons = self._news if acts_again else self._actions
        idle = is_same_turn and not _between(reasons, when, position + 1)
        return Repeat(use, thread, position, missed or item, idle)

    def _alike(self, before: TrackedItem, now: TrackedItem) -> bool:
        """Failures of one call count as the same result however they are worded."""
        if never_ran(before):
            return False
        return self._outcomes.same(before, now) or (self._outcomes.failed(before) and self._outcomes.failed(now))

    def _paid_off(self, item: TrackedItem, position: int) -> bool:
        """Whether the same call went on to give something new with nothing done in between, as polling does."""
        news = self._news_by_signature[item.signature]
        later = bisect_right(news, position, key=_arrival)
        return later < len(news) and not _between(self._actions, position + 1, news[later].arrived)

    @cached_property
    def _news_by_signature(self) -> dict[str, list[TrackedItem]]:
        """Each call's results that differ from the one before by more than noise."""
        return {
            signature: [own[0], *(now for before, now in pairwise(own) if not self._alike(before, now))]
            for signature, own in self._items.by_signature.items()
        }

    @cached_property
    def _news(self) -> list[TrackedItem]:
        return sorted((item for own in self._news_by_signature.values() for item in own), key=_arrival)

    @cached_property
    def _actions(self) -> list[TrackedItem]:
        return [item for item in self._news if self._outcomes.acts(item.tool_uses[0].call)]


def _between(items: Sequence[TrackedItem], after: int, before: int) -> bool:
    """Whether any of these arrived between the two positions."""
    return bisect_right(items, after, key=_arrival) < bisect_left(items, before, key=_arrival)


def _arrival(item: TrackedItem) -> int:
    return item.arrived


def calls_of(found: Sequence[Repeat]) -> tuple[int, ...]:
    return tuple(sorted({repeat.index for repeat in found}))


def names_of(found: Sequence[Repeat]) -> str:
    calls = {repeat.item.signature: repeat.item.tool_uses[0].call for repeat in found}
    return some(list(calls.values()), "result", describe, most=2)


def most_often(found: Sequence[Repeat]) -> int:
    """The most calls of one thread that idly repeated any one tool call."""
    idle = {(repeat.thread, repeat.item.signature, repeat.position) for repeat in found if repeat.idle}
    return max(Counter((thread, signature) for thread, signature, _ in idle).values(), default=0)


def finding_of(
    inspection: Inspection, cause: Cause, found: Sequence[Repeat], explanation: str, *, grave: bool, fix: str = ""
) -> Finding:
    """A finding with the first repeat as its evidence. One or two harmless repeats in a long run are minor.

    A call that also asked for something new would have been made anyway, so it is not counted as waste.
    """
    tool_uses, calls = {repeat.use for repeat in found}, calls_of(found)
    wasted = [inspection.figures[index] for index in calls if tool_uses.issuperset(inspection.asked(index))]
    tokens, usd = sum(own.input_tokens for own in wasted), known_sum(own.cost_usd for own in wasted)
    noun = "Re-reads" if cause.kind == "reread" else "Repeats"
    if wasted:
        size = f" and {amount(tokens, usd)}" if tokens else ""
        mixed = len(calls) - len(wasted)
        besides = f", not counting {counted(mixed, 'call')} that did other work too" if mixed else ""
        cost = f"{noun} took {len(wasted):,} of {counted(len(inspection.figures), 'call')}{size}{besides}."
    else:
        cost = f"{noun} took {counted(len(found), 'tool call')}, in steps that did other work too."
    return Finding(
        cause=cause,
        severity="problem" if grave else "hint",
        calls=calls,
        explanation=explanation,
        cost=cost,
        remedy=_REMEDIES.get(cause),
        fix=fix,
        evidence=Evidence(found[0].index, found[0].item),
        tokens=tokens or None,
        cost_usd=usd if tokens else None,
        minor=not grave and len(found) < 3 and len(calls) < NOTABLE_SHARE * len(inspection.figures),
    )
