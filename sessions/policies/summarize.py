"""The `summarize` policy: whenever the view grows past `trigger_tokens`, its older steps become a summary."""

from collections.abc import Iterable

from sessions.model import Message, Text, View
from sessions.policies.compactor import Setup
from sessions.policies.sizes import approximate
from sessions.policies.window import Dropping
from sessions.policies.wording import SUMMARY


class Summarize(Dropping):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._sizes: list[int] = []  # of each step
        self._size = 0  # of the steps from `start` on
        self._summary = ""
        self._covered = 0  # steps in `_summary`

    def add(self, message: Message) -> None:
        steps = self.steps.steps
        if message.role == "assistant" and steps and steps[-1][-1].role != "assistant":
            self._advance()  # a call was made here, whether or not anyone asked for its view
        pinned = self.steps.pinned
        super().add(message)
        if self.steps.pinned is pinned:
            self._sizes += [0] * (len(steps) - len(self._sizes))
            size = approximate(message)
            self._sizes[-1] += size
            self._size += size

    def view(self) -> View | None:
        self._advance()
        return self.sent_from(self.start)

    def _advance(self) -> None:
        if self._size > self.settings.trigger_tokens:
            start = self.newest_results()
            self._size -= sum(self._sizes[self.start : start])
            self.start = start

    def stand_in(self) -> Iterable[Message]:
        if self._covered < self.start:
            assert self.setup.summarise, "the summarize policy needs something to write its summaries"
            older = [message for step in self.steps.steps[self._covered : self.start] for message in step]
            self._summary, self._covered = self.setup.summarise(self._summary, older), self.start
        return [Message("user", (Text(f"{SUMMARY}:\n{self._summary}"),), origin="summary")]
