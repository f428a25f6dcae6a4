"""The facts that a run needed, found with no model, and whether each was in view when it was needed."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

from sessions.analysis.changes import text_of
from sessions.analysis.inspection import Inspection
from sessions.analysis.items import TrackedItem
from sessions.analysis.mentions import Finder, ValueKind, values
from sessions.analysis.ranges import spans_where, without
from sessions.analysis.transcript import Transcript
from sessions.analysis.visibility import Visibility
from sessions.chain import EMPTY
from sessions.model import Call, Message, Text, ToolCall, ToolResult, View, is_compaction
from sessions.tool_calls import failed

FactKind = Literal["task", "user", "failure", "result"] | ValueKind

_USER_CHARS, _FAILURE_CHARS = 1900, 200


@dataclass(frozen=True, eq=False, slots=True)
class Fact:
    """A "task" is a user's message during its own turn; from the next turn on it is "user"."""

    kind: FactKind
    text: str
    thread: str
    item: TrackedItem
    start: int
    """Where `text` stands in the item in which it first appeared."""
    spans: Sequence[range]
    """The positions in the thread at which it was needed, in order."""
    call: int
    """The index of the first call that needed it."""


class Fate(NamedTuple):
    """The positions at which a fact was needed and out of view."""

    lost: Sequence[range] = ()
    at_risk: Sequence[range] = ()
    """A summary stood in its place, which may or may not give its sense."""

    @property
    def state(self) -> Literal["in view", "at risk", "lost"]:
        return "lost" if self.lost else "at risk" if self.at_risk else "in view"


_needed: WeakKeyDictionary[Inspection, list[Fact]] = WeakKeyDictionary()
_finders: WeakKeyDictionary[Inspection, dict[frozenset[str], Finder]] = WeakKeyDictionary()


def needed(inspection: Inspection) -> list[Fact]:
    """Those of the recording, in the order in which they were first needed."""
    recorded = inspection.recorded
    if recorded not in _needed:
        facts = (
            fact
            for name in recorded.session.threads
            for source in (words_said, failures, values_used, results_refetched)
            for fact in source(recorded, name)
        )
        _needed[recorded] = sorted(facts, key=lambda fact: fact.call)
    return _needed[recorded]


def in_view(inspection: Inspection, facts: Sequence[Fact]) -> list[bool]:
    """Whether each fact's text was somewhere in view at every call that needed it."""
    return [not gaps for gaps in _gaps(inspection, facts)]


def fates(inspection: Inspection, facts: Sequence[Fact]) -> list[Fate]:
    gaps = _gaps(inspection, facts)
    threads = {fact.thread for fact, own in zip(facts, gaps, strict=True) if own}
    covered = {name: summarised(inspection.session.threads[name].calls) for name in threads}
    losses = [own and without(own, covered[fact.thread]) for fact, own in zip(facts, gaps, strict=True)]
    return [Fate(lost, without(own, lost)) for own, lost in zip(gaps, losses, strict=True)]


def words_said(recorded: Inspection, thread: str) -> Iterator[Fact]:
    """A user's words are needed until the conversation is rewound past them or begun again."""
    transcript, items, visibility = recorded.transcript(thread), recorded.items(thread), recorded.visibility(thread)
    at_calls, indexes, turns = transcript.at_calls, transcript.thread.indexes, _turns(transcript)
    for position, stop in pairwise(turns):
        spoken = [
            [items.said[part.text] for part in message.parts if isinstance(part, Text) and part.text in items.said]
            for message in at_calls[position].new
            if message.from_user
        ]
        task = next(filter(None, reversed(spoken)), [])
        for item in dict.fromkeys(chain.from_iterable(spoken)):
            dropped = (
                at for at, visible in visibility.tracks[item] if visible.state == "gone" and at_calls[at].branched
            )
            end = next((at for at in dropped if at > position), len(at_calls))
            later = range(stop if item in task else position, end)
            if item in task:
                text, start = _opening(item.text, len(item.text))
                yield Fact("task", text, thread, item, start, [range(position, min(stop, end))], indexes[position])
            if later and item.arrived == position:
                text, start = _opening(item.text, _USER_CHARS)
                yield Fact("user", text, thread, item, start, [later], indexes[later.start])


