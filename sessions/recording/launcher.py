"""Runs a command, with the hook in its Python processes or through the proxy, and records it to its end."""

from __future__ import annotations

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sessions.errors import InputError
from sessions.harnesses.launch import Launch, Redirect
from sessions.interpreter import own_search_path, require_posix
from sessions.model import ScriptInfo
from sessions.recording.live_trace import LiveTrace
from sessions.recording.notes import SETTINGS_VARIABLE
from sessions.recording.output import pump
from sessions.recording.portable import privacy
from sessions.recording.portable.tracefile import TRACE_VARIABLE
from sessions.recording.redirection import client_redirect, redirected, variable_redirect
from sessions.recording.relay import Relay

if TYPE_CHECKING:
    from sessions.recording.replay.player import Player
    from sessions.recording.streams import Streams

HOOK = str(Path(__file__).with_name("hook"))
KEEPER = str(Path(__file__).with_name("keeper.py"))
_INSISTING = 5.0
"""A second Ctrl-C within this many seconds stops a command that went on after the first."""
_GRACE = 2.0
"""The seconds in which a script whose rerun has failed may end by itself."""


class Recording:
    """A run, from the moment that it is made. Raises `InputError` if it cannot start.

    `command` is given to the interpreter `python`, or without one is a whole command line. `changes` are the settings
    for an agent built with `build_agent`, and `environment` is added to ours. With `passthrough` the command shares our
    standard streams; without, its input is what `send` is given, and its output goes only to the trace.

    A known client, or a command given with a `redirect`, is recorded through the proxy. With `passthrough` it gets our
    own streams, and its output is not stored. A `player` answers the model calls from an earlier trace.
    `announce` is told, before the command starts, where the proxy forwards to.
    """

    def __init__(
        self,
        command: Sequence[str],
        path: str | Path | None = None,
        *,
        python: str = "",
        changes: Mapping[str, Any] | None = None,
        directory: str | None = None,
        environment: Mapping[str, str] | None = None,
        passthrough: bool = False,
        redirect: Redirect | None = None,
        player: Player | None = None,
        announce: Callable[[str], None] | None = None,
    ) -> None:
        require_posix()
        from sessions.recording import streams  # only now, since Windows has no terminal modules

        words = (python, *command) if python else tuple(command)
        launch = Launch(words, {**os.environ, **(environment or {})}, Path(directory or os.getcwd()))
        _check_runnable(launch)
        redirect = redirect or client_redirect(words[0])
        with ExitStack() as cleanup:
            launch, forwarders = redirected(launch, redirect, cleanup) if redirect else (launch, [])
            self._trace = LiveTrace(path, _label(command))
            self._cleanup = cleanup.pop_all()
        self.path = self._trace.path
        self.exit_status: int | None = None
        """As a shell gives it: 128 plus the number of a signal that ended the command."""
        self._done = threading.Event()
        self._interrupted_at: float | None = None
        self._lifeline, lifeline = socket.socketpair()
        writer = self._trace.writer
        shown, secrets = privacy.clean_command(command)
        base_urls = [forwarder.base_url for forwarder in forwarders]
        proxied = [name for name, value in launch.environment.items() if value in base_urls]
        directory = str(launch.directory)
        writer.record("run", time=time.time(), command=shown, python=python, directory=directory, proxied=proxied)

        if player:
            stopping = threading.Timer(_GRACE, self.stop)
            stopping.daemon = True
            player.begin(writer, stopping.start)
            launch = launch.with_variables(player.environment)
        if redirect:
            for forwarder in forwarders:
                forwarder.start(writer, player)
            if announce:
                upstreams = ", ".join(forwarder.shown_upstream for forwarder in forwarders)
                announce(f"recording the calls to {upstreams} in {self.path}")
        else:
            relay = Relay(self._trace, player)
            self._cleanup.callback(relay.close)
            launch = _with_hook(launch, writer.path, changes or {}).with_variables(relay.environment)
        if not passthrough:
            self._streams = streams.under_the_app()
        else:
            self._streams = streams.Streams() if redirect else streams.passed_through()
        self._keeper, ended = _start_keeper(launch, self._streams, lifeline)
        if self._streams.keyboard:
            self._streams.keyboard.start(self._lifeline, self._count_interrupt)
        secrets += privacy.secrets_of_environment()
        threading.Thread(target=self._attend, args=(ended, secrets), daemon=True).start()

    @classmethod
    def rerun(cls, run: ScriptInfo, changes: Mapping[str, Any], player: Player | None = None) -> Recording:
        """Run a recorded command again, into a new trace. A trace can name any command, so show it first."""
        if not run.command:
            raise InputError("this trace does not say which command made it")
        if any(privacy.HIDDEN in word for word in run.command):
            raise InputError("the command held a key, which was not recorded; run it again with `ctxinspect run`")
        by_variables = run.proxied and not client_redirect(run.command[0])
        redirect = variable_redirect(run.proxied) if by_variables else None
        return cls(
            run.command, python=run.python, changes=changes, directory=run.directory, redirect=redirect, player=player
        )

    @property
    def running(self) -> bool:
        return not self._done.is_set()

    @property
    def failure(self) -> OSError | None:
        """Why some of the trace could not be written."""
        return self._trace.writer.failure

    @property
    def takes_input(self) -> bool:
        """Whether `send` reaches the command."""
        return self.running and self._streams.line_input is not None

    def send(self, line: str) -> None:
        """Type a line to the command. It comes back in the output, unless the command hides it as a password."""
        if self._streams.line_input:
            self._streams.line_input.send(line)

    def end_input(self) -> None:
        """Type Ctrl-D."""
        if self._streams.line_input:
            self._streams.line_input.end()

    def wait(self, seconds: float | None = None) -> int | None:
        """The exit status, or `None` if the run is still going after that long."""
        self._done.wait(seconds)
        return self.exit_status

    def pass_on(self, number: int) -> None:
        """Give the command a signal that this process got, unless it got the same one itself."""
        with suppress(OSError):  # the run is over
            self._lifeline.send(bytes([number]))
        if number == signal.SIGINT:
            self._count_interrupt()

    def stop(self) -> None:
        """Interrupt the command, then end whatever is left of it. Returns at once; `wait` for the end."""
        with suppress(OSError):
            self._lifeline.shutdown(socket.SHUT_WR)

    def _count_interrupt(self) -> None:
        before = self._interrupted_at
        self._interrupted_at = time.monotonic()
        if before is not None and self._interrupted_at - before < _INSISTING:
            self.stop()

    def _attend(self, ended: int, secrets: list[str]) -> None:
        try:
            pump(self._streams.channels, ended, self._trace.writer, secrets)
        finally:
            status = self._keeper.wait()
            status = 128 - status if status < 0 else status
            self._streams.close()
            self._cleanup.close()
            self._trace.writer.record("exit", time=time.time(), status=status)
            self._trace.close()
            os.close(ended)
            self._lifeline.close()
            self.exit_status = status
            self._done.set()


