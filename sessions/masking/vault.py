"""The secrets seen so far, and every place where one recurs: whole, escaped, or cut short by an excerpt."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote

from ahocorasick_rs import BytesAhoCorasick

from sessions.excerpts import common_start
from sessions.secrets.patterns import flattened

_CONTEXT = 24
"""How much is remembered of what stood on each side of a secret."""
_ANCHOR = 8
_SURE = 16
"""A match as long as this is no accident."""
_CROWD = 8
"""An anchor that more places share, such as a vendor's opening, points to the first of them only."""
_ELLIPSIS = re.compile(r"\s?(?:…|\.\.\.)")
_CUT = re.compile(r"\s?(?:…|\.\.\.|\[|\Z)")
_EVERYDAY = re.compile(
    r"(?i).{1,3}|[a-z]{1,5}|\d{1,5}|postgres(ql)?|password|secret|example|default|testing|changeme|localhost|rabbitmq|mariadb"
    r"|mongodb?|system|content|function|assistant|message|object|string|docker|ubuntu|development|production"
)
"""Secrets that are masked only beside their name, since the same word elsewhere means something else."""


class Patch(NamedTuple):
    start: int
    mask: str
    number: int
    whole: bool = True


class _Occurrence(NamedTuple):
    """A secret with what stood around it."""

    text: str
    start: int
    end: int
    number: int
    mask: str
    everyday: bool


class Vault:
    """A mask holds only its secret's number, given in order of discovery, so nothing can be worked out from it."""

    def __init__(self) -> None:
        self._masks: dict[str, tuple[int, str]] = {}
        self._numbered = 0
        self._openings: dict[str, list[str]] = {}
        self._places: set[str] = set()
        self._anchors: dict[bytes, list[tuple[_Occurrence, int]]] = {}
        self._search: tuple[BytesAhoCorasick, list[list[tuple[_Occurrence, int]]]] | None = None

    def __bool__(self) -> bool:
        return bool(self._masks)

    def __getstate__(self) -> dict[str, object]:
        """The search cannot be pickled, and is built again when it is needed."""
        return self.__dict__ | {"_search": None}

    def add(self, text: str, spans: list[tuple[int, int]]) -> list[Patch]:
        """Learn the one secret that these spans make up."""
        patches: list[Patch] = []
        for start, end in spans:
            secret = text[start:end]
            if secret not in self._masks:
                self._name(secret, text[max(0, start - _ANCHOR) : start], patches[0].number if patches else 0)
            self._remember(text, start, end)
            number, mask = self._masks[secret]
            patches.append(Patch(start, mask, number))
        return patches

    def add_surroundings(self, texts: Iterable[str]) -> None:
        """Learn what stands around known secrets here, so that even one character is recognised after a cut."""
        found = [(text, start, start + len(mask)) for text in texts for start, mask, *_ in self.patches(text)]
        for text, start, end in found:
            if text[start:end] in self._masks:
                self._remember(text, start, end)

    def patches(self, text: str) -> Iterator[Patch]:
        if not self._anchors:
            return
        if self._search is None:
            self._search = BytesAhoCorasick(self._anchors), list(self._anchors.values())
        search, anchored = self._search
        reached: dict[tuple[int, int], int] = {}
        masked_to = 0
        for anchor, at, _ in search.find_matches_as_indexes(flattened(text), overlapping=True):
            if at + _ANCHOR <= masked_to:
                continue
            for place, offset in anchored[anchor]:
                shift = at - offset
                if reached.get((id(place), shift), -1) > at:
                    continue
                back = common_start(place.text[:offset][::-1], text[max(0, shift) : at][::-1])
                ahead = common_start(place.text[offset:], text, at)
                reached[id(place), shift] = at + ahead
                if patch := _patch(place, offset - back, offset + ahead, text, shift):
                    masked_to = patch.start + len(patch.mask) if patch.whole else masked_to
                    yield patch

    def _name(self, secret: str, before: str, number: int) -> None:
        """An excerpt of a secret is no new secret, if it is long or follows the same words."""
        alike = self._openings.setdefault(before + secret[:4], [])
        whole = next((known for known in alike[-50:] if known.startswith(secret)), None)
        alike.append(secret)
        if whole:
            number, mask = self._masks[whole]
            self._masks[secret] = number, mask[: len(secret)]
            return
        if place := self._holding(secret):
            offset = place.text.index(secret)
            self._masks[secret] = place.number, place.mask[offset : offset + len(secret)]
            return
        if not number:
            self._numbered += 1
            number = self._numbered
        for spelling in _spellings(secret):
            if spelling not in self._masks:
                self._masks[spelling] = number, _mask(number, len(spelling))
                self._remember(spelling, 0, len(spelling))

    def _holding(self, part: str) -> _Occurrence | None:
        """The known secret of which this is a long part. One of that secret's anchors starts near the part's start."""
        if len(part) < _SURE:
            return None
        for offset in range(_ANCHOR):
            for place, _ in self._anchors.get(flattened(part[offset : offset + _ANCHOR]), ()):
                if len(place.text) == len(place.mask) and part in place.text:
                    return place
        return None

    def _remember(self, text: str, start: int, end: int) -> None:
        first = max(0, start - _CONTEXT)
        secret = text[start:end]
        around = text[first : end + _CONTEXT]
        if (key := f"{start - first}:{end - first}:{around}") in self._places:
            return
        self._places.add(key)
        place = _Occurrence(around, start - first, end - first, *self._masks[secret], bool(_EVERYDAY.fullmatch(secret)))
        for offset, size in _anchors(place):
            sharing = self._anchors.setdefault(flattened(around[offset : offset + size]), [])
            if len(sharing) < _CROWD:
                sharing.append((place, offset))
                self._search = None