def failures(recorded: Inspection, thread: str) -> Iterator[Fact]:
    """A failure is needed until the same call gives something else, or the conversation is rewound or begun again."""
    transcript, items = recorded.transcript(thread), recorded.items(thread)
    ends = [*(n for n, at_call in enumerate(transcript.at_calls) if at_call.branched), len(transcript.at_calls)]
    for same in items.by_signature.values():
        for item, following in zip(same, [*(item.arrived for item in same[1:]), ends[-1]], strict=True):
            if (result := item.tool_uses[0].result) and failed(result) and item.text.strip():
                span = range(item.arrived, min(following, ends[bisect_left(ends, item.arrived + 1)]))
                if span:
                    text, start = _opening(item.text, _FAILURE_CHARS)
                    yield Fact("failure", text, thread, item, start, [span], transcript.thread.indexes[item.arrived])


def results_refetched(recorded: Inspection, thread: str) -> Iterator[Fact]:
    """A result that the model went back for was needed whole at each call that did."""
    transcript, items = recorded.transcript(thread), recorded.items(thread)
    spans: dict[TrackedItem, list[range]] = {}
    for use in transcript.tool_uses if recorded.rereads else ():
        if use in recorded.rereads and use.asked is not None and (item := items.wanted(use)) and item.text:
            spans.setdefault(item, []).append(range(use.asked, use.asked + 1))
    for item, own in spans.items():
        yield Fact(
            "result", item.text, thread, item, 0, list(dict.fromkeys(own)), transcript.thread.indexes[own[0].start]
        )


def values_used(recorded: Inspection, thread: str, spans: Iterable[range] | None = None) -> Iterator[Fact]:
    """What the model wrote, in any reply or in those of `spans`, that had first appeared in a result."""
    transcript = recorded.transcript(thread)
    uses: dict[str, list[int]] = {}
    kinds: dict[str, ValueKind] = {}
    for position in range(len(transcript.at_calls)) if spans is None else chain.from_iterable(spans):
        for value, kind in dict(values(_written(transcript, position))).items():
            uses.setdefault(value, []).append(position)
            kinds[value] = kind
    # A path may be put together from a folder that the model knew and a name that a listing gave.
    names = {value: name for value in uses if "/" in value and "." in (name := value.rpartition("/")[2])}
    origins = _origins(recorded, thread, Finder({*uses, *names.values()})) if uses else {}
    positions: dict[str, set[int]] = {}
    for value, used in uses.items():
        for text in (value, names.get(value, "")):
            if text in origins and origins[text][0] <= used[0]:
                positions.setdefault(text, set()).update(used)
                break
    for text, own in positions.items():
        if item := origins[text][1]:
            when = [range(position, position + 1) for position in sorted(own)]
            first = transcript.thread.indexes[when[0].start]
            yield Fact(kinds.get(text, "path"), text, thread, item, item.text.find(text), when, first)


def _origins(recorded: Inspection, thread: str, finder: Finder) -> dict[str, tuple[int, TrackedItem | None]]:
    """Where each phrase first appeared: the position, and the item if it was in a result."""
    transcript, items = recorded.transcript(thread), recorded.items(thread)
    origins: dict[str, tuple[int, TrackedItem | None]] = {}
    for position, at_call in enumerate(transcript.at_calls):
        parts = (part for message in at_call.new for part in message.parts if isinstance(part, (Text, ToolCall)))
        texts: list[tuple[str, TrackedItem | None]] = [(text_of(part), None) for part in parts]
        if not position:
            texts += [(tool.raw.decode(errors="replace"), None) for tool in transcript.thread.calls[0].envelope.tools]
        for text, item in texts + [(items.of[use].text, items.of[use]) for use in items.arriving[position]]:
            for phrase in finder.within(text):
                origins.setdefault(phrase, (position, item))
    return origins


