"""What builds the requests of a policy, and what it has to work with."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from sessions.chain import EMPTY
from sessions.model import Call, Envelope, Message, ToolResult, View
from sessions.policies.settings import Settings
from sessions.policies.sizes import SizeRule, approximate_total
from sessions.policies.wording import Wording


class Surroundings:
    """What a compactor can ask of the run. The live agent and the simulator each know more than this."""

    envelope = Envelope("")
    """The model and the tools of the call that is being built."""
    call: Call | None = None
    """In a simulation, that call as it was recorded."""
    place = "in the agent"
    """Which call this is, in words for a message."""
    own_policy = False
    """The policy belongs to the harness that made the recording."""
    noted: Settings | None = None
    """The settings that our own agent wrote into the recording."""
    most_results: float = math.inf
    """How many of the newest results the harness counts and can reuse."""
    cache_seconds = 0
    """A policy sets this to ask for another lifetime of the prompt cache."""

    @property
    def window(self) -> int | None:
        """The most input that the model takes."""
        return None

    def input_tokens(self, view: View) -> int:
        """The size of this call if it is sent `view`, as its provider would report it."""
        return approximate_total(view)

    def output_tokens(self) -> int:
        return 0

    def text_tokens(self, text: str) -> int:
        return len(text) // 4

    def recorded_view(self) -> View:
        """What this call was sent in the recording, with any change to what the tools return."""
        return EMPTY

    def summary(self, earlier: str, messages: Sequence[Message], size: int | None = None, cached: int = 0) -> str:
        """A summary of the one so far and these messages, in about `size` tokens. The cache holds `cached` of them."""
        raise NotImplementedError("nothing here can write a summary")

    def keep_recorded_summary(self, summary: Message | None = None) -> None:
        """Note that a recorded summary is sent, by default this call's, so that its writing counts."""

    def clear_at_provider(self, count: int, spared_tools: tuple[str, ...]) -> None:
        """Say that the provider clears so many of this call's oldest results."""

    def note_compaction(self, words: str) -> None:
        """Say how this call was compacted, as a log would."""


class Setup(Struct, frozen=True):
    """What a policy works with beside the history."""

    settings: Settings
    surroundings: Surroundings = field(default_factory=Surroundings)
    wording: Wording = Wording()
    size_rule: SizeRule = SizeRule()


class Compactor(ABC):
    """Is told an uncut history one message at a time, and can say at any point what a call would be sent.

    Taking the history message by message keeps the work for each call in proportion to what is new.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.settings = setup.settings
        self.surroundings = setup.surroundings

    @abstractmethod
    def add(self, message: Message) -> None: ...

    @abstractmethod
    def view(self) -> View | None:
        """`None` while the history is to be sent as it is."""

    def rewind(self, removed: Sequence[Message]) -> bool:
        """Whether it can go on although the history was rewound. If not, a new one is told the history afresh."""
        return False


class Full(Compactor):
    def add(self, message: Message) -> None:
        pass

    def view(self) -> None:
        return None

    def rewind(self, removed: Sequence[Message]) -> bool:
        return True


class RequestBuilder:
    """From an uncut history to the messages of one call. It is quickest when each history continues the last."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._compactor = setup.settings.description.build(setup)
        self._history: View = EMPTY
        self._view: View | None = None
        self._call: Call | None = None

    def view(self, history: View) -> View:
        """What a call is sent when `history` is the system prompt, the caller's messages and every step so far."""
        if history is not self._history or self._setup.surroundings.call is not self._call:
            self._call = self._setup.surroundings.call
            _, removed, added = history.diff(self._history)
            if removed and not self._compactor.rewind(removed):
                self._compactor = self._setup.settings.description.build(self._setup)
                added = list(history)
            for message in added:
                self._compactor.add(message)
            self._history, self._view = history, self._compactor.view()
        return history if self._view is None else self._view

    def compacts(self, history: View) -> bool:
        """Whether compaction is on for this call, which is when a result may be reused."""
        return self.view(history) is not history and self._setup.settings.policy != "scoped"


class ViewEditor:
    """Changes or drops the messages of a growing view, each one once."""

    def __init__(self, change: Callable[[Message], Message | None]) -> None:
        self._change = change
        self._memo: dict[View, View] = {}

    def __call__(self, view: View) -> View:
        return view.fold(self._memo, EMPTY, self._step)

    def _step(self, view: View, message: Message) -> View:
        changed = self._change(message)
        return view.plus([changed]) if changed else view


def with_results(message: Message, change: Callable[[ToolResult], ToolResult]) -> Message:
    """The message with each tool result changed; the same object if none is."""
    parts = tuple(change(part) if isinstance(part, ToolResult) else part for part in message.parts)
    return message if parts == message.parts else replace(message, parts=parts, raw=None)
