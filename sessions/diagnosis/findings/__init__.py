"""What went wrong in a run, why, what it cost, and what would put it right."""

from msgspec.structs import replace

from sessions.analysis.inspection import Inspection
from sessions.diagnosis.findings.bulk import bulk
from sessions.diagnosis.findings.caching import cache_breaks, compaction_cost_more
from sessions.diagnosis.findings.causes import KINDS, Cause
from sessions.diagnosis.findings.finding import Evidence, Finding
from sessions.diagnosis.findings.limits import near_window, no_answer, orphans
from sessions.diagnosis.findings.losses import losses
from sessions.diagnosis.findings.repeats import repeats, stale_reuse
from sessions.diagnosis.remedies import fix_for

__all__ = ["KINDS", "Cause", "Evidence", "Finding", "find"]

_SEARCHES = (repeats, stale_reuse, losses, orphans, near_window, cache_breaks, bulk, compaction_cost_more)


def find(inspection: Inspection) -> list[Finding]:
    """The most harmful first: problems before hints, and within each, wrong behaviour before waste."""
    return inspection.kept(_find)


def _find(inspection: Inspection) -> list[Finding]:
    if not inspection.session.calls:
        return []
    found = [finding for search in _SEARCHES for finding in search(inspection)]
    found += no_answer(inspection, found)
    return [_with_fix(inspection, finding) for finding in sorted(found, key=lambda finding: finding.rank)]


def _with_fix(inspection: Inspection, finding: Finding) -> Finding:
    if finding.remedy is None:
        return finding
    call, item, _ = finding.hardest or finding.evidence
    fix = fix_for(inspection, finding.remedy, call, item, finding.fix)
    return replace(finding, fix=fix.text, changes=fix.changes)
