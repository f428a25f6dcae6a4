"""Reads a trace of any format: all at once, a little at a time, or while it is being written."""

import gc
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from sessions import jsontext
from sessions.errors import TraceError
from sessions.formats.layout import Record, fault_in
from sessions.formats.reader import MALFORMED, Reader
from sessions.formats.registry import reader_for
from sessions.formats.source import Source
from sessions.formats.threads import Threads
from sessions.model import Session

SAMPLE_SIZES = (20, 200, 2000)
"""A format is looked for in this many of the first records; then the file is refused."""
MAX_WARNINGS = 100


class ForeignFileError(TraceError):
    """The file is not a trace at all."""


def load(path: str | Path) -> Session:
    """The whole of a trace; "-" is standard input. Raises `TraceError`."""
    loader = Loader(path, follow=False)
    loader.poll()
    return loader.session()


class Loader:
    """Call `poll` to read on and `session` to see the result so far, both from one thread."""

    def __init__(self, path: str | Path, *, follow: bool = True, skim: bool = False) -> None:
        self.follow = follow
        """The file may still be written: it need not exist yet, and may end in half a line. Can be turned off later."""
        self._path = None if path == "-" else Path(path)
        self._skim = skim
        self._source = Source(self._path)
        self._reading: Iterator[None] | None = None
        self._opened = False
        self._start()

    def _start(self) -> None:
        self._source.rewind()
        self._neighbours: dict[Path, Source] = {}
        self._reader: Reader | None = None
        self._threads = Threads()
        self._warnings: list[str] = []
        self._session: Session | None = None

    @property
    def progress(self) -> float:
        """From 0 to 1, which means that all there is has been read."""
        return min(self._source.progress, 0.99) if self._reading else 1.0 if self._polled else 0.0

    _polled = False

    @property
    def files(self) -> list[Path]:
        """The neighbouring files that have joined the session."""
        return list(self._neighbours)

    def poll(self, budget_seconds: float | None = None) -> bool:
        """Read what is new, for about this long at most, and say whether there was any. Raises `TraceError`.

        Once a followed trace has opened, what becomes of its file is only a warning.
        """
        deadline = time.monotonic() + (math.inf if budget_seconds is None else budget_seconds)
        reading, self._reading, self._polled = self._reading or self._read(), None, True
        news = False
        try:
            with _collector_paused():
                for _ in reading:
                    news, self._session = True, None
                    if time.monotonic() >= deadline:
                        self._reading = reading
                        break
        except OSError as error:
            if not (self._opened and self.follow) and not (self.follow and isinstance(error, FileNotFoundError)):
                cause = "it is a folder, not a trace" if isinstance(error, IsADirectoryError) else error.strerror
                raise TraceError(f"{error.filename or self._source.name}: {cause}") from error
        except TraceError as error:
            if not (self._opened and self.follow):
                named = str(error).startswith(self._source.name)
                raise type(error)(str(error) if named else f"{self._source.name}: {error}") from error
            self._warnings.append(f"the file was replaced: {error}")
            news, self._session = True, None
        return news

    def session(self) -> Session:
        """Calls that have not changed are the same objects as in the last one."""
        if self._session is None:
            with _collector_paused():
                session = self._reader.session() if self._reader else Session(format="")
                calls = self._threads.named(session.calls, bool(self._reader and self._reader.coarse_threads))
            self._session = replace(session, path=str(self._path or "-"), calls=calls)
        warnings = [*self._warnings, *self._session.warnings]
        if not self.follow:
            sources = [self._source, *self._neighbours.values()]
            warnings += [self._warning(source, end, end.fault) for source in sources if (end := source.unfinished)]
        if len(warnings) > MAX_WARNINGS:
            warnings[MAX_WARNINGS:] = [f"and {len(warnings) - MAX_WARNINGS:,} more warnings"]
        return replace(self._session, warnings=tuple(warnings))

    def _read(self) -> Iterator[None]:
        """Take in all that is new, pausing after each record."""
        changed = [self._source] if self._source.changed() else []
        changed += [source for path, source in self._neighbours.items() if path.exists() and source.changed()]
        if any(source.rewritten() for source in changed):
            self._start()
            changed = [self._source]
            yield
        for source in changed:
            records = iter(source)
            if self._reader is None:
                yield from self._recognise(records)
            if self._reader:
                yield from self._feed(self._reader, source, records)
        for path in self._reader.neighbours() if self._reader else ():
            if self._reader and path not in self._neighbours:
                source = self._neighbours[path] = Source(path)
                try:
                    yield from self._feed(self._reader, source, iter(source))
                except (OSError, TraceError) as error:
                    self._warnings.append(f"{path.name} cannot be read: {error}")
                    yield

    def _recognise(self, records: Iterator[Record]) -> Iterator[None]:
        """Choose the reader, and feed it the records that were read to do so."""
        first: list[Record] = []
        sample: list[Any] = []
        for size in SAMPLE_SIZES:
            for record in records:
                first.append(record)
                sample += _parsed(record)
                if len(first) == size:
                    break
            whole, end = bool(sample), self._source.unfinished
            sample = sample or (_parsed(end) if end else [])
            kind = reader_for(sample) if sample else None
            if kind and (whole or not kind.linewise):
                self._reader = reader = kind(self._path)
                reader.skim, self._opened = self._skim, True
                yield from self._feed(reader, self._source, iter(first), more=True)
                return
            if len(first) < size:
                break
        if self.follow and not first:
            return
        if whole:
            raise ForeignFileError("it is JSON, but not in a trace format that ctxinspect knows")
        if bad := first[0] if first else self._source.unfinished:
            raise ForeignFileError(f"it is not a trace: line {bad.line} {bad.fault or fault_in(bad.data)}")
        raise ForeignFileError("it is empty")

    def _feed(self, reader: Reader, source: Source, records: Iterator[Record], more: bool = False) -> Iterator[None]:
        for record in records:
            self._take(reader, source, record)
            yield
        if not more and (end := source.unfinished) and end.data and not reader.linewise:
            self._take(reader, source, Record(end.data, end.line))
            yield

    def _take(self, reader: Reader, source: Source, record: Record) -> None:
        fault = record.fault
        if not fault:
            try:
                reader.feed(record.data, record.line)
                return
            except TraceError:
                raise
            except MALFORMED as error:
                fault = fault_in(record.data) or f"is not a valid {reader.name} record ({_cause(error)})"
        self._warnings.append(self._warning(source, record, f"{fault} and was skipped"))

    def _warning(self, source: Source, record: Record, fault: str) -> str:
        file = "" if source is self._source else f"{Path(source.name).name}: "
        return f"{file}line {record.line} {fault}"


def _parsed(record: Record) -> list[Any]:
    try:
        value = jsontext.loads(record.data)
    except (ValueError, RecursionError):
        return []
    return [value] if isinstance(value, (dict, list)) else []


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"it has no {error}"
    if isinstance(error, (msgspec.ValidationError, ValueError)):
        return str(error)[:200]
    return "a value has the wrong type or is missing"


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Loading makes many objects and no garbage, so the cycle collector would only walk them again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
