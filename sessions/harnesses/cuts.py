"""Recognise what a tool or its harness cut from a result before the model saw it."""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from sessions.harnesses.harness import CutMarker
from sessions.harnesses.registry import harnesses
from sessions.model import Message, Text, ToolCall
from sessions.tool_calls import arguments
from sessions.words import counted

_UNITS = {"line": "line", "token": "token", "KB": "kilobyte", "MB": "megabyte", "byte": "byte"}
_EDGE = 700
"""How far from its place a marker may stand, for the headers and advice that harnesses put around it."""


class ToolCut(NamedTuple):
    start: int
    end: int
    """Where the marker stands in the result; both 0 if it stands outside."""
    left_out: int | None
    total: int | None
    """The size before the cut. A marker states at most one of the two."""
    unit: str

    @property
    def words(self) -> str:
        """The cut as a clause, such as "the tool left out 412 lines"."""
        if self.left_out is not None:
            return f"the tool left out {counted(self.left_out, self.unit)}"
        return "the tool cut it" + ("" if self.total is None else f" from {counted(self.total, self.unit)}")


def tool_cut(text: str) -> ToolCut | None:
    size = len(text)
    spans = {
        "start": (0, _EDGE),
        "middle": (size * 2 // 5 - _EDGE, size * 3 // 5 + _EDGE),
        "end": (size - _EDGE, size),
    }
    for pattern, marker in _markers():
        for place in marker.places:
            for match in pattern.finditer(text, *spans[place]):
                if _stands_as_written(match, marker):
                    return _cut(match)
    return None


def noticed_cut(call: ToolCall, messages: Iterable[Message]) -> ToolCut | None:
    """The cut of this call's result that the harness announces in the messages which arrived with it."""
    texts = [part.text for each in messages if each.role != "assistant" for part in each.parts if type(part) is Text]
    for match in (match for text in texts for notice in _notices() for match in notice.finditer(text)):
        given = arguments(call)
        if isinstance(given, dict) and match["path"] in given.values():
            return _cut(match)._replace(start=0, end=0)
    return None


@cache
def _notices() -> list[re.Pattern[str]]:
    return [re.compile(pattern) for harness in harnesses().values() for pattern in harness.cut_notices]


@cache
def _markers() -> list[tuple[re.Pattern[str], CutMarker]]:
    markers = dict.fromkeys(marker for harness in harnesses().values() for marker in harness.cut_markers)
    return [(re.compile(marker.pattern, re.MULTILINE | re.DOTALL), marker) for marker in markers]


def _stands_as_written(match: re.Match[str], marker: CutMarker) -> bool:
    text = match.string
    if marker.own_line:
        return text[match.start() - 1 : match.start()] in ("", "\n")
    # All of a short text is its middle, so there a marker in mid-line may as well be a quotation.
    return marker.places != ("middle",) or len(text) > 4 * _EDGE or "Total output lines" in text


def _cut(match: re.Match[str]) -> ToolCut:
    stated = match.groupdict()
    left_out, total = (int(number.replace(",", "")) if number else None for number in map(stated.get, ("cut", "total")))
    return ToolCut(*match.span(), left_out, total, _UNITS.get(stated.get("unit") or "", "character"))
