"""Policies that drop older steps whole: `window`, and the base of `facts` and `summarize`."""

from collections.abc import Iterable

from sessions.model import Message, View
from sessions.policies.compactor import Compactor, Setup, Steps
from sessions.policies.sizes import approximate


class Dropping(Compactor):
    """System messages, anything that stands in for what was dropped, and the steps from `start` on."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.steps = Steps()
        self.start = 0
        self._view: View | None = None
        self._from = 0  # the start that `_view` was built for

    def add(self, message: Message) -> None:
        pinned = self.steps.pinned
        self.steps.add(message)
        self._view = self._view.plus([message]) if self._view and self.steps.pinned is pinned else None

    def stand_in(self) -> Iterable[Message]:
        return ()

    def sent_from(self, start: int) -> View | None:
        if start == 0 or (start == 1 and self.steps.questions[1] == 0):
            return None
        if self._view is None or self._from != start:
            self._view, self._from = self.steps.pinned.plus([*self.stand_in(), *self.steps.since(start)]), start
        return self._view

    def newest_results(self) -> int:
        """The first of the steps that hold the newest `keep_results` results. A step without any counts as one."""
        start, results = len(self.steps.steps), 0
        while start > self.start and results < max(1, self.settings.keep_results):
            start -= 1
            results += max(1, sum(len(message.results) for message in self.steps.steps[start]))
        return start


class Window(Dropping):
    """The newest steps that fit in `window_messages` messages, and never less than one."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._messages = 0

    def add(self, message: Message) -> None:
        pinned, steps = self.steps.pinned, self.steps.steps
        super().add(message)
        self._messages += self.steps.pinned is pinned
        while self._messages > self.settings.window_messages and self.start < len(steps) - 1:
            self._messages -= len(steps[self.start])
            self.start += 1

    def view(self) -> View | None:
        return self.sent_from(self.start)


class Recent(Dropping):
    """Only the newest results, once the history is larger than `trigger_tokens`."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._size = 0

    def add(self, message: Message) -> None:
        super().add(message)
        if self._size <= self.settings.trigger_tokens:
            self._size += approximate(message)

    def view(self) -> View | None:
        return self.sent_from(self.newest_results()) if self._size > self.settings.trigger_tokens else None
