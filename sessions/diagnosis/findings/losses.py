"""What a call needed and could not see: `lost_task` and `lost_fact`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sessions.analysis.facts import Fact, fates, in_view, needed, summarised, values_used, words_said
from sessions.analysis.inspection import Inspection
from sessions.analysis.ranges import spans_where, without
from sessions.diagnosis.findings.causes import Cause
from sessions.diagnosis.findings.finding import Evidence, Finding
from sessions.diagnosis.findings.phrasing import follows_secret_name, named, quoted, some, tense
from sessions.remedy import Remedy
from sessions.words import call_numbers, counted


class _Loss(NamedTuple):
    fact: Fact
    spans: Sequence[range]


def losses(inspection: Inspection) -> Iterator[Finding]:
    suspects = needed(inspection) if inspection.simulated else _suspects(inspection)
    facts = [fact for fact in suspects if fact.kind != "result"]  # those are told as `reread`
    groups: dict[tuple[bool, bool], list[_Loss]] = {}
    for fact, fate in zip(facts, fates(inspection, facts), strict=True):
        if fate.state != "in view":
            groups.setdefault((fact.kind == "task", bool(fate.lost)), []).append(_Loss(fact, fate.lost or fate.at_risk))
    for (task, lost), group in groups.items():
        yield (_lost_task if task else _lost_facts)(inspection, group, lost)


def _suspects(recorded: Inspection) -> Iterator[Fact]:
    """The facts worth checking in a recording.

    A value that the model used after a real summary evidently came through. A failure that was lost and then met
    again is a `loop`.
    """
    for name, thread in recorded.session.threads.items():
        if not recorded.transcript(name).compacted:
            continue
        view_counts, summaries = recorded.visibility(name).view_counts, summarised(thread.calls)
        lacking = spans_where(((n, counts.cut + counts.gone) for n, counts in enumerate(view_counts)), len(view_counts))
        yield from words_said(recorded, name)
        yield from values_used(recorded, name, without(lacking, summaries))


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


def _lost_task(inspection: Inspection, group: Sequence[_Loss], lost: bool) -> Finding:
    calls, (fact, spans) = _calls(inspection, group), group[0]
    visible = inspection.visibility(fact.thread).at(fact.item, spans[0].start)
    state = (
        f"cut to {visible.shown:,} of {len(fact.item.text):,} characters" if visible.state == "cut" else "out of view"
    )
    others = f", and so {tense(inspection, 'was', 'be')} that of {counted(len(group) - 1, 'later turn')}"
    return Finding(
        cause=Cause.TASK_DROPPED,
        remedy=Remedy.KEEP_TASK,
        severity="problem" if lost else "hint",
        calls=calls,
        explanation=f"The task, {quoted(fact.text)}, {tense(inspection, 'was', 'be')} "
        f"{state if lost else 'left to a summary'}{others if len(group) > 1 else ''}.",
        cost=f"At {call_numbers(calls)} the model {tense(inspection, 'worked', 'work')} without the user's own words.",
        fix="Send the current question word for word at every call, whatever else is compacted.",
        evidence=_evidence(inspection, group[0]),
    )


def _lost_facts(inspection: Inspection, group: Sequence[_Loss], lost: bool) -> Finding:
    """It is a problem when the model used a value that it could not see, or the settings hide what the run showed."""
    facts = [loss.fact for loss in group]
    if inspection.simulated:
        grave = {fact for fact, seen in zip(facts, in_view(inspection.recorded, facts), strict=True) if seen}
    else:
        grave = {fact for fact in facts if fact.kind in ("id", "timestamp")}
    group = sorted(group, key=lambda loss: loss.fact not in grave)
    calls = _calls(inspection, group)
    names = some([loss.fact for loss in group], "fact", _described, most=1)
    were = tense(inspection, "was" if len(group) == 1 else "were", "be")
    return Finding(
        cause=Cause.FACT_DROPPED,
        remedy=Remedy.KEEP_MORE_HISTORY,
        severity="problem" if lost and grave else "hint",
        calls=calls,
        explanation=f"At {call_numbers(calls)}, {names} {were} "
        f"{'out of view' if lost else 'at risk, left to a summary,'} when needed.",
        cost=f"The model {tense(inspection, 'had', 'have')} to "
        f"{'guess or do without' if lost else 'rely on what the summary kept'}.",
        evidence=_evidence(inspection, group[0]),
    )


def _described(fact: Fact) -> str:
    if fact.kind == "user":
        return f"the user's message {quoted(fact.text, 50)}"
    source, text = named(fact.item.tool_uses[0].call), fact.item.text
    if fact.kind == "failure":
        return f"the failure of {source}"
    # A value is quoted only if it cannot be a piece of a secret.
    before, after = text[fact.start - 1 : fact.start], text[fact.start + len(fact.text) :][:1]
    plain = fact.kind == "timestamp" or (fact.kind == "path" and "." in fact.text[-6:])
    if (plain or not ({before, after} & set("/+@:") or after == "=")) and not follows_secret_name(text, fact.start):
        return f"the {fact.kind} {quoted(fact.text, 100)} from {source}"
    return f"{'an' if fact.kind == 'id' else 'a'} {fact.kind} from {source}"
