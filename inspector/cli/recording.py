"""What the commands that record share: their options, the run in or out of the app, and what is said at its end."""

from __future__ import annotations

import os
import shlex
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TextIO

import click

from inspector.cli import viewing
from inspector.text import printable
from sessions import interpreter
from sessions.errors import InputError

if TYPE_CHECKING:
    from sessions.harnesses.launch import Redirect
    from sessions.metering.prices import Pricing
    from sessions.model import Session
    from sessions.recording.launcher import Recording
    from sessions.recording.replay.player import Player

INCOMPLETE = 1
"""The exit status of a command that went well but for its trace."""

NO_CALLS = """\
  - The script ended or failed before its first call. If an import failed, name your environment with --python.
  - Its client uses none of httpx, requests, aiohttp and boto3: gRPC, websockets, urllib or a model in the process.
    With LangChain, sessions.TokenMeter records those.
  - The calls come from another language, or from a process started without this environment.
    `ctxinspect run --proxy -- COMMAND` and `ctxinspect proxy` record those.
  - Python ran with -I, -E or -S, or is older than 3.9."""
NO_PROXIED_CALLS = """\
  - The program ended or failed before its first call.
  - It takes its base URL from a variable of its own: name that with --proxy-variable.
  - Its base URL is in its code, a file or an administrator's settings: put that of `ctxinspect proxy` there."""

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
    *,
    changes: Mapping[str, Any],
    environment: Mapping[str, str] | None = None,
    redirect: Redirect | None = None,
    player: Player | None = None,
    report_to: TextIO | None = None,
) -> NoReturn:
    """Run to the end, in the app or not. The exit status is the script's, or 1 if that is 0 and calls were lost."""
    from sessions.recording.launcher import Recording

    interpreter.require_posix()
    in_app = uses_app(no_tui) and not redirect
    pricing = own_prices() if in_app else None
    if python:
        say(f"ctxinspect: running with {python.path} ({python.reason})")
    if player:
        say(player.notice)
    recording = Recording(
        words,
        output,
        python=python.path if python else "",
        changes=changes,
        environment=environment,
        passthrough=not in_app,
        redirect=redirect,
        player=player,
        announce=lambda text: say(f"ctxinspect: {text}"),
    )
    try:
        if in_app:
            _watch(recording, pricing)
        else:
            _wait(recording)
    finally:
        recording.stop()
        status = recording.wait()
    causes = NO_PROXIED_CALLS if redirect else NO_CALLS
    with redirect_stdout(report_to or sys.stdout):
        complete = conclude(recording.path, recording.failure, causes, in_app, steered=bool(changes), player=player)
    if player and player.failure:
        sys.exit(INCOMPLETE)
    sys.exit(status or (0 if complete else INCOMPLETE))


@contextmanager
def handling(numbers: Iterable[int], handle: Callable[[int], None]) -> Iterator[None]:
    """Handle these signals for the length of a block. One that is ignored, as under nohup, stays so."""
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda number, _: handle(number)) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _watch(recording: Recording, pricing: Pricing | None) -> None:
    def terminate(number: int) -> None:
        recording.pass_on(number)
        sys.exit(128 + number)

    with handling([signal.SIGTERM], terminate):
        viewing.open_app(recording.path, follow=True, live=recording, pricing=pricing)


def _wait(recording: Recording) -> None:
    passed_on = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
    with handling(passed_on, recording.pass_on):
        recording.wait()


def conclude(
    path: Path, failure: OSError | None, causes: str, in_app: bool, steered: bool = False, player: Player | None = None
) -> bool:
    """Say what came of a recording, and return whether its trace can be read and holds every call."""
    from sessions.analysis.reading import Reading

    try:
        inspection = viewing.open_trace(path, Reading.from_options())
    except InputError as error:
        say(f"ctxinspect: THE TRACE CANNOT BE READ. {error}", alarm=True)
        return False
    session = inspection.session
    if in_app:
        _tell_of_failed_script(session)
    if not session.calls and not (player and player.failure):
        say(f"\nctxinspect: NO MODEL CALL WAS RECORDED. The likely causes:\n{causes}\n", alarm=True)
    if session.calls and not in_app:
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
    elif session.missing:
        say("ctxinspect: THE TRACE IS INCOMPLETE. The warnings above say which calls it lacks.", alarm=True)
    if player:
        say(player.outcome(), alarm=bool(player.failure))
    say(f"Trace:  {path}\nReplay: ctxinspect replay {shlex.quote(str(path))}")
    return not (failure or session.missing)


def _tell_of_failed_script(session: Session) -> None:
    """The app has closed, and taken the script's last words with it."""
    script = session.script
    if script.exit_status and not (session.calls and script.stopped):
        errors = "".join(text for stream, text in script.output if stream == "stderr").splitlines()
        say("\n".join([*errors[-15:], f"ctxinspect: the script ended with status {script.exit_status}"]))


def say(text: str, alarm: bool = False) -> None:
    """Print to standard error. If that is closed, the script's exit status still stands."""
    text = printable(text)
    with suppress(OSError):
        click.echo(click.style(text, fg="red") if alarm and not os.environ.get("NO_COLOR") else text, err=True)
