"""Between LangChain's messages, which the model takes, and ours, which the policies take."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, HumanMessage, SystemMessage, ToolMessage

from sessions.model import Message, Opaque, Part, Role, Text, ToolCall, ToolResult
from sessions.providers.values import as_object

_KINDS: dict[Role, type[BaseMessage]] = {"system": SystemMessage, "user": HumanMessage, "assistant": AIMessage}


class Translator:
    """Remembers each original, so that a message which no policy touched is sent with its images and reasoning."""

    def __init__(self) -> None:
        self._originals: dict[Message, BaseMessage] = {}

    def ours(self, original: BaseMessage) -> Message:
        if isinstance(original, ToolMessage):
            failed = original.status == "error"
            result = ToolResult(
                original.tool_call_id, original.name or self._tool(original), str(original.text), failed
            )
            message = Message("tool", (result,))
        else:
            message = Message(_role(original), tuple(_parts(original)))
        self._originals[message] = original
        return message

    def theirs(self, view: Iterable[Message]) -> list[BaseMessage]:
        return [self._originals.get(message) or _written(message) for message in view]

    def _tool(self, result: ToolMessage) -> str:
        calls = (call for message in reversed(self._originals) for call in message.tool_calls)
        return next((call.name for call in calls if call.id == result.tool_call_id), "")


def tool_message(result: ToolResult) -> ToolMessage:
    status = "error" if result.failed else "success"
    return ToolMessage(result.text, tool_call_id=result.id, name=result.name, status=status)


def without_thinking(message: BaseMessage) -> BaseMessage:
    if not isinstance(message, AIMessage) or isinstance(message.content, str):
        return message
    kinds = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
    content = [block for block in message.content if isinstance(block, str) or block.get("type") not in kinds]
    return message.model_copy(update={"content": content})


def _role(message: BaseMessage) -> Role:
    if isinstance(message, ChatMessage):
        return next((role for role in _KINDS if role == message.role), "user")
    return next((role for role, kind in _KINDS.items() if isinstance(message, kind)), "user")


def _parts(message: BaseMessage) -> Iterator[Part]:
    for block in message.content_blocks:
        if block["type"] == "text":
            if block["text"]:
                yield Text(block["text"])
        elif block["type"] in ("image", "audio", "file", "reasoning"):
            yield Opaque(block["type"], block["type"])
    if isinstance(message, AIMessage):
        for call in message.tool_calls:
            yield ToolCall(call["id"] or "", call["name"], json.dumps(call["args"], ensure_ascii=False))
        for broken in message.invalid_tool_calls:
            yield ToolCall(broken["id"] or "", broken["name"] or "", broken["args"] or "")


def _written(message: Message) -> BaseMessage:
    """A message that a policy wrote or rewrote."""
    if message.role == "tool":
        return tool_message(message.results[0])
    if message.tool_calls:
        calls = [{"id": call.id, "name": call.name, "args": as_object(call.arguments)} for call in message.tool_calls]
        return AIMessage(message.text, tool_calls=calls)
    return _KINDS[message.role](content=message.text)
