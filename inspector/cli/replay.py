"""`ctxinspect replay`, which is also what a bare path or no argument means."""

from typing import Any

import click

from inspector.cli.options import settings_options
from inspector.cli.reading import reading_options, watch_option
from inspector.cli.viewing import has_terminal, open_app, open_trace, print_report
from sessions.analysis.reading import Reading


@click.command()
@click.argument("trace", type=click.Path(allow_dash=True), required=False)
@click.option("--follow", is_flag=True, help="Keep reading a file that is still being written.")
@watch_option
@reading_options
@settings_options
def command(trace: str | None, follow: bool, watch: tuple[str, ...], reading: Reading, changes: dict[str, Any]) -> None:
    """Open a trace in the app, or pick one.

    Without a terminal, this prints the report.
    """
    if has_terminal():
        open_app(trace, follow=follow, changes=changes, watch=watch, pricing=reading.pricing, harness=reading.harness)
    elif trace is None:
        raise click.UsageError("The picker needs a terminal. Name a trace, or try 'ctxinspect list'.")
    else:
        print_report(open_trace(trace, reading, changes), watch)
