"""The cells under a column's heading, in lines of text, SQL's INSERT or a query's result in JSON."""

import re
from collections.abc import Iterator
from itertools import chain

from sessions.secrets.looks import SecretSpan
from sessions.secrets.telling import kind_named

_COMMA = re.compile(rb",")
_BLANKS = re.compile(rb"  (?<=\S  ) *")
_SEPARATORS = [*map(re.compile, (rb"\|", rb"\?(?<!\S\?)(?!\w)", rb"\t(?<=\S\t)", rb";")), _COMMA, _BLANKS]
"""What stands between cells. A box-drawing character has been flattened to a question mark.
Each pattern looks back only after its first character, since a search for that is many times quicker."""
_LINE_OF_CODE = re.compile(rb"[()\[\]]|,\s*$")
_HEADING = re.compile(rb"""[\s"'`*\\(\[]*[A-Za-z_#][\w .#/-]{0,40}[\s"'`*\\)\]]*|[\s\d?]*""")
_DIGIT = re.compile(rb"\d")
_CONTENT = re.compile(rb"""[\s"'`\\(\[]*([^\s"'`\\()]+?)(?:\\*["'`]\W*|[\s)\];]*)""")
_ROW_IN_BRACKETS = re.compile(rb"[(\[]([^()\[\]\n]{1,1000})[)\]]")
_BETWEEN_ROWS = re.compile(rb"""(?i)[\s,:"'\\]*(?:(?:values|rows|data)[\s:"'\\]*)?(?:\[\s*(?=\[))?""")
_LONGEST_ROW = 1000
_MOST_OTHER_LINES = 2
"""A table has ended after this many lines in a row that lack the column. One may be a rule under the headings."""


def cells_under(flat: bytes, name: SecretSpan) -> Iterator[SecretSpan]:
    """What each cell holds without its quotes, if the name is a heading."""
    for cell in chain(_column_in_brackets(flat, name), _column_in_lines(flat, name)):
        if content := _CONTENT.fullmatch(flat, *cell):
            yield content.span(1)


def _heads_column(flat: bytes, cells: list[SecretSpan], place: int) -> bool:
    """Whether this row has a telling heading there. It gets its own turn, so no row is read twice."""
    text = flat[slice(*cells[-place])]
    if _DIGIT.search(text) or not any(map(kind_named, (text, *text.split()))):
        return False
    return len(cells) > 1 and all(_HEADING.fullmatch(flat, *cell) for cell in cells[1:])


def _column_in_lines(flat: bytes, name: SecretSpan) -> Iterator[SecretSpan]:
    line_end = flat.find(b"\n", name[1], name[1] + _LONGEST_ROW)
    if line_end < 0:
        return
    line_start = _line_start(flat, name[0])
    separator = next((each for each in _SEPARATORS if each.search(flat, line_start, line_end)), None)
    if not separator or (separator is _COMMA and _LINE_OF_CODE.search(flat, line_start, line_end)):
        return
    headings = _cells(flat, (line_start, line_end), separator)
    place = _place_from_right(flat, headings, name)
    fewest = max(2, place or 0) if separator is _BLANKS else len(headings)  # blanks leave no trace of an empty cell
    other_lines = 0
    while place and other_lines < _MOST_OTHER_LINES and line_end < len(flat):
        line_start = line_end + 1
        line_end = flat.find(b"\n", line_start, line_start + _LONGEST_ROW)
        if line_end < 0:
            line_end = min(len(flat), line_start + _LONGEST_ROW)
        cells = _cells(flat, (line_start, line_end), separator)
        if len(cells) < fewest:
            other_lines += 1
        elif _heads_column(flat, cells, place):
            return
        else:
            other_lines = 0
            yield cells[-place]


def _line_start(flat: bytes, position: int) -> int:
    """A line starts after a line break, or with the JSON string that holds it."""
    earliest = max(0, position - _LONGEST_ROW)
    start = max(earliest, flat.rfind(b"\n", earliest, position) + 1)
    string = flat.rfind(b'": "', start, position)
    return start if string < 0 else string + 4


def _column_in_brackets(flat: bytes, name: SecretSpan) -> Iterator[SecretSpan]:
    earliest = max(0, name[0] - 300)
    opening = max(flat.rfind(b"(", earliest, name[0]), flat.rfind(b"[", earliest, name[0]))
    row = _ROW_IN_BRACKETS.match(flat, opening) if opening >= 0 else None
    if not row or row.end() < name[1]:
        return
    place = _place_from_right(flat, _cells(flat, row.span(1), _COMMA), name)
    while place and (gap := _BETWEEN_ROWS.match(flat, row.end())):
        row = _ROW_IN_BRACKETS.match(flat, gap.end())
        cells = _cells(flat, row.span(1), _COMMA) if row else []
        if not row or len(cells) < place or _heads_column(flat, cells, place):
            return
        yield cells[-place]


def _place_from_right(flat: bytes, cells: list[SecretSpan], name: SecretSpan) -> int | None:
    """The name's column, from 1, if these cells are headings. Rows may open with a number that has no heading."""
    place = 1 + sum(left > name[0] for left, _ in cells)
    return place if place <= len(cells) and _heads_column(flat, cells, place) else None


def _cells(flat: bytes, row: SecretSpan, separator: re.Pattern[bytes]) -> list[SecretSpan]:
    first = row[0]
    last = first + len(flat[slice(*row)].rstrip())
    cells = []
    for found in separator.finditer(flat, first, last):
        cells.append((first, found.start()))
        first = found.end()
    return [*cells, (first, last)]
