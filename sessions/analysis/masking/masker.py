"""Masks the secrets in a text, in plain data or in a whole session."""

import re
from collections.abc import Iterable
from typing import TypeVar

from sessions.analysis.masking.named import ENDINGS
from sessions.analysis.masking.patterns import Span, spot
from sessions.analysis.masking.vault import Vault
from sessions.analysis.masking.walk import Walk
from sessions.errors import InputError
from sessions.model import Session

T = TypeVar("T")

_TELLING = re.compile(rf'(?i)({"|".join(ENDINGS)})": "$|[^"]$')
"""Words before a text that may say that it is a secret: a telling key, or anything but a key."""


class Masker:
    """One secret gets one mask, of its own length, in all that one masker is given."""

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        """`patterns` are regular expressions for further text to mask: their first group, else their whole match."""
        self._patterns = [_compiled(pattern) for pattern in patterns]
        self._vault = Vault()
        self._unread: list[Session] = []
        self._spotted: dict[tuple[str, str], list[list[Span]]] = {}
        self._masked: set[int] = set()

    @property
    def count(self) -> int:
        """How many different secrets have been masked."""
        return len(self._masked)

    def learn(self, session: Session) -> None:
        """From now on mask this session's secrets also where they stand alone or in part, as in an excerpt."""
        self._unread.append(session)

    def text(self, text: str) -> str:
        return self.data(text)

    def data(self, value: T) -> T:
        """A JSON value, or a struct of them."""
        while self._unread:
            self._study(self._unread.pop(), wire=False)
        self._study(value)
        return Walk(self._mask)(value) if self._vault else value

    def session(self, session: Session) -> Session:
        return self.data(session)

    def _study(self, value: object, wire: bool = True) -> None:
        fresh: list[tuple[str, str]] = []

        def look(text: str, lead: str) -> str:
            key = _useful(lead), text
            if key not in self._spotted:
                self._spotted[key] = self._spot(*key)
                fresh.append(key)
            return text

        Walk(look, wire)(value)
        found = [(key[0] + key[1], spans) for key in fresh for spans in self._spotted[key]]
        for text, spans in sorted(found, key=lambda each: each[1][0][0] - each[1][0][1]):  # wholes before excerpts
            self._vault.add(text, spans)
        if found:
            self._vault.add_surroundings(text for _, text in fresh)

    def _spot(self, lead: str, text: str) -> list[list[Span]]:
        found = [spans for spans in spot(lead + text) if spans[0][0] >= len(lead)]
        for pattern in self._patterns:
            matches = (match.span(1 if match.lastindex and match[1] else 0) for match in pattern.finditer(text))
            found += [[(start + len(lead), end + len(lead))] for start, end in matches if end > start]
        return found

    def _mask(self, text: str, lead: str) -> str:
        lead = _useful(lead)
        patches = list(self._vault.patches(text))
        for spans in self._spotted.get((lead, text), ()):
            patches += [each._replace(start=each.start - len(lead)) for each in self._vault.add(lead + text, spans)]
        if not patches:
            return text
        pieces, done = [], 0
        for start, mask, number in sorted(patches, key=lambda patch: (patch.start, -len(patch.mask), patch.number)):
            if start + len(mask) > done:
                pieces += [text[done:start], mask[max(0, done - start) :]]
                done = start + len(mask)
                self._masked.add(number)
        return "".join([*pieces, text[done:]])


def _useful(lead: str) -> str:
    return lead if lead and _TELLING.search(lead) else ""


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise InputError(f"--mask {pattern!r} is not a regular expression: {error}") from error
