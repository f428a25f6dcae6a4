"""The pieces of a finding's sentences. Recorded text is quoted through previews, which never split a secret."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from sessions.analysis.inspection import Inspection
from sessions.previews import preview
from sessions.words import call_numbers, counted, dollars, listed

T = TypeVar("T")


def brief(text: str, most: int = 70) -> str:
    return preview(text, most)


def quoted(text: str, most: int = 70) -> str:
    return f"“{preview(text, most)}”"


def quoted_at(text: str, position: int, most: int = 70) -> str:
    """The line that holds this position or, if it began long before, that line from a few words earlier."""
    line_start, end = text.rfind("\n", 0, position) + 1, text.find("\n", position)
    start = line_start
    if position - start > most // 2:
        start = max(start, text.rfind(" ", start, position - most // 4) + 1)
    line = preview(text if end < 0 else text[:end], most, start)
    return f"“{line.removeprefix('…') if start == line_start else line}”"


def some(items: Sequence[T], noun: str, name: Callable[[T], str] = str, most: int = 3) -> str:
    """For example, "a, b, c and 4 other results"."""
    if len(items) <= most + 1:
        return listed(list(map(name, items)))
    return listed([*map(name, items[:most]), counted(len(items) - most, f"other {noun}")])


def calls_opening(indexes: Iterable[int]) -> str:
    return call_numbers(indexes).capitalize()


def amount(tokens: int, usd: float | None) -> str:
    return counted(tokens, "token") + ("" if usd is None else f" ({dollars(usd)})")


def took(inspection: Inspection, tokens: int, usd: float | None, is_floor: bool = False) -> str:
    """The end of a sentence about a part of the run's input."""
    share = tokens / max(1, inspection.totals.input_tokens)
    at_least = "at least " if is_floor else ""
    return f"{tense(inspection, 'took', 'take')} {at_least}{amount(tokens, usd)}, {share:.0%} of the run's input."


def tense(inspection: Inspection, did: str, would: str) -> str:
    """A simulation says what would happen."""
    return f"would {would}" if inspection.simulated else did