def _check_runnable(launch: Launch) -> None:
    program = launch.words[0]
    if not launch.directory.is_dir():
        raise InputError(f"cannot run in {launch.directory}: there is no such folder")
    located = os.path.join(launch.directory, program) if os.sep in program else program
    if not shutil.which(located, path=launch.environment.get("PATH")):
        raise InputError(f"cannot run {program}: there is no such command")


def _start_keeper(launch: Launch, streams: Streams, lifeline: socket.socket) -> tuple[subprocess.Popen[bytes], int]:
    """The keeper, and a descriptor that becomes readable when it has ended. Our ends of what it is given are closed."""
    ended, alive = os.pipe()
    orders = {
        "lifeline": lifeline.fileno(),
        "alive": alive,
        "environment": {"PYTHONPATH": launch.environment.get("PYTHONPATH")},
        "terminal": streams.terminal,
        "interactive": streams.interactive,
    }
    keeper = subprocess.Popen(
        [sys.executable, "-P", KEEPER, *launch.words],
        cwd=launch.directory,
        env={**launch.environment, "PYTHONPATH": own_search_path(), "CTXINSPECT_KEEPER": json.dumps(orders)},
        stdin=streams.given.get(0),
        stdout=streams.given.get(1),
        stderr=streams.given.get(2),
        pass_fds=(lifeline.fileno(), alive, *_inherited_descriptors()),
    )
    lifeline.close()
    for descriptor in {alive, *streams.given.values()}:
        os.close(descriptor)
    return keeper, ended


def _inherited_descriptors() -> list[int]:
    """Those that our parent left open for the command, as for `<(...)` or `3>log`. Python's own are not inheritable."""
    inherited = []
    for descriptor in map(int, os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else ()):
        with suppress(OSError):  # the listing's own is closed by now
            if descriptor > 2 and os.get_inheritable(descriptor):
                inherited.append(descriptor)
    return inherited


def _with_hook(launch: Launch, trace: str, changes: Mapping[str, Any]) -> Launch:
    inherited = launch.environment.get("PYTHONPATH")
    variables = {
        "PYTHONPATH": os.pathsep.join([HOOK, inherited]) if inherited else HOOK,
        "PYTHONUNBUFFERED": launch.environment.get("PYTHONUNBUFFERED", "1"),
        TRACE_VARIABLE: trace,
        SETTINGS_VARIABLE: json.dumps(dict(changes)),
    }
    return launch.with_variables(variables)


def _label(command: Sequence[str]) -> str:
    """What a trace is named after: the script, else the module or program."""
    scripts = [Path(word).stem for word in command if word.endswith(".py")]
    if scripts:
        return scripts[0]
    return Path(command[1] if command[0] == "-m" else command[0]).name
