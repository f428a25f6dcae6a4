"""What went wrong in a run, why, what it cost, and what would put it right."""

from sessions.analysis.inspection import Inspection
from sessions.diagnosis.findings.bulk import bulk
from sessions.diagnosis.findings.caching import cache_breaks, compaction_cost_more
from sessions.diagnosis.findings.finding import KINDS, Evidence, Finding
from sessions.diagnosis.findings.limits import near_window, no_answer, orphans
from sessions.diagnosis.findings.losses import losses
from sessions.diagnosis.findings.repeats import repeats, stale_reuse

__all__ = ["KINDS", "Evidence", "Finding", "find"]

_SEARCHES = (repeats, stale_reuse, losses, orphans, near_window, cache_breaks, bulk, compaction_cost_more)


def find(inspection: Inspection) -> list[Finding]:
    """The most harmful first: problems before hints, and within each, wrong behaviour before waste."""
    if not inspection.session.calls:
        return []
    found = [finding for search in _SEARCHES for finding in search(inspection)]
    found += no_answer(inspection, found)
    return sorted(found, key=lambda finding: finding.rank)
