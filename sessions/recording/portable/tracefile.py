"""Appending lines to a trace that other threads and processes append to as well."""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import select
import time
from typing import Any

# Scripts replace the functions of `os`, for instance to forbid them in an event loop. These are the originals.
system = importlib.import_module(os.name)

try:
    import fcntl

    _HAS_LOCKS = True
except ImportError:
    _HAS_LOCKS = False

VERSION = 1
RERUN_VERSION = 2
"""That of a trace with replayed calls, whose usage a reader of version 1 would take as billed."""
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


def header(version: int) -> str:
    return line("trace", {"format": "ctxinspect", "version": version})


def as_bytes(text: str) -> bytes:
    """JSON text as UTF-8, in which a lone surrogate becomes its escape."""
    return text.encode("utf-8", "backslashreplace")


def owner_only(path: str, flags: int) -> int:
    """An opener for `open`, by which a new file can be read by its owner alone."""
    return os.open(path, flags, 0o600)


def create(path: str | os.PathLike[str]) -> None:
    """Start a trace. Raises `FileExistsError` sooner than touch another."""
    with open(path, "xb", opener=owner_only) as file:
        file.write(header(VERSION).encode())


def append(path: str, lines: str) -> None:
    """Raises `OSError`. The file is opened anew each time, since a script may fork, or close what it did not open."""
    data = as_bytes(lines)
    descriptor = system.open(path, os.O_RDWR | os.O_APPEND | _BINARY)
    try:
        _lock(descriptor)
        if system.fstat(descriptor).st_size:
            system.lseek(descriptor, -1, os.SEEK_END)
            if system.read(descriptor, 1) != b"\n":  # a writer died in the middle of a line
                data = b"\n" + data
        while data:
            data = data[system.write(descriptor, data) :]
    finally:
        if _HAS_LOCKS:
            with contextlib.suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing is not enough if another thread has just forked
        system.close(descriptor)


def _lock(descriptor: int) -> None:
    """Appends do not mix even without the lock, which only keeps the look at the last byte true. So never hang."""
    deadline = time.monotonic() + _LOCK_PATIENCE
    while _HAS_LOCKS and time.monotonic() < deadline:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            select.select([], [], [], 0.0005)
        except OSError:
            return
