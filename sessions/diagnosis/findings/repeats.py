"""Tool calls that the model made again: `reread`, `loop` and `stale_reuse`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from sessions.analysis.inspection import Inspection
from sessions.analysis.totals import known_sum
from sessions.analysis.transcript import ToolUse
from sessions.diagnosis.findings.causes import Cause
from sessions.diagnosis.findings.finding import Evidence, Finding
from sessions.diagnosis.findings.phrasing import amount, calls_opening, named, quoted, some, tense
from sessions.diagnosis.findings.repetition import Repeat, Repetition, is_failure, is_status
from sessions.harnesses.cuts import tool_cut
from sessions.policies.offload import OFFLOADED
from sessions.remedy import Remedy
from sessions.simulation import Simulation
from sessions.words import counted


def repeats(inspection: Inspection) -> Iterator[Finding]:
    """The model's actions are the recording's, so a simulation can make a re-read needless but cannot cause one."""
    recorded, stale = inspection.recorded, set(_stale(inspection.recorded))
    rereads: list[Repeat] = []
    loops: list[Repeat] = []
    retries: list[Repeat] = []
    waits: list[Repeat] = []
    for repeat in (repeat for name in recorded.session.threads for repeat in Repetition(recorded, name)):
        if repeat.visible.state != "whole":
            thread, position = inspection.locate(repeat.index)
            repeat = replace(repeat, visible=inspection.visibility(thread.name).at(repeat.item, position))
            if repeat.visible.state != "whole":
                (retries if is_failure(repeat.item) else rereads).append(repeat)
        elif repeat.idle and repeat.use not in stale:
            (retries if is_failure(repeat.item) else waits if is_status(repeat.item) else loops).append(repeat)
    if rereads:
        yield _reread(inspection, rereads, loops)
    if loops:
        yield _loop(inspection, loops)
    if retries:
        yield _retry(inspection, retries)
    if len(waits) > 2:
        yield _wait(inspection, waits)


def _reread(inspection: Inspection, rereads: Sequence[Repeat], loops: Sequence[Repeat]) -> Finding:
    calls, counts = _calls(rereads), Counter(repeat.item for repeat in rereads)
    stuck = _most_often([*rereads, *(repeat for repeat in loops if repeat.item in counts)]) > 1
    first = max(rereads, key=lambda repeat: counts[repeat.item])
    how = _how_lost(inspection, first, len(counts) > 1)
    grave = stuck or len(calls) >= max(3, len(inspection.figures) / 5)
    cause = f"{calls_opening(calls)} fetched {_names(rereads)} again after {how}."
    if first.visible.state == "cut":
        why, remedy = Cause.RESULT_CUT, Remedy.KEEP_MORE_OF_EACH_RESULT
        hardest = max(rereads, key=lambda repeat: len(repeat.item.text))
    else:
        why, remedy = Cause.RESULT_DROPPED, Remedy.KEEP_MORE_HISTORY
        hardest = max(rereads, key=lambda repeat: repeat.index - repeat.item.arrived)
    finding = _finding(inspection, why, grave, rereads, first, cause, "")
    return replace(finding, remedy=remedy, hardest=Evidence(hardest.index, hardest.item))


def _how_lost(inspection: Inspection, repeat: Repeat, several: bool) -> str:
    visible, view = repeat.visible, inspection.session.calls[repeat.index].view
    origins, it = {message.origin for message in view}, "them" if several else "it"
    if visible.state == "cut":
        which = f"them, {named(repeat.item.tool_uses[0].call)}" if several else "it"
        sizes = f"cut {which} to {visible.shown:,} of {len(repeat.item.text):,} characters"
        if visible.quoted and "ledger" in origins:
            return f"the ledger {sizes}"
        return f"compaction {sizes}"
    ids = {use.call.id for use in repeat.item.tool_uses}
    if stub := next((result for message in view for result in message.results if result.id in ids), None):
        verb = "offloaded" if stub.text.startswith(OFFLOADED) else "cleared"
        return f"compaction {verb} {it}"
    if "summary" in origins:
        return f"a summary replaced {it}"
    if "ledger" in origins:
        return f"the ledger left {it} out"
    return f"compaction dropped {it}"


def _loop(inspection: Inspection, loops: Sequence[Repeat]) -> Finding:
    cause = f"{calls_opening(_calls(loops))} asked for {_names(loops)} again with the earlier result in full view"
    if cut := tool_cut(loops[0].item.text):
        cause, fix = f"{cause}; each time {cut.words}.", "Give the tool a way to fetch the part that it cuts."
    else:
        cause += ", and got the same."
        fix = "More context will not help: have the result say what to do next, or stop the agent when it repeats."
    return _finding(
        inspection, Cause.TOOL_CUT if cut else Cause.SAME_RESULT, _persistent(loops), loops, loops[0], cause, fix
    )


def _retry(inspection: Inspection, retries: Sequence[Repeat]) -> Finding:
    blind = [repeat for repeat in retries if repeat.visible.state == "gone"]
    first = (blind or retries)[0]
    cause = (
        f"{calls_opening(_calls(retries))} tried {_names(retries)} again, unchanged, after a failure. At call "
        f"{first.index + 1} the failure, {quoted(first.item.text)}, {tense(inspection, 'was', 'be')} "
        f"{'out of' if blind else 'in'} view."
    )
    fix = "Keep failures in view." if blind else "Have the error say what to change, or cap retries."
    grave = _persistent(retries) or any(repeat.idle for repeat in blind)
    return _finding(inspection, Cause.FAILURE_DROPPED if blind else Cause.SAME_ERROR, grave, retries, first, cause, fix)


def _wait(inspection: Inspection, waits: Sequence[Repeat]) -> Finding:
    """The status may yet change, so this is never more than a hint."""
    cause = f"{calls_opening(_calls(waits))} polled {_names(waits)} and never got past {quoted(waits[0].item.text)}."
    return _finding(
        inspection, Cause.POLLING, False, waits, waits[0], cause, "Let the tool itself wait, with a time limit."
    )


def _finding(
    inspection: Inspection, why: Cause, grave: bool, found: Sequence[Repeat], first: Repeat, cause: str, fix: str
) -> Finding:
    """A call that also asked for something new would have been made anyway, so it is not counted as waste."""
    tool_uses, noun = {repeat.use for repeat in found}, "Re-reads" if why.kind == "reread" else "Repeats"
    wasted = [inspection.figures[index] for index in _calls(found) if tool_uses.issuperset(inspection.asked(index))]
    tokens, usd = sum(own.input_tokens for own in wasted), known_sum(own.cost_usd for own in wasted)
    if wasted:
        size = f" and {amount(tokens, usd)}" if tokens else ""
        cost = f"{noun} took {len(wasted):,} of {counted(len(inspection.figures), 'call')}{size}."
    else:
        cost = f"{noun} took {counted(len(found), 'tool call')}, in steps that did other work too."
    return Finding(
        cause=why,
        severity="problem" if grave else "hint",
        calls=_calls(found),
        explanation=cause,
        cost=cost,
        fix=fix,
        evidence=Evidence(first.index, first.item),
        tokens=tokens or None,
        cost_usd=usd if tokens else None,
    )


def _persistent(found: Sequence[Repeat]) -> bool:
    """Whether one tool call was repeated twice, or three calls in a row were repeats."""
    calls = _calls(found)
    return _most_often(found) > 1 or any(b - a == 2 for a, b in zip(calls, calls[2:], strict=False))


def _most_often(found: Sequence[Repeat]) -> int:
    """The most calls that idly repeated any one tool call."""
    pairs = {(repeat.item.signature, repeat.index) for repeat in found if repeat.idle}
    return max(Counter(signature for signature, _ in pairs).values(), default=0)


def _calls(found: Sequence[Repeat]) -> tuple[int, ...]:
    return tuple(sorted({repeat.index for repeat in found}))


def _names(found: Sequence[Repeat]) -> str:
    calls = {repeat.item.signature: repeat.item.tool_uses[0].call for repeat in found}
    return some(list(calls.values()), "result", named)


def _stale(inspection: Inspection) -> Iterator[ToolUse]:
    """A simulation knows what the tool really gave. In a recording, a reused status is the sign."""
    if isinstance(inspection, Simulation):
        yield from inspection.stale
    tool_uses = set(inspection.reused) & set(inspection.recorded.reused)
    for name in inspection.session.threads if tool_uses else ():
        items = inspection.items(name)
        for use in inspection.transcript(name).tool_uses:
            item = items.wanted(use) if use in tool_uses else None
            if item and (is_status(item) or len(items.by_signature[item.signature]) > 1):
                yield use


def stale_reuse(inspection: Inspection) -> Iterator[Finding]:
    if not (stale := set(_stale(inspection))):
        return
    asked = [(i, use) for i in range(len(inspection.figures)) for use in inspection.asked(i) if use in stale]
    calls, (index, first) = tuple(dict.fromkeys(index for index, _ in asked)), asked[0]
    item = inspection.items(inspection.session.calls[index].thread).wanted(first)
    text = quoted(item.text if item else "")
    known = isinstance(inspection, Simulation) and first in inspection.stale
    tools = sorted({use.call.name for use in stale})
    yield Finding(
        cause=Cause.STALE_RESULT,
        remedy=Remedy.STOP_REUSE,
        severity="problem",
        calls=calls,
        explanation=f"{calls_opening(calls)} {tense(inspection, 'got', 'get')} an earlier result "
        f"for {named(first.call)} "
        + (
            f"where the tool really returned {text}." if known else f"without running it, though it can change: {text}."
        ),
        cost=f"The model {tense(inspection, 'acted', 'act')} on {counted(len(asked), 'old value')}.",
        fix=f"Do not reuse the results of {some(tools, 'tool')}: reuse is for results that cannot change.",
        evidence=Evidence(index, item),
    )
