"""What the commands that record share: their options, the run in or out of the app, and what is said at its end."""

from __future__ import annotations

import os
import shlex
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from inspector.cli import viewing
from inspector.text import printable
from sessions import interpreter
from sessions.errors import InputError

if TYPE_CHECKING:
    from sessions.metering.prices import Pricing
    from sessions.recording.launcher import Recording

NO_CALLS = """\
  - The script ended or failed before its first call.
  - Its client uses none of httpx, requests and aiohttp: boto3, gRPC, websockets, urllib or a local model.
    With LangChain, sessions.TokenMeter records those.
  - The calls come from another language, or from a process started without this environment.
    `ctxinspect proxy` records those.
  - Python ran with -I, -E or -S, or is older than 3.9."""

output_option = click.option(
    "-o", "--output", type=click.Path(), metavar="TRACE", help="A new file for the trace. Default: in ./.ctxinspect/."
)
no_tui_option = click.option("--no-tui", is_flag=True, help="Stay out of the app, and print the report at the end.")


def uses_app(no_tui: bool) -> bool:
    """Input that is piped in is meant for the script, which would not get it in the app."""
    return not no_tui and viewing.has_terminal() and os.isatty(0)


def own_prices() -> Pricing:
    """Those of the user's config files. Read them before a recording starts, since a bad file raises."""
    from sessions.metering.prices import Pricing

    return Pricing.from_options()


def record(
    words: Sequence[str],
    python: interpreter.Interpreter | None,
    output: str | None,
    no_tui: bool,
    changes: Mapping[str, Any],
) -> NoReturn:
    """Run to the end, in the app or not, and exit with the script's status."""
    from sessions.recording.launcher import Recording

    interpreter.require_posix()
    in_app = uses_app(no_tui)
    pricing = own_prices() if in_app else None
    if python:
        say(f"ctxinspect: running with {python.path} ({python.reason})")
    recording = Recording(words, output, python=python.path if python else "", changes=changes, passthrough=not in_app)
    try:
        if in_app:
            viewing.open_app(recording.path, follow=True, live=recording, pricing=pricing)
        else:
            _wait(recording)
    finally:
        recording.stop()
        status = recording.wait()
    conclude(recording.path, recording.failure, NO_CALLS, in_app, steered=bool(changes))
    sys.exit(status)


def _wait(recording: Recording) -> None:
    """Ctrl-C at a terminal reaches the script too, which may want to handle it, so it takes a second one to stop it."""
    try:
        shared = os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        shared = False

    def interrupted(number: int, _frame: object) -> None:
        nonlocal shared
        if not (shared and number == signal.SIGINT):
            recording.stop()
        shared = False

    before = {number: signal.signal(number, interrupted) for number in (signal.SIGINT, signal.SIGTERM)}
    recording.wait()
    for number, handler in before.items():
        signal.signal(number, handler)


def conclude(path: Path, failure: OSError | None, causes: str, in_app: bool, steered: bool = False) -> None:
    """Say what came of a recording. Trouble with the trace must not hide the script's own exit status."""
    try:
        inspection = viewing.inspect(path)
    except InputError as error:
        say(f"ctxinspect: {error}")
        return
    session = inspection.session
    if in_app and session.script.exit_status:
        errors = "".join(text for stream, text in session.script.output if stream == "stderr").splitlines()
        if not session.calls or not session.script.stopped:
            say("\n".join([*errors[-15:], f"ctxinspect: the script ended with status {session.script.exit_status}"]))
    if not session.calls:
        say(f"\nctxinspect: NO MODEL CALL WAS RECORDED. The likely causes:\n{causes}\n", alarm=True)
    elif not in_app:
        with suppress(BrokenPipeError):
            viewing.print_report(inspection)
    if steered and session.calls and session.script.settings is None:
        say(
            "ctxinspect: THE SETTINGS WERE NOT APPLIED, since the script does not use sessions.build_agent. "
            "Give them to `replay` to simulate them.",
            alarm=True,
        )
    if failure:
        say(f"ctxinspect: THE TRACE IS INCOMPLETE. Writing it failed: {failure.strerror}", alarm=True)
    say(f"Trace:  {path}\nReplay: ctxinspect replay {shlex.quote(str(path))}")


def say(text: str, alarm: bool = False) -> None:
    text = "\n".join(map(printable, text.split("\n")))
    click.echo(click.style(text, fg="red") if alarm and not os.environ.get("NO_COLOR") else text, err=True)
