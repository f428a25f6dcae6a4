"""A history as steps that stay or go whole. Frameworks differ in what they take for one."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from sessions.chain import EMPTY
from sessions.model import Message, View

Grouping = Callable[[Sequence[Message], Message], bool]
"""Given the newest step and the next message, whether that message opens another step."""


def by_exchange(step: Sequence[Message], message: Message) -> bool:
    """A user's message, or a reply with the results that it asked for."""
    if message.role == "assistant":
        return step[-1].role != "assistant"
    # A user can speak between a tool call and its result; the result must still stay with its call.
    return message.from_user and sum(len(each.tool_calls) - len(each.results) for each in step) <= 0


def by_message(step: Sequence[Message], message: Message) -> bool:
    """A user's message, a whole reply, or one result: the messages of Chat Completions."""
    return not (message.role == step[-1].role == "assistant")


def by_speaker(step: Sequence[Message], message: Message) -> bool:
    """A user's message, a whole reply, or all of its results."""
    return message.role == "user" or message.role != step[-1].role


def by_item(step: Sequence[Message], message: Message) -> bool:
    """Each message as it went over the wire."""
    return True


def split_results(message: Message) -> list[Message]:
    """A message of several tool results as one message for each; any other as it is."""
    if message.role != "tool" or len(message.results) < 2:
        return [message]
    return [replace(message, parts=(result,), raw=None) for result in message.results]


class Splitter:
    """Takes messages of several tool results apart, and later puts together those whose pieces all stayed."""

    def __init__(self) -> None:
        self._by_last_piece: dict[Message, tuple[Message, list[Message]]] = {}

    def pieces(self, message: Message) -> list[Message]:
        pieces = split_results(message)
        if len(pieces) > 1:
            self._by_last_piece[pieces[-1]] = message, pieces
        return pieces

    def joined(self, messages: list[Message]) -> list[Message]:
        if not self._by_last_piece:
            return messages
        joined = []
        for message in messages:
            joined.append(message)
            if message in self._by_last_piece:
                whole, pieces = self._by_last_piece[message]
                if joined[-len(pieces) :] == pieces:
                    joined[-len(pieces) :] = [whole]
        return joined


class Steps:
    def __init__(self, grouping: Grouping = by_exchange) -> None:
        self._opens = grouping
        self.pinned: View = EMPTY
        """System messages, and whatever the harness put before the first question."""
        self.steps: list[list[Message]] = []
        self.questions: list[int] = []
        """What `question` was at each step."""
        self.prompt: Message | None = None
        """The agent's own prompt: the first pinned message, or the second if the caller has a system message too."""

    @property
    def question(self) -> int:
        """The step that holds the user's latest message; -1 before there is one."""
        return self.questions[-1] if self.questions else -1

    def add(self, message: Message) -> bool:
        """Whether the message opens a step."""
        if message.role == "system" or (not self.steps and message.role == "user" and message.origin):
            self.pinned = self.pinned.plus([message])
            if message.role == "system" and not self.steps:
                self.prompt = self.pinned.first(2 if self.prompt else 1).last
            return False
        opens = not self.steps or self._opens(self.steps[-1], message)
        if opens:
            self.questions.append(len(self.steps) if message.from_user else self.question)
            self.steps.append([])
        self.steps[-1].append(message)
        return opens

    def pinned_without_prompt(self) -> list[Message]:
        messages = list(self.pinned)
        if self.prompt:
            messages.remove(self.prompt)
        return messages

    def between(self, start: int, stop: int | None = None) -> list[Message]:
        return [message for step in self.steps[start:stop] for message in step]
