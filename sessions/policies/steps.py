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


class Steps:
    def __init__(self, grouping: Grouping = by_exchange) -> None:
        self._opens = grouping
        self.pinned: View = EMPTY
        """System messages, and whatever the harness put before the first question."""
        self.steps: list[list[Message]] = []
        self.questions: list[int] = []
        """For each step, the step that holds the user's latest message; -1 before there is one."""
        self.prompt: int | None = None
        """Where `pinned` has the agent's own prompt, which follows a system message of the caller's."""

    def add(self, message: Message) -> bool:
        """Whether the message opens a step."""
        if message.role == "system" or (not self.steps and message.role == "user" and message.origin):
            self.pinned = self.pinned.plus([message])
            if message.role == "system" and not self.steps:
                self.prompt = 0 if self.prompt is None else 1
            return False
        opens = not self.steps or self._opens(self.steps[-1], message)
        if opens:
            question = self.questions[-1] if self.steps else -1
            self.questions.append(len(self.steps) if message.from_user else question)
            self.steps.append([])
        self.steps[-1].append(message)
        return opens

    def between(self, start: int, stop: int | None = None) -> list[Message]:
        return [message for step in self.steps[start:stop] for message in step]
