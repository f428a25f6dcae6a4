"""Chains that share every beginning they have in common, however their conversations interleave."""

from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

from sessions.chain import EMPTY, Chain, common_length

T = TypeVar("T")


class Trie(Generic[T]):
    """Gives equal sequences the same chain."""

    def __init__(self) -> None:
        self._links: dict[tuple[Chain[T], T], Chain[T]] = {}
        self._latest: tuple[list[T], Chain[T]] = [], EMPTY

    def link(self, parent: Chain[T], item: T) -> Chain[T]:
        chain = self._links.get((parent, item))
        if chain is None:
            chain = Chain(parent, item, parent.size + 1)
            self._links[parent, item] = chain
        return chain

    def extend(self, chain: Chain[T], items: Iterable[T]) -> Chain[T]:
        for item in items:
            chain = self.link(chain, item)
        return chain

    def chain(self, items: Sequence[T]) -> Chain[T]:
        before, chain = self._latest
        kept = common_length(before, items)
        chain = self.extend(chain.first(kept), items[kept:])
        self._latest = list(items), chain
        return chain
