"""`ctxinspect export`"""

from pathlib import Path
from typing import Any

import click

from inspector.cli.options import settings_options, trace_argument
from inspector.cli.viewing import inspect
from inspector.reports.export import export


@click.command()
@trace_argument
@click.option("--to", type=click.Choice(["wire"]), required=True)
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), required=True)
@click.option("--keep-secrets", is_flag=True, required=True)
@settings_options
def command(trace: str, to: str, output: Path, keep_secrets: bool, changes: dict[str, Any]) -> None:
    """Write a trace, or a simulation of it, in another form."""
    export(inspect(trace, changes), to, output, None)
