"""Which findings earn a place in a run's report."""

from collections.abc import Sequence

from msgspec.structs import replace

from sessions.analysis.inspection import Inspection
from sessions.diagnosis.findings.causes import WASTE, Cause
from sessions.diagnosis.findings.finding import Finding

LEAST_USD, LEAST_TOKENS = 0.01, 10_000
"""The least waste worth a hint: in dollars or, where the model has no price, in tokens."""
LEAST_SHARE = 0.05
"""The least share of a run's cost that a hint of waste must concern."""

_LEAST_SHARES = {
    Cause.SECOND_COPY: 0.1,
    Cause.PAUSE: 0.1,
    Cause.HISTORY_COMPACTED: 0.1,
    Cause.LARGE_RESULT: 0.2,
    Cause.START_UP: 0.2,
    Cause.UNLOGGED_CHANGE: 0.25,
}
"""Higher shares for the waste that every run has some of, or that can be avoided only in part."""

_EFFECTS = {
    Cause.HISTORY_TWICE: {Cause.SECOND_COPY, Cause.HISTORY_COMPACTED, Cause.HISTORY_EDITED},
    Cause.SYSTEM_DROPPED: {Cause.HISTORY_COMPACTED, Cause.SYSTEM_CHANGED},
    Cause.TASK_DROPPED: {Cause.INSTRUCTION_DROPPED, Cause.FACT_DROPPED, Cause.HISTORY_COMPACTED},
    Cause.OUTPUT_LIMIT: {Cause.SAME_ERROR, Cause.REPLIES_REJECTED, Cause.STOPPED},
    Cause.REFUSAL: {Cause.STOPPED},
    Cause.PAIR_SPLIT: {Cause.CALL_FAILED},
    Cause.PAIR_SEPARATED: {Cause.CALL_FAILED},
    Cause.THINKING_UNBOUND: {Cause.CALL_FAILED},
    Cause.WINDOW_FULL: {Cause.CALL_FAILED},
    Cause.SERVER_CUT: {Cause.PROVIDER_MISS},
    Cause.UNLOGGED_SHRINK: {Cause.UNLOGGED_CHANGE},
}
"""What each cause explains, where it covers all of the other finding's calls."""

_SAME_STORY = {
    Cause.INSTRUCTION_DROPPED: {Cause.FACT_DROPPED},
    Cause.RESULT_CUT: {Cause.SECOND_COPY, Cause.HISTORY_COMPACTED, Cause.NEEDLESS_COMPACTION, Cause.LARGE_RESULT},
    Cause.RESULT_DROPPED: {Cause.SECOND_COPY, Cause.HISTORY_COMPACTED, Cause.NEEDLESS_COMPACTION},
    Cause.SAME_RESULT: {Cause.SECOND_COPY},
    Cause.TOOL_CUT: {Cause.SECOND_COPY},
    Cause.LITTLE_FREED: {Cause.WINDOW_FULL, Cause.HISTORY_COMPACTED, Cause.START_UP},
    Cause.NEEDLESS_COMPACTION: {Cause.HISTORY_COMPACTED},
    Cause.UNUSED_TOOLS: {Cause.START_UP},
}
"""The hints that say nothing new beside each cause, at whichever calls."""


def with_minor_marked(inspection: Inspection, found: Sequence[Finding]) -> list[Finding]:
    sized = [replace(finding, minor=True) if _is_small(inspection, finding) else finding for finding in found]
    shown = [finding for finding in sized if not finding.minor]
    return [
        replace(finding, minor=True) if any(_explains(other, finding) for other in shown) else finding
        for finding in sized
    ]


def _is_small(inspection: Inspection, finding: Finding) -> bool:
    if finding.severity == "problem" or finding.kind not in WASTE:
        return False
    share = _LEAST_SHARES.get(finding.cause, LEAST_SHARE)
    if finding.cost_usd:
        return finding.cost_usd < max(LEAST_USD, share * (inspection.totals.cost_usd or 0))
    return (finding.tokens or 0) < max(LEAST_TOKENS, share * inspection.totals.input_tokens)


def _explains(cause: Finding, effect: Finding) -> bool:
    """A hint never hides a problem."""
    if effect.severity == "hint" and effect.cause in _SAME_STORY.get(cause.cause, ()):
        return True
    as_grave = cause.severity == "problem" or effect.severity == "hint"
    return as_grave and effect.cause in _EFFECTS.get(cause.cause, ()) and set(effect.calls) <= set(cause.calls)
