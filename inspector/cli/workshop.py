"""`ctxinspect workshop`."""

from pathlib import Path

import click

from inspector.cli.viewing import has_terminal
from inspector.workshop.catalog import built_in, is_optional, locate


@click.command(short_help="Learn context engineering in guided lessons; no API key needed.")
@click.argument("name", metavar="[LESSON]", required=False)
@click.option("--list", "listing", is_flag=True, help="Name the lessons, one a line.")
@click.option("--present", is_flag=True, help="Start in the presenter view, for a projector.")
@click.option(
    "--handout", type=click.Choice(["questions", "answers"]), help="Print the lesson, or all of them, as Markdown."
)
@click.option("--seed", type=int, default=0, metavar="N", help="Put the mystery runs in another order.")
@click.option("--check", is_flag=True, help="Say whether this machine is ready for a class.")
def command(name: str | None, listing: bool, present: bool, handout: str | None, seed: int, check: bool) -> None:
    """Learn context engineering in guided lessons; no API key needed.

    LESSON is a number, a name, or a Markdown file of your own. With none, a menu shows your progress.
    Without a terminal, this checks the lesson and prints it with its answers.
    """
    path = None if name is None else locate(name)
    if check:
        _check()
    elif listing or not (path or handout or has_terminal()):
        _list()
    elif handout or not has_terminal():
        _print([path] if path else list(built_in().values()), seed, with_answers=handout != "questions")
    else:
        from inspector.workshop.app import WorkshopApp

        WorkshopApp(path, present, seed).run_to_end()


def _check() -> None:
    from inspector.workshop.readiness import check_machine

    is_ready = True
    for mark, text in check_machine():
        click.echo(f"{mark:<5} {text}")
        is_ready = is_ready and mark != "FAIL"
    click.echo("Ready." if is_ready else "Not ready.")
    if not is_ready:
        raise SystemExit(1)


def _list() -> None:
    from inspector.workshop.lesson import read

    for number, (name, path) in enumerate(built_in().items(), 1):
        note = " (optional)" if is_optional(path) else ""
        click.echo(f"{number:<3} {name:<11} {read(path).title}{note}")


def _print(paths: list[Path], seed: int, with_answers: bool) -> None:
    from inspector.workshop.checking import prepare
    from inspector.workshop.handout import handout
    from inspector.workshop.lesson import read

    lessons = [read(path, seed) for path in paths]
    text = "\n\n".join(handout(lesson, prepare(lesson), with_answers) for lesson in lessons)
    click.echo(text.encode())  # a Markdown file is UTF-8, whatever the console's code page
