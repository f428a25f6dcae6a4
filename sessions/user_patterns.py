"""Regular expressions that a user writes. One that backtracks without end gives an error, and freezes nothing."""

import math
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sessions.errors import InputError

if TYPE_CHECKING:
    import regex

SECONDS = 1.0
_SECONDS_PER_CHARACTER = 2e-6
"""An ordinary pattern takes a hundredth of this, so it never runs out of time however much text there is."""
_SECONDS_PER_SEARCH = 1e-4
_MOST_REPEATS = 100_000
"""The engine writes out a counted repeat in full when it compiles one."""


class UserPattern:
    """Its searches share a time limit. They raise `InputError` once it is used up, and let other threads run."""

    def __init__(self, pattern: str, *, ignore_case: bool = False) -> None:
        """Raises `InputError` if the pattern is not valid."""
        import regex

        self.pattern = pattern
        self._seconds_left = SECONDS
        if _repeats(pattern) > _MOST_REPEATS:
            raise InputError(f"{pattern!r} is not a valid regular expression: it repeats too many times")
        try:
            self._compiled = regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
        except (regex.error, OverflowError, RecursionError, ValueError) as error:
            raise InputError(f"{pattern!r} is not a valid regular expression: {error}") from None

    def search(self, text: str) -> "regex.Match[str] | None":
        return next(iter(self._matches(text, most=1)), None)

    def finditer(self, text: str) -> "Iterator[regex.Match[str]]":
        return iter(self._matches(text))

    def _matches(self, text: str, most: float = math.inf) -> "list[regex.Match[str]]":
        allowed = self._seconds_left + len(text) * _SECONDS_PER_CHARACTER
        started = time.thread_time()
        matches = []
        try:
            if self._seconds_left <= 0:
                raise TimeoutError
            for match in self._compiled.finditer(text, concurrent=len(text) > 20, timeout=allowed):
                matches.append(match)
                if len(matches) >= most:
                    break
        except TimeoutError:
            self._seconds_left = 0
            raise InputError(
                f"the regular expression {self.pattern!r} takes too long; avoid a repeat within a repeat"
            ) from None
        self._seconds_left = min(SECONDS, allowed + _SECONDS_PER_SEARCH - (time.thread_time() - started))
        return matches


def phrase_pattern(phrase: str, *, ignore_case: bool = False) -> UserPattern:
    """A phrase matches exactly; after "re:" it is a regular expression."""
    import regex

    if not phrase.removeprefix("re:"):
        raise InputError("a phrase to watch cannot be empty")
    return UserPattern(phrase[3:] if phrase.startswith("re:") else regex.escape(phrase), ignore_case=ignore_case)


def _repeats(pattern: str) -> int:
    """A bound on how often counted repeats, one within another, repeat anything."""
    import regex

    counts = [(after, max(1, int(count))) for after, count in regex.findall(r"([^\\])\{(\d{1,20})", pattern)]
    of_groups = math.prod(count for after, count in counts if after == ")")
    return of_groups * max((count for after, count in counts if after != ")"), default=1)
