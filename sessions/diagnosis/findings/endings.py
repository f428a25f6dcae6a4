"""Replies and runs that stop short."""

import re
from collections.abc import Iterator, Sequence

from sessions.analysis.inspection import Inspection
from sessions.analysis.labels import describe
from sessions.analysis.steps import is_as_sent
from sessions.diagnosis.findings.causes import Cause
from sessions.diagnosis.findings.finding import Evidence, Finding
from sessions.diagnosis.findings.phrasing import amount, brief, quoted
from sessions.errors import RERUN_STOPPED
from sessions.model import Call
from sessions.remedy import Remedy
from sessions.words import call_numbers, counted

_FINISHES = re.compile(
    r"(?<![a-z])(final|finish|submit|answer|respond|complete|done|exit|terminate|transfer|hand_?off|escalate)", re.I
)
_MAY_FINISH = re.compile(r"respon|result|output", re.I)
"""How a tool may be named whose arguments are the answer."""


def cut_replies(inspection: Inspection) -> Iterator[Finding]:
    """A probe asks for one token on purpose, so side calls are not judged."""
    calls = inspection.session.calls
    stopped = [index for index, call in enumerate(calls) if call.stop and call.purpose != "side"]
    if cut := [index for index in stopped if calls[index].stop == "length"]:
        yield _output_limit(inspection, cut)
    if refused := [index for index in stopped if calls[index].stop == "refusal"]:
        yield Finding(
            cause=Cause.REFUSAL,
            severity="problem",
            calls=tuple(refused),
            explanation=f"The model or the provider's filter refused to answer {call_numbers(refused)}.",
            cost=_consequence(inspection, refused),
            fix="Reword or take out what set it off, which is most often the newest message or result.",
            evidence=Evidence(refused[0]),
        )


def _output_limit(inspection: Inspection, cut: Sequence[int]) -> Finding:
    first = inspection.session.calls[cut[0]]
    usage = first.usage
    size = ""
    if usage and usage.output_tokens and not usage.output_is_floor:
        size = f" after {counted(usage.output_tokens, 'token')}"
    if first.tool_calls:
        where = f" in the middle of a call to {brief(first.tool_calls[-1].name)}"
    elif first.purpose == "summary":
        where = " in the middle of a summary"
    else:
        where = "" if any(message.text for message in first.reply) else " before it had said anything"
    how = ",".join(filter(None, (size, where)))
    if how and len(cut) > 1:
        how = f", the first time{how}"
    return Finding(
        cause=Cause.OUTPUT_LIMIT,
        severity="problem" if where or len(cut) > 1 or inspection.last_step in cut else "hint",
        calls=tuple(cut),
        explanation=f"The output limit cut the model off at {call_numbers(cut)}{how}.",
        cost=_consequence(inspection, cut),
        remedy=Remedy.RAISE_OUTPUT_LIMIT,
        evidence=Evidence(cut[0]),
    )


def _consequence(inspection: Inspection, calls: Sequence[int]) -> str:
    return "The run ended with no answer." if inspection.last_step in calls else "The run went on without the rest."


def no_answer(inspection: Inspection, found: Sequence[Finding]) -> Iterator[Finding]:
    """A log that merely stops may be a session that its user left, or one still being written."""
    index = inspection.last_step
    if index is None or inspection.answer is not None or not _may_have_failed(inspection, index):
        return
    session, last = inspection.session, inspection.session.calls[index]
    ended = bool(session.script.outcome or session.script.exit_status or session.stopped_by or last.stop)
    stuck = not inspection.simulated and _ends_in_repeats(inspection, index, found)
    if last.error:
        cause, grave = Cause.CALL_FAILED, ended or session.exact
        explanation = (
            f"The run ended with no answer: call {index + 1} failed with {quoted(last.error.rstrip('.'), 120)}."
        )
    elif _was_stopped(inspection, index, surely=ended or stuck):
        cause, grave, explanation = Cause.STOPPED, ended or stuck, _how_stopped(inspection, index, ended=ended)
    else:
        return
    if last.replayed and any(finding.cause == Cause.REPLAYED_REPEAT for finding in found):
        grave = False  # that is how the recording ended, for a reason that may now be gone
    totals = inspection.totals
    spent = f" and {amount(totals.input_tokens, totals.cost_usd)}" if totals.input_tokens else ""
    yield Finding(
        cause=cause,
        severity="problem" if grave and not inspection.simulated else "hint",
        calls=(index,),
        explanation=explanation,
        cost=f"It took {counted(totals.calls, 'call')}{spent}.",
        fix=_advice(inspection, last, cause, stuck=stuck),
        evidence=Evidence(index),
    )


def _ends_in_repeats(inspection: Inspection, index: int, found: Sequence[Finding]) -> bool:
    recent = inspection.locate(index)[0].indexes[-3:][0]
    return any(
        finding.kind in ("reread", "loop", "stale_reuse")
        and finding.severity == "problem"
        and finding.calls[-1] >= recent
        for finding in found
    )


def _advice(inspection: Inspection, last: Call, cause: Cause, *, stuck: bool) -> str:
    if inspection.simulated:
        return "A simulation keeps the recorded replies; run the agent with these settings to see whether it answers."
    if RERUN_STOPPED in (last.error or ""):
        return "The recording has no reply for this call. Go on with the real model (--live-from), or record anew."
    if stuck or (inspection.rereads and cause == Cause.STOPPED):
        return "End the repeats first; more steps would only add to them."
    if cause == Cause.CALL_FAILED:
        return "Correct the request or, if the fault is a passing one, retry it."
    return "Raise the limit that stopped it, or have the agent take fewer and larger steps."


def _may_have_failed(inspection: Inspection, index: int) -> bool:
    """False for a run that is still going, was stopped by its user, or ended by handing in its work."""
    script, last = inspection.session.script, inspection.session.calls[index]
    if inspection.session.stopped_by:
        return True
    running = last.pending or (script.command and script.exit_status is None and not script.outcome)
    handed_in = _calls_one_of(last, _FINISHES) and not (script.outcome or script.exit_status or last.stop)
    return not (running or handed_in or script.stopped or script.outcome == "answer")


def _how_stopped(inspection: Inspection, index: int, *, ended: bool) -> str:
    session, last = inspection.session, inspection.session.calls[index]
    if session.stopped_by:
        return f"The run was stopped by {brief(session.stopped_by).rstrip('.')} at call {index + 1}, with no answer."
    how = "ended" if ended else "stops"
    if session.script.outcome == "step limit":
        how = "reached its step limit"
    asking = f", still asking for {describe(last.tool_calls[0])}" if last.tool_calls else ""
    return f"The run {how} at call {index + 1} with no answer{asking}."


def _was_stopped(inspection: Inspection, index: int, *, surely: bool) -> bool:
    """Where nothing says so, the sign is a record of real requests that ends on a tool which gives no answer."""
    last = inspection.session.calls[index]
    if inspection.session.stopped_by or last.stop or (last.tool_calls and surely):
        return True
    is_under_way = bool(last.tool_calls) and inspection.locate(index)[1] > 1
    return is_under_way and is_as_sent(inspection, last) and not _calls_one_of(last, _MAY_FINISH)


def _calls_one_of(call: Call, names: re.Pattern[str]) -> bool:
    return any(names.search(tool_call.name) for tool_call in call.tool_calls)
