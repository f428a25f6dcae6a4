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
from sessions.model import Message, Opaque, Rope, Text, View
from sessions.policies.compactor import Compactor, Setup
from sessions.policies.description import chosen_values
from sessions.policies.steps import Splitter, by_message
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
        self._splitter = Splitter()
        self._decoded: dict[str, Message] = {}
        self._tools: dict[str, str] = {}  # by the id of a call
        self._view: View = EMPTY

    def add(self, message: Message) -> None:
        self._new += self._splitter.pieces(message)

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
        messages: list[Message] = []
        for item in sent:
            messages += self._originals[item] if isinstance(item, int) else [item]
        self._view = self._view.become(self._splitter.joined(messages))
        return self._view

    def _note(self, step: Sequence[Message]) -> None:
        parts = [part for message in step for part in message.parts if not isinstance(part, Opaque)]
        plain = Message(step[0].role, tuple(Text(part.text) if isinstance(part, Rope) else part for part in parts))
        self._tools |= {call.id: call.name for call in plain.tool_calls}
        self._positions.setdefault(_gist(plain), []).append(len(self._dicts))
        self._dicts.append(_encoded(plain))
        self._originals.append(step)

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
