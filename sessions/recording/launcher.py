"""Runs a command with the hook in its Python processes, and records its output and its end."""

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
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sessions.errors import InputError
from sessions.interpreter import own_search_path, require_posix
from sessions.model import ScriptInfo
from sessions.recording.notes import SETTINGS_VARIABLE
from sessions.recording.output import pump
from sessions.recording.paths import new_trace
from sessions.recording.portable import privacy
from sessions.recording.portable.tracefile import TRACE_VARIABLE
from sessions.recording.portable.writer import Writer
from sessions.recording.running import RunningMarker

if TYPE_CHECKING:
    from sessions.recording.streams import Streams

HOOK = str(Path(__file__).with_name("hook"))
KEEPER = str(Path(__file__).with_name("keeper.py"))
_INSISTING = 5.0
"""A second Ctrl-C within this many seconds stops a command that went on after the first."""


class Recording:
    """A run, from the moment that it is made. Raises `InputError` if it cannot start.

    `command` is given to the interpreter `python`, or without one is a whole command line. `changes` are the settings
    for an agent built with `build_agent`, and `environment` is added to ours. With `passthrough` the command shares our
    standard streams; without, its input is what `send` is given, and its output goes only to the trace.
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
    ) -> None:
        require_posix()
        from sessions.recording import streams  # only now, since Windows has no terminal modules

        words = [python, *command] if python else list(command)
        directory = directory or os.getcwd()
        variables = {**os.environ, **(environment or {})}
        _check_runnable(words[0], directory, variables)

        self.path = new_trace(path, _label(command))
        self.exit_status: int | None = None
        """As a shell gives it: 128 plus the number of a signal that ended the command."""
        self._writer = Writer(str(self.path.absolute()))
        shown, secrets = privacy.clean_command(command)
        self._writer.record("run", time=time.time(), command=shown, python=python, directory=directory)
        self._marker = RunningMarker(self.path)
        self._done = threading.Event()
        self._interrupted_at: float | None = None

        variables |= _hook_environment(self._writer.path, changes or {}, variables)
        self._streams = streams.passed_through() if passthrough else streams.under_the_app()
        self._lifeline, lifeline = socket.socketpair()
        self._keeper, ended = _start_keeper(words, directory, variables, self._streams, lifeline)
        if self._streams.relay:
            self._streams.relay.start(self._lifeline, self._count_interrupt)
        secrets += privacy.secrets_of_environment()
        threading.Thread(target=self._attend, args=(ended, secrets), daemon=True).start()

    @classmethod
    def rerun(cls, run: ScriptInfo, changes: Mapping[str, Any]) -> Recording:
        """Run a recorded command again, into a new trace. A trace can name any command, so show it first."""
        if not run.command:
            raise InputError("this trace does not say which command made it")
        if any(privacy.HIDDEN in word for word in run.command):
            raise InputError("the command held a key, which was not recorded; run it again with `ctxinspect run`")
        return cls(run.command, python=run.python, changes=changes, directory=run.directory or None)

    @property
    def running(self) -> bool:
        return not self._done.is_set()

    @property
    def failure(self) -> OSError | None:
        """Why some of the trace could not be written."""
        return self._writer.failure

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
        before, self._interrupted_at = self._interrupted_at, time.monotonic()
        if before is not None and self._interrupted_at - before < _INSISTING:
            self.stop()

    def _attend(self, ended: int, secrets: list[str]) -> None:
        try:
            pump(self._streams.channels, ended, self._writer, secrets)
        finally:
            status = self._keeper.wait()
            status = 128 - status if status < 0 else status
            self._streams.close()
            self._writer.record("exit", time=time.time(), status=status)
            self._marker.remove()
            os.close(ended)
            self._lifeline.close()
            self.exit_status = status
            self._done.set()


def _check_runnable(program: str, directory: str, variables: Mapping[str, str]) -> None:
    if not os.path.isdir(directory):
        raise InputError(f"cannot run in {directory}: there is no such folder")
    if not shutil.which(os.path.join(directory, program) if os.sep in program else program, path=variables.get("PATH")):
        raise InputError(f"cannot run {program}: there is no such command")


def _start_keeper(
    words: Sequence[str], directory: str, variables: Mapping[str, str], streams: Streams, lifeline: socket.socket
) -> tuple[subprocess.Popen[bytes], int]:
    """The keeper, and a descriptor that becomes readable when it has ended. Our ends of what it is given are closed."""
    ended, alive = os.pipe()
    orders = {
        "lifeline": lifeline.fileno(),
        "alive": alive,
        "environment": {"PYTHONPATH": variables.get("PYTHONPATH")},
        "terminal": streams.terminal,
        "interactive": streams.interactive,
    }
    keeper = subprocess.Popen(
        [sys.executable, "-P", KEEPER, *words],
        cwd=directory,
        env={**variables, "PYTHONPATH": own_search_path(), "CTXINSPECT_KEEPER": json.dumps(orders)},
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


def _hook_environment(trace: str, changes: Mapping[str, Any], variables: Mapping[str, str]) -> dict[str, str]:
    """What is added to the user's environment."""
    inherited = variables.get("PYTHONPATH")
    return {
        "PYTHONPATH": os.pathsep.join([HOOK, inherited]) if inherited else HOOK,
        "PYTHONUNBUFFERED": variables.get("PYTHONUNBUFFERED", "1"),
        TRACE_VARIABLE: trace,
        SETTINGS_VARIABLE: json.dumps(dict(changes)),
    }


def _label(command: Sequence[str]) -> str:
    """What a trace is named after: the script, else the module or program."""
    scripts = [Path(word).stem for word in command if word.endswith(".py")]
    return scripts[0] if scripts else Path(command[1] if command[0] == "-m" else command[0]).name
