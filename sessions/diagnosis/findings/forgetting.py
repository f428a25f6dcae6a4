"""A model, or a harness, that says itself that it has lost something."""

from collections.abc import Iterator

from sessions.analysis.facts import in_view, missed_aloud
from sessions.analysis.inspection import Inspection
from sessions.analysis.mentions import admission
from sessions.analysis.steps import steps
from sessions.diagnosis.findings.causes import Cause
from sessions.diagnosis.findings.finding import Evidence, Finding
from sessions.diagnosis.findings.phrasing import quoted, quoted_at, some, tense
from sessions.remedy import Remedy


def said_forgotten(inspection: Inspection) -> Iterator[Finding]:
    recorded = inspection.recorded
    facts = [fact for name in recorded.step_threads for fact in missed_aloud(recorded, name)]
    lost = [fact for fact, seen in zip(facts, in_view(inspection, facts), strict=True) if not seen]
    if not lost:
        return
    first = lost[0]
    reply = "\n".join(message.text for message in recorded.session.calls[first.call].reply)
    names = some([fact.item for fact in lost if fact.call == first.call], "message", lambda item: item.label, most=2)
    was_cut = inspection.visibility(first.thread).at(first.item, first.spans[0].start).state == "cut"
    yield Finding(
        cause=Cause.SAID_FORGOTTEN,
        severity="problem",
        calls=tuple(sorted({fact.call for fact in lost})),
        explanation=f"At call {first.call + 1} the model wrote {quoted_at(reply, admission(reply) or 0, 80)}.",
        cost=f"By then compaction {tense(inspection, 'had', 'have')} cut or dropped {names}.",
        remedy=Remedy.KEEP_MORE_OF_EACH_RESULT if was_cut else Remedy.KEEP_MORE_HISTORY,
        evidence=Evidence(first.call, first.item),
    )


def empty_summaries(inspection: Inspection) -> Iterator[Finding]:
    for words, why in inspection.harness.empty_summaries.items():
        calls = sorted(
            step.call_index
            for own in steps(inspection).values()
            for step in own
            if any(message.is_summary and message.text.endswith(words) for message in step.change.added)
        )
        if calls:
            yield Finding(
                cause=Cause.EMPTY_SUMMARY,
                severity="problem",
                calls=tuple(calls),
                explanation=f"From call {calls[0] + 1}, only {quoted(words)} {tense(inspection, 'stood', 'stand')} "
                "for the earlier conversation.",
                cost=why,
                remedy=Remedy.KEEP_TASK,
                evidence=Evidence(calls[0], None, words),
            )
