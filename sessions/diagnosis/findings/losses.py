"""What a call needed and could not see: the task, the system prompt, a standing instruction or another fact."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import compress, islice
from typing import Literal, NamedTuple

from sessions.analysis.facts import (
    USER_CHARS,
    Fact,
    fates,
    in_view,
    needed,
    summarised,
    values_used,
    words_dropped,
    words_said,
)
from sessions.analysis.inspection import Inspection
from sessions.analysis.mentions import holds_for_good, letters_lacking, only_asks, share_kept, tells_something
from sessions.analysis.ranges import spans_where, without
from sessions.analysis.rereads import RECENT
from sessions.analysis.steps import Step, is_as_sent, steps
from sessions.diagnosis.findings.causes import Cause
from sessions.diagnosis.findings.finding import Evidence, Finding
from sessions.diagnosis.findings.phrasing import calls_opening, quoted, some, tense
from sessions.model import Call, Message
from sessions.previews import preview
from sessions.remedy import Remedy
from sessions.simulation.surroundings import PLACEHOLDER
from sessions.words import call_numbers, counted, listed

KEPT_SHARE = 0.6
"""A summary that has this share of a message's longer words is taken to give its sense."""
LEAST_LETTERS = 10
"""A message that adds fewer to the user's latest one is a greeting, a "go on", or the same request as that."""
_MESSAGES_WEIGHED = 30
"""A long chat drops many messages. Those to quote are chosen among the first."""

_How = Literal["gone", "left out", "at risk"]
"""Nothing stands in its place; a real summary does, and lacks it; a summary that cannot be read does."""
_STATES: dict[_How, str] = {"gone": "out of view", "left out": "left out of a summary", "at risk": "left to a summary"}


class _Loss(NamedTuple):
    fact: Fact
    spans: Sequence[range]
    how: _How


def losses(inspection: Inspection) -> Iterator[Finding]:
    """For each sort of fact, one finding on those that fared worst."""
    suspects = needed(inspection) if inspection.simulated else _suspects(inspection)
    facts = [fact for fact in suspects if fact.kind != "result"]  # those are told as re-reads
    read = cache(_summary_in)
    found: list[_Loss] = []
    for fact, fate in zip(facts, fates(inspection, facts), strict=True):
        if fate.lost:
            found.append(_Loss(fact, fate.lost, "gone"))
        elif fate.at_risk and (loss := _under_summary(inspection, fact, fate.at_risk, read)):
            found.append(loss)
    groups = (
        (_lost_task, [loss for loss in found if loss.fact.kind == "task"]),
        (_lost_instructions, [loss for loss in found if loss.fact.kind == "instruction"]),
        (_lost_facts, [loss for loss in found if loss.fact.kind not in ("task", "instruction")]),
    )
    for describe, group in groups:
        if group:
            worst = min((loss.how for loss in group), key=list(_STATES).index)
            yield describe(inspection, [loss for loss in group if loss.how == worst])


def _suspects(recorded: Inspection) -> Iterator[Fact]:
    """The facts worth checking in a recording.

    A value that the model used after a real summary evidently came through. A failure that was lost and then met
    again is a loop.
    """
    for name in recorded.step_threads:
        if not recorded.transcript(name).compacted:
            continue
        view_counts, summaries = recorded.visibility(name).view_counts, summarised(recorded, name)
        lacking = spans_where(((n, counts.cut + counts.gone) for n, counts in enumerate(view_counts)), len(view_counts))
        yield from words_said(recorded, name)
        yield from values_used(recorded, name, without(lacking, summaries))


def _under_summary(
    inspection: Inspection, fact: Fact, spans: Sequence[range], read: Callable[[Call], str]
) -> _Loss | None:
    """`None` if the summaries that took the fact's place give its sense. The first and the last are read.

    An instruction about one job may rightly be left out once that is done.
    """
    if not inspection.simulated and fact.kind not in ("task", "instruction"):
        return None
    calls = inspection.session.threads[fact.thread].calls
    summaries = {at: read(calls[at]) for at in (spans[0].start, spans[-1].stop - 1)}
    if inspection.simulated and any(PLACEHOLDER in summary for summary in summaries.values()):
        return _Loss(fact, spans, "at risk")
    is_lasting = fact.kind == "task" or holds_for_good(fact.text)
    for position, summary in summaries.items() if fact.kind in ("task", "instruction") else ():
        if not is_lasting and position - fact.item.arrived > RECENT:
            return None
        if not summary:
            return None if inspection.simulated else _Loss(fact, spans, "at risk")
        if share_kept(fact.text, summary) < KEPT_SHARE:
            return _Loss(fact, without(spans, [range(position)]), "left out")
    return None


def _summary_in(call: Call) -> str:
    return "\n".join(message.text for message in call.view if message.is_summary)


