"""`ctxinspect export`"""

from pathlib import Path
from typing import Any

import click

from inspector.cli.options import settings_options
from inspector.cli.progress import ProgressLine
from inspector.cli.reading import Masking, masking_options, reading_options, trace_argument
from inspector.cli.viewing import open_trace
from inspector.reports.export import FORMATS, export
from inspector.text import printable
from sessions.analysis.reading import Reading
from sessions.masking import Masker
from sessions.words import counted

_BY_SUFFIX = {".html": "html", ".htm": "html", ".csv": "csv", ".jsonl": "trace"}


@click.command()
@trace_argument
@click.option(
    "--to", type=click.Choice(FORMATS), help="By default html, csv or trace, for a .html, .csv or .jsonl FILE."
)
@click.option(
    "-o", "--output", type=click.Path(readable=False), metavar="FILE", required=True, help="Or - for standard output."
)
@masking_options
@reading_options
@settings_options
def command(
    trace: str, to: str | None, output: str, masking: Masking, reading: Reading, changes: dict[str, Any]
) -> None:
    """Write a run, or a simulation of it, to a file with its secrets masked.

    \b
    html   one page that works offline: figures, findings, map and messages
    csv    one row for each call
    trace  a compact trace that opens like the original
    wire   one {"request", "response"} line for each call
    """
    to = to or _BY_SUFFIX.get(Path(output).suffix.lower())
    if to is None:
        raise click.UsageError(f"The name {output!r} does not tell the format. Add --to {'|'.join(FORMATS)}.")
    inspection = open_trace(trace, reading, changes)
    masker = None if masking["keep_secrets"] else Masker(masking["mask"])
    with ProgressLine("Writing"):
        export(inspection, to, output, masker)
    made = sum(not call.not_made for call in inspection.session.calls)
    calls = counted(made, "simulated call" if inspection.simulated else "call")
    masked = f"masked {counted(masker.count, 'secret')}" if masker else "secrets are NOT masked"
    click.echo(printable(f"Wrote {calls} to {'standard output' if output == '-' else output}; {masked}."), err=True)