def _written(transcript: Transcript, position: int) -> str:
    """The text and arguments of a reply. Where a trace holds only requests, the next one shows it."""
    reply: Sequence[Message] = transcript.thread.calls[position].reply
    if not reply and position + 1 < len(transcript.at_calls):
        reply = [message for message in transcript.at_calls[position + 1].new if message.role == "assistant"]
    return "\n".join(text for m in reply for text in (m.text, *(call.arguments for call in m.tool_calls)))


def _turns(transcript: Transcript) -> list[int]:
    """The positions at which the user has just spoken, and the end."""
    at_calls = transcript.at_calls
    return sorted({len(at_calls), *(n for n, at_call in enumerate(at_calls) for m in at_call.new if m.from_user)})


def _opening(text: str, most: int) -> tuple[str, int]:
    """The text's first words, and where they start."""
    start, opening = len(text) - len(text.lstrip()), text.strip()
    return opening if len(opening) <= most else opening[:most].rsplit(None, 1)[0], start


def summarised(calls: Sequence[Call]) -> list[range]:
    """The positions at which a summary, readable or not, stands for earlier steps."""
    flags: list[bool] = []
    before: View = EMPTY
    summaries, marked = 0, False
    for call in calls:
        if not call.view_missing:
            _, removed, added = call.view.diff(before)
            summaries += sum(map(_is_summary, added)) - sum(map(_is_summary, removed))
            marked = marked or bool(call.compaction and len(added) < len(removed))
            before = call.view
        flags.append(marked or summaries > 0)
    return spans_where(enumerate(flags), len(flags))


def _is_summary(message: Message) -> bool:
    return message.origin == "summary" or any(map(is_compaction, message.parts))


def _gaps(inspection: Inspection, facts: Sequence[Fact]) -> list[Sequence[range]]:
    """Most facts are in view in their own items. Only if some are not is the rest of the view searched."""
    gaps: list[Sequence[range]] = []
    for fact in facts:
        visibility, end = inspection.visibility(fact.thread), fact.start + len(fact.text)
        track = ((at, visible.covers(fact.item, fact.start, end)) for at, visible in visibility.tracks[fact.item])
        gaps.append(without(fact.spans, spans_where(track, len(visibility.changes))))
    missing = [fact for fact, own in zip(facts, gaps, strict=True) if own and fact.kind != "result"]
    if threads := {fact.thread for fact in missing}:
        finders = _finders.setdefault(inspection.recorded, {})
        texts = frozenset(fact.text for fact in facts if fact.kind != "result")
        finder = finders.get(texts) or finders.setdefault(texts, Finder(texts))
        in_results = any(fact.item.kind == "result" for fact in missing)
        present = {name: _presence(inspection.visibility(name), finder, in_results) for name in threads}
        gaps = [
            own and without(own, present.get(fact.thread, {}).get(fact.text, ()))
            for fact, own in zip(facts, gaps, strict=True)
        ]
    return gaps


def _presence(visibility: Visibility, finder: Finder, in_results: bool) -> dict[str, list[range]]:
    """The positions at which each phrase is anywhere in view."""
    steps: dict[str, Counter[int]] = {}
    for position, change in enumerate(visibility.changes):
        for step, atoms in ((-1, change.removed), (1, change.added)):
            for atom in atoms:
                if in_results or type(atom) is not ToolResult:
                    for phrase in finder.within(text_of(atom)):
                        if phrase not in steps:
                            steps[phrase] = Counter()
                        steps[phrase][position] += step
    end = len(visibility.changes)
    return {phrase: spans_where(zip(own, accumulate(own.values()), strict=True), end) for phrase, own in steps.items()}