def _calls(inspection: Inspection, group: Sequence[_Loss]) -> tuple[int, ...]:
    calls: list[int] = []
    reached: dict[str, int] = {}
    for start, stop, thread in sorted((s.start, s.stop, loss.fact.thread) for loss in group for s in loss.spans):
        calls += inspection.session.threads[thread].indexes[max(start, reached.get(thread, 0)) : stop]
        reached[thread] = max(stop, reached.get(thread, 0))
    return tuple(sorted(calls))


def _evidence(inspection: Inspection, loss: _Loss) -> Evidence:
    index = inspection.session.threads[loss.fact.thread].indexes[loss.spans[0].start]
    return Evidence(index, loss.fact.item, loss.fact.text.partition("\n")[0][:200])


def _is_unremarkable(inspection: Inspection, how: _How) -> bool:
    """A real summary that cannot be read is no sign that anything was lost."""
    return how == "at risk" and not inspection.simulated


def _lost_task(inspection: Inspection, group: Sequence[_Loss]) -> Finding:
    calls, (fact, spans, how) = _calls(inspection, group), group[0]
    visible = inspection.visibility(fact.thread).at(fact.item, spans[0].start)
    state = _STATES[how]
    if how == "gone" and visible.state == "cut":
        state = f"cut to {visible.shown:,} of {len(fact.item.text):,} characters"
    was = tense(inspection, "was", "be")
    others = f", and the same goes for {counted(len(group) - 1, 'later turn')}" if len(group) > 1 else ""
    return Finding(
        cause=Cause.TASK_DROPPED,
        severity="problem" if how == "gone" else "hint",
        calls=calls,
        explanation=f"The task, {quoted(fact.text)}, {was} {state}{others}.",
        cost=f"At {call_numbers(calls)} the model {tense(inspection, 'worked', 'work')} without the user's own words.",
        remedy=Remedy.KEEP_TASK,
        evidence=_evidence(inspection, group[0]),
        minor=_is_unremarkable(inspection, how),
    )


def _lost_instructions(inspection: Inspection, group: Sequence[_Loss]) -> Finding:
    calls, how = _calls(inspection, group), group[0].how
    names = some([loss.fact for loss in group], "instruction", _quoted_in_place, most=2)
    noun, was, it = ("instruction", "was", "it") if len(group) == 1 else ("instructions", "were", "them")
    unreplaced = f", with no summary to stand for {it}" if how == "gone" else ""
    return Finding(
        cause=Cause.INSTRUCTION_DROPPED,
        severity="hint" if how == "at risk" else "problem",
        calls=calls,
        explanation=f"The user's {noun} {names} {tense(inspection, was, 'be')} {_STATES[how]}{unreplaced}.",
        cost=f"At {call_numbers(calls)} the model {tense(inspection, 'worked', 'work')} without {it}.",
        remedy=Remedy.KEEP_INSTRUCTIONS,
        evidence=_evidence(inspection, group[0]),
        minor=_is_unremarkable(inspection, how),
    )


def _weight_of(inspection: Inspection, facts: Sequence[Fact]) -> tuple[set[Fact], set[Fact]]:
    """The facts whose loss is a problem, and those whose loss is worth a word.

    It is a problem when the model used a value that it could not see, or the settings hide what the run showed. An
    earlier request that has had its answer is not missed.
    """
    facts = [fact for fact in facts if fact.kind != "user" or tells_something(fact.text)]
    if inspection.simulated:
        seen = list(compress(facts, in_view(inspection.recorded, facts)))
        return {fact for fact in seen if fact.kind != "user"}, set(seen)
    grave = {fact for fact in facts if fact.kind in ("id", "timestamp") and inspection.session.exact}
    return grave, grave | {fact for fact in facts if fact.kind == "user"}


def _lost_facts(inspection: Inspection, group: Sequence[_Loss]) -> Finding:
    gone = group[0].how == "gone"
    grave, telling = _weight_of(inspection, [loss.fact for loss in group])
    group = [loss for loss in group if loss.fact in (grave or telling)] or group
    calls = _calls(inspection, group)
    names = some([loss.fact for loss in group], "fact", _described, most=1)
    were = tense(inspection, "was" if len(group) == 1 else "were", "be")
    first = group[0]
    was_cut = inspection.visibility(first.fact.thread).at(first.fact.item, first.spans[0].start).state == "cut"
    return Finding(
        cause=Cause.FACT_DROPPED,
        severity="problem" if gone and grave else "hint",
        calls=calls,
        explanation=f"At {call_numbers(calls)}, {names} {were} "
        f"{'out of view' if gone else 'at risk, left to a summary,'} when needed.",
        cost=f"The model {tense(inspection, 'had', 'have')} to "
        f"{'guess or do without' if gone else 'rely on what the summary kept'}.",
        remedy=Remedy.KEEP_MORE_OF_EACH_RESULT if was_cut and first.fact.item.tool_uses else Remedy.KEEP_MORE_HISTORY,
        evidence=_evidence(inspection, first),
        minor=not telling,
    )


