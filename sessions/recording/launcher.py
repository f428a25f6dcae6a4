"""Runs a command with the hook in its Python processes, and records its output and its end."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sessions.errors import InputError
from sessions.interpreter import require_posix
from sessions.model import ScriptInfo
from sessions.recording.notes import SETTINGS_VARIABLE
from sessions.recording.output import Channel, pump
from sessions.recording.paths import new_trace
from sessions.recording.portable import privacy
from sessions.recording.portable.tracefile import TRACE_VARIABLE
from sessions.recording.portable.writer import Writer

HOOK = str(Path(__file__).with_name("hook"))
KEEPER = str(Path(__file__).with_name("keeper.py"))


class Recording:
    """A run, from the moment that it is made. Raises `InputError` if it cannot start.

    `command` is given to the interpreter `python`, or without one is a whole command line. `changes` are the settings
    for an agent built with `build_agent`. With `passthrough` the command shares our standard streams; without, it has
    no input, and its output goes only to the trace.
    """

    def __init__(
        self,
        command: Sequence[str],
        path: str | Path | None = None,
        *,
        python: str = "",
        changes: Mapping[str, Any] | None = None,
        directory: str | None = None,
        passthrough: bool = False,
    ) -> None:
        require_posix()
        words = [python, *command] if python else list(command)
        directory = directory or os.getcwd()
        if not os.path.isdir(directory):
            raise InputError(f"cannot run in {directory}: there is no such folder")
        if not shutil.which(os.path.join(directory, words[0]) if os.sep in words[0] else words[0]):
            raise InputError(f"cannot run {words[0]}: there is no such command")

        self.path = new_trace(path, _label(command))
        self.exit_status: int | None = None
        """As a shell gives it: 128 plus the number of a signal that ended the command."""
        self._writer = Writer(str(self.path.absolute()))
        shown, secrets = privacy.clean_command(command)
        self._writer.record("run", time=time.time(), command=shown, python=python, directory=directory)

        channels = [Channel("stdout", 1 if passthrough else None), Channel("stderr", 2 if passthrough else None)]
        lifeline, held = os.pipe()
        ended, alive = os.pipe()
        self._lifeline = open(held, "wb", buffering=0)  # noqa: SIM115 - open for as long as the run is wanted
        environment = _hook_environment(self._writer.path, changes or {}, passthrough)
        orders = {"lifeline": lifeline, "environment": environment, "detached": not passthrough}
        self._keeper = subprocess.Popen(
            [sys.executable, "-P", KEEPER, json.dumps(orders), *words],
            cwd=directory,
            stdin=None if passthrough else subprocess.DEVNULL,
            stdout=channels[0].inlet,
            stderr=channels[1].inlet,
            pass_fds=(lifeline, alive),
        )
        for descriptor in (lifeline, alive, *(channel.inlet for channel in channels)):
            os.close(descriptor)
        self._done = threading.Event()
        secrets += privacy.secrets_of_environment()
        threading.Thread(target=self._attend, args=(channels, ended, secrets), daemon=True).start()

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

    def wait(self, seconds: float | None = None) -> int | None:
        """The exit status, or `None` if the run is still going after that long."""
        self._done.wait(seconds)
        return self.exit_status

    def stop(self) -> None:
        """Interrupt the command, then end whatever is left of it. Returns at once; `wait` for the end."""
        self._lifeline.close()

    def _attend(self, channels: list[Channel], ended: int, secrets: list[str]) -> None:
        try:
            pump(channels, ended, self._writer, secrets)
        finally:
            status = self._keeper.wait()
            status = 128 - status if status < 0 else status
            self._writer.record("exit", time=time.time(), status=status)
            os.close(ended)
            self._lifeline.close()
            self.exit_status = status
            self._done.set()


def _hook_environment(trace: str, changes: Mapping[str, Any], passthrough: bool) -> dict[str, str]:
    """What is added to the user's environment."""
    inherited = os.environ.get("PYTHONPATH")
    environment = {
        "PYTHONPATH": os.pathsep.join([HOOK, inherited]) if inherited else HOOK,
        "PYTHONUNBUFFERED": os.environ.get("PYTHONUNBUFFERED", "1"),
        TRACE_VARIABLE: trace,
        SETTINGS_VARIABLE: json.dumps(dict(changes)),
    }
    return environment if passthrough else {**environment, "CTXINSPECT_NO_INPUT": "1"}


def _label(command: Sequence[str]) -> str:
    """What a trace is named after: the script, else the module or program."""
    scripts = [Path(word).stem for word in command if word.endswith(".py")]
    return scripts[0] if scripts else Path(command[1] if command[0] == "-m" else command[0]).name
