"""`ctxinspect report`"""

import os
import sys
from collections.abc import Sequence
from typing import Any

import click

from inspector.cli.options import settings_options
from inspector.cli.progress import ProgressLine
from inspector.cli.reading import Masking, json_option, masking_options, reading_options, watch_option
from inspector.cli.viewing import open_trace, print_report, print_result, tell
from sessions import api
from sessions.analysis.reading import Reading


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="TRACE|FOLDER...", type=click.Path(allow_dash=True))
@click.option("--all-calls", is_flag=True, help="List every call of a long run, and not just the telling ones.")
@json_option
@watch_option
@masking_options
@reading_options
@settings_options
def command(
    paths: tuple[str, ...],
    all_calls: bool,
    as_json: bool,
    watch: tuple[str, ...],
    masking: Masking,
    reading: Reading,
    changes: dict[str, Any],
) -> None:
    """Print a run's totals and findings, then its calls.

    Any compaction setting turns on simulation; the others stay as recorded. TRACE may be - for standard input.

    For a folder, or several traces, add up their findings and spend by cause, and name the runs behind each.
    """
    if len(paths) > 1 or os.path.isdir(paths[0]):
        if watch or changes:
            raise click.UsageError("--watch and the compaction settings take one trace. For many, try 'tune FOLDER'.")
        _report_many(paths, as_json, masking, reading)
    else:
        print_report(open_trace(paths[0], reading, changes), watch, all_calls, as_json, **masking)


def _report_many(paths: Sequence[str], as_json: bool, masking: Masking, reading: Reading) -> None:
    from inspector.reports.survey import survey_lines

    with ProgressLine("Analysing", "traces") as progress:
        report = api.report_folder(*paths, reading=reading, progress=progress, **masking)
    for remark in report["warnings"]:
        tell(remark)
    if report["runs"]:
        print_result(report, as_json, survey_lines)
    else:
        tell(f"no traces were found in {', '.join(paths)}")
    sys.exit(2 if report["failed"] or not report["runs"] else 0)
