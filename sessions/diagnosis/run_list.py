"""The totals of many traces as plain data: what `list` prints."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sessions.analysis.many import Gathered
from sessions.analysis.overview import Overview, overviews
from sessions.analysis.reading import Progress, Reading
from sessions.analysis.totals import totals_data
from sessions.formats.loading.listing import Found, find_runs
from sessions.words import counted, first_warning


def run_list_data(paths: Sequence[str | Path], reading: Reading, progress: Progress | None = None) -> dict[str, Any]:
    found, skipped = find_runs(paths)
    gathered: Gathered[Overview] = Gathered(skipped=skipped)
    results = overviews([run.path for run in found], reading.pricing, progress)
    for run in found:
        gathered.add(run, results[run.path])
    gathered.drop(path for _, overview in gathered.results for path in overview.joined)
    warnings = [f"{run.path}: {first_warning(own.warnings)}" for run, own in gathered.results if own.warnings]
    no_runs = [overview for _, overview in gathered.results if not overview.totals.calls]
    return {
        "runs": [_run(run, overview) for run, overview in gathered.results if overview.totals.calls],
        "warnings": [*warnings, *gathered.remarks, *_left_out(no_runs)],
        "failed": gathered.failed,
    }


def _left_out(no_runs: list[Overview]) -> list[str]:
    reasons = {
        "with no model call": [each.path for each in no_runs if not each.copied],
        "whose calls are all counted in other files": [each.path for each in no_runs if each.copied],
    }
    return [
        f"skipped {counted(len(paths), 'file')} {reason}" + (f": {paths[0]}" if len(paths) == 1 else "")
        for reason, paths in reasons.items()
        if paths
    ]


def _run(found: Found, overview: Overview) -> dict[str, Any]:
    return {
        "path": str(overview.path),
        "modified": found.modified or None,
        "format": overview.format,
        "model": overview.model or None,
        "warnings": list(overview.warnings),
        "totals": totals_data(overview.totals),
        "repeated_calls": len(overview.copied),
    }
