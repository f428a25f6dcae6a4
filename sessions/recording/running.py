"""Which traces are still being written. Each recording leaves a marker in the user's state folder while it lasts."""

import os
from contextlib import suppress
from pathlib import Path

_CLOCK_SLACK = 2.0
"""Seconds by which the start of a process, as the system gives it, may be off."""


class RunningMarker:
    """Says that this process is writing a trace. A recording goes on without it if the folder cannot be written."""

    def __init__(self, trace: Path) -> None:
        self._path = _folder() / f"{os.getpid()}-{os.urandom(4).hex()}"
        with suppress(OSError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.write_bytes(os.fsencode(trace.resolve()))

    def remove(self) -> None:
        with suppress(OSError):
            self._path.unlink()


def running_traces() -> list[Path]:
    """The traces that this user's recordings are writing, in any folder, with the newest first."""
    found: list[tuple[float, Path]] = []
    for marker in _folder().glob("*-*"):
        with suppress(OSError, ValueError):
            made = marker.stat().st_mtime
            if not _has_lived_since(int(marker.name.partition("-")[0]), made):
                marker.unlink()  # its recorder was killed
            elif (trace := Path(os.fsdecode(marker.read_bytes()))).is_file():
                found.append((made, trace))
    return [trace for _, trace in sorted(found, reverse=True)]


def is_running(trace: str | os.PathLike[str]) -> bool:
    return Path(trace).resolve() in running_traces()


def _folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "ctxinspect", "running")


def _has_lived_since(pid: int, moment: float) -> bool:
    """The number of a process that has ended may have gone to a later one."""
    import psutil  # only now, since there is seldom a marker

    try:
        process = psutil.Process(pid)
        return process.create_time() <= moment + _CLOCK_SLACK and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
