"""`ctxinspect workshop`."""

from pathlib import Path

import click


@click.command()
def command() -> None:
    """Learn context engineering in guided lessons; no API key needed."""
    for path in sorted((Path(__file__).parent.parent / "workshop" / "lessons").glob("*.md")):
        click.echo(path.stem)
