"""`ctxinspect report`"""

from typing import Any

import click

from inspector.cli.options import settings_options
from inspector.cli.reading import json_option, masking_options, reading_options, trace_argument, watch_option
from inspector.cli.viewing import masked, open_trace, print_json, print_lines
from inspector.reports.table import table
from sessions.analysis.reading import Reading
from sessions.diagnosis.report import report_data
from sessions.masking import Masker


@click.command()
@trace_argument
@json_option
@watch_option
@masking_options
@reading_options
@settings_options
def command(
    trace: str, as_json: bool, watch: tuple[str, ...], masker: Masker | None, reading: Reading, changes: dict[str, Any]
) -> None:
    """Print one row for each call, then totals and findings.

    Any compaction setting turns on simulation; the others stay as recorded. TRACE may be - for standard input.
    """
    run = open_trace(trace, reading, changes)
    if as_json:
        print_json(masked(report_data(run, watch), masker, run))
    else:
        print_lines(masked(list(table(run, watch)), masker, run))
