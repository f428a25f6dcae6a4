"""Finds the records in JSON that is not laid out one to a line: arrays, pretty-printed objects, and damaged ones."""

import json
import re
from collections.abc import Iterator

import msgspec

Record = tuple[bytes, int]
"""One JSON value, and the line on which it begins."""

_TOO_DEEP = "is nested too deeply"
_GAP = re.compile(r"(?:[\s,\0]|\xef\xbb\xbf)*+", re.ASCII)
_STRUCTURE = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[\[\]{}]')
_GLUE = re.compile(r"[ \0]*(?=\{)")
_SECOND_ARRAY = re.compile(rb"\]\s*\n\[")
_parse = json.JSONDecoder(parse_int=str).raw_decode
_check = msgspec.json.Decoder(msgspec.Raw).decode


class Fault(msgspec.Struct, frozen=True):
    """A stretch of a file that is not a record."""

    line: int
    problem: str
    """To follow "line N"."""
    salvage: bytes = b""
    """The complete beginning of a torn object, closed so that it is JSON."""


def is_json(data: bytes) -> bool:
    """Whether it is one whole value, whatever is in its strings."""
    try:
        _check(data)
    except (ValueError, RecursionError):
        return not problem_in(data.decode("latin-1").encode())
    return True


def problem_in(data: bytes) -> str:
    """Why this is not one JSON value; empty if it is."""
    try:
        json.loads(data.decode().rstrip(), parse_int=str)
    except UnicodeDecodeError as error:
        return f"is not UTF-8 text (byte {error.start + 1:,})"
    except json.JSONDecodeError as error:
        return _invalid(error)
    except RecursionError:
        return _TOO_DEEP
    return ""


def opens_document(line: bytes) -> bool:
    """Whether a file's first line is the start of something other than one object to a line."""
    if not line.startswith((b"{", b"[")):
        return False
    if not line.endswith(b"\n"):
        return True
    if is_json(line):
        return line.startswith(b"[")
    text = line.decode("latin-1").rstrip()
    try:
        return text[_parse(text)[1] :].lstrip().startswith(("{", "[", ","))
    except json.JSONDecodeError as error:
        return error.pos == len(text)
    except RecursionError:
        return False


def unglued(line: bytes) -> list[bytes]:
    """The records of a line that has several: a writer left out the line ends, or died in one and began again."""
    text = line.decode("latin-1").rstrip()
    records = []
    at = 0
    try:
        while glue := _GLUE.match(text, end := _parse(text, at)[1]):
            records.append(line[at:end])
            at = glue.end()
    except json.JSONDecodeError as error:
        # The parser trips at the second record's opening, or else takes all of it for a value of the first.
        if error.pos < len(text):
            start = line.find(b'{"', max(1, error.pos - len('{"')))
        else:
            start = line.rfind(line[: line.find(b":") + 1])
        if not records and start > 0 and is_json(line[start:]):
            return [line[:start], line[start:]]
    except RecursionError:
        pass
    return [*records, line[at:]] if records else []


class Document:
    """A text of JSON values. If it is one array, the records are its elements."""

    def __init__(self, data: bytes, line: int) -> None:
        self.unfinished: Fault | None = None
        """What the text ends in, if that is less than a record. Known once it has been iterated."""
        self._text = data.decode("latin-1")  # one character for each byte, so that records are cut out unchanged
        self._line = line
        self._counted = 0
        self._single = data.startswith(b"{") and is_json(data)
        self._array = data.startswith(b"[") and not _SECOND_ARRAY.search(data)

    @property
    def progress(self) -> float:
        return self._counted / len(self._text)

    def __iter__(self) -> Iterator[Record | Fault]:
        text = self._text
        size = len(self._text.rstrip())
        in_array = self._array
        position = int(in_array)
        while (gap := _GAP.match(text, position)) and (position := gap.end()) < size:
            if in_array and text[position] == "]":
                in_array = False
                position = position + 1
                continue
            line = self._line_at(position)
            try:
                end = size if self._single else _parse(text, position)[1]
            except json.JSONDecodeError as error:
                end = self._next_sibling(position)
                if end == len(text) and (error.pos >= size or _ends_in_token(text, error)):
                    problem = "begins a record that is cut short"
                    self.unfinished = Fault(line, problem, _closed(text[position:]))
                    return
                if error.pos >= end:
                    yield Fault(line, "is not valid JSON (its record is never closed) and was skipped")
                else:
                    at = line + text.count("\n", position, error.pos)
                    skipped = "was skipped" if at == line else f"the record that begins at line {line} was skipped"
                    yield Fault(at, f"{_invalid(error)} and {skipped}")
            except RecursionError:
                end = self._next_sibling(position)
                yield Fault(line, f"{_TOO_DEEP} and was skipped")
            else:
                yield text[position:end].encode("latin-1"), line
            position = end
        if in_array:
            self.unfinished = Fault(self._line_at(size), "ends the file before its array is closed")

    def _line_at(self, position: int) -> int:
        self._line += self._text.count("\n", self._counted, position)
        self._counted = position
        return self._line

    def _next_sibling(self, position: int) -> int:
        """Where the next line begins that opens an object no further in than the broken record at `position`."""
        column = position - self._text.rfind("\n", 0, position) - 1
        found = re.compile(rf"\n[ \t]{{0,{min(column, 16)}}}(?=\{{)").search(self._text, position)
        return found.end() if found else len(self._text)


def _invalid(error: json.JSONDecodeError) -> str:
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    return f"is not valid JSON ({cause[0].lower()}{cause[1:]} at column {error.colno:,})"


def _ends_in_token(text: str, error: json.JSONDecodeError) -> bool:
    rest = text[error.pos : error.pos + 16].rstrip()
    return error.msg.startswith("Unterminated") or (len(rest) < len("-Infinity") and not rest.endswith(("}", "]")))


def _closed(text: str) -> bytes:
    """A torn object up to the last whole element of its outermost open list, with the brackets closed."""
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
    filled = [depth for depth, end in enumerate(ends) if end]
    if not filled:
        return b""
    depth = next((depth for depth in filled if closers[depth] == "]"), filled[-1])
    return (text[: ends[depth]] + "".join(closers[depth::-1])).encode("latin-1")
