"""The facts that a run needed, found with no model, and whether each was in view when it was needed."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice, pairwise, takewhile
from typing import Literal, NamedTuple

from msgspec import Struct

from sessions.analysis.changes import text_of, without_staying
from sessions.analysis.inspection import Inspection, once
from sessions.analysis.items import TrackedItem, TrackedItems
from sessions.analysis.mentions import Finder, ValueKind, admission, instructions, values
from sessions.analysis.ranges import spans_where, without
from sessions.analysis.rereads import RECENT
from sessions.analysis.steps import steps
from sessions.analysis.transcript import Transcript
from sessions.analysis.visibility import Visibility
from sessions.model import Message, Text, ToolCall, ToolResult

FactKind = Literal["task", "user", "instruction", "failure", "result"] | ValueKind

RECENT_TURNS = 2
"""For how many turns after its own a user's message is needed."""
USER_CHARS = 1900
"""How much of an earlier message of the user's is followed."""

_FAILURE_CHARS = 200

_Quote = tuple[str, int]
"""Some of an item's text, and where it starts there."""


class Fact(Struct, frozen=True, eq=False):
    """A "task" is a user's message during its own turn; in the next few it is "user"."""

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


@once
def needed(inspection: Inspection) -> list[Fact]:
    """Those of the recording, in the order in which they were first needed."""
    if inspection.simulated:
        return needed(inspection.recorded)
    sources = (words_said, failures, values_used, results_refetched, missed_aloud)
    facts = (fact for name in inspection.step_threads for source in sources for fact in source(inspection, name))
    return sorted(facts, key=lambda fact: fact.call)


def in_view(inspection: Inspection, facts: Sequence[Fact]) -> list[bool]:
    """Whether each fact's text was somewhere in view at every call that needed it."""
    return [not gaps for gaps in _gaps(inspection, facts)]


def fates(inspection: Inspection, facts: Sequence[Fact]) -> list[Fate]:
    found = []
    for fact, gaps in zip(facts, _gaps(inspection, facts), strict=True):
        lost = gaps and without(gaps, summarised(inspection, fact.thread))
        found.append(Fate(lost, without(gaps, lost)))
    return found


def _fact(kind: FactKind, quote: _Quote, transcript: Transcript, item: TrackedItem, spans: list[range]) -> Fact:
    text, start = quote
    return Fact(kind, text, transcript.thread.name, item, start, spans, transcript.thread.indexes[spans[0].start])


def _each(positions: Iterable[int]) -> list[range]:
    return [range(position, position + 1) for position in sorted(positions)]


def words_said(recorded: Inspection, thread: str) -> Iterator[Fact]:
    """A user's message is needed for its own turn and the next few, and an instruction in it from then on.

    None is needed once the conversation is rewound past it or begun again.
    """
    transcript, visibility = recorded.transcript(thread), recorded.visibility(thread)
    at_calls = transcript.at_calls
    turns = _turns(transcript)
    for turn, (position, stop) in enumerate(pairwise(turns)):
        spoken = _spoken(at_calls[position].new, recorded.items(thread))
        recent = turns[min(turn + 1 + RECENT_TURNS, len(turns) - 1)]
        for item in dict.fromkeys(chain.from_iterable(spoken)):
            gone = (at for at, visible in visibility.tracks[item] if visible.state == "gone" and at > position)
            end = next((at for at in gone if at_calls[at].branched), len(at_calls))
            is_task = item in spoken[-1]
            needs: list[tuple[FactKind, _Quote, range]] = []
            if is_task:
                needs.append(("task", _opening(item.text, len(item.text)), range(position, min(stop, end))))
            if item.arrived == position:
                later = range(stop if is_task else position, min(recent, end))
                needs.append(("user", _opening(item.text, USER_CHARS), later))
                needs += [("instruction", rule, range(position, end)) for rule in instructions(item.text[:USER_CHARS])]
            yield from (_fact(kind, quote, transcript, item, [span]) for kind, quote, span in needs if span)


