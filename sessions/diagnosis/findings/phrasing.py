"""The pieces of a finding's sentences.

A finding is masked after it is written, so recorded text is quoted in such a way that a secret is either all there,
with the words that give it away, or not there at all.
"""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from sessions.analysis.inspection import Inspection
from sessions.model import ToolCall
from sessions.tool_calls import arguments
from sessions.words import call_numbers, counted, dollars, listed

T = TypeVar("T")

_SECRET_NAME = re.compile(r"pass(w|ph|\b)|pwd|secret|token|key\b|credential|authoriz|bearer|cookie|-----BEGIN", re.I)
_WORD = re.compile(r"""\S+?(?:["'][,}\]]|(?=\s)|\Z)""")
"""JSON without spaces also has a safe place to cut after each value."""


def brief(text: str, most: int = 70) -> str:
    """The beginning of a text on one line, cut between words."""
    head = text[: most * 8]
    line = " ".join(head.split())
    if len(line) <= most and len(head) == len(text):
        return line
    name = _SECRET_NAME.search(line)
    limit = min(most, len(line) - 1, name.start() if name else most)
    end = max((word.end() for word in _WORD.finditer(line) if word.end() <= limit), default=0)
    return f"{line[:end]} …".lstrip()


def quoted(text: str, most: int = 70) -> str:
    return f"“{brief(text, most)}”"


def quoted_at(text: str, position: int, most: int = 70) -> str:
    """The line that holds this position or, if it began long before, that line from a few words earlier."""
    start, end = text.rfind("\n", 0, position) + 1, text.find("\n", position)
    if position - start > most // 2:
        start = max(start, text.rfind(" ", start, position - most // 4) + 1)
    if follows_secret_name(text, start):
        return "“…”"
    line = brief(text[start : end if end >= 0 else None], most)
    return f"“{'… ' if text[start - 1 : start] == ' ' else ''}{line}”"


def follows_secret_name(text: str, position: int) -> bool:
    """Whether what stands here may be a secret that only the text before it gives away."""
    in_key = text.rfind("-----BEGIN", 0, position) > text.rfind("-----END", 0, position)
    return in_key or bool(_SECRET_NAME.search(text, max(0, position - 40), position))


def named(call: ToolCall) -> str:
    """A tool call as people say it: `read_log(auth)`."""
    parsed = arguments(call)
    items = parsed.items() if isinstance(parsed, dict) else [("", parsed)]
    values = ("…" if _SECRET_NAME.search(key) else value for key, value in items)
    shown = ", ".join(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for value in values)
    return f"{call.name or 'unknown tool'}({brief(shown, 80)})"


def some(items: Sequence[T], noun: str, name: Callable[[T], str] = str, most: int = 3) -> str:
    """For example, "a, b, c and 4 other results"."""
    if len(items) <= most + 1:
        return listed(list(map(name, items)))
    return listed([*map(name, items[:most]), counted(len(items) - most, f"other {noun}")])


def calls_opening(indexes: Iterable[int]) -> str:
    return call_numbers(indexes).capitalize()


def amount(tokens: int, usd: float | None) -> str:
    return counted(tokens, "token") + ("" if usd is None else f" ({dollars(usd)})")


def tense(inspection: Inspection, did: str, would: str) -> str:
    """A simulation says what would happen."""
    return f"would {would}" if inspection.simulated else did
