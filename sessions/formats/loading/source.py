"""A file as a series of records, however it was saved and while it still grows."""

import codecs
import json
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from sessions.errors import TraceError
from sessions.formats.loading.json_recovery import Document, Fault, Record, is_json, opens_document
from sessions.formats.loading.packing import packing_of, unpack

MAX_RECORD_BYTES = 2**29
"""For one line, and for a file that is not one record to a line."""

PADDING = b" \t\r\n\0" + codecs.BOM_UTF8
_BLOCK_BYTES = 2**20
_EDGE_BYTES = 512
_OPENING_BYTES = 4096
_OPEN_BRACE, _NEWLINE = b"{\n"


class TraceFile:
    """Iterate it for the records not yet seen. The file is open only meanwhile, so its writer may move or delete it."""

    def __init__(self, path: Path | None) -> None:
        """`None` is standard input."""
        self.path = path
        self.name = "standard input" if path is None else str(path)
        self._file: Path | IO[bytes] = path or _temporary_file(_blocks(sys.stdin.buffer))
        """A pipe can be read only once and in order, so a copy stands in for it."""
        self.rewind()

    def rewind(self) -> None:
        self.unfinished: Fault | None = None
        """What the file ends in, if that is less than a record."""
        self.opening = b""
        """The first bytes, unpacked and as UTF-8."""
        self._stamp: tuple[int, ...] = ()
        self._edges: bytes | None = None
        """What a file that has only grown still has before `_offset`. `None` if it must be read from the start."""
        self._offset = 0
        self._size = 0
        self._line = 1
        self._document: Document | None = None
        self._linewise = False

    @property
    def progress(self) -> float:
        return self._document.progress if self._document else min(self._offset / (self._size or 1), 1)

    def changed(self) -> bool:
        """Whether there may be more to read. Raises `OSError` if the file is gone."""
        return _stamp(self._file.stat()) != self._stamp if isinstance(self._file, Path) else not self._stamp

    def rewritten(self) -> bool:
        """Whether a changed file no longer begins with what has been read."""
        if not self._stamp:
            return False
        with self._open() as file:
            return _edges(file, self._offset) != self._edges

    def __iter__(self) -> Iterator[Record | Fault]:
        self.unfinished = self._edges = None
        with ExitStack() as opened:
            saved = file = opened.enter_context(self._open())
            self._stamp = _stamp(os.fstat(file.fileno()))
            damage = ""
            if packing := packing_of(_head(file)):
                file = opened.enter_context(_temporary_file())
                damage = unpack(packing, saved, file)
            if not (encoding := json.detect_encoding(_head(file))).startswith("utf-8"):
                file = opened.enter_context(_as_utf8(file, encoding))
            self.opening = _head(file, _OPENING_BYTES)
            self._size = file.seek(0, os.SEEK_END)
            file.seek(self._offset)
            yield from self._records(file)
            if damage:
                self.unfinished = Fault(self._line, damage, self.unfinished.salvage if self.unfinished else b"")
            if file is saved and self._linewise:
                self._edges = _edges(file, self._offset)

    def _open(self) -> IO[bytes]:
        if isinstance(self._file, Path):
            mode = self._file.stat().st_mode
            if stat.S_ISCHR(mode) or stat.S_ISBLK(mode):
                raise TraceError("it is a device, not a trace")
            if not stat.S_ISFIFO(mode):
                return self._file.open("rb", _BLOCK_BYTES)
            with self._file.open("rb") as pipe:
                self._file = _temporary_file(_blocks(pipe))
        return open(self._file.fileno(), "rb", _BLOCK_BYTES, closefd=False)

    def _records(self, file: IO[bytes]) -> Iterator[Record | Fault]:
        while line := file.readline(MAX_RECORD_BYTES + 1):
            if len(line) > MAX_RECORD_BYTES:
                raise TraceError(f"line {self._line} is longer than the limit of {_mebibytes(MAX_RECORD_BYTES)}")
            record = line if line[0] == _OPEN_BRACE else line.lstrip(PADDING)
            if record and not self._linewise:
                if opens_document(record):
                    yield from self._whole(record, file)
                    return
                self._linewise = record[0] == _OPEN_BRACE
            number = self._line
            if line[-1] == _NEWLINE:
                self._line += 1
            elif record and not is_json(record):
                self.unfinished = Fault(number, "is cut short and was skipped")
                return
            self._offset += len(line)
            if record:
                yield record, number

    def _whole(self, first: bytes, file: IO[bytes]) -> Iterator[Record | Fault]:
        if self._size > MAX_RECORD_BYTES:
            limit = _mebibytes(MAX_RECORD_BYTES)
            raise TraceError(f"it is over {limit}, the limit for a file that does not have one record to a line")
        self._document = Document(first + file.read(), self._line)
        yield from self._document
        self.unfinished = self._document.unfinished
        self._offset = self._size
        self._document = None


def _temporary_file(blocks: Iterable[bytes] = ()) -> IO[bytes]:
    import tempfile

    file = tempfile.TemporaryFile()  # noqa: SIM115 - the caller closes it
    file.writelines(blocks)
    file.flush()
    return file


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(_BLOCK_BYTES), b"")


def _as_utf8(file: IO[bytes], encoding: str) -> IO[bytes]:
    return _temporary_file(text.encode() for text in codecs.iterdecode(_blocks(file), encoding, "replace"))


def _head(file: IO[bytes], size: int = 8) -> bytes:
    file.seek(0)
    head = file.read(size)
    file.seek(0)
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


def _mebibytes(size: int) -> str:
    return f"{size / 2**20:,.0f} MiB"
