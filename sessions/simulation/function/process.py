"""The one process that runs a user's function. It stays up, since a framework takes seconds to import."""

from __future__ import annotations

import json
import re
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from sessions import interpreter
from sessions.errors import InputError

SECONDS_TO_LOAD, SECONDS_TO_ANSWER = 60, 10
_WORKER = Path(__file__).with_name("worker.py")


class FunctionError(InputError):
    """The message says where in the user's file it happened."""


class FunctionProcess:
    def __init__(self, path: Path, name: str) -> None:
        self._path, self._name = path, name
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - open for as long as we live
        self._messages: list[dict[str, Any]] = []
        self._known = 0

    def call(self, messages: list[dict[str, Any]], settings: Mapping[str, Any], version: object) -> list[Any]:
        """What the function returns: for each message its position if it is unchanged, or else its dict.

        A list of messages may only grow, since the process is sent each of them once.
        """
        with self._lock:
            process = self._process or self._start()
            known = self._known if messages is self._messages else 0
            request = {
                "known": known,
                "new": messages[known:],
                "settings": settings,
                "version": version,
                "seconds": SECONDS_TO_ANSWER,
                "seconds_to_load": SECONDS_TO_LOAD,
            }
            self._messages, self._known = messages, len(messages)
            reply = self._exchange(process, request)
            if "error" in reply:
                raise self._error(reply["error"]["line"], reply["error"]["what"])
            return list(reply["messages"])

    def _start(self) -> subprocess.Popen[bytes]:
        """It ends by itself when its input closes, as it does when we exit."""
        self._errors.seek(0)
        self._errors.truncate()
        self._messages = []
        command = [interpreter.choose().path, "-B", str(_WORKER), str(self._path), self._name]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors, start_new_session=True
        )
        return self._process

    def _exchange(self, process: subprocess.Popen[bytes], request: Mapping[str, Any]) -> dict[str, Any]:
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
        if line := process.stdout.readline():
            return dict(json.loads(line))
        with suppress(BrokenPipeError):
            process.communicate()
        self._process = None
        self._errors.seek(0)
        _, timed_out, stack = self._errors.read().decode(errors="replace").rpartition("Timeout (")
        if not timed_out:
            raise self._error(None, f"its Python ended with exit status {process.returncode}")
        place = re.search(rf'File "{re.escape(str(self._path))}", line (\d+)', stack)
        raise self._error(place and place[1], "it was still running when its time was up")

    def _error(self, line: object, what: str) -> FunctionError:
        if what.startswith("ModuleNotFoundError"):
            python = interpreter.choose()
            what += f" (the Python is {python.reason}; activate the environment that has it)"
        return FunctionError(f"{self._path.name}, line {line}: {what}" if line else f"{self._path.name}: {what}")


@cache
def process_for(path: Path, name: str) -> FunctionProcess:
    return FunctionProcess(path, name)
