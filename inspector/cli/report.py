"""`ctxinspect report`"""

from typing import Any

import click

from inspector.cli.options import (
    json_option,
    masking_options,
    pricing_options,
    settings_options,
    trace_argument,
    watch_option,
)
from inspector.cli.viewing import inspect, masked, print_json, print_lines
from inspector.reports.table import table
from sessions.diagnosis.report import report_data
from sessions.masking import Masker
from sessions.metering.prices import Pricing


@click.command()
@trace_argument
@json_option
@watch_option
@masking_options
@pricing_options
@settings_options
def command(
    trace: str, as_json: bool, watch: tuple[str, ...], masker: Masker | None, pricing: Pricing, changes: dict[str, Any]
) -> None:
    """Print one row for each call, then totals and findings.

    Any compaction setting turns on simulation; the others stay as recorded. TRACE may be - for standard input.
    """
    run = inspect(trace, changes, pricing)
    if as_json:
        print_json(masked(report_data(run, watch), masker, run))
    else:
        print_lines(masked(list(table(run, watch)), masker, run))
