"""The totals of many traces as plain data: what `list` prints."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sessions.analysis.many import Gathered
from sessions.analysis.overview import Overview, overviews
from sessions.analysis.reading import Progress, Reading
from sessions.analysis.totals import totals_data
from sessions.formats.loading.listing import Found, find_runs
from sessions.words import first_warning


def run_list_data(paths: Sequence[str | Path], reading: Reading, progress: Progress | None = None) -> dict[str, Any]:
    found, skipped = find_runs(paths)
    gathered: Gathered[Overview] = Gathered(skipped=skipped)
    results = overviews([run.path for run in found], reading.pricing)
    for done, (run, result) in enumerate(zip(found, results, strict=True), 1):
        gathered.add(run, result)
        if progress:
            progress(done, len(found))
    gathered.drop(path for _, overview in gathered.results for path in overview.joined)
    warnings = [f"{run.path}: {first_warning(own.warnings)}" for run, own in gathered.results if own.warnings]
    return {
        "runs": [_run(run, overview) for run, overview in gathered.results],
        "warnings": [*warnings, *gathered.remarks],
        "failed": gathered.failed,
    }


def _run(found: Found, overview: Overview) -> dict[str, Any]:
    return {
        "path": str(overview.path),
        "modified": found.modified or None,
        "format": overview.format,
        "model": overview.model or None,
        "warnings": list(overview.warnings),
        "totals": totals_data(overview.totals),
    }