def messages_dropped(inspection: Inspection) -> Iterator[Finding]:
    """No wording shows whether the user's words still hold, so the loss of any that say something is worth a hint."""
    threads = inspection.recorded.step_threads
    facts = [fact for name in threads for fact in islice(_saying_something(inspection, name), _MESSAGES_WEIGHED)]
    group = [
        _Loss(fact, fate.lost, "gone") for fact, fate in zip(facts, fates(inspection, facts), strict=True) if fate.lost
    ]
    if not group:
        return
    group.sort(key=lambda loss: (not tells_something(loss.fact.text), loss.fact.text.endswith("?")))
    calls = _calls(inspection, group)
    quotes = [quoted(loss.fact.text, 100) for loss in group[:3]]
    names = listed([*quotes, "others"] if len(group) > len(quotes) else quotes)
    noun, was, it = ("message", "was", "it") if len(group) == 1 else ("messages", "were", "them")
    yield Finding(
        cause=Cause.MESSAGE_DROPPED,
        severity="hint",
        calls=calls,
        explanation=f"The user's {noun} {names} {tense(inspection, was, 'be')} out of view, "
        f"with no summary to stand for {it}.",
        cost=f"At {call_numbers(calls)} the model {tense(inspection, 'went', 'go')} on without {it}, "
        "which matters if those words still held.",
        remedy=Remedy.KEEP_INSTRUCTIONS,
        evidence=_evidence(inspection, group[0]),
    )


def _saying_something(inspection: Inspection, thread: str) -> Iterator[Fact]:
    """The dropped messages that say more than the one that the user had sent last when they went."""
    if not (inspection.simulated or inspection.transcript(thread).compacted):
        return
    said = list(inspection.recorded.items(thread).said.values())
    for fact in words_dropped(inspection, thread):
        latest = said[bisect_right(said, fact.spans[0].start, key=lambda item: item.arrived) - 1]
        is_spent = only_asks(fact.text) or letters_lacking(fact.text, latest.text[:USER_CHARS]) < LEAST_LETTERS
        if not is_spent or tells_something(fact.text):
            yield fact


def _quoted_in_place(fact: Fact) -> str:
    """A fact's text, unless the words around it show it to be a secret or a piece of one."""
    in_place = preview(fact.item.text, len(fact.text) + 2, max(0, fact.start))
    return quoted(fact.text, 100) if " ".join(fact.text.split()) in in_place else "“…”"


def _described(fact: Fact) -> str:
    if fact.kind == "user":
        return f"the user's message {quoted(fact.text, 50)}"
    source = fact.item.label if fact.item.tool_uses else "the user"
    if fact.kind == "failure":
        return f"the failure of {source}"
    return f"the {fact.kind} {_quoted_in_place(fact)} from {source}"


def system_dropped(inspection: Inspection) -> Iterator[Finding]:
    found = [
        (step.call_index, prompt)
        for own in steps(inspection).values()
        for step, prompt in _without_system_prompt(own)
        if inspection.simulated or is_as_sent(inspection, step.call)
    ]
    if not found:
        return
    calls, (index, prompt) = tuple(sorted(index for index, _ in found)), found[0]
    yield Finding(
        cause=Cause.SYSTEM_DROPPED,
        severity="problem",
        calls=calls,
        explanation=f"{calls_opening(calls)} {tense(inspection, 'lacked', 'lack')} the system prompt, "
        f"{quoted(prompt.text)}.",
        cost=f"The model {tense(inspection, 'worked', 'work')} without its instructions.",
        remedy=Remedy.KEEP_SYSTEM_PROMPT,
        evidence=Evidence(index, None, prompt.text.partition("\n")[0][:200]),
    )


def _without_system_prompt(own: Sequence[Step]) -> Iterator[tuple[Step, Message]]:
    """Each step with no system prompt, and the one that its agent had. Other tools mean another agent."""
    count = 0
    prompt: Message | None = None
    for step in own:
        joined = _prompts(step.change.added)
        count += len(joined) - len(_prompts(step.change.removed))
        if joined and step.change.kept == 0 and step.change.added[0] is joined[0]:
            prompt = joined[0]
        elif not count and prompt and step.before and _tool_names(step.before) != _tool_names(step.call):
            prompt = None
        if prompt and not count:
            yield step, prompt


def _prompts(messages: Sequence[Message]) -> list[Message]:
    return [message for message in messages if message.role == "system" and not message.generated]


def _tool_names(call: Call) -> set[str]:
    return {tool.name for tool in call.envelope.tools}
