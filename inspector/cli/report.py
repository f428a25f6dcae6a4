"""`ctxinspect report`"""

from typing import Any

import click

from inspector.cli.options import json_option, pricing_options, settings_options, trace_argument, watch_option
from inspector.cli.viewing import inspect, print_json, print_report
from sessions.analysis.report import report_data
from sessions.metering.prices import Pricing


@click.command()
@trace_argument
@json_option
@watch_option
@pricing_options
@settings_options
def command(trace: str, as_json: bool, watch: tuple[str, ...], pricing: Pricing, changes: dict[str, Any]) -> None:
    """Print one row for each call, then totals and findings.

    Any compaction setting turns on simulation; the others stay as recorded. TRACE may be - for standard input.
    """
    if as_json:
        print_json(report_data(inspect(trace, changes, pricing), watch))
    else:
        print_report(trace, changes, watch, pricing)
