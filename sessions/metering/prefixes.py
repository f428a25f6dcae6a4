"""The beginnings of requests, with their sizes. Requests share the prefixes that they have in common."""

from __future__ import annotations

from collections.abc import Iterator
from operator import add, sub
from typing import cast

from msgspec import Struct

from sessions.metering.blocks import REASONING, SYSTEM, CountedBlock
from sessions.model import Text

KEY_BASE = 1_000_000_007
KEY_MODULUS = 2**61 - 1


# The collector must track these: only then is a long chain of them freed without recursion.
class Prefix(Struct, frozen=True, eq=False):
    """A view up to the end of one block."""

    parent: Prefix
    """This prefix without its last block, or without its `stretch` if it has one."""
    block: CountedBlock
    depth: int
    """The number of blocks."""
    key: int
    """A hash of all the content so far, whatever its spelling on the wire. It is a polynomial in the digests."""
    tokens: int
    """Without reasoning that the model is not given for good."""
    sums: list[int]
    """By kind of block."""
    opaque: int
    """How many of the blocks are not all text."""
    turns: int
    """How often the user spoke, if that takes the earlier reasoning away."""
    first: CountedBlock | None
    system: Prefix | None
    """Where the system prompt ends; `None` while it has not."""
    head: Prefix | None
    """Where the leading messages of the system role end, a ledger among them or not; `None` while they have not."""
    marked: Prefix | None
    """The nearest earlier prefix that ends in a cache breakpoint, or in a stretch that may hold one."""
    stretch: tuple[Prefix, Prefix] | None = None
    """Two prefixes of another view. This one ends in the blocks between them."""

    @property
    def system_end(self) -> Prefix:
        return self.system or self

    @property
    def head_end(self) -> Prefix:
        return self.head or self

    def plus_stretch(self, start: Prefix, end: Prefix) -> Prefix:
        """Add the blocks that `end` has after `start`, at a cost that does not grow with their number.

        They do not lengthen the head.
        """
        length = end.depth - start.depth
        if not length:
            return self
        sums = list(map(add, self.sums, map(sub, end.sums, start.sums)))
        if end.turns > start.turns:
            sums[REASONING] = end.sums[REASONING]
        return Prefix(
            self,
            end.block,
            self.depth + length,
            (end.key + (self.key - start.key) * pow(KEY_BASE, length, KEY_MODULUS)) % KEY_MODULUS,
            self.tokens + end.tokens - start.tokens,
            sums,
            self.opaque + end.opaque - start.opaque,
            self.turns + end.turns - start.turns,
            self.first,
            self.system_end,
            self.head_end,
            self if self.block.cache_seconds or self.stretch else self.marked,
            (start, end),
        )

    def up_to(self, depth: int) -> Prefix:
        """Its first blocks."""
        while self.depth > depth:
            if self.stretch and depth > self.parent.depth:
                start, end = self.stretch
                return self.parent.plus_stretch(start, end.up_to(start.depth + depth - self.parent.depth))
            self = self.parent
        return self

    def overlap(self, other: Prefix) -> Overlap:
        own = self.up_to(other.depth)
        other = other.up_to(own.depth)
        own_next = other_next = None
        while own.key != other.key:
            own_next, other_next = own, other
            if own.stretch and (earlier := other.up_to(own.parent.depth)).key != own.parent.key:
                own, other = own.parent, earlier
            else:
                own, other = own.up_to(own.depth - 1), other.up_to(other.depth - 1)
        return own, own_next, other_next

    def breakpoints(self) -> Iterator[Prefix]:
        """From the last one back."""
        prefix: Prefix | None = self
        while prefix:
            if prefix.stretch:
                start, end = prefix.stretch
                for point in end.breakpoints():
                    if point.depth <= start.depth:
                        break
                    yield prefix.parent.plus_stretch(start, point)
            elif prefix.block.cache_seconds:
                yield prefix
            prefix = prefix.marked


Overlap = tuple[Prefix, Prefix | None, Prefix | None]
"""The longest beginning that two prefixes have. If both go on after it, also each of them to one block further."""

START = Prefix(
    cast("Prefix", None), CountedBlock(Text(""), SYSTEM, 0, 0), 0, 0, 0, [0] * 6, 0, 0, None, None, None, None
)
