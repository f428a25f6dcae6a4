"""One job over many traces, on every core."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from sessions.analysis.reading import Progress, Reading
from sessions.aside import Aside
from sessions.errors import TraceError
from sessions.formats.loading.listing import Found, find_runs
from sessions.formats.loading.loader import ForeignFileError, Loader
from sessions.words import counted

if TYPE_CHECKING:
    from sessions.analysis.inspection import Inspection

T = TypeVar("T")

_PARALLEL_BYTES = 2**20
"""A smaller file is analysed sooner than other processes start."""
_SECONDS_ALONE = 0.1
"""For this long, small files are done in this process. That may be all of them, and loads what the workers need."""


@dataclass
class Gathered(Generic[T]):
    """What came of the traces that some paths stand for."""

    results: list[tuple[Found, T]] = field(default_factory=list)
    """One for each run, newest first."""
    unreadable: list[str] = field(default_factory=list)
    """A message for each trace that could not be read."""
    failed: bool = False
    """One of the unreadable traces was named by the user, and not just found in a folder."""
    skipped: int = 0
    """How many files in the folders are not traces."""

    def add(self, run: Found, result: T | TraceError) -> None:
        if not isinstance(result, TraceError):
            self.results.append((run, result))
        elif isinstance(result, ForeignFileError) and not run.named:
            self.skipped += 1
        else:
            self.unreadable.append(str(result))
            self.failed = self.failed or run.named

    def drop(self, paths: Iterable[Path]) -> None:
        """Leave out these files, which are part of another run."""
        dropped = set(paths)
        self.results = [(run, result) for run, result in self.results if run.path not in dropped]

    @property
    def remarks(self) -> list[str]:
        """What was left out, and why."""
        if not self.skipped:
            return self.unreadable
        what = "is not a trace" if self.skipped == 1 else "are not traces"
        return [*self.unreadable, f"skipped {counted(self.skipped, 'file')} that {what}"]


def over_traces(
    job: Callable[[Inspection], T],
    paths: Sequence[str | Path],
    reading: Reading,
    progress: Progress | None = None,
    in_this_process: bool = False,
) -> Gathered[T]:
    """Do a job for each run in these files and folders; with no path, in the usual folders.

    A subagent's file is left to its session, and a file in a folder that holds no call is no run.
    The job and its result go between processes, so they must be fit to pickle, unless `in_this_process`.
    """
    runs, skipped = find_runs(paths)
    gathered: Gathered[T] = Gathered(skipped=skipped)
    joined: list[Path] = []
    outcomes = on_every_core(partial(_attempt, job, reading), [run.path for run in runs], progress, in_this_process)
    for run, (result, neighbours) in zip(runs, outcomes, strict=True):
        gathered.add(run, result)
        joined += neighbours
    gathered.drop(joined)
    return gathered


def _attempt(job: Callable[[Inspection], T], reading: Reading, path: Path) -> tuple[T | TraceError, list[Path]]:
    loader = Loader(path, follow=False)
    try:
        run = reading.read(loader)
        if not run.session.calls:
            raise ForeignFileError(f"{path}: it holds no model call")
        return job(run), loader.joined
    except TraceError as error:
        return error, []


def on_every_core(
    function: Callable[[Path], T],
    paths: Sequence[Path],
    progress: Progress | None = None,
    in_this_process: bool = False,
) -> list[T]:
    """What a function gives for each file, in order. Progress is counted in files."""
    results: dict[int, T] = {}
    alone = in_this_process or (os.cpu_count() or 1) < 2 or not all(path.is_file() for path in paths)  # as for a pipe
    for index, result in enumerate(map(function, paths)) if alone else _as_they_finish(function, paths):
        results[index] = result
        if progress:
            progress(len(results), len(paths))
    return [results[index] for index in range(len(paths))]


def _as_they_finish(function: Callable[[Path], T], paths: Sequence[Path]) -> Iterator[tuple[int, T]]:
    sizes = [path.stat().st_size for path in paths]
    waiting = sorted(range(len(paths)), key=sizes.__getitem__, reverse=True)
    deadline = time.monotonic() + _SECONDS_ALONE
    while len(waiting) == 1 or (waiting and sizes[waiting[-1]] < _PARALLEL_BYTES and time.monotonic() < deadline):
        smallest = waiting.pop()
        yield smallest, function(paths[smallest])
    if not waiting:
        return

    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed

    workers = min(len(waiting), os.cpu_count() or 1)
    pool = ProcessPoolExecutor(workers, initializer=_start_worker)
    try:
        indexes = {pool.submit(function, paths[index]): index for index in waiting}
        for future in as_completed(indexes):
            yield indexes[future], future.result()
    except BrokenExecutor:
        raise TraceError("a process that was reading the traces was killed, perhaps for lack of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Aside.allowed = False  # the other cores are taken already
