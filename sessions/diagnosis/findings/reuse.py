"""Tool calls that were answered with an earlier result, though their result changes."""

from collections.abc import Iterator

from sessions.analysis.inspection import Inspection
from sessions.analysis.labels import describe
from sessions.analysis.transcript import ToolUse
from sessions.diagnosis.findings.causes import Cause
from sessions.diagnosis.findings.finding import Evidence, Finding
from sessions.diagnosis.findings.phrasing import calls_opening, quoted, some, tense
from sessions.remedy import Remedy
from sessions.simulation import Simulation
from sessions.words import counted


def stale_uses(inspection: Inspection) -> Iterator[ToolUse]:
    """A simulation knows what the tool really gave. In a recording, a reused status is the sign."""
    if isinstance(inspection, Simulation):
        yield from inspection.stale
    tool_uses = set(inspection.reused) & set(inspection.recorded.reused)
    for name in inspection.step_threads if tool_uses else ():
        items = inspection.items(name)
        for use in inspection.transcript(name).tool_uses:
            item = items.wanted(use) if use in tool_uses else None
            if item and (inspection.outcomes.is_status(item) or len(items.by_signature[item.signature]) > 1):
                yield use


def stale_reuse(inspection: Inspection) -> Iterator[Finding]:
    if not (stale := set(stale_uses(inspection))):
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
        f"for {describe(first.call)} "
        + (
            f"where the tool really returned {text}." if known else f"without running it, though it can change: {text}."
        ),
        cost=f"The model {tense(inspection, 'acted', 'act')} on {counted(len(asked), 'old value')}.",
        fix=f"Do not reuse the results of {some(tools, 'tool')}: reuse is for results that cannot change.",
        evidence=Evidence(index, item),
    )
