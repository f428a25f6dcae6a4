"""Drop the oldest steps."""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sessions.model import Message, View
from sessions.policies.clues import SEARCH, Clues
from sessions.policies.compactor import Compactor, Setup
from sessions.policies.description import Knob
from sessions.policies.sizes import approximate_total
from sessions.policies.steps import Splitter, Steps, by_exchange

StepSize = Callable[[Sequence[Message]], int]
"""What a step counts for. Totals are kept for each such function, so pass the same one every time."""


class Dropping(Compactor):
    """Sends the system messages, whatever stands in for or is spared of the older steps, and the steps from `start` on.

    What is dropped stays dropped. A subclass says where `start` moves to before each call, or once a turn.
    """

    grouping = staticmethod(by_exchange)
    splits_results = False
    """Parallel results count and go one by one, even where the API sends them as one message."""
    pins_question = False

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.history = Steps(self.grouping)
        self.steps = self.history.steps
        self.start = 0
        self.spared: list[Message] = []
        """Messages before `start` that are sent all the same."""
        self._totals: dict[StepSize, list[int]] = {}
        self._view: View | None = None
        self._due = False  # a call would be made here, and `start` has not moved for it yet
        self._splitter = Splitter()

    @abstractmethod
    def start_at_call(self) -> int:
        """The first step that the next call is sent."""

    def start_at_turn(self) -> int:
        """The first step that is left when the user speaks again. Their message is not in `steps` yet."""
        return self.start

    def spares(self, position: int) -> bool:
        return False

    def stand_in(self) -> Iterable[Message]:
        return ()

    def size_from(self, start: int, size: StepSize = approximate_total) -> int:
        """The size of the steps from `start` on."""
        totals = self._running_totals(size)
        return totals[-1] - totals[start]

    def start_within(self, room: int, size: StepSize = approximate_total) -> int:
        """The first step from which the rest has at most this size."""
        totals = self._running_totals(size)
        return max(self.start, bisect_left(totals, totals[-1] - room))

    def start_of_newest_results(self, count: int) -> int:
        """The first of the steps that hold the newest `count` results. A step without any counts as one."""
        return max(self.start, self.start_within(max(0, count - 1), _results_or_one) - 1)

    def _running_totals(self, size: StepSize) -> list[int]:
        """The size of the steps before each step, and last of them all."""
        totals = self._totals.setdefault(size, [0])
        for step in self.steps[len(totals) - 1 :]:
            totals.append(totals[-1] + size(step))
        return totals

    def add(self, message: Message) -> None:
        if message.role == "assistant":
            self._before_call()  # a call was made here, whether or not anyone asked for its view
        elif message.from_user and self.steps and self.steps[-1][-1].role != "user":
            self.move(self.start_at_turn())
        pinned = self.history.pinned
        for piece in self._splitter.pieces(message) if self.splits_results else [message]:
            if not self.history.add(piece) and self.steps:
                for totals in self._totals.values():
                    del totals[len(self.steps) :]  # the newest step has grown
        self._view = self._view.plus([message]) if self._view and self.history.pinned is pinned else None
        self._due = message.role != "assistant"

    def view(self) -> View | None:
        self._before_call()
        return self.sent() if self.changed() else None

    def changed(self) -> bool:
        """Whether a call is sent anything but the history."""
        only_the_question = self.start == 1 and self._question()
        return self.start > 0 and not only_the_question

    def sent(self) -> View:
        if self._view is None:
            kept = [*self.stand_in(), *self.spared, *self._question(), *self.history.between(self.start)]
            self._view = self.history.pinned.plus(self._splitter.joined(self.mended(kept)))
        return self._view

    def mended(self, messages: list[Message]) -> list[Message]:
        """The messages that stay, after any repair that the framework makes."""
        return messages

    def move(self, start: int) -> None:
        if start > self.start:
            self.spared += (message for n in range(self.start, start) if self.spares(n) for message in self.steps[n])
            self.start = start
            self.forget_view()

    def forget_view(self) -> None:
        self._view = None

    def _before_call(self) -> None:
        if self._due and self.steps:
            self._due = False
            self.move(self.start_at_call())

    def _question(self) -> Sequence[Message]:
        """The step that holds the question, if it lies before `start` and is sent all the same."""
        if not self.pins_question:
            return ()
        question = self.history.questions[self.start] if self.start < len(self.steps) else self.history.question
        return self.steps[question] if 0 <= question < self.start else ()


def _results_or_one(step: Sequence[Message]) -> int:
    return max(1, sum(len(message.results) for message in step))


def guess_by_search(knob: Knob) -> Callable[[Clues], list[dict[str, Any]]]:
    """The `guess` of a policy that drops by this one knob."""
    return lambda clues: [{knob.name: SEARCH}] if clues.dropped else []
