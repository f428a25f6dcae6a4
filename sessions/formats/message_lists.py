"""Plain lists of messages, in any provider's shape or LangChain's, and OpenAI's stored completions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sessions import jsontext
from sessions.formats.logged.conversation import LoggedConversation
from sessions.formats.logged.messages import is_message, request_in, response_in, unwrapped, with_system
from sessions.formats.logged.transcript import MessagePool
from sessions.formats.logged.values import first, mapping, moment, parsed, word
from sessions.formats.reader import Reader
from sessions.formats.threads.naming import MAIN, Numbering
from sessions.model import Call, Session, View
from sessions.providers.values import Json, listed

_LIST_KEYS = ("messages", "traj", "history", "conversation", "chat_history", "contents")


class MessageListReader(Reader):
    name = "openai-messages"
    limits = (
        "Each assistant message is taken for a call that saw all before it: trimming leaves no trace in a list.",
        "The system prompt, tool definitions, model, usage and times are known only where the file adds them.",
    )

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self._store = MessagePool()
        self._format = self.name
        self._conversations: list[LoggedConversation] = []
        self._running: LoggedConversation | None = None
        """The one whose messages are records of their own."""
        self._ends: dict[View, LoggedConversation] = {}
        self._names = Numbering()

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        return any(_is_single(record) or _items(record) for record in sample)

    def feed(self, record: bytes, line: int) -> None:
        value = jsontext.loads(record)
        if _is_single(value):
            self._running = self._running or self._begin({})
            self._add(self._running, value)
        elif not (items := _items(value)):
            raise ValueError("it holds no messages")
        elif first(mapping(value), "choices"):
            self._completion(value)
        else:
            self._conversation(mapping(value), items)

    def calls(self) -> Sequence[Call]:
        return [call for conversation in self._conversations for call in conversation.calls]

    def session(self) -> Session:
        session = replace(super().session(), format=self._format)
        if not session.calls:
            return replace(session, warnings=(*session.warnings, "no message is the assistant's, so there is no call"))
        return session

    def _begin(self, record: Json, *, own_thread: bool = True) -> LoggedConversation:
        thread = self._names.name(MAIN) if own_thread else ""
        envelope = self._store.envelope(word(record, "model"), listed(parsed(first(record, "tools", "functions"))))
        self._conversations.append(conversation := LoggedConversation(self._store, envelope, thread))
        return conversation

    def _add(self, conversation: LoggedConversation, item: Any) -> None:
        flat = unwrapped(item)
        if isinstance(item, dict) and "role" in flat and "role" not in item:
            self._format = "langchain-messages"
        conversation.add(flat)

    def _conversation(self, record: Json, items: list[Any]) -> None:
        """A list that begins with the whole of an earlier one is a later snapshot of it, and only its end is new."""
        items = with_system(first(record, "system", "system_instruction", "systemInstruction"), items)
        conversation = self._begin(record)
        for position, item in enumerate(items, 1):
            self._add(conversation, item)
            if position < len(items) and (earlier := self._ends.pop(conversation.transcript.view, None)):
                self._conversations.remove(earlier)
                conversation.thread = earlier.thread
                conversation.calls = [replace(call, thread=earlier.thread) for call in conversation.calls]
        self._ends[conversation.transcript.view] = conversation

    def _completion(self, record: Json) -> None:
        """One call. The earlier turns in its prompt were other calls, which it does not describe."""
        request = request_in(record)
        response = response_in(record)
        view = self._store.prompt(request.items)
        reply = tuple(self._store.view(response.items))
        conversation = self._begin(record, own_thread=False)
        conversation.call(view, reply, response.model, usage=response.usage, started=moment(record.get("created")))


def _is_single(record: Any) -> bool:
    return is_message(record) and not (isinstance(record, dict) and _items(record))


def _items(record: Any) -> list[Any]:
    """The messages of a list, or of an object that holds one, as a LangGraph state or checkpoint does."""
    if isinstance(record, dict):
        holder = mapping(first(record, "values", "channel_values")) | record
        return next(filter(None, (_items(listed(parsed(holder.get(key)))) for key in _LIST_KEYS)), [])
    return record if isinstance(record, list) and any(map(is_message, record)) else []
