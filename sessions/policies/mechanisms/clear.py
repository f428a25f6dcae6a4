"""Keep every step, but replace the oldest tool results with something shorter."""

from abc import abstractmethod
from collections import deque
from collections.abc import Container

from sessions.chain import EMPTY
from sessions.model import Message, ToolResult, View
from sessions.policies.clues import Clues
from sessions.policies.compactor import Compactor, Setup, with_results
from sessions.policies.sizes import approximate


class Clearing(Compactor):
    """A subclass says how many of the oldest results go, and what takes their place. What is cleared stays so."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.results: list[ToolResult] = []
        self._settled: View = EMPTY  # no later message can change these
        self._settled_results = 0
        self._recent: deque[Message] = deque()
        self._cleared = 0
        self._changed = False
        self._view: View | None = None

    @abstractmethod
    def how_many(self) -> int:
        """How many of `results` are replaced at this call."""

    def replacement(self, result: ToolResult) -> ToolResult:
        return ToolResult(result.id, result.name, self.setup.wording.cleared, result.failed)

    def add(self, message: Message) -> None:
        self._recent.append(message)
        self.results += message.results
        self._view = self._view and self._view.plus([message])

    def view(self) -> View | None:
        count = self.how_many()
        if count > self._cleared:
            self._cleared, self._view = count, self._rebuilt(count)
        return self._view if self._changed else None

    def _rebuilt(self, count: int) -> View:
        while self._recent and self._settled_results + (own := len(self._recent[0].results)) <= count:
            self._settled = self._settled.plus([self._edited(self._recent.popleft(), own)])
            self._settled_results += own
        recent = list(self._recent)
        if count > self._settled_results:  # the line falls inside a message of parallel results
            recent[0] = self._edited(recent[0], count - self._settled_results)
        return self._settled.plus(recent)

    def _edited(self, message: Message, count: int) -> Message:
        """The message with its first `count` results replaced."""
        if not count:
            return message
        older = iter(range(count))
        edited = with_results(message, lambda result: result if next(older, None) is None else self.replacement(result))
        self._changed |= edited is not message
        return edited


class ClearingAboveSize(Clearing):
    """Once the history is larger than `trigger`, all but the newest `keep` results go, unless a tool is `excluded`."""

    def __init__(self, setup: Setup, trigger: int, keep: int, excluded: Container[str] = ()) -> None:
        super().__init__(setup)
        self.trigger, self.keep, self.excluded = trigger, keep, excluded
        self._size = 0

    def add(self, message: Message) -> None:
        super().add(message)
        if self._size <= self.trigger and (message.role != "system" or self._size):
            self._size += approximate(message)

    def how_many(self) -> int:
        return max(0, len(self.results) - self.keep) if self._size > self.trigger else 0

    def replacement(self, result: ToolResult) -> ToolResult:
        return result if result.name in self.excluded else super().replacement(result)


def guess_clearing(clues: Clues) -> tuple[int, range]:
    """The fewest of the newest results that any call kept, and the bounds of a trigger on the history's size."""
    keep = min((sent.newest_kept() for sent in clues.sample() if sent.replaced()), default=0)
    return keep, clues.trigger(keep)
