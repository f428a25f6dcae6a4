"""Reads a trace of any format: all at once, a little at a time, or while it is being written."""

import math
import time
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from sessions import jsontext
from sessions.errors import MALFORMED, TraceError
from sessions.formats.loading.json_recovery import Fault, Record, problem_in, unglued
from sessions.formats.loading.registry import reader_for
from sessions.formats.loading.screening import Screening
from sessions.formats.loading.source import TraceFile
from sessions.formats.reader import Reader, cause_of
from sessions.formats.text_actions import TextActions
from sessions.model import Call, Session
from sessions.words import counted

if TYPE_CHECKING:
    from sessions.formats.threads.sorting import Threads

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
        """With `skim`, only the calls' totals need be right."""
        self.follow = follow
        """The file may still be written: it need not exist yet, and may end in half a line. Can be turned off later."""
        self._path = None if str(path) == "-" else Path(path)
        self._skim = skim
        self._source = TraceFile(self._path)
        self._reading: Iterator[None] | None = None
        self._caught_up = False
        self._opened = False
        self._start()

    def _start(self) -> None:
        self._source.rewind()
        self._neighbours: dict[Path, TraceFile] = {}
        self._reader: Reader | None = None
        self._screening = Screening()
        self._actions = TextActions()
        self._threads: Threads | None = None
        self._unread: list[str] = []
        """What could not be read, in sentences."""
        self._session: Session | None = None

    @property
    def progress(self) -> float:
        """From 0 to 1, which means that all there is has been read."""
        return 1.0 if self._caught_up else min(self._source.progress, 0.99)

    @property
    def joined(self) -> list[Path]:
        """The neighbouring files that are part of the session."""
        return list(self._neighbours)

    def poll(self, budget_seconds: float | None = None) -> bool:
        """Read what is new, for about this long at most, and say whether there was any. Raises `TraceError`.

        Once a followed trace has opened, nothing that becomes of its file is an error.
        """
        deadline = time.monotonic() + (math.inf if budget_seconds is None else budget_seconds)
        reading = self._reading or self._read()
        self._reading = None
        news = False
        try:
            for _ in reading:
                news = True
                self._session = None
                if time.monotonic() >= deadline:
                    self._reading = reading
                    break
            if not (self._reading or self.follow):
                self._refuse_if_nothing_was_read()
        except OSError as error:
            if not (self.follow and (self._opened or isinstance(error, FileNotFoundError))):
                cause = "it is a folder, not a trace" if isinstance(error, IsADirectoryError) else error.strerror
                raise TraceError(f"{self._source.name}: {cause}") from error
        except MemoryError:
            raise TraceError(f"{self._source.name}: there is not enough memory to read it") from None
        except TraceError as error:
            if not (self.follow and self._opened and self._reader is None):
                named = str(error).startswith(self._source.name)
                raise type(error)(error if named else f"{self._source.name}: {error}") from error
            self._unread.append(f"the file was replaced, and {error}")
        self._caught_up = self._reading is None
        return news

    def session(self) -> Session:
        """Calls that have not changed are the same objects as in the last one."""
        if self._session is None:
            session = self._screening.screened(self._reader.session()) if self._reader else Session(format="")
            session = self._actions.read(session)
            self._session = replace(session, path=str(self._path or "-"), calls=self._in_threads(session.calls))
        unread = [*self._unread, *self._torn_ends()]
        warnings = [*unread, *self._session.warnings]
        missing = [*unread, *self._session.missing]
        return replace(self._session, warnings=_capped(warnings), missing=_capped(missing))

    def _in_threads(self, calls: tuple[Call, ...]) -> tuple[Call, ...]:
        coarse = bool(self._reader and self._reader.coarse_threads)
        if not coarse and all(call.thread for call in calls):
            return calls
        from sessions.formats.threads.sorting import Threads

        self._threads = self._threads or Threads()
        return self._threads.named(calls, coarse)

    def _torn_ends(self) -> list[str]:
        """A file that is followed may only be waiting for the rest of its last record."""
        sources = [] if self.follow else [self._source, *self._neighbours.values()]
        return [self._worded(source, source.unfinished) for source in sources if source.unfinished]

    def _refuse_if_nothing_was_read(self) -> None:
        if self._reader is None:
            return
        skipped = [*self._unread, *self._reader.missing, *self._torn_ends()]
        if not (skipped or self._reader.mixed):
            return
        session = self.session()
        if session.calls or session.usage:
            return
        if not skipped:
            raise ForeignFileError("none of its records is a model call")
        more = f", and {counted(len(skipped) - 1, 'other record')} too" if len(skipped) > 1 else ""
        raise TraceError(f"no call could be read: {skipped[0]}{more}")

    def _read(self) -> Iterator[None]:
        """Take in all that is new, pausing after each record."""
        changed = [self._source] if self._source.changed() else []
        changed += [source for path, source in self._neighbours.items() if path.exists() and source.changed()]
        if any(source.rewritten() for source in changed):
            self._start()
            changed = [self._source]
            yield
        for source in changed:
            records: Iterator[Record | Fault] = iter(source)
            if self._reader is None:
                records = chain(self._recognise(records), records)
            if self._reader:
                yield from self._feed(self._reader, source, records)
                if (end := source.unfinished) and end.salvage and not self._reader.linewise:
                    yield from self._feed(self._reader, source, [(end.salvage, end.line)])
        if self._reader:
            yield from self._join(self._reader)

    def _join(self, reader: Reader) -> Iterator[None]:
        for path in reader.neighbours():
            if path not in self._neighbours:
                source = self._neighbours[path] = TraceFile(path)
                try:
                    yield from self._feed(reader, source, source)
                except (OSError, TraceError) as error:
                    self._unread.append(f"{path.name} was left out: {getattr(error, 'strerror', error)}")
                    yield

    def _recognise(self, records: Iterator[Record | Fault]) -> list[Record | Fault]:
        """Choose the reader, and give back the records that were read to do so."""
        first: list[Record | Fault] = []
        sample: list[Any] = []
        for size in SAMPLE_SIZES:
            more = list(islice(records, size - len(first)))
            first += more
            sample += _objects(record[0] for record in more if not isinstance(record, Fault))
            end = self._source.unfinished
            if sample:
                kind = reader_for(sample)
            else:
                kind = reader_for(torn) if end and (torn := _objects([end.salvage])) else None
            if kind and (sample or not kind.linewise):
                self._reader = (kind.skimmer() if self._skim else kind)(self._path)
                self._opened = True
                return first
            if len(first) < size:
                break
        if sample:
            raise ForeignFileError("it is JSON, but not in a trace format that ctxinspect knows")
        if self.follow and not first:
            return first
        raise ForeignFileError(self._why_not_json(first[0] if first else end))

    def _why_not_json(self, bad: Record | Fault | None) -> str:
        """For a file with no object among its first records. `bad` is the first of them."""
        if bad is None:
            return "it is empty"
        from sessions.formats.loading.foreign import what_it_is

        if cause := what_it_is(self._source.opening):
            return cause
        fault = bad if isinstance(bad, Fault) else Fault(bad[1], problem_in(bad[0]) or "is not a JSON object")
        return f"it is not a trace: line {fault.line} {fault.problem.partition(' and ')[0]}"

    def _feed(self, reader: Reader, source: TraceFile, records: Iterable[Record | Fault]) -> Iterator[None]:
        reader.current_file = source.path
        for record in records:
            if isinstance(record, tuple):
                try:
                    reader.feed(*record)
                except TraceError:
                    raise
                except MALFORMED as error:
                    yield from self._feed(reader, source, _rescued(reader, *record, error))
            else:
                self._unread.append(self._worded(source, record))
            yield

    def _worded(self, source: TraceFile, fault: Fault) -> str:
        file = "" if source is self._source else f"{Path(source.name).name}: "
        return f"{file}line {fault.line} {fault.problem}"


def _capped(sentences: list[str]) -> tuple[str, ...]:
    more = len(sentences) - MAX_WARNINGS
    return (*sentences[:MAX_WARNINGS], f"and {counted(more, 'more warning')}") if more > 0 else tuple(sentences)


def _objects(texts: Iterable[bytes]) -> list[Any]:
    """Those that are objects or arrays, parsed."""
    values = []
    for text in texts:
        try:
            values.append(jsontext.loads(text))
        except (ValueError, RecursionError):
            continue
    return [value for value in values if isinstance(value, (dict, list))]


def _rescued(reader: Reader, data: bytes, line: int, error: Exception) -> list[Record | Fault]:
    """What to make of a record that its reader could not take."""
    problem = problem_in(data)
    if problem and (records := unglued(data)):
        return [(record, line) for record in records]
    return [Fault(line, f"{problem or f'is not a valid {reader.name} record ({cause_of(error)})'} and was skipped")]
