"""The rough sizes that trigger compaction. Each copies the arithmetic of the framework whose policy uses it."""

import json
import math
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from sessions.model import Message, Rope, Text, ToolCall, ToolResult
from sessions.tool_calls import arguments


class SizeRule(NamedTuple):
    """How a ledger's budget measures text: weights add up over pieces, and `unit` of them make a token."""

    weigh: Callable[[str], int] = len
    unit: int = 4

    def of(self, message: Message) -> int:
        text = message.text
        if calls := message.tool_calls:
            text += json.dumps([{"name": call.name, "args": arguments(call)} for call in calls])
        return math.ceil(self.weigh(text) / self.unit)


def one(message: Message) -> int:
    return 1


def results(message: Message) -> int:
    return len(message.results)


def turns(message: Message) -> int:
    return int(message.from_user)


def quarter(message: Message) -> int:
    """Four characters to a token, as coding agents reckon what they have not sent yet."""
    return len(message.text) // 4


def approximate_total(messages: Iterable[Message], chars_per_token: float = 4) -> int:
    return sum(approximate(message, chars_per_token) for message in messages)


def approximate_size(messages: Iterable[Message], system: bool = False) -> int:
    """The approximate size of the system messages among these, or of the others."""
    return approximate_total(message for message in messages if (message.role == "system") == system)


def approximate(message: Message, chars_per_token: float = 4) -> int:
    """What LangChain's `count_tokens_approximately` gives for this message."""
    characters = len(message.role) + len(message.name if message.role != "tool" else "")
    for part in message.parts:
        if isinstance(part, ToolResult):
            characters += len(part.text) + len(part.id) + len(part.name)
        elif isinstance(part, ToolCall):
            characters += _listed_length(part)
        elif isinstance(part, (Text, Rope)):
            characters += len(part.text)
    return math.ceil(characters / chars_per_token) + 3


@lru_cache(maxsize=4096)
def _listed_length(call: ToolCall) -> int:
    """What a tool call adds to the text of LangChain's list of them."""
    return len(repr([{"name": call.name, "args": arguments(call), "id": call.id, "type": "tool_call"}]))
