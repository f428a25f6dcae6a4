"""Find how much of a text is quoted inside another."""

from typing import NamedTuple

LEAST = 24
"""A shorter match could be chance."""


class Excerpt(NamedTuple):
    start: int
    """Where the quotation begins in the quoting text."""
    length: int
    """How many of the quoted text's first characters it holds."""


def common_start(text: str, other: str, offset: int = 0) -> int:
    """How many of the first characters of `text` stand in `other` at `offset`."""
    if other.startswith(text, offset):
        return len(text)
    low, high = 0, min(len(text), len(other) - offset)
    while low < high:
        middle = (low + high + 1) // 2
        if other.startswith(text[low:middle], offset + low):
            low = middle
        else:
            high = middle - 1
    return low


def common_end(text: str, other: str) -> int:
    if not other.endswith(text[-LEAST:]):
        return 0
    return common_start(text[: -len(other) - 1 : -1], other[: -len(text) - 1 : -1])


def longest_start(text: str, other: str) -> Excerpt | None:
    """The longest beginning of `text` that stands anywhere in `other`, if it is all of it or at least `LEAST`."""
    best, want, start = None, min(LEAST, len(text)), 0
    while 0 < want <= len(text) and (start := other.find(text[:want], start)) >= 0:
        best = Excerpt(start, common_start(text, other, start))
        want = best.length + 1
    return best
