"""Between our messages and the Chat Completions dicts that a user's function takes and returns."""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from sessions.chain import EMPTY
from sessions.errors import MALFORMED, InputError
from sessions.harnesses.origins import origin_of
from sessions.masking import Masker
from sessions.model import Message, Text, ToolCall, ToolResult, View
from sessions.policies.compactor import Compactor, Setup
from sessions.policies.description import chosen_values
from sessions.policies.steps import by_message, split_results
from sessions.providers import APIS
from sessions.simulation.agreement import content
from sessions.simulation.function.process import FunctionError, FunctionProcess

_CHAT = APIS["openai-chat"]


class CallingFunction(Compactor):
    """A message that comes back unchanged is sent as it was recorded, with its images and reasoning."""

    def __init__(self, process: FunctionProcess, version: int, setup: Setup) -> None:
        super().__init__(setup)
        self._process, self._version = process, version
        self._new: list[Message] = []
        self._dicts: list[dict[str, Any]] = []
        self._originals: list[Sequence[Message]] = []  # for each dict
        self._positions: dict[Hashable, list[int]] = {}  # of the dicts, by their content
        self._split: dict[int, tuple[Message, int]] = {}  # by its first dict: a message of results, and their number
        self._decoded: dict[str, Message] = {}
        self._tools: dict[str, str] = {}  # by the id of a call
        self._view: View = EMPTY

    def add(self, message: Message) -> None:
        self._new.append(message)

    def view(self) -> View | None:
        for step in _as_chat_has_them(self._new):
            self._note(step)
        self._new = []
        try:
            returned = self._process.call(self._dicts, chosen_values(self.settings), self._version)
            sent = self._recognised(returned)
        except FunctionError as error:
            _, fault = Masker().data([self._dicts, str(error)])  # it may quote any part of a message
            raise InputError(f"{self.surroundings.place}, {fault}") from None
        if sent == list(range(len(self._dicts))):
            return None
        self._view = self._view.become(list(self._messages(sent)))
        return self._view

    def _note(self, step: Sequence[Message]) -> None:
        pieces: list[Sequence[Message]] = [step]
        if len(singles := split_results(step[0])) > 1:
            self._split[len(self._dicts)] = step[0], len(singles)
            pieces = [[single] for single in singles]
        for piece in pieces:
            parts = tuple(part for message in piece for part in message.parts)
            plain = Message(piece[0].role, tuple(map(_as_text, filter(_is_readable, parts))))
            self._tools |= {call.id: call.name for call in plain.tool_calls}
            self._positions.setdefault(_gist(plain), []).append(len(self._dicts))
            self._dicts.append(_encoded(plain))
            self._originals.append(piece)

    def _recognised(self, returned: Sequence[Any]) -> list[int | Message]:
        """A function may hand back copies. Each stands for the newest such message before the one that follows it."""
        sent: list[int | Message] = []
        following = len(self._dicts)
        for item in reversed(returned):
            found = item if isinstance(item, int) else self._decode(item)
            if isinstance(found, Message) and (positions := self._positions.get(_gist(found))):
                found = next((each for each in reversed(positions) if each < following), positions[0])
            if isinstance(found, int):
                following = found
            sent.append(found)
        return sent[::-1]

    def _decode(self, item: dict[str, Any]) -> Message:
        key = json.dumps(item)
        if key not in self._decoded:
            try:
                message = _CHAT.decode_message(item)
            except MALFORMED:
                raise FunctionError(f"the function returned a malformed {item['role']} message") from None
            parts = [replace(result, name=self._tools.get(result.id, result.name)) for result in message.results]
            origin = origin_of(message.text) if message.role != "tool" else ""
            self._decoded[key] = replace(message, parts=tuple(parts) or message.parts, origin=origin)
        return self._decoded[key]

    def _messages(self, sent: Sequence[int | Message]) -> Iterator[Message]:
        position = 0
        while position < len(sent):
            item, count = sent[position], 1
            if isinstance(item, Message):
                yield item
            elif item in self._split and _runs_on(sent, position, self._split[item][1]):
                whole, count = self._split[item]
                yield whole
            else:
                yield from self._originals[item]
            position += count


def _runs_on(sent: Sequence[int | Message], position: int, count: int) -> bool:
    first = sent[position]
    return isinstance(first, int) and sent[position : position + count] == list(range(first, first + count))


def _as_chat_has_them(messages: Sequence[Message]) -> Iterator[list[Message]]:
    """Some APIs send one reply as several messages."""
    step: list[Message] = []
    for message in messages:
        if step and by_message(step, message):
            yield step
            step = []
        step.append(message)
    if step:
        yield step


def _is_readable(part: object) -> bool:
    return isinstance(part, ToolCall) or hasattr(part, "text")


def _as_text(part: Any) -> Text | ToolCall | ToolResult:
    return part if isinstance(part, (ToolCall, ToolResult)) else Text(part.text)


def _encoded(message: Message) -> dict[str, Any]:
    """With its content as one string, which is what most functions expect."""
    if results := message.results:
        return {"role": "tool", "tool_call_id": results[0].id, "name": results[0].name, "content": results[0].text}
    item: dict[str, Any] = _CHAT.encode_message(Message(message.role, tuple(message.tool_calls)))[0]
    return item | {"content": message.text}


def _gist(message: Message) -> Hashable:
    if results := message.results:
        return results[0].id, results[0].text
    return message.role, content(message), tuple(call.id for call in message.tool_calls)
