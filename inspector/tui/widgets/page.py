"""What a pane holds: a list of foldable blocks, of which only those on screen are ever made or wrapped."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import Any, NamedTuple

from inspector.tui.widgets.spans import Line, Span
from inspector.tui.widgets.wrapping import line_end, line_start
from sessions.user_patterns import UserPattern


class Passage(NamedTuple):
    """Text that is wrapped to the pane's width."""

    text: str
    ink: str = ""
    margin: str = "  "
    """Drawn before each of its lines."""


@dataclass
class Block:
    head: Line | None = None
    """Without one, the block is plain prose."""
    brief: Sequence[Passage | Line] = ()
    """Shown below the head while the block is folded."""
    full: Callable[[], Sequence[Passage]] | None = None
    """Shown once it is opened. This is also what is searched and copied."""
    opens_at: int = -1
    """The passage to bring into view on opening."""
    open: bool = False
    action: Callable[[], object] | None = None
    """What Enter does, in place of folding."""
    above: Sequence[Line] = ()
    subject: Any = None
    """What the block stands for."""
    point: Callable[[int], object] | None = None
    """What a click does, given its column."""

    @cached_property
    def passages(self) -> Sequence[Passage]:
        return self.full() if self.full else [part for part in self.brief if isinstance(part, Passage)]

    @property
    def title(self) -> str:
        return "".join(span.text for span in self.head or ())


def prose(text: str, ink: str = "", above: Sequence[Line] = ()) -> Block:
    return Block(brief=[Passage(text, ink, "")], above=above)


def heading(text: str, note: str = "") -> Line:
    return [Span(text, "bold"), Span(f"  {note}", "dim")]


class Section(NamedTuple):
    """A block for each item, made only when it is wanted. With no items, the heading is left out too."""

    items: Sequence[Any]
    make: Callable[[Any], Block] = lambda block: block
    heading: Line = ()


class Page:
    def __init__(
        self,
        *sections: Section | Sequence[Block],
        header: Sequence[Line] = (),
        start: int = 0,
        legend: str = "",
        has_cursor: bool = True,
    ) -> None:
        """The `header` stays in place while the blocks scroll. The cursor starts on block `start`; -1 is the end."""
        self._sections = [each if isinstance(each, Section) else Section(each) for each in sections]
        self.size = sum(len(section.items) for section in self._sections)
        self.header, self.start, self.legend, self.has_cursor = header, start, legend, has_cursor
        self.footer: Sequence[Line] = ()

    @staticmethod
    def saying(text: str, header: Sequence[Line] = ()) -> Page:
        return Page([prose(text, "dim", above=[[]])], header=header, has_cursor=False)

    def block(self, index: int) -> Block:
        """A heading has a blank line above it, unless it opens the page."""
        gap: list[Line] = [[]] if index else []
        for items, make, title in self._sections:
            if index < len(items):
                block = make(items[index])
                return replace(block, above=[*gap, title, *block.above]) if title and not index else block
            index -= len(items)
        raise IndexError(index)


class Spot(NamedTuple):
    """A line of a page. Part -1 is the block's head; the lines above it count down from there."""

    block: int
    part: int = -1
    offset: int = 0


