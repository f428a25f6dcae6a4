"""`ctxinspect run`"""

import os
import shutil
import sys
from typing import Any

import click

from inspector.cli.options import settings_options
from inspector.cli.recording import no_tui_option, output_option, record
from sessions import interpreter
from sessions.errors import InputError
from sessions.recording.redirection import client_redirect, variable_redirect


class RunCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click drops the `--` that marks a command."""
        given = list(args)
        rest = super().parse_args(ctx, args)
        before = given[: len(given) - len(ctx.params.get("words") or ())]
        ctx.params["is_command"] = before[-1:] == ["--"]
        return rest


@click.command(cls=RunCommand, context_settings={"allow_interspersed_args": False})
@click.argument("words", nargs=-1, required=True, type=click.Path(readable=False), metavar="SCRIPT [ARGS]...")
@click.option("-m", "is_module", is_flag=True, help="SCRIPT is a module, as with python -m.")
@output_option
@no_tui_option
@click.option("--python", metavar="PATH", help="Default: the active environment, else ./.venv, else ctxinspect's own.")
@click.option(
    "--replies",
    type=click.Path(),
    metavar="TRACE",
    help="Answer the model calls from this recording: free, and with no key. The script's tools do run.",
)
@click.option(
    "--live-from",
    type=click.IntRange(min=1),
    metavar="N",
    help="With --replies, send the recording's call N and the rest to the real model.",
)
@click.option("--proxy", is_flag=True, help="Record through the proxy, for a program in any language.")
@click.option(
    "--proxy-variable",
    "proxy_variables",
    multiple=True,
    metavar="NAME",
    help="As --proxy, for a program that reads its base URL from this variable. Repeatable.",
)
@settings_options
def command(
    words: tuple[str, ...],
    is_module: bool,
    is_command: bool,
    output: str | None,
    no_tui: bool,
    python: str | None,
    replies: str | None,
    live_from: int | None,
    proxy: bool,
    proxy_variables: tuple[str, ...],
    changes: dict[str, Any],
) -> None:
    """Run a script, unmodified, and record its model calls.

    \b
    ctxinspect run agent.py --its-own-flag
    ctxinspect run -m package.agent
    ctxinspect run -- pytest tests/test_agent.py
    ctxinspect run --replies old.jsonl agent.py
    ctxinspect run -- claude                (or codex, gemini, opencode)
    ctxinspect run --proxy -- node agent.js

    The exit status is the script's, or 1 if that is 0 and calls were lost. The settings apply to an agent built with
    sessions.build_agent.
    """
    interpreter.require_posix()
    player = None
    if replies is not None:
        from sessions.recording.replay.player import Player

        player = Player(replies, live_from)
    elif live_from is not None:
        raise click.UsageError("--live-from needs --replies TRACE")
    chosen = None
    redirect = None
    environment = {}
    if is_command and not is_module and (shutil.which(words[0]) or not words[0].endswith(".py")):
        redirect = client_redirect(words[0])
        if python:
            folder = os.path.dirname(interpreter.choose(python).path)
            environment["PATH"] = os.pathsep.join([folder, *os.get_exec_path()])
    elif is_module or os.path.exists(words[0]):
        chosen = interpreter.choose(python)
    else:
        hint = "" if words[0].endswith(".py") else f"; to run a command, write: ctxinspect run -- {words[0]} ..."
        raise InputError(f"{words[0]}: there is no such script{hint}")
    if is_module:
        words = ("-m", *words)
    if proxy_variables or (proxy and not redirect):
        redirect = variable_redirect(proxy_variables)
    record(
        words,
        chosen,
        output,
        no_tui,
        changes=changes,
        environment=environment,
        redirect=redirect,
        player=player,
        report_to=sys.stderr,
    )
