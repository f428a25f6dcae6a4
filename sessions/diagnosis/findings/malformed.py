"""Requests that are not what the conversation called for: pairs split, reasoning left out, history sent twice."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from sessions.analysis.inspection import Inspection
from sessions.analysis.labels import describe
from sessions.analysis.refusals import Refusal, refusals
from sessions.analysis.steps import Step, is_as_sent, steps
from sessions.diagnosis.findings.causes import Cause
from sessions.diagnosis.findings.finding import Evidence, Finding
from sessions.diagnosis.findings.phrasing import brief, calls_opening, tense
from sessions.model import Message, ToolCall, is_reasoning
from sessions.remedy import Remedy
from sessions.words import call_numbers, counted

_FLAWS = {
    "orphan": (Cause.PAIR_SPLIT, Remedy.KEEP_PAIRS, ""),
    "separated": (Cause.PAIR_SEPARATED, None, "Send all the results of a reply first, and other messages after them."),
    "thinking": (
        Cause.THINKING_UNBOUND,
        None,
        "Leave the thinking blocks out after compacting, or ask the API to drop those that no longer fit.",
    ),
}
_REASONING_BY_REFERENCE = re.compile(rb'"(reasoning\w*|thought_?[sS]ignature)": ?["\[]|"item_reference"')


def refused_requests(inspection: Inspection) -> Iterator[Finding]:
    for flaw, (cause, remedy, fix) in _FLAWS.items():
        if not (found := [refusal for refusal in refusals(inspection) if refusal.flaw == flaw]):
            continue
        calls, part = tuple(refusal.call for refusal in found), found[0].part
        accepted = not inspection.simulated and all(inspection.session.calls[index].usage for index in calls)
        yield Finding(
            cause=cause,
            severity="hint" if accepted and flaw == "separated" else "problem",
            calls=calls,
            explanation=f"{calls_opening(calls)} {tense(inspection, 'sent', 'send')} {_flaw_in_words(found[0])}.",
            cost=_verdict(inspection, calls),
            remedy=remedy,
            fix=fix,
            evidence=Evidence(calls[0], None, part.id if part else None),
        )


def _flaw_in_words(refusal: Refusal) -> str:
    part = refusal.part
    if part is None:
        return "a thinking block back after the messages before it had changed"
    if isinstance(part, ToolCall):
        return f"the tool call {describe(part)} without its result (id {brief(part.id)})"
    result = f"a result of {brief(part.name) or 'a tool'}"
    if refusal.flaw == "separated":
        return f"another message between {result} and its tool call (id {brief(part.id)})"
    return f"{result} without the tool call that it answers (id {brief(part.id)})"


def _verdict(inspection: Inspection, calls: Sequence[int]) -> str:
    if inspection.simulated:
        return "The provider would refuse such a request."
    refused = [index for index in calls if inspection.session.calls[index].error]
    return f"The provider refused {call_numbers(refused)}." if refused else "Most providers refuse such a request."


def reasoning_dropped(inspection: Inspection) -> Iterator[Finding]:
    recorded = inspection.recorded
    as_sent = (step for own in steps(recorded).values() for step in own if is_as_sent(recorded, step.call))
    if not (calls := tuple(sorted(step.call_index for step in as_sent if _lacks_reasoning(step)))):
        return
    refused = [index for index in calls if recorded.session.calls[index].status == 400]
    yield Finding(
        cause=Cause.REASONING_DROPPED,
        severity="problem" if refused else "hint",
        calls=calls,
        explanation=f"{calls_opening(calls)} sent back the model's tool calls without the reasoning that led to them.",
        cost=_verdict(recorded, refused) if refused else "The model had to work out its plan again at each step.",
        fix="Within a turn, send each reply back whole, with its reasoning.",
        evidence=Evidence(calls[0]),
    )


def _lacks_reasoning(step: Step) -> bool:
    """Whether it sends the results of a reply that reasoned, and that reply without its reasoning."""
    before, added = step.before, step.change.added
    if before is None or step.call.held or not added or added[-1].role != "tool":
        return False
    if not before.tool_calls or not any(is_reasoning(part) for message in before.reply for part in message.parts):
        return False
    if not any(message.tool_calls for message in added):
        return False
    return not any(
        any(map(is_reasoning, message.parts)) or _REASONING_BY_REFERENCE.search(message.raw or b"")
        for message in added
        if message.role != "tool"
    )


def history_twice(inspection: Inspection) -> Iterator[Finding]:
    recorded = inspection.recorded
    extras = dict(extra for own in steps(recorded).values() for extra in _extra_replies(own))
    if not (calls := tuple(sorted(extras))):
        return
    worst = max(calls, key=extras.__getitem__)
    yield Finding(
        cause=Cause.HISTORY_TWICE,
        severity="problem",
        calls=calls,
        explanation=f"{calls_opening(calls)} sent earlier turns more than once.",
        cost=f"Among the {counted(len(recorded.session.calls[worst].view), 'message')} of call {worst + 1}, "
        f"the model's own replies had {counted(extras[worst], 'duplicate')}.",
        fix="Keep the history in one place: if a session or checkpointer holds it, pass only the new message.",
        evidence=Evidence(calls[0]),
    )


def _extra_replies(own: Sequence[Step]) -> Iterator[tuple[int, int]]:
    """Each call whose view holds replies more often than the model wrote them, with the number of extra copies."""
    written: dict[str, int] = defaultdict(int)
    in_view: dict[str, int] = defaultdict(int)
    extra: dict[str, int] = {}
    for step in own:
        is_unlogged = step.before is None or not (step.before.reply or step.before.error)
        for change, messages in ((-1, step.change.removed), (1, step.change.added)):
            for mark in _reply_marks(messages):
                in_view[mark] += change
                if is_unlogged and change > 0:  # what the model wrote is known only from the requests
                    written[mark] += 1
                if in_view[mark] > written[mark] > 0:
                    extra[mark] = in_view[mark] - written[mark]
                else:
                    extra.pop(mark, None)
        if extra:
            yield step.call_index, sum(extra.values())
        for mark in _reply_marks(step.call.reply):
            written[mark] += 1


def _reply_marks(messages: Iterable[Message]) -> Iterator[str]:
    """What tells each reply from others: the id of its first tool call, or else its text."""
    for message in messages:
        if message.role == "assistant" and not message.generated:
            calls = message.tool_calls
            if mark := calls[0].id if calls else message.text.strip():
                yield mark
