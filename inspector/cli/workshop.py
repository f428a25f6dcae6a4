"""`ctxinspect workshop`."""

import click

from inspector.cli.viewing import has_terminal
from inspector.workshop.catalog import built_in, locate


@click.command(short_help="Learn context engineering in guided lessons; no API key needed.")
@click.argument("name", metavar="[LESSON]", required=False)
@click.option("--list", "listing", is_flag=True, help="Name the lessons, one a line.")
@click.option("--present", is_flag=True, help="Start in the presenter view, for a projector.")
def command(name: str | None, listing: bool, present: bool) -> None:
    """Learn context engineering in guided lessons; no API key needed.

    LESSON is a number, a name, or a Markdown file of your own. With none, a menu shows your progress.
    Without a terminal, this checks the lesson and prints it with its answers.
    """
    from inspector.workshop.checking import prepare
    from inspector.workshop.handout import handout
    from inspector.workshop.lesson import read

    if listing or (name is None and not has_terminal()):
        for number, (own, path) in enumerate(built_in().items(), 1):
            click.echo(f"{number:<3} {own:<11} {read(path).title}")
        return
    lesson = None if name is None else read(locate(name))
    exercises = prepare(lesson) if lesson else []
    if lesson and not has_terminal():
        click.echo(handout(lesson, exercises))
    else:
        from inspector.workshop.app import run_workshop

        run_workshop(lesson, exercises, present)