def words_dropped(inspection: Inspection, thread: str) -> Iterator[Fact]:
    """Each message of the user's, at the calls where it is gone and no summary stands for it. None need be `needed`."""
    transcript, visibility = inspection.recorded.transcript(thread), inspection.visibility(thread)
    at_calls = transcript.at_calls
    for item in inspection.recorded.items(thread).said.values():
        gone = spans_where(((at, visible.state == "gone") for at, visible in visibility.tracks[item]), len(at_calls))
        dropped = list(takewhile(lambda span: not at_calls[span.start].branched, gone))
        if spans := dropped and without(dropped, summarised(inspection, thread)):
            yield _fact("user", _opening(item.text, USER_CHARS), transcript, item, spans)


def _spoken(messages: Sequence[Message], items: TrackedItems) -> list[list[TrackedItem]]:
    """The items of each message in which the user says something."""
    texts = (
        [part.text for part in message.parts if isinstance(part, Text)] for message in messages if message.from_user
    )
    return [said for own in texts if (said := [items.said[text] for text in own if text in items.said])]


def failures(recorded: Inspection, thread: str) -> Iterator[Fact]:
    """A failure is needed for a while, unless its tool then succeeds or the same call gives something else."""
    transcript, items, outcomes = recorded.transcript(thread), recorded.items(thread), recorded.outcomes
    count = len(transcript.at_calls)
    rewound = count
    # Going backwards, these hold the next position at which each tool succeeds, and each call gives something new.
    succeeds: dict[str, int] = {}
    changes: dict[str, int] = {}
    for position in reversed(range(count)):
        arriving = dict.fromkeys(items.of[use] for use in items.arriving[position])
        for item in arriving:
            if item.arrived == position and outcomes.failed(item) and item.text.strip():
                stop = min(
                    position + RECENT, rewound, succeeds.get(item.tool, count), changes.get(item.signature, count)
                )
                yield _fact("failure", _opening(item.text, _FAILURE_CHARS), transcript, item, [range(position, stop)])
        for item in arriving:
            if not outcomes.failed(item):
                succeeds[item.tool] = position
            if item.arrived == position:
                changes[item.signature] = position
        if transcript.at_calls[position].branched:
            rewound = position


def results_refetched(recorded: Inspection, thread: str) -> Iterator[Fact]:
    """A result that the model went back for was needed whole at each call that did."""
    transcript = recorded.transcript(thread)
    positions: dict[TrackedItem, set[int]] = {}
    for use in transcript.tool_uses if recorded.missed else ():
        if use.asked is not None and (item := recorded.missed.get(use)) and item.text:
            positions.setdefault(item, set()).add(use.asked)
    for item, own in positions.items():
        yield _fact("result", (item.text, 0), transcript, item, _each(own))


def missed_aloud(recorded: Inspection, thread: str) -> Iterator[Fact]:
    """A model that says it has lost something needed some of what had been cut or dropped. The newest of it counts."""
    transcript, visibility = recorded.transcript(thread), recorded.visibility(thread)
    for position, call in enumerate(transcript.thread.calls if transcript.compacted else ()):
        if not call.replayed and any(admission(message.text) is not None for message in call.reply):
            earlier = (item for item in reversed(recorded.items(thread).all) if item.arrived < position and item.text)
            lacking = (item for item in earlier if visibility.at(item, position).state in ("cut", "gone"))
            for item in islice(lacking, RECENT):
                yield _fact("result", (item.text, 0), transcript, item, _each([position]))


def values_used(recorded: Inspection, thread: str, spans: Iterable[range] | None = None) -> Iterator[Fact]:
    """What the model wrote, in any reply or in those of `spans`, that a result or the user had given it."""
    transcript = recorded.transcript(thread)
    uses: dict[str, list[int]] = {}
    kinds: dict[str, ValueKind] = {}
    for position in range(len(transcript.at_calls)) if spans is None else chain.from_iterable(spans):
        for value, kind in dict(values(_written(transcript, position))).items():
            uses.setdefault(value, []).append(position)
            kinds[value] = kind
    # A path may be put together from a folder that the model knew and a name that a listing gave.
    names = {value: name for value in uses if "/" in value and any(values(name := value.rpartition("/")[2]))}
    origins = _origins(recorded, thread, Finder({*uses, *names.values()})) if uses else {}
    positions: dict[str, set[int]] = {}
    for value, used in uses.items():
        for text in (value, names.get(value, "")):
            if text in origins and origins[text][0] <= used[0]:
                positions.setdefault(text, set()).update(used)
                break
    turns = _turns(transcript)
    for text, own in positions.items():
        item = origins[text][1]
        if item and not _in_own_turn(item, turns, max(own)):
            yield _fact(kinds.get(text, "path"), (text, item.text.find(text)), transcript, item, _each(own))


