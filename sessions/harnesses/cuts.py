"""Recognise what a tool or its harness cut from a result before the model saw it.

An agent that reads code or logs can quote any marker, so each counts only where its harness puts it.
"""

import re
from typing import Literal, NamedTuple

from sessions.words import counted


class ToolCut(NamedTuple):
    start: int
    end: int
    """Where the marker stands in the result."""
    left_out: int | None
    total: int | None
    """The size before the cut. A marker states at most one of the two."""
    unit: str

    @property
    def words(self) -> str:
        """For example, "the tool left out 412 lines"."""
        if self.left_out is not None:
            return f"the tool left out {counted(self.left_out, self.unit)}"
        return "the tool cut it" + ("" if self.total is None else f" from {counted(self.total, self.unit)}")


_Place = Literal["start", "middle", "end"]
_N = r"\d[\d,]{0,14}"
_CUT, _TOTAL = f"(?P<cut>{_N})", f"(?P<total>{_N})"
_UNITS = {"line": "line", "token": "token", "KB": "kilobyte", "MB": "megabyte", "byte": "byte"}
_EDGE = 700
"""How far from its place a marker may stand, for the headers and advice that harnesses put around it."""

# Each begins with fixed text, which is what makes the search quick.
_MARKERS: tuple[tuple[str, tuple[_Place, ...]], ...] = (
    # Claude Code and deepagents
    (rf"\.\.\. \[{_CUT} (?P<unit>line|character)s truncated\] \.\.\.(?=\s*$)", ("middle", "end")),
    (rf"\[{_CUT} (?P<unit>line|character)s truncated\](?=\s*$)", ("middle", "end")),
    (r"<persisted-output>\s+Output too large \((?P<total>\d{1,9})(?:\.\d+)?(?P<unit>KB|MB)\)", ("start",)),
    (rf"File content \({_TOTAL} (?P<unit>token)s\) exceeds maximum allowed tokens", ("start",)),
    (r"\[Truncated: PARTIAL view", ("start", "end")),
    (r"\(Results are truncated\. Consider using a more specific path or pattern\.\)", ("end",)),
    (r"\[Showing results with pagination = limit: \d+", ("end",)),
    (r"Tool result too large, the result of this tool call", ("start",)),
    (r"Message content too large and was saved to the filesystem", ("start",)),
    (r"\[Output was truncated due to size limits", ("end",)),
    (r"\.\.\. \[results truncated, try being more specific", ("end",)),
    # Codex
    (rf"Warning: truncated output \(original (?P<unit>token) count: {_TOTAL}\)", ("start",)),
    (rf"\[\.\.\. omitted {_CUT} of {_N} (?P<unit>line)s \.\.\.\]", ("middle",)),
    # SWE-agent, mini-swe-agent and OpenHands
    (rf"<elided_chars>\s*{_CUT} characters elided", ("middle",)),
    (rf'"elided_chars": {_CUT}(?=,\s*"warning": "Output too long)', ("end",)),
    (rf"<response clipped>(?:.{{0,300}}?\b{_CUT} characters were elided)?(?=\s*<|\s*$|\. )", ("middle", "end")),
    (r"\[\.\.\. Observation truncated due to length \.\.\.\]", ("middle",)),
    # A size cap of ours, or of Promptise
    (rf"\[Result cut: showing {_N} of {_TOTAL} characters", ("end",)),
)
_PATTERNS = [(re.compile(pattern, re.MULTILINE | re.DOTALL), places) for pattern, places in _MARKERS]
_IN_MID_LINE = re.compile(rf"…{_CUT} (?P<unit>token|char)s truncated…")
_MAY_FOLLOW_TEXT = ("<response clipped>", '"elided_chars"')


def tool_cut(text: str) -> ToolCut | None:
    size = len(text)
    spans = {
        "start": (0, _EDGE),
        "middle": (size * 2 // 5 - _EDGE, size * 3 // 5 + _EDGE),
        "end": (size - _EDGE, size),
    }
    # Codex cuts wherever the count falls, so its marker has no line of its own; it heads the output with a count.
    if (marker := _IN_MID_LINE.search(text, *spans["middle"])) and (size > 4 * _EDGE or "Total output lines" in text):
        return _cut(marker)
    for pattern, places in _PATTERNS:
        for place in places:
            for marker in pattern.finditer(text, *spans[place]):
                if text[marker.start() - 1 : marker.start()] in ("", "\n") or marker[0].startswith(_MAY_FOLLOW_TEXT):
                    return _cut(marker)
    return None


def _cut(marker: re.Match[str]) -> ToolCut:
    stated = marker.groupdict()
    left_out, total = (int(number.replace(",", "")) if number else None for number in map(stated.get, ("cut", "total")))
    return ToolCut(*marker.span(), left_out, total, _UNITS.get(stated.get("unit", ""), "character"))
