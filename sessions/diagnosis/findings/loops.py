"""A model that goes round in circles: the same call, the same error, or replies rejected one after another."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from sessions.analysis.inspection import Inspection
from sessions.analysis.items import TrackedItem
from sessions.analysis.outcomes import never_ran
from sessions.analysis.rereads import RECENT
from sessions.analysis.totals import known_sum
from sessions.analysis.transcript import HistoryAtCall
from sessions.diagnosis.findings.causes import Cause
from sessions.diagnosis.findings.finding import Evidence, Finding
from sessions.diagnosis.findings.phrasing import amount, calls_opening, quoted, quoted_at, tense
from sessions.diagnosis.findings.repetition import Repeat, calls_of, finding_of, most_often, names_of, repeats
from sessions.diagnosis.findings.rereads import visible_at
from sessions.diagnosis.findings.reuse import stale_uses
from sessions.words import call_numbers, counted

TIMES = 3
"""How often an error or a rejection must come to be a loop."""

_EXIT_LINE = re.compile(r"^.{0,30}(exit(ed with)?|return) ?code\W{1,3}\d+.{0,15}$|^\W*output\W*$", re.I | re.M)
_REJECTS = re.compile(r"error|invalid|format|exactly|fail|try again|retry|pars(e|ing)|must (be|use|include)", re.I)
_REJECTION_CHARS = 40
"""How much of their openings two rejections share."""


def loops(inspection: Inspection) -> Iterator[Finding]:
    outcomes, stale = inspection.outcomes, set(stale_uses(inspection.recorded))
    same: list[Repeat] = []
    retries: list[Repeat] = []
    waits: list[Repeat] = []
    for repeat in repeats(inspection):
        if repeat.use in inspection.missed:
            if outcomes.failed(repeat.item) and visible_at(inspection, repeat).state != "whole":
                retries.append(repeat)
        elif not repeat.idle or repeat.use in stale:
            continue
        elif outcomes.failed(repeat.item):
            retries.append(repeat)
        elif outcomes.is_status(repeat.item):
            waits.append(repeat)
        else:
            same.append(repeat)
    calls = inspection.session.calls
    if replayed := [repeat for repeat in same if calls[repeat.index].replayed]:
        yield _replayed(inspection, replayed)
    if live := [repeat for repeat in same if not calls[repeat.index].replayed]:
        yield _same_result(inspection, live)
    yield from _errors(inspection, retries)
    if len(waits) >= TIMES:
        yield _polling(inspection, waits)


def _is_persistent(found: Sequence[Repeat]) -> bool:
    """Whether a thread repeated one tool call twice, or three of its calls in a row were repeats."""
    places = {(repeat.thread, repeat.position) for repeat in found}
    return most_often(found) > 1 or any({(thread, at + 1), (thread, at + 2)} <= places for thread, at in places)


def _same_result(inspection: Inspection, found: Sequence[Repeat]) -> Finding:
    opening = f"{calls_opening(calls_of(found))} asked for {names_of(found)} again with the earlier result in full view"
    grave = _is_persistent(found)
    if cut := found[0].item.cut:
        return finding_of(inspection, Cause.TOOL_CUT, found, f"{opening}; each time {cut.words}.", grave=grave)
    fix = "More context will not help: have the result say what to do next, or stop the agent when it repeats."
    return finding_of(inspection, Cause.SAME_RESULT, found, f"{opening}, and got the same.", grave=grave, fix=fix)


def _replayed(inspection: Inspection, found: Sequence[Repeat]) -> Finding:
    """No model saw these requests, so the repeats are no sign of a loop under them."""
    explanation = (
        f"{calls_opening(calls_of(found))} asked for {names_of(found)} again because the replies are the recorded "
        "ones. The earlier result was in full view this time, so no re-read was needed."
    )
    fix = f"Rerun with --live-from {found[0].index + 1} to see what the model does with it."
    return finding_of(inspection, Cause.REPLAYED_REPEAT, found, explanation, grave=False, fix=fix)


def _polling(inspection: Inspection, found: Sequence[Repeat]) -> Finding:
    """The status may yet change, so this is never more than a hint."""
    status = quoted(inspection.outcomes.steady(found[0].item))
    explanation = f"{calls_opening(calls_of(found))} polled {names_of(found)} and never got past {status}."
    fix = "Let the tool itself wait, with a time limit."
    return finding_of(inspection, Cause.POLLING, found, explanation, grave=False, fix=fix)


def _errors(inspection: Inspection, retries: Sequence[Repeat]) -> Iterator[Finding]:
    """One finding for failures that were forgotten, and one for those that came again in full view."""
    blind = [each for each in retries if visible_at(inspection, each).state == "gone"]
    if blind:
        yield _forgotten_failure(inspection, blind)
    told = {each.use for each in blind}
    retries = [each for each in retries if each.use not in told]
    series = [own for own in inspection.recorded.kept(_error_series) if not told.issuperset(r.use for r in own[1:])]
    if series:
        grave = not all(_was_fixed(inspection.recorded, own) for own in series)
        found, explanation = _about_series(inspection, series, retries)
    elif retries:
        found, grave = retries, _is_persistent(retries)
        explanation = (
            f"{calls_opening(calls_of(found))} tried {names_of(found)} again, unchanged, with its failure in view: "
            f"{_error_quoted(inspection, found[0].item)}."
        )
    else:
        return
    fix = "Have the error, or the tool's description, say what to do instead, and cap the retries."
    yield finding_of(inspection, Cause.SAME_ERROR, found, explanation, grave=grave, fix=fix)


def _about_series(
    inspection: Inspection, series: Sequence[Sequence[Repeat]], retries: Sequence[Repeat]
) -> tuple[list[Repeat], str]:
    """Each repeat once, those of the longest series first, and the sentence that tells of that series."""
    longest = max(series, key=len)
    found = [*(each for own in (longest, *series) for each in own[1:]), *retries]
    first = longest[0].item
    unchanged = len({each.use.call.arguments for each in longest}) == 1
    what = first.label if unchanged else f"With different arguments, {first.tool}"
    explanation = (
        f"{what} gave the same error {counted(len(longest), 'time')}, at {call_numbers(calls_of(longest))}: "
        f"{_error_quoted(inspection, first)}."
    )
    if len(series) > 1:
        explanation += f" So did {counted(len(series) - 1, 'other error')}."
    return list({each.use: each for each in found}.values()), explanation


def _forgotten_failure(inspection: Inspection, found: Sequence[Repeat]) -> Finding:
    explanation = (
        f"{calls_opening(calls_of(found))} tried {names_of(found)} again, unchanged, while its failure, "
        f"{_error_quoted(inspection, found[0].item)}, {tense(inspection, 'was', 'be')} out of view."
    )
    grave = any(each.idle for each in found) or _is_persistent(found)
    fix = "Keep failures in view when compacting."
    return finding_of(inspection, Cause.FAILURE_DROPPED, found, explanation, grave=grave, fix=fix)


def _error_series(recorded: Inspection) -> list[list[Repeat]]:
    """Each series of calls at which one tool gave one error, whatever the arguments and whatever came between."""
    series: list[list[Repeat]] = []
    for name, thread in recorded.step_threads.items():
        items = recorded.items(name)
        open_series: dict[tuple[str, str], list[Repeat]] = {}
        cancelled: set[str] = set()  # such a call is asked for again, and that is still its first try
        for use in recorded.transcript(name).tool_uses:
            if use.asked is None or (item := items.of.get(use)) is None:
                continue
            was_cancelled = item.signature in cancelled
            cancelled.discard(item.signature)
            if never_ran(item):
                cancelled.add(item.signature)
            if was_cancelled or not recorded.outcomes.failed(item):
                continue
            # An exit status alone, as of a search with no match, is the same error only from the same command.
            key = item.tool, _message(recorded, item) or item.signature
            own = open_series.get(key)
            if own is None or use.asked - own[-1].position > RECENT:
                series.append(own := [])
                open_series[key] = own
            own.append(Repeat(use, thread, use.asked, item, idle=False))
    return [own for own in series if len(calls_of(own)) >= TIMES and not _was_waited_out(recorded, own)]


def _was_fixed(recorded: Inspection, series: Sequence[Repeat]) -> bool:
    """Whether it was always the same call, and that worked in the end, as a test does after enough edits."""
    signatures = {each.item.signature for each in series}
    items = recorded.items(series[0].thread.name)
    latest = items.by_signature[series[0].item.signature][-1]
    return len(signatures) == 1 and not recorded.outcomes.failed(latest) and latest.arrived > series[-1].item.arrived


def _was_waited_out(recorded: Inspection, series: Sequence[Repeat]) -> bool:
    """Whether one call was simply made until it worked, as for a service that is starting."""
    return series[-1].position - series[0].position < len(series) and _was_fixed(recorded, series)


def _message(inspection: Inspection, item: TrackedItem) -> str:
    return _EXIT_LINE.sub("", inspection.outcomes.steady(item)).strip()


def _error_quoted(inspection: Inspection, item: TrackedItem) -> str:
    """The error from where its own words begin."""
    first_line = _message(inspection, item).partition("\n")[0]
    return quoted_at(item.text, max(0, item.text.find(first_line)), 100)


def rejected_replies(inspection: Inspection) -> Iterator[Finding]:
    """Replies that led to no tool result, each answered with the same complaint."""
    for name, thread in inspection.recorded.step_threads.items():
        complaints = [_complaint(at_call) for at_call in inspection.transcript(name).at_calls]
        rejected: list[int] = []
        for opening, group in groupby(enumerate(complaints), lambda pair: pair[1][:_REJECTION_CHARS]):
            if opening and len(positions := [position for position, _ in group if position]) >= TIMES:
                rejected += positions
        if not rejected:
            continue
        calls, complaint = tuple(thread.indexes[position - 1] for position in rejected), complaints[rejected[0]]
        figures = [inspection.figures[index] for index in calls]
        tokens, usd = sum(own.input_tokens for own in figures), known_sum(own.cost_usd for own in figures)
        yield Finding(
            cause=Cause.REPLIES_REJECTED,
            severity="problem",
            calls=calls,
            explanation=f"The replies of {call_numbers(calls)} were rejected with {quoted(complaint, 100)}.",
            cost=f"They took {amount(tokens, usd)}.",
            fix="Show the format with an example or use the API's own tool calls, and stop after a few rejections.",
            evidence=Evidence(thread.indexes[rejected[0]], None, complaint.partition("\n")[0]),
            tokens=tokens,
            cost_usd=usd,
        )


def _complaint(at_call: HistoryAtCall) -> str:
    """What the model was told at this call, if that was only that its reply would not do."""
    if not at_call.new or at_call.new[-1].role != "user" or any(message.role == "tool" for message in at_call.new):
        return ""
    text = at_call.new[-1].text.strip()
    return text if _REJECTS.search(text, 0, 200) and len(text) >= _REJECTION_CHARS // 2 else ""
