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
        self._is_stale = False

    def summary_size(self) -> int | None:
        """The size asked for, in tokens."""
        return None

    def summarise_again(self) -> None:
        """Write a new summary of the old one, although no more steps are dropped."""
        self._is_stale = True
        self.forget_view()

    def stand_in(self) -> Iterable[Message]:
        if self._covered < self.start or self._is_stale:
            self._is_stale = False
            self.summary = self._recorded() or self._written()
            self._covered = self.start
        return [self.summary] if self.summary else []

    def mended(self, messages: list[Message]) -> list[Message]:
        """Some clients join two messages of the user's, so a recorded summary may already end in the next one."""
        if len(messages) > 1 and messages[0] is self.summary and ends_in(messages[0], messages[1]):
            return [messages[0], *messages[2:]]
        return messages

    def _written(self) -> Message:
        earlier = self.summary.text.removeprefix(self.opening) if self.summary else ""
        older = self.history.between(self._covered, self.start)
        text = self.surroundings.summary(earlier, older, self.summary_size())
        return Message("user", (Text(self.opening + text),), origin="summary")

    def _recorded(self) -> Message | None:
        """The recording's summary at this call, if it kept the same steps and so covers the same messages."""
        call = self.surroundings.call
        if call is None:
            return None
        unmatched = sum(map(_replies, self.history.between(self.start)))
        for message in reversed(call.view):
            if message.origin == "summary" or unmatched < 0:
                if unmatched or not self.fits(message):
                    return None
                self.surroundings.keep_recorded_summary(message)
                return message
            unmatched -= _replies(message)
        return None

    def fits(self, recorded: Message) -> bool:
        """Whether this policy could have written a recorded summary."""
        return recorded.text.startswith(self.opening)


def ends_in(summary: Message, message: Message) -> bool:
    return message.from_user and len(summary.parts) > 1 and summary.text.endswith(message.text)


def _replies(message: Message) -> int:
    """A reply counts as one, and so does each result."""
    return len(message.results) or int(message.role == "assistant")
