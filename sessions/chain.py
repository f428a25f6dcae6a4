"""An immutable list that shares its beginning with the list it grew from.

An agent sends nearly the same messages at every call. As chains, a run's requests take memory in proportion to what
is new in each, and `diff` and `fold` let every analysis do work in that proportion too.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import compress, count, islice
from operator import ne
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")
S = TypeVar("S")

LEAST_SPLICED = 16
"""A shorter list is as cheap to copy as to splice."""


class Diff(NamedTuple, Generic[T]):
    """How one chain became another: keep the first `kept` items, take `removed` off, put `added` on."""

    kept: int
    removed: list[T]
    added: list[T]


class Chain(Generic[T]):
    """Start from `EMPTY`. Chains compare and hash by identity, so they make cheap keys."""

    __slots__ = ("last", "parent", "size")

    def __init__(self, parent: Chain[T], last: T, size: int) -> None:
        self.parent = parent
        self.last = last
        self.size = size

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[T]:
        return iter(self.since(0))

    def __reversed__(self) -> Iterator[T]:
        while self.size:
            yield self.last
            self = self.parent

    def __repr__(self) -> str:
        return f"Chain({self.since(0)!r})"

    def plus(self, items: Iterable[T]) -> Chain[T]:
        for item in items:
            self = Chain(self, item, self.size + 1)
        return self

    def first(self, count: int) -> Chain[T]:
        while self.size > count:
            self = self.parent
        return self

    def since(self, start: int) -> list[T]:
        """The items from position `start` on."""
        items = []
        while self.size > start:
            items.append(self.last)
            self = self.parent
        items.reverse()
        return items

    def become(self, items: Sequence[T]) -> Chain[T]:
        """A chain of exactly `items` that shares as much as it can with this one."""
        kept = common_length(self.since(0), items)
        return self.first(kept).plus(items[kept:])

    def diff(self, before: Chain[T]) -> Diff[T]:
        if isinstance(self, Spliced) or isinstance(before, Spliced):
            kept = next((edit.kept for edit in self.edits(before)), self.size)
            return Diff(kept, before.since(kept), self.since(kept))
        old = before
        new = self
        removed: list[T] = []
        added: list[T] = []
        while old is not new:
            if old.size > new.size:
                removed.append(old.last)
                old = old.parent
            else:
                added.append(new.last)
                new = new.parent
        added.reverse()
        if not removed:
            return Diff(old.size, removed, added)
        removed.reverse()
        same = common_length(removed, added)
        return Diff(old.size + same, removed[same:], added[same:])

    def edits(self, before: Chain[T]) -> list[Diff[T]]:
        """As `diff`, but without what stays in place between a `Spliced` chain's front and its end."""
        if not isinstance(self, Spliced) and not isinstance(before, Spliced):
            return [self.diff(before)]
        (front, base) = self.halves
        (old_front, old_base) = before.halves
        cut = max(front.size, old_front.size)
        end = base.diff(old_base)
        if not cut:
            return [end]
        if end.kept <= cut:
            return [_between(before.since(0), self.since(0))]
        start = front.diff(old_front)
        if front.size != old_front.size:  # the shorter front goes on in its base
            rest = _between(before.first(cut).since(start.kept), self.first(cut).since(start.kept))
            start = rest._replace(kept=start.kept + rest.kept)
        return [each for each in (start, end) if each.removed or each.added]

    def change(self, before: Chain[T]) -> Diff[T]:
        """The `edits` as one: all that left and all that joined, and where the first difference is."""
        edits = self.edits(before)
        if len(edits) == 2:
            start, end = edits
            return Diff(start.kept, start.removed + end.removed, start.added + end.added)
        return edits[0] if edits else Diff(self.size, [], [])

    @property
    def halves(self) -> tuple[Chain[T], Chain[T]]:
        """A front, and the chain whose first items it stands in for."""
        return EMPTY, self

    def fold(self, memo: dict[Chain[T], S], start: S, step: Callable[[S, T], S]) -> S:
        """Reduce the items, taking up from the longest beginning that `memo` has seen. States must not be mutated."""
        todo = []
        while self.size and self not in memo:
            todo.append(self)
            self = self.parent
        state = memo[self] if self.size else start
        for link in reversed(todo):
            state = memo[link] = step(state, link.last)
        return state


