"""What a policy implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from sessions.chain import EMPTY
from sessions.model import Envelope, Message, ToolResult, View
from sessions.policies.settings import Settings
from sessions.policies.sizes import SizeRule
from sessions.policies.wording import Wording

Summarise = Callable[[str, Sequence[Message]], str]
"""Writes a summary from the summary so far (empty at first) and the messages to add to it."""


@dataclass(frozen=True)
class Setup:
    """What a policy works with beside the history."""

    settings: Settings
    wording: Wording = field(default_factory=Wording)
    summarise: Summarise | None = None
    envelope: Envelope | None = None
    """The model and the tools, for a policy that budgets for them."""
    scale: SizeRule = field(default_factory=SizeRule)


class Compactor(ABC):
    """Is told an uncut history one message at a time, and can say at any point what a call would be sent.

    The view must depend on the history alone. Taking it message by message only keeps the work for each call in
    proportion to what is new.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.settings = setup.settings

    @abstractmethod
    def add(self, message: Message) -> None: ...

    @abstractmethod
    def view(self) -> View | None:
        """`None` while the history is to be sent as it is."""


class Full(Compactor):
    def add(self, message: Message) -> None:
        pass

    def view(self) -> None:
        return None


class Steps:
    """A history as steps that stay or go whole: a user's message, or a reply with the results that it asked for."""

    def __init__(self) -> None:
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
        question = self.questions[-1] if self.steps else -1
        replying = message.role == "assistant" and self.steps and self.steps[-1][-1].role != "assistant"
        # A user can speak between a tool call and its result; the result must still stay with its call.
        if opens := not self.steps or bool(replying) or (message.from_user and not self._awaiting()):
            self.questions.append(len(self.steps) if message.from_user else question)
            self.steps.append([])
        self.steps[-1].append(message)
        return opens

    def _awaiting(self) -> bool:
        step = self.steps[-1]
        return sum(len(message.tool_calls) - len(message.results) for message in step) > 0

    def since(self, start: int) -> list[Message]:
        """The steps from `start` on, led by the question that the first of them works on."""
        question = self.questions[start]
        steps = [self.steps[question]] if 0 <= question < start else []
        return [message for step in steps + self.steps[start:] for message in step]


def with_results(message: Message, change: Callable[[ToolResult], ToolResult]) -> Message:
    """The message with each tool result changed; the same object if none is."""
    parts = tuple(change(part) if isinstance(part, ToolResult) else part for part in message.parts)
    return message if parts == message.parts else replace(message, parts=parts, raw=None)
