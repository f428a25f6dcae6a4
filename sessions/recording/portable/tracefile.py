"""Appending lines to a trace that other threads and processes append to as well."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import time
from typing import Any

if sys.platform != "win32":
    import fcntl

VERSION = 1
TRACE_VARIABLE = "CTXINSPECT_TRACE"
"""In the environment of a recorded process: the path of its trace."""

_LOCK_PATIENCE = 0.5
_BINARY = getattr(os, "O_BINARY", 0)

encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=repr).encode


def line(kind: str, fields: dict[str, Any], value: str | None = None) -> str:
    """One record. `value` is JSON text, which goes in unparsed."""
    record = encode({"type": kind, **fields})
    if value is None:
        return record + "\n"
    return record[:-1] + ',"value":' + value.replace("\n", " ").replace("\r", " ") + "}\n"


def create(path: str) -> None:
    """Start a trace that only its owner can read. Raises `FileExistsError` sooner than touch another."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, 0o600)
    with open(descriptor, "wb") as file:
        file.write(line("trace", {"format": "ctxinspect", "version": VERSION}).encode())


def append(path: str, lines: str) -> None:
    """Raises `OSError`. The file is opened anew each time, since a script may fork, or close what it did not open."""
    data = lines.encode("utf-8", "backslashreplace")  # a lone surrogate becomes its JSON escape
    descriptor = os.open(path, os.O_RDWR | os.O_APPEND | _BINARY)
    try:
        _lock(descriptor)
        if os.fstat(descriptor).st_size:
            os.lseek(descriptor, -1, os.SEEK_END)
            if os.read(descriptor, 1) != b"\n":  # a writer died in the middle of a line
                data = b"\n" + data
        while data:
            data = data[os.write(descriptor, data) :]
    finally:
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing is not enough if another thread has just forked
        os.close(descriptor)


def _lock(descriptor: int) -> None:
    """Appends do not mix even without the lock, which only keeps the look at the last byte true. So never hang."""
    deadline = time.monotonic() + _LOCK_PATIENCE
    while sys.platform != "win32" and time.monotonic() < deadline:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.0005)
        except OSError:
            return
