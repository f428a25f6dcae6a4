"""Whether two series of calls were sent the same messages."""

from collections.abc import Hashable, Iterable, Iterator

from sessions.chain import EMPTY, Chain
from sessions.model import Call, Message, Rope, View
from sessions.tool_calls import signature


def agreement(first: Iterable[Call], second: Iterable[Call]) -> Iterator[int | None]:
    """For each pair of calls, the position of the first message that differs; `None` if none does."""
    agreed, comparer = 0, _Comparer()
    before: tuple[View, View] = (EMPTY, EMPTY)
    for one, other in zip(first, second, strict=False):
        a, b = one.view, other.view
        kept = min(a.diff(before[0]).kept, b.diff(before[1]).kept)
        if kept <= agreed:  # else the difference found last time still stands
            agreed, shorter = kept, min(len(a), len(b))
            for x, y in zip(a.first(shorter).since(agreed), b.first(shorter).since(agreed), strict=True):
                if x is not y and not comparer.same(x, y):
                    break
                agreed += 1
        before = a, b
        same = agreed == len(a) == len(b) and one.cleared_results == other.cleared_results
        yield None if same else min(agreed, max(len(a), len(b)) - 1)


def first_disagreement(first: Iterable[Call], second: Iterable[Call]) -> int | None:
    """The position of the first pair of calls that differ. No later call is asked for."""
    return next((position for position, found in enumerate(agreement(first, second)) if found is not None), None)


def content(message: Message) -> Hashable:
    """What the model reads in a message. Ids are left out, since they differ from run to run."""
    return message.text, tuple(map(signature, message.tool_calls))


class _Comparer:
    """Does not go again over the pieces that two ledgers were last found to share."""

    def __init__(self) -> None:
        self._equal: tuple[Chain[str], Chain[str]] = (EMPTY, EMPTY)

    def same(self, x: Message, y: Message) -> bool:
        match x.parts, y.parts:
            case [Rope(a)], [Rope(b)]:
                start = min(a.diff(self._equal[0]).kept, b.diff(self._equal[1]).kept)
                if a.since(start) == b.since(start):
                    self._equal = a, b
                    return True
        return x.parts == y.parts or content(x) == content(y)
