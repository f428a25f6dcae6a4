"""Sets of positions, as ranges in order, so that work on them grows with their edges and not with their lengths."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from operator import attrgetter


def spans_where(states: Iterable[tuple[int, int]], end: int) -> list[range]:
    """The stretches in which a state, given at each position where it may change, is true."""
    edges: list[int] = []
    for position, state in states:
        if bool(state) != len(edges) % 2:
            edges.append(position)
    return list(map(range, edges[::2], [*edges[1::2], end]))


def without(spans: Sequence[range], others: Sequence[range]) -> list[range]:
    """The parts of `spans` outside `others`."""
    rest = []
    for span in spans:
        start = span.start
        next_other = bisect_right(others, span.start, key=attrgetter("stop"))
        while next_other < len(others) and (other := others[next_other]).start < span.stop:
            rest.append(range(start, other.start))
            start = other.stop
            next_other += 1
        rest.append(range(start, span.stop))
    return [span for span in rest if span]