def _in_own_turn(item: TrackedItem, turns: Sequence[int], position: int) -> bool:
    """Whether the item is a user's message that is still the task at this position, and so is needed whole."""
    return item.kind == "user" and position < turns[bisect_right(turns, item.arrived)]


def _origins(recorded: Inspection, thread: str, finder: Finder) -> dict[str, tuple[int, TrackedItem | None]]:
    """Where each phrase first appeared: the position, and the item if it was in a result or the user's words."""
    transcript, items = recorded.transcript(thread), recorded.items(thread)
    origins: dict[str, tuple[int, TrackedItem | None]] = {}
    for position, at_call in enumerate(transcript.at_calls):
        parts = (part for message in at_call.new for part in message.parts if isinstance(part, (Text, ToolCall)))
        texts: list[tuple[str, TrackedItem | None]] = [(text, items.said.get(text)) for text in map(text_of, parts)]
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


def _opening(text: str, most: int) -> _Quote:
    """The text's first words."""
    start, opening = len(text) - len(text.lstrip()), text.strip()
    return opening if len(opening) <= most else opening[:most].rsplit(None, 1)[0], start


@once
def summarised(inspection: Inspection, thread: str) -> list[range]:
    """The positions at which a summary, readable or not, stands for earlier steps."""
    states = []
    summaries = 0
    for step in steps(inspection)[thread]:
        _, removed, added = step.change
        if step.call.compaction and len(added) < len(removed):  # from here on, though the summary may not show
            states.append((step.position, True))
            break
        left, joined = without_staying(removed, added)
        summaries += sum(message.is_summary for message in joined) - sum(message.is_summary for message in left)
        states.append((step.position, summaries > 0))
    return spans_where(states, len(inspection.session.threads[thread].calls))


def _gaps(inspection: Inspection, facts: Sequence[Fact]) -> list[Sequence[range]]:
    """Most facts are in view in their own items. Only if some are not is the rest of the view searched."""
    gaps: list[Sequence[range]] = []
    for fact in facts:
        visibility, end = inspection.visibility(fact.thread), fact.start + len(fact.text)
        track = ((at, visible.covers(fact.item, fact.start, end)) for at, visible in visibility.tracks[fact.item])
        gaps.append(without(fact.spans, spans_where(track, len(visibility.changes))))
    missing = [fact for fact, own in zip(facts, gaps, strict=True) if own and fact.kind != "result"]
    if threads := {fact.thread for fact in missing}:
        finder = _finder(inspection.recorded, frozenset(fact.text for fact in facts if fact.kind != "result"))
        in_results = any(fact.item.kind == "result" for fact in missing)
        present = {name: _presence(inspection.visibility(name), finder, in_results) for name in threads}
        gaps = [
            own and without(own, present.get(fact.thread, {}).get(fact.text, ()))
            for fact, own in zip(facts, gaps, strict=True)
        ]
    return gaps


@once
def _finder(_recorded: Inspection, phrases: frozenset[str]) -> Finder:
    """A finder remembers the texts that it has searched, so all simulations share it."""
    return Finder(phrases)


def _presence(visibility: Visibility, finder: Finder, in_results: bool) -> dict[str, list[range]]:
    """The positions at which each phrase is anywhere in view."""
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for position, change in enumerate(visibility.changes):
        for step, atoms in ((-1, change.removed), (1, change.added)):
            for atom in atoms:
                if in_results or type(atom) is not ToolResult:
                    for phrase in finder.within(text_of(atom)):
                        counts[phrase][position] += step
    end = len(visibility.changes)
    return {phrase: spans_where(zip(own, accumulate(own.values()), strict=True), end) for phrase, own in counts.items()}
