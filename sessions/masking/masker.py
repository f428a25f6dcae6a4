"""Masks the secrets in a text, in plain data or in a whole session."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeVar

from sessions.aside import Aside, shared_out
from sessions.masking.vault import Patch, Vault
from sessions.masking.walk import Walk
from sessions.model import Session
from sessions.secrets.looks import SecretSpan
from sessions.secrets.named import ENDINGS
from sessions.secrets.patterns import spot
from sessions.user_patterns import UserPattern

T = TypeVar("T")
_Led = tuple[str, str]
"""The words that lead up to a text, and the text."""
_Spotted = dict[_Led, list[list[SecretSpan]]]
"""The texts that give secrets away, each with the spans of each secret."""

_TELLING = re.compile(rf'(?i)({"|".join(ENDINGS)}|cookie)\w*": "$|[^"]$')
"""Words before a text that may say that it is a secret: a telling key, or anything but a key."""
_CALLS_WORTH_A_FORK = 250
_CHARACTERS_WORTH_A_FORK = 1_000_000
_MOST_FORKS = 8


@dataclass
class _Knowledge:
    """What the search for secrets has found so far. It holds few texts, so another process can hand it over quickly."""

    vault: Vault = field(default_factory=Vault)
    spotted: _Spotted = field(default_factory=dict)
    searched: set[int] = field(default_factory=set)
    """The hash of each text with its lead."""


class Masker:
    """One secret gets one mask, of its own length, in all that one masker is given."""

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        """`patterns` are regular expressions for further text to mask."""
        self._patterns = [UserPattern(pattern) for pattern in patterns]
        self._known = _Knowledge()
        self._unread: list[Session] = []
        self._studying: tuple[Aside[_Knowledge], int] | None = None
        """The work of another core, and how many of the unread sessions it covers."""
        self._masked: set[int] = set()

    @property
    def count(self) -> int:
        """How many different secrets have been masked."""
        return len(self._masked)

    def learn(self, session: Session) -> None:
        """From now on mask this session's secrets also where they stand alone or in part, as in an excerpt."""
        self._unread.append(session)

    def learn_meanwhile(self) -> None:
        """Let another core study the sessions given so far, while the caller works out what is to be masked."""
        if sum(len(session.calls) for session in self._unread) >= _CALLS_WORTH_A_FORK:
            self._studying = Aside(self._study_unread), len(self._unread)

    def text(self, text: str) -> str:
        return self.data(text)

    def data(self, value: T) -> T:
        """A JSON value, or a struct of them."""
        self._take_what_was_studied()
        self._study_unread()
        texts = _texts(value)
        self._study(texts)
        changing = set(_on_every_core(self._changing, texts) if self._known.vault else ())

        def edit(text: str, lead: str) -> str:
            led = (lead and _useful(lead), text)
            return self._mask(*led) if led in changing else text

        return Walk(edit)(value) if changing else value

    def session(self, session: Session) -> Session:
        return self.data(session)

    def _take_what_was_studied(self) -> None:
        if self._studying is None:
            return
        aside, covered = self._studying
        self._studying = None
        if known := aside.result():
            self._known = known
            del self._unread[:covered]

    def _study_unread(self) -> _Knowledge:
        while self._unread:
            self._study(_texts(self._unread.pop(), wire=False))
        return self._known

    def _study(self, texts: list[_Led]) -> None:
        known = self._known
        fresh = [led for led in texts if hash(led) not in known.searched]
        spotted = dict(_on_every_core(self._spot_all, fresh))
        known.searched.update(map(hash, fresh))
        known.spotted.update(spotted)
        found = [(lead + text, spans) for (lead, text), own in spotted.items() for spans in own]
        for text, spans in sorted(found, key=_length, reverse=True):  # wholes before excerpts
            known.vault.add(text, spans)
        if found:
            known.vault.add_surroundings(text for _, text in fresh)

    def _spot_all(self, texts: Sequence[_Led]) -> list[tuple[_Led, list[list[SecretSpan]]]]:
        return [(led, found) for led in texts if (found := self._spot(*led))]

    def _changing(self, texts: Sequence[_Led]) -> list[_Led]:
        return [led for led in texts if led in self._known.spotted or any(self._known.vault.patches(led[1]))]

    def _spot(self, lead: str, text: str) -> list[list[SecretSpan]]:
        if lead.endswith('"') and '"' in text:  # the value's own quotes do not end it
            lead = lead[:-1] + ("`" if "'" in text else "'")
        found = [spans for spans in spot(lead + text) if spans[0][0] >= len(lead)]
        for pattern in self._patterns:
            matches = (match.span() for match in pattern.finditer(text))
            found += [[(start + len(lead), end + len(lead))] for start, end in matches if end > start]
        return found

    def _mask(self, lead: str, text: str) -> str:
        vault = self._known.vault
        patches = list(vault.patches(text))
        for spans in self._known.spotted.get((lead, text), ()):
            patches += [each._replace(start=each.start - len(lead)) for each in vault.add(lead + text, spans)]
        if not patches:
            return text
        pieces = []
        done = 0
        for start, mask, number, _ in sorted(patches, key=_precedence):
            if start + len(mask) > done:
                pieces += [text[done:start], mask[max(0, done - start) :]]
                done = start + len(mask)
                self._masked.add(number)
        return "".join([*pieces, text[done:]])


def _on_every_core(work: Callable[[Sequence[_Led]], list[T]], texts: Sequence[_Led]) -> list[T]:
    characters = sum(len(text) for _, text in texts)
    return shared_out(work, texts, min(_MOST_FORKS, characters // _CHARACTERS_WORTH_A_FORK))


def _length(found: tuple[str, list[SecretSpan]]) -> int:
    _, spans = found
    start, end = spans[0]
    return end - start


def _precedence(patch: Patch) -> tuple[int, int, bool, int]:
    """Of the patches that start at one place, the longest wins, and then that of a whole secret."""
    return patch.start, -len(patch.mask), not patch.whole, patch.number


def _texts(value: object, wire: bool = True) -> list[_Led]:
    texts: dict[_Led, None] = {}

    def note(text: str, lead: str) -> str:
        texts[lead and _useful(lead), text] = None
        return text

    Walk(note, wire)(value)
    return list(texts)


@lru_cache(maxsize=4096)
def _useful(lead: str) -> str:
    return lead if _TELLING.search(lead) else ""