class Spliced(Chain[T]):
    """`base` with its first items replaced by the shorter `front`, for a list that changes near both its ends.

    The links between are made only for whoever follows `parent`, which none of the methods does.
    """

    def __init__(self, front: Chain[T], base: Chain[T]) -> None:
        """Neither is itself spliced."""
        self._front = front
        self._base = base
        self.last = base.last
        self.size = base.size

    @cached_property
    def parent(self) -> Chain[T]:  # type: ignore[override]
        return self._front.plus(self._base.parent.since(self._front.size))

    @property
    def halves(self) -> tuple[Chain[T], Chain[T]]:
        return self._front, self._base

    def first(self, count: int) -> Chain[T]:
        if count <= self._front.size:
            return self._front.first(count)
        return self if count >= self.size else Spliced(self._front, self._base.first(count))

    def __reversed__(self) -> Iterator[T]:
        yield from islice(reversed(self._base), self.size - self._front.size)
        yield from reversed(self._front)

    def plus(self, items: Iterable[T]) -> Chain[T]:
        base = self._base.plus(items)
        return self if base is self._base else Spliced(self._front, base)

    def since(self, start: int) -> list[T]:
        return self._front.since(start) + self._base.since(max(start, self._front.size))

    def fold(self, memo: dict[Any, S], start: S, step: Callable[[S, T], S]) -> S:
        """It takes up only from a chain with the same front. Where that keeps changing, fold the `halves`."""
        front = self._front
        link = self._base
        todo = []
        while link.size > front.size and (front, link) not in memo:
            todo.append(link.last)
            link = link.parent
        state = memo[front, link] if link.size > front.size else front.fold(memo, start, step)
        state = memo[front, self._base] = reduce(step, reversed(todo), state)
        return state


class Rewriter(Generic[T, S]):
    """Replaces the items of chains, each once. The results share all that they can, also with the originals."""

    def __init__(self, rewrite: Callable[[Chain[S], T], S]) -> None:
        """`rewrite` is given the results so far, and the next item."""
        self._rewrite = rewrite
        self._done: dict[Chain[Any], Chain[Any]] = {EMPTY: EMPTY}

    def __call__(self, chain: Chain[T]) -> Chain[S]:
        if isinstance(chain, Spliced) and chain not in self._done:
            halves: tuple[Any, Any] = self(chain.halves[0]), self(chain.halves[1])
            self._done[chain] = chain if halves == chain.halves else Spliced(*halves)
        todo: list[Chain[Any]] = []
        while chain not in self._done:
            todo.append(chain)
            chain = chain.parent
        result = self._done[chain]
        for link in reversed(todo):
            item = self._rewrite(result, link.last)
            unchanged = result is link.parent and item is link.last
            result = self._done[link] = link if unchanged else Chain(result, item, link.size)
        return result

    def forget(self, chain: Chain[T], start: int) -> None:
        """The chain's items from position `start` on are to be rewritten anew."""
        self._done.pop(chain, None)
        for link in chain.halves:
            while link.size > start:
                self._done.pop(link, None)
                link = link.parent


def _between(old: list[T], new: list[T]) -> Diff[T]:
    same = common_length(old, new)
    return Diff(same, old[same:], new[same:])


def common_length(a: Sequence[T], b: Sequence[T]) -> int:
    """How many of their first items are equal."""
    differences = compress(count(), map(ne, a, b))
    return next(differences, min(len(a), len(b)))


EMPTY: Chain[Any] = Chain.__new__(Chain)
EMPTY.size = 0
