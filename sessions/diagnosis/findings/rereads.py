"""Results that the model fetched again after compaction had cut or dropped them."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from sessions.analysis.inspection import Inspection
from sessions.analysis.visibility import VisiblePart
from sessions.diagnosis.findings.causes import Cause
from sessions.diagnosis.findings.finding import Evidence, Finding
from sessions.diagnosis.findings.phrasing import brief, calls_opening, some
from sessions.diagnosis.findings.repetition import Repeat, calls_of, finding_of, most_often, repeats
from sessions.policies.offload import OFFLOADED

GRAVE_SHARE = 0.2
"""The share of a run's calls from which three re-reads or more are a problem."""


def rereads(inspection: Inspection) -> Iterator[Finding]:
    """The model's actions are the recording's, so a simulation can make a re-read needless but cannot cause one."""
    missed = (each for each in repeats(inspection) if each.use in inspection.missed)
    unseen = (each for each in missed if visible_at(inspection, each).state != "whole")
    found = [each for each in unseen if not inspection.outcomes.failed(each.item)]
    if not found:
        return
    calls, counts = calls_of(found), Counter(each.item.signature for each in found)
    in_view_too = [
        each for each in repeats(inspection) if each.item.signature in counts and each.use not in inspection.missed
    ]
    stuck = most_often([*found, *in_view_too]) > 1
    grave = stuck or len(calls) >= max(3, GRAVE_SHARE * len(inspection.figures))
    first = max(found, key=lambda each: counts[each.item.signature])
    names = list(dict.fromkeys(_name(inspection, each) for each in [first, *found]))
    how = _how_lost(inspection, first, several=len(names) > 1)
    explanation = f"{calls_opening(calls)} fetched {some(names, 'result', most=2)} again after {how}."
    cause = Cause.RESULT_CUT if visible_at(inspection, first).state == "cut" else Cause.RESULT_DROPPED
    finding = finding_of(inspection, cause, found, explanation, grave=grave)
    yield replace(finding, evidence=Evidence(first.index, first.item))


def visible_at(inspection: Inspection, repeat: Repeat) -> VisiblePart:
    """What the call that asked again could see of the earlier result."""
    return inspection.visibility(repeat.thread.name).at(repeat.item, repeat.position)


def _name(inspection: Inspection, repeat: Repeat) -> str:
    """A file goes by the end of its path, however it was read."""
    files_read = inspection.outcomes.files_read
    paths = files_read(repeat.use.call) or files_read(repeat.item.tool_uses[0].call)
    if len(paths) != 1:
        return repeat.item.label
    return brief("/".join(paths[0].replace("\\", "/").split("/")[-2:]))


def _how_lost(inspection: Inspection, repeat: Repeat, *, several: bool) -> str:
    visible, view = visible_at(inspection, repeat), inspection.session.calls[repeat.index].view
    origins, it = {message.origin for message in view}, "them" if several else "it"
    if visible.state == "cut":
        who = "the ledger" if visible.quoted and "ledger" in origins else "compaction"
        which = "them, the first" if several else "it"
        return f"{who} cut {which} to {visible.shown:,} of {len(repeat.item.text):,} characters"
    ids = {use.call.id for use in repeat.item.tool_uses if use.call.id}
    if stub := next((result for message in view for result in message.results if result.id in ids), None):
        return f"compaction {'offloaded' if stub.text.startswith(OFFLOADED) else 'cleared'} {it}"
    if any(message.is_summary for message in view):
        return f"a summary replaced {it}"
    return f"the ledger left {it} out" if "ledger" in origins else f"compaction dropped {it}"