class Layout:
    """A page at one width. Lines are found from their neighbours, so nothing needs the height of the whole."""

    def __init__(self, page: Page, width: int, name: Hashable, flipped: set[tuple[Hashable, int]]) -> None:
        self.page = page if page.size else Page.saying("", page.header)
        self.block = lru_cache(maxsize=512)(self.page.block)
        self._width, self._name, self._flipped = width, name, flipped

    def is_open(self, index: int) -> bool:
        block = self.block(index)
        return block.full is not None and block.open != ((self._name, index) in self._flipped)

    def set_open(self, index: int, wanted: bool) -> None:
        if self.block(index).full and self.is_open(index) != wanted:
            self._flipped ^= {(self._name, index)}

    def _body(self, index: int) -> Sequence[Passage | Line]:
        return self.block(index).passages if self.is_open(index) else self.block(index).brief

    def _part(self, spot: Spot) -> Passage | Line | None:
        block = self.block(spot.block)
        return self._body(spot.block)[spot.part] if spot.part >= 0 else [*block.above, block.head][spot.part]

    def _room(self, passage: Passage) -> int:
        return max(4, self._width - len(passage.margin))

    def settled(self, spot: Spot) -> Spot:
        """The nearest line that exists."""
        index = max(0, min(spot.block, self.page.size - 1))
        block = self.block(index)
        part = spot.part if -len(block.above) - 1 <= spot.part < len(self._body(index)) else -1
        spot = Spot(index, 0 if part == -1 and block.head is None else part, spot.offset)
        passage = self._part(spot)
        offset = line_start(passage.text, spot.offset, self._room(passage)) if isinstance(passage, Passage) else 0
        return spot._replace(offset=offset)

    def first(self, index: int = 0) -> Spot:
        return self.settled(Spot(index, -len(self.block(index).above) - 1))

    def last(self, index: int | None = None) -> Spot:
        index = self.page.size - 1 if index is None else index
        return self.settled(Spot(index, len(self._body(index)) - 1, 1 << 62))

    def after(self, spot: Spot) -> Spot | None:
        part = self._part(spot)
        if isinstance(part, Passage) and (end := line_end(part.text, spot.offset, self._room(part))) < len(part.text):
            return spot._replace(offset=end)
        if spot.part + 1 < len(self._body(spot.block)):
            return self.settled(Spot(spot.block, spot.part + 1))
        return self.first(spot.block + 1) if spot.block + 1 < self.page.size else None

    def before(self, spot: Spot) -> Spot | None:
        if spot.offset:
            return self.settled(spot._replace(offset=spot.offset - 1))
        if spot != self.first(spot.block):
            skipped = spot.part == 0 and self.block(spot.block).head is None
            return self.settled(Spot(spot.block, spot.part - 1 - skipped, 1 << 62))
        return self.last(spot.block - 1) if spot.block else None

    def walk(self, spot: Spot, forward: bool = True) -> Iterator[Spot]:
        """This line and those that follow, or precede, it."""
        current: Spot | None = spot
        while current:
            yield current
            current = self.after(current) if forward else self.before(current)

    def is_stop(self, spot: Spot) -> bool:
        """Whether the cursor rests here: on heads, and on every line of what is open."""
        return spot.part == -1 or (spot.part >= 0 and (self.is_open(spot.block) or not self.block(spot.block).head))

    def line(self, spot: Spot) -> Line:
        part = self._part(spot)
        if isinstance(part, Passage):
            text = part.text[spot.offset : line_end(part.text, spot.offset, self._room(part))]
            return [Span(part.margin, part.ink or "faint"), Span(text.rstrip("\n "), part.ink)]
        if spot.part == -1 and self.block(spot.block).full:
            return [Span("▾ " if self.is_open(spot.block) else "▸ ", "dim"), *(part or ())]
        return part or ()

    def share(self, spot: Spot) -> float:
        """About how far through the page a line is, from 0 to 1."""
        sizes = [len(part.text) if isinstance(part, Passage) else 1 for part in self._body(spot.block)]
        within = (sum(sizes[: max(0, spot.part)]) + spot.offset) / (sum(sizes) or 1)
        return (spot.block + within) / self.page.size

    def matches(self, index: int, sought: UserPattern) -> Iterator[Spot]:
        """Where a block has matches, in folded text too."""
        block = self.page.block(index)
        in_text = any(sought.search(passage.text) for passage in block.passages)
        if in_text and (block.full or not block.head):
            for part, passage in enumerate(block.passages):
                yield from (Spot(index, part, match.start()) for match in sought.finditer(passage.text))
        elif in_text or sought.search(block.title):
            yield Spot(index)

    def find(self, sought: UserPattern, beyond: Spot | None, forward: bool = True) -> Spot | None:
        """The next match past a line, or from the page's edge."""
        if forward:
            start: Spot | None = Spot(0)
            if beyond:
                start = Spot(beyond.block, 0) if beyond.part < 0 else self.after(beyond)
            blocks = range(start.block, self.page.size) if start else ()
            return next((spot for n in blocks for spot in self.matches(n, sought) if start and spot >= start), None)
        end = beyond or Spot(self.page.size)
        earlier = (
            takewhile(end.__gt__, self.matches(n, sought)) for n in range(min(end.block, self.page.size - 1), -1, -1)
        )
        return next(filter(None, (max(spots, default=None) for spots in earlier)), None)
