"""Replace the oldest steps with a summary."""

from collections.abc import Iterable

from sessions.model import Message, Text
from sessions.policies.compactor import Setup
from sessions.policies.mechanisms.drop import Dropping


class Summarizing(Dropping):
    """Whatever is dropped is added to a summary, which is sent as a user's message."""

    opening = ""
    """The text before the summary."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.summary: Message | None = None
        self._covered = 0  # how many steps the summary holds

    def summary_size(self) -> int | None:
        """The size asked for, in tokens."""
        return None

    def stand_in(self) -> Iterable[Message]:
        if self._covered < self.start:
            self.summary, self._covered = self._recorded() or self._written(), self.start
        return [self.summary] if self.summary else []

    def _written(self) -> Message:
        earlier = self.summary.text.removeprefix(self.opening) if self.summary else ""
        older = self.history.between(self._covered, self.start)
        text = self.surroundings.summary(earlier, older, self.summary_size())
        return Message("user", (Text(self.opening + text),), origin="summary")

    def _recorded(self) -> Message | None:
        """The recording's summary at this call, if it kept the same steps and so covers the same messages."""
        call, replies = self.surroundings.call, 0
        for message in reversed(call.view) if call else ():
            if message.origin == "summary":
                if replies != _replies(self.history.between(self.start)) or not self.fits(message):
                    return None
                self.surroundings.keep_recorded_summary(message)
                return message
            replies += _replies([message])
        return None

    def fits(self, recorded: Message) -> bool:
        """Whether this policy could have written a recorded summary."""
        return recorded.text.startswith(self.opening)


def _replies(messages: Iterable[Message]) -> int:
    return sum(message.role in ("assistant", "tool") for message in messages)
