"""`ctxinspect show`"""

from typing import Any

import click

from inspector.cli.options import settings_options
from inspector.cli.reading import reading_options, trace_argument
from inspector.cli.viewing import open_trace, print_json, print_lines
from inspector.reports.messages import messages
from sessions.analysis.reading import Reading
from sessions.errors import InputError
from sessions.providers import request_body
from sessions.words import counted


@click.command()
@trace_argument
@click.option("--call", "number", type=int, required=True, metavar="N", help="Which call, from 1.")
@click.option("--json", "as_json", is_flag=True, help="Print the request body.")
@reading_options
@settings_options
def command(trace: str, number: int, as_json: bool, reading: Reading, changes: dict[str, Any]) -> None:
    """Print the messages that one call was sent, unmasked."""
    inspection = open_trace(trace, reading, changes)
    calls = inspection.session.calls
    if not 1 <= number <= len(calls):
        raise InputError(f"{trace}: there is no call {number}; the trace has {counted(len(calls), 'call')}")
    if as_json:
        print_json(request_body(calls[number - 1]))
    else:
        print_lines(messages(inspection, number - 1))
