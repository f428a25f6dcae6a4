"""Which findings earn a place in a run's report, and in which order."""

from collections.abc import Sequence

from msgspec.structs import replace

from sessions.analysis.inspection import Inspection
from sessions.diagnosis.findings.causes import BEHAVIOUR, WASTE, Cause
from sessions.diagnosis.findings.finding import Finding

LEAST_USD, LEAST_TOKENS = 0.01, 10_000
"""The least waste worth a hint: in dollars or, where the model has no price, in tokens."""
LEAST_SHARE = 0.05
"""The least share of a run's cost that a hint of waste must concern."""

_LEAST_SHARES = {
    Cause.SECOND_COPY: 0.1,
    Cause.PAUSE: 0.1,
    Cause.HISTORY_COMPACTED: 0.1,
    Cause.UNUSED_TOOLS: 0.15,
    Cause.LARGE_RESULT: 0.2,
    Cause.START_UP: 0.2,
    Cause.LONG_CONTEXT: 0.2,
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
    Cause.EMPTY_SUMMARY: {Cause.TASK_DROPPED, Cause.FACT_DROPPED, Cause.INSTRUCTION_DROPPED, Cause.MESSAGE_DROPPED},
    Cause.INSTRUCTION_DROPPED: {Cause.FACT_DROPPED, Cause.TASK_DROPPED, Cause.MESSAGE_DROPPED},
    Cause.RESULT_CUT: {Cause.SECOND_COPY, Cause.HISTORY_COMPACTED, Cause.NEEDLESS_COMPACTION, Cause.LARGE_RESULT},
    Cause.RESULT_DROPPED: {Cause.SECOND_COPY, Cause.HISTORY_COMPACTED, Cause.NEEDLESS_COMPACTION},
    Cause.SAME_RESULT: {Cause.SECOND_COPY},
    Cause.TOOL_CUT: {Cause.SECOND_COPY},
    Cause.REPLAYED_REPEAT: {Cause.SECOND_COPY, Cause.LARGE_RESULT, Cause.STOPPED},
    Cause.LITTLE_FREED: {Cause.WINDOW_FULL, Cause.HISTORY_COMPACTED, Cause.START_UP},
    Cause.NEEDLESS_COMPACTION: {Cause.HISTORY_COMPACTED},
    Cause.UNUSED_TOOLS: {Cause.START_UP},
}
"""The hints that say nothing new beside each cause, at whichever calls."""


def selected(inspection: Inspection, found: Sequence[Finding]) -> list[Finding]:
    """The findings in order, with the minor ones marked."""
    was_stopped = any(finding.cause == Cause.STOPPED and finding.severity == "problem" for finding in found)
    ranked = sorted(found, key=lambda finding: _rank(finding, was_stopped))
    shown = [finding for finding in ranked if not finding.minor and not _is_small(inspection, finding)]
    for finding in shown[::-1]:  # of two that explain each other, the first stays
        if any(_explains(other, finding) for other in shown):
            shown.remove(finding)
    return [replace(finding, minor=finding not in shown) for finding in ranked]


def _rank(finding: Finding, was_stopped: bool) -> tuple[bool, int, float, int]:
    """Problems come before hints, causes before their effects, and waste last, by its cost."""
    kinds = list(BEHAVIOUR)
    is_hint = finding.severity == "hint"
    if finding.kind in WASTE or (is_hint and finding.kind in ("reread", "loop")):  # harmless repeats are only waste
        place = len(kinds)
    elif was_stopped and finding.cause == Cause.INSTRUCTION_DROPPED:  # it spoils an answer, and does not prevent one
        place = kinds.index("lost_fact")
    else:
        place = kinds.index(finding.kind)
    return is_hint, place, -(finding.cost_usd or 0), -(finding.tokens or 0)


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
    if effect.cause == Cause.MESSAGE_DROPPED and cause.cause in (Cause.TASK_DROPPED, Cause.FACT_DROPPED):
        return effect.evidence.phrase == cause.evidence.phrase
    as_grave = cause.severity == "problem" or effect.severity == "hint"
    return as_grave and effect.cause in _EFFECTS.get(cause.cause, ()) and set(effect.calls) <= set(cause.calls)