def _anchors(place: _Occurrence) -> list[tuple[int, int]]:
    """The offsets and sizes of short pieces, one of which stands in any part of the place that is worth masking."""
    size = len(place.text)
    if place.end - place.start < size:  # its first character with what precedes, and its last with what follows
        edges = place.start - _ANCHOR + 1, place.end - 1
        return [(offset, _ANCHOR) for offset in edges if 0 <= offset <= size - _ANCHOR]
    if place.everyday:
        return []
    offsets = [*range(0, size - _ANCHOR, _ANCHOR), max(0, size - _ANCHOR)]
    distinct = {place.text[offset : offset + _ANCHOR]: offset for offset in reversed(offsets)}
    return [(0, _ANCHOR // 2), *((offset, _ANCHOR) for offset in distinct.values())]


def _patch(place: _Occurrence, first: int, last: int, text: str, shift: int) -> Patch | None:
    """What to mask, given that `place.text[first:last]` stands in the text."""
    start = max(first, place.start)
    end = min(last, place.end)
    closes = end == place.end
    while not closes and end > start and place.text[end - 1] == "\\":  # half an escape belongs to what follows
        end -= 1
    if end <= start:
        return None
    opens = start == place.start
    in_place = (last - first) - (end - start) >= _SURE or (first == 0 and opens and start >= _ANCHOR)
    piece = _Piece(text, start + shift, end + shift, opens, closes, in_place)
    if not (piece.is_everyday_secret() if place.everyday else piece.is_secret()):
        return None
    return Patch(piece.left, place.mask[start - place.start : end - place.start], place.number, opens and closes)


class _Piece(NamedTuple):
    """A secret, or a part of one, as it stands in a text. It may be there by chance."""

    text: str
    left: int
    right: int
    opens: bool
    closes: bool
    """It has the secret's first character; its last."""
    in_place: bool
    """The words around it are those around the secret."""

    @property
    def goes_on(self) -> bool:
        return self.text[self.right : self.right + 1].isalnum()

    @property
    def came_from(self) -> bool:
        """Whether it begins in the middle of a word. The letter of an escape is none."""
        return self.text[self.left - 1 : self.left].isalnum() and self.text[self.left - 2 : self.left - 1] != "\\"

    def is_everyday_secret(self) -> bool:
        return self.in_place and (self.opens or self.closes) and not (self.goes_on or self.came_from)

    def is_secret(self) -> bool:
        found = self.text[self.left : self.right]
        is_long = len(found) >= _ANCHOR
        if self.opens and self.closes:
            return (is_long and not found.isdigit()) or not (self.goes_on or self.came_from)
        if len(found) >= _SURE:
            return True
        if self.opens:
            return not self.goes_on and (self.in_place or self._was_cut())
        return self.closes and not self.came_from and (self.in_place or (is_long and not found.isalpha()))

    def _was_cut(self) -> bool:
        """Whether it is a beginning that a mark of a cut follows."""
        size = self.right - self.left
        mark = _CUT if size >= _ANCHOR else _ELLIPSIS
        return size >= _ANCHOR // 2 and not self.came_from and bool(mark.match(self.text, self.right))


def _mask(number: int, length: int) -> str:
    label = next((label for label in (f"*masked-{number}*", f"*{number}*") if len(label) <= length), f"*{number}")
    return label.ljust(length, "*")[-length:]


def _spellings(secret: str) -> list[str]:
    """The secret as it stands, as it is when unescaped, and as JSON and URLs would write that."""
    spellings = [secret]
    plain = secret
    with suppress(ValueError):
        while "\\" in plain:
            plain = json.loads(f'"{plain}"')
            spellings.append(plain)
    spellings += [unquote(plain), quote(plain, safe="", errors="replace"), plain.replace("/", "\\/")]
    for ascii in (True, False):
        once = json.dumps(plain, ensure_ascii=ascii)[1:-1]
        spellings += [once, json.dumps(once, ensure_ascii=ascii)[1:-1]]
    return spellings
