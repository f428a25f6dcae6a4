"""`ctxinspect show`"""

from typing import Any

import click

from inspector.cli.options import settings_options
from inspector.cli.progress import ProgressLine
from inspector.cli.reading import Masking, masking_options, reading_options, trace_argument
from inspector.cli.viewing import open_trace, print_result
from inspector.reports.messages import messages
from sessions import api
from sessions.analysis.reading import Reading


@click.command()
@trace_argument
@click.option("--call", "number", type=int, required=True, metavar="N", help="Which call, from 1.")
@click.option("--json", "as_json", is_flag=True, help="Print the request body.")
@masking_options
@reading_options
@settings_options
def command(
    trace: str, number: int, as_json: bool, masking: Masking, reading: Reading, changes: dict[str, Any]
) -> None:
    """Print the messages that one call was sent, and its reply."""
    run = open_trace(trace, reading, changes)
    with ProgressLine("Analysing"):
        shown = api.request(run, number, **masking) if as_json else api.show(run, number, **masking)
    print_result(shown, as_json, messages)
