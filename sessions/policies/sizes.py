"""The rough sizes that trigger compaction. Each copies the arithmetic of the framework whose policy uses it."""

import json
from collections.abc import Callable
from typing import NamedTuple

from sessions.model import Message, Rope, Text, ToolCall, ToolResult
from sessions.tool_calls import arguments


class SizeRule(NamedTuple):
    """How a ledger's budget measures text: weights add up over pieces, and `unit` of them make a token."""

    weigh: Callable[[str], int] = len
    unit: int = 4

    def tokens(self, weight: int) -> int:
        return -(-weight // self.unit)

    def of(self, message: Message) -> int:
        text = message.text
        if calls := message.tool_calls:
            text += json.dumps([{"name": call.name, "args": arguments(call)} for call in calls])
        return self.tokens(self.weigh(text))


def approximate(message: Message) -> int:
    """What LangChain's `count_tokens_approximately` gives for this message."""
    characters = len(message.role) + len(message.name if message.role != "tool" else "")
    calls = []
    for part in message.parts:
        if isinstance(part, (Text, Rope)):
            characters += len(part.text)
        elif isinstance(part, ToolResult):
            characters += len(part.text) + len(part.id) + len(part.name)
        elif isinstance(part, ToolCall):
            calls.append({"name": part.name, "args": arguments(part), "id": part.id, "type": "tool_call"})
    return -(-(characters + (len(repr(calls)) if calls else 0)) // 4) + 3
