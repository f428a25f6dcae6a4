"""What went wrong in a run, why, what it cost, and what would put it right."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from sessions.analysis.inspection import Inspection
from sessions.diagnosis.findings.bulk import duplicates, long_context, oversized
from sessions.diagnosis.findings.caching import cache_breaks, compaction_cost_more
from sessions.diagnosis.findings.causes import KINDS, Cause
from sessions.diagnosis.findings.endings import cut_replies, no_answer
from sessions.diagnosis.findings.finding import Evidence, Finding
from sessions.diagnosis.findings.forgetting import empty_summaries, said_forgotten
from sessions.diagnosis.findings.loops import loops, rejected_replies
from sessions.diagnosis.findings.losses import losses, messages_dropped, system_dropped
from sessions.diagnosis.findings.malformed import history_twice, reasoning_dropped, refused_requests
from sessions.diagnosis.findings.rereads import rereads
from sessions.diagnosis.findings.reuse import stale_reuse
from sessions.diagnosis.findings.selection import selected
from sessions.diagnosis.findings.start import start_up, unused_tools
from sessions.diagnosis.findings.window import little_freed, near_window, unseen_losses
from sessions.diagnosis.remedies import fix_for, general_words

__all__ = ["KINDS", "Cause", "Evidence", "Finding", "all_findings", "find", "problems"]

_SEARCHES = (
    refused_requests,
    reasoning_dropped,
    history_twice,
    unseen_losses,
    system_dropped,
    empty_summaries,
    losses,
    said_forgotten,
    cut_replies,
    stale_reuse,
    rereads,
    loops,
    rejected_replies,
    little_freed,
    near_window,
    cache_breaks,
)
_HINT_SEARCHES = (messages_dropped, compaction_cost_more, long_context, oversized, duplicates, unused_tools, start_up)
"""These never find a problem."""


def find(inspection: Inspection) -> list[Finding]:
    """What is worth acting on: problems before hints, and within each, causes before their effects and waste last."""
    return [finding for finding in all_findings(inspection) if not finding.minor]


def all_findings(inspection: Inspection) -> list[Finding]:
    """The minor findings too, for adding up over many runs."""
    return inspection.kept(_search)


def problems(inspection: Inspection) -> list[Finding]:
    """The problems that `find` gives, without the work of finding their fixes in the harness's settings."""
    found = selected(inspection, inspection.kept(_possible_problems))
    return [finding for finding in found if finding.severity == "problem" and not finding.minor]


def _possible_problems(inspection: Inspection) -> list[Finding]:
    found = _found_by(_SEARCHES, inspection)
    return [*found, *no_answer(inspection, found)]


def _search(inspection: Inspection) -> list[Finding]:
    found = inspection.kept(_possible_problems) + _found_by(_HINT_SEARCHES, inspection)
    return [_with_fix(inspection, finding) for finding in selected(inspection, found)]


def _found_by(searches: Iterable[Callable[[Inspection], Iterable[Finding]]], inspection: Inspection) -> list[Finding]:
    return [finding for search in searches for finding in search(inspection)] if inspection.session.calls else []


def _with_fix(inspection: Inspection, finding: Finding) -> Finding:
    if finding.remedy is None:
        return finding
    if finding.minor:  # a fix in the harness's settings may take simulations to find
        return replace(finding, fix=general_words(inspection, finding.remedy, finding.fix))
    fix = fix_for(inspection, finding.remedy, finding.evidence.item, finding.fix, finding.severity == "problem")
    return replace(finding, fix=fix.text, changes=fix.changes)
