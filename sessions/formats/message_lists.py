"""Plain lists of messages, in any provider's shape or LangChain's, and OpenAI's stored completions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sessions.formats.logged.conversation import LoggedConversation
from sessions.formats.logged.documents import DocumentReader
from sessions.formats.logged.messages import is_message, request_in, response_in, unwrapped, with_system
from sessions.formats.logged.values import first, mapping, moment, parsed, word
from sessions.model import Envelope, Session, View
from sessions.providers.values import Json, listed

_LIST_KEYS = ("messages", "traj", "history", "conversation", "chat_history", "contents")


class MessageListReader(DocumentReader):
    name = "openai-messages"
    limits = (
        "Each assistant message is taken for a call that saw all before it: trimming leaves no trace in a list.",
        "The system prompt, tool definitions, model, usage and times are known only where the file adds them.",
    )

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self._running: LoggedConversation | None = None
        """The one whose messages are records of their own."""
        self._ends: dict[View, LoggedConversation] = {}

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        return any(_is_single(record) or _items(record) for record in sample)

    def read(self, document: Any) -> None:
        if _is_single(document):
            self._running = self._running or self.begin(self._envelope({}))
            self._add(self._running, document)
        elif not (items := _items(document)):
            raise ValueError("it holds no messages")
        elif first(mapping(document), "choices"):
            self._completion(document)
        else:
            self._conversation(mapping(document), items)

    def session(self) -> Session:
        session = super().session()
        if not session.calls:
            return replace(session, warnings=(*session.warnings, "no message is the assistant's, so there is no call"))
        return session

    def _envelope(self, record: Json) -> Envelope:
        return self.store.envelope(word(record, "model"), listed(parsed(first(record, "tools", "functions"))))

    def _add(self, conversation: LoggedConversation, item: Any) -> None:
        flat = unwrapped(item)
        if isinstance(item, dict) and "role" in flat and "role" not in item:
            self.name = "langchain-messages"
        conversation.add(flat)

    def _conversation(self, record: Json, items: list[Any]) -> None:
        """A list that begins with the whole of an earlier one is a later snapshot of it, and only its end is new."""
        items = with_system(first(record, "system", "system_instruction", "systemInstruction"), items)
        conversation = self.begin(self._envelope(record))
        for position, item in enumerate(items, 1):
            self._add(conversation, item)
            if position < len(items) and (earlier := self._ends.pop(conversation.transcript.view, None)):
                self.conversations.remove(earlier)
                conversation.thread = earlier.thread
                conversation.calls = [replace(call, thread=earlier.thread) for call in conversation.calls]
        self._ends[conversation.transcript.view] = conversation

    def _completion(self, record: Json) -> None:
        """One call. The earlier turns in its prompt were other calls, which it does not describe."""
        request = request_in(record)
        response = response_in(record)
        view = self.store.prompt(request.items)
        reply = tuple(self.store.view(response.items))
        conversation = LoggedConversation(self.store, self._envelope(record))  # the loader finds its thread
        self.conversations.append(conversation)
        conversation.call(view, reply, response.model, usage=response.usage, started=moment(record.get("created")))


def _is_single(record: Any) -> bool:
    return is_message(record) and not (isinstance(record, dict) and _items(record))


def _items(record: Any) -> list[Any]:
    """The messages of a list, or of an object that holds one, as a LangGraph state or checkpoint does."""
    if isinstance(record, dict):
        holder = mapping(first(record, "values", "channel_values")) | record
        return next(filter(None, (_items(listed(parsed(holder.get(key)))) for key in _LIST_KEYS)), [])
    return record if isinstance(record, list) and any(map(is_message, record)) else []
