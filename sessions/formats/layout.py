"""Finds the records in JSON that is not laid out one to a line: arrays, pretty-printed objects, and damaged ones."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

TOO_DEEP = "is nested too deeply"

_GAP = re.compile(r"(?:[\s,\0]|\xef\xbb\xbf)*", re.ASCII)
_STRUCTURE = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[\[\]{}]')
_parse = json.JSONDecoder(parse_int=str).raw_decode
_whole = msgspec.json.Decoder(msgspec.Raw).decode


class Record(NamedTuple):
    """One JSON value of a file, or with `fault`, a stretch that is not one."""

    data: bytes
    """With a fault: the complete beginning of a torn record, closed so that it is JSON, or nothing."""
    line: int
    fault: str = ""
    """What is wrong, to follow "line N"."""
    torn: bool = False
    """The fault is that the text ends too soon."""


def fault_in(data: bytes) -> str:
    """Why this is not one JSON value; empty if it is."""
    try:
        json.loads(data.decode().rstrip())
    except UnicodeDecodeError as error:
        return f"is not UTF-8 text (byte {error.start + 1:,})"
    except json.JSONDecodeError as error:
        return _invalid(error)
    except (ValueError, RecursionError) as error:
        return TOO_DEEP if isinstance(error, RecursionError) else "holds a number that is too long"
    return ""


def opens_document(line: bytes) -> bool:
    """Whether a file's first line is the start of something other than one object to a line."""
    if not line.startswith((b"{", b"[")):
        return False
    if not line.endswith(b"\n"):
        return True
    try:
        _whole(line)
    except (ValueError, RecursionError):
        text = line.decode("latin-1").rstrip()
        try:
            end = _parse(text)[1]
        except json.JSONDecodeError as error:
            return error.pos == len(text)
        except RecursionError:
            return False
        if end < len(text):
            return text[end:].lstrip().startswith(("{", "[", ","))
    return line.startswith(b"[")


class Document:
    """A text of JSON values. If it is one array, the records are its elements."""

    def __init__(self, data: bytes, line: int) -> None:
        self._text = data.decode("latin-1")  # one character for each byte, so that records are cut out unchanged
        self._line = line
        self._counted = 0
        self._array = data.startswith(b"[") and not _has_second_array(data)

    @property
    def progress(self) -> float:
        return self._counted / len(self._text)

    def __iter__(self) -> Iterator[Record]:
        text, size = self._text, len(self._text.rstrip())
        in_array = self._array
        position = int(in_array)
        while (position := _GAP.match(text, position).end()) < size:  # type: ignore[union-attr]
            if in_array and text[position] == "]":
                in_array, position = False, position + 1
                continue
            line = self._line_at(position)
            try:
                end = _parse(text, position)[1]
                yield Record(text[position:end].encode("latin-1"), line)
            except json.JSONDecodeError as error:
                end = self._next_sibling(position)
                if error.pos >= size or (end == len(text) and _ends_in_token(text, error)):
                    yield Record(_closed(text[position:]), line, "begins a record that is cut short", torn=True)
                    return
                yield Record(b"", line, _invalid(error, line + text.count("\n", position, error.pos), line))
            except RecursionError:
                end = self._next_sibling(position)
                yield Record(b"", line, TOO_DEEP)
            position = end
        if in_array:
            yield Record(b"", self._line_at(size), "ends the file before its array is closed", torn=True)

    def _line_at(self, position: int) -> int:
        self._line += self._text.count("\n", self._counted, position)
        self._counted = position
        return self._line

    def _next_sibling(self, position: int) -> int:
        """Where the next line begins that opens an object no further in than the broken record at `position`."""
        column = position - self._text.rfind("\n", 0, position) - 1
        found = re.compile(rf"\n[ \t]{{0,{min(column, 16)}}}(?=\{{)").search(self._text, position)
        return found.end() if found else len(self._text)


def _has_second_array(data: bytes) -> bool:
    """Whether arrays follow one another, each a record of its own."""
    return b"]\n[" in data or b"]\r\n[" in data or b"]\n\n[" in data or b"]\r\n\r\n[" in data


def _invalid(error: json.JSONDecodeError, at: int = 0, line: int = 0) -> str:
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    where = f"line {at}, " if at != line else ""
    return f"is not valid JSON ({cause[0].lower()}{cause[1:]} at {where}column {error.colno})"


def _ends_in_token(text: str, error: json.JSONDecodeError) -> bool:
    return error.msg.startswith("Unterminated") or len(text[error.pos : error.pos + 16].rstrip()) < len("-Infinity")


def _closed(text: str) -> bytes:
    """A torn object up to the last whole element of its outermost list that has one, with the brackets closed."""
    closers: list[str] = []
    ends: list[int] = []
    for token in _STRUCTURE.finditer(text):
        mark = text[token.start()]
        if mark in "[{":
            closers.append("]" if mark == "[" else "}")
            ends.append(0)
        elif mark != '"' and len(closers) > 1:
            del closers[-1], ends[-1]
            ends[-1] = token.end()
    for depth, end in enumerate(ends):
        if end and closers[depth] == "]":
            return (text[:end] + "".join(closers[depth::-1])).encode("latin-1")
    return b""
