"""A file as a series of records, however it was saved and while it still grows."""

import codecs
import gzip
import io
import json
import os
import shutil
import stat
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from sessions.errors import TraceError
from sessions.formats.layout import Document, Record, opens_document

MAX_RECORD_BYTES = 2**30
"""For one line, and for a file that is not one record to a line."""
MAX_UNPACKED_BYTES = 2**33

_PADDING = b" \t\r\n\0" + codecs.BOM_UTF8
_BUFFER_BYTES = 2**20
_EDGE_BYTES = 512


class Source:
    """Iterate it for the records not yet seen. The file is open only meanwhile, so its writer may move or delete it."""

    def __init__(self, path: Path | None) -> None:
        """`None` is standard input."""
        self.name = "standard input" if path is None else str(path)
        self.progress = 0.0
        self._path = path
        self._copy = _copy_of(sys.stdin.buffer) if path is None else None
        self.rewind()

    def rewind(self) -> None:
        self.unfinished: Record | None = None
        """What the file ends in, if that is less than a record."""
        self._stamp: tuple[int, ...] = ()
        self._offset: int | None = 0
        """Where to go on when the file grows. `None` if it can only be read from the start."""
        self._edges = b""
        self._line = 1
        self._linewise = False

    def changed(self) -> bool:
        """Whether there may be more to read. Raises `OSError` if the file is gone."""
        if self._copy or self._path is None:
            return not self._stamp
        return _stamp(self._path.stat()) != self._stamp

    def rewritten(self) -> bool:
        """Whether a changed file no longer begins with what has been read."""
        if not self._stamp:
            return False
        with self._open() as file:
            return self._offset is None or _edges(file, self._offset) != self._edges

    def __iter__(self) -> Iterator[Record]:
        self.unfinished = None
        with self._open() as file:
            status = os.fstat(file.fileno())
            self._stamp = _stamp(status)
            read_line, plain = _line_reader(file)
            if plain:
                file.seek(self._offset or 0)
            else:
                self._offset = None
            yield from self._records(self._lines(read_line, file, status.st_size))
            if self._offset is not None:
                self._edges = _edges(file, self._offset)
        self.progress = 1.0

    def _open(self) -> IO[bytes]:
        if self._path and not self._copy:
            if stat.S_ISREG(mode := self._path.stat().st_mode) or stat.S_ISDIR(mode):
                return self._path.open("rb", _BUFFER_BYTES)
            with self._path.open("rb") as pipe:
                self._copy = _copy_of(pipe)
        assert self._copy
        self._copy.seek(0)
        return open(self._copy.fileno(), "rb", _BUFFER_BYTES, closefd=False)

    def _lines(self, read_line: Callable[[int], bytes], file: IO[bytes], size: int) -> Iterator[bytes]:
        total, shown = 0, 0
        try:
            while line := read_line(MAX_RECORD_BYTES + 1):
                total += len(line)
                if len(line) > MAX_RECORD_BYTES:
                    raise self._too_big(f"line {self._line} is longer than", MAX_RECORD_BYTES)
                if total > shown:
                    if total > max(size, MAX_UNPACKED_BYTES):
                        raise self._too_big("it unpacks to more than", MAX_UNPACKED_BYTES)
                    shown = total + 2**16
                    self.progress = min(file.tell() / (size or 1), 0.99)
                yield line
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            cause = "is cut short" if isinstance(error, EOFError) else f"is damaged ({error})"
            self.unfinished = Record(b"", self._line, f"is where the gzip data {cause}", torn=True)

    def _records(self, lines: Iterator[bytes]) -> Iterator[Record]:
        for line in lines:
            record = line if line[0] == 123 else line.lstrip(_PADDING)
            if record and not self._linewise:
                if opens_document(record):
                    yield from self._document(record, lines)
                    return
                self._linewise = record[0] == 123
            if line[-1] != 10 and record and not _is_json(record):
                self.unfinished = Record(b"", self._line, "is cut short", torn=True)
                return
            number = self._line
            self._line += line[-1] == 10
            if self._offset is not None:
                self._offset += len(line)
            if record:
                yield Record(record, number)

    def _document(self, first: bytes, lines: Iterator[bytes]) -> Iterator[Record]:
        self._offset = None
        data = bytearray(first)
        for line in lines:
            data += line
            if len(data) > MAX_RECORD_BYTES:
                raise self._too_big("it is not one record to a line, and is larger than", MAX_RECORD_BYTES)
        document = Document(bytes(data), self._line)
        del data
        for record in document:
            self.progress = document.progress
            if record.torn:
                self.unfinished = record
            else:
                yield record

    def _too_big(self, what: str, limit: int) -> TraceError:
        return TraceError(f"{what} the limit of {limit / 2**20:,.0f} MiB")


def _line_reader(file: IO[bytes]) -> tuple[Callable[[int], bytes], bool]:
    """A function that gives the next line as UTF-8, and whether those are the file's own bytes."""
    stream: IO[bytes] = file
    if _head(file).startswith(b"\x1f\x8b"):
        stream = gzip.GzipFile(fileobj=file)  # type: ignore[assignment]
    try:
        encoding = json.detect_encoding(_head(stream))
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise TraceError(f"its gzip data cannot be unpacked ({error})") from error
    if encoding.startswith("utf-8"):
        return stream.readline, stream is file
    text = io.TextIOWrapper(stream, encoding, errors="replace", newline="\n")
    return lambda limit: text.readline(limit).encode(), False


def _head(stream: IO[bytes]) -> bytes:
    head = stream.read(4)
    stream.seek(0)
    return head


def _edges(file: IO[bytes], offset: int) -> bytes:
    """The first and last bytes before `offset`."""
    size = min(offset, _EDGE_BYTES)
    file.seek(0)
    first = file.read(size)
    file.seek(offset - size)
    return first + file.read(size)


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _is_json(data: bytes) -> bool:
    try:
        json.loads(data.decode("latin-1"))
    except (ValueError, RecursionError):
        return False
    return True


def _copy_of(pipe: IO[bytes]) -> IO[bytes]:
    """A pipe can be read only once and in order; its copy is an ordinary file."""
    copy = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (it lives as long as its source)
    shutil.copyfileobj(pipe, copy)
    return copy
