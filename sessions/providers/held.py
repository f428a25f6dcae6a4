"""Context that a provider keeps between calls, so that a request need not carry it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sessions.chain import EMPTY
from sessions.model import Call, Message, View
from sessions.providers.values import dig, listed, string

POINTERS = ("previous_response_id", "conversation")
"""The fields by which a Responses request names the context that it continues."""


class Held(NamedTuple):
    """A conversation as the server has it."""

    view: View = EMPTY
    """The last call's view and reply."""
    instructions: Message | None = None
    """The view's first message, if it came from that call's `instructions`, which no later call inherits."""
    unrecorded: str = ""


class ServerMemory:
    """What a file shows of the server's memory."""

    def __init__(self) -> None:
        self._held: dict[str, Held] = {}
        self._summaries: dict[View, Message | None] = {}
        self._first_views: dict[Message, View] = {}

    def recall(self, fields: Mapping[str, Any]) -> Held:
        if previous := _previous_response(fields):
            missing = f"The request continues response {previous}, which is not in this trace."
            return self._held.get(previous) or Held(unrecorded=missing)
        if conversation := _conversation(fields):
            missing = f"The server adds whatever conversation {conversation} held before this trace."
            return self._held.get(conversation) or Held(unrecorded=missing)
        return Held()

    def remember(self, fields: Mapping[str, Any], response_id: str, held: Held) -> None:
        self._held |= {key: held for key in (response_id, _conversation(fields)) if key}

    def compaction(self, view: View) -> str:
        """A description, if this is the first view to hold its latest compaction item."""
        _, base = view.halves
        summary = base.fold(self._summaries, None, lambda last, message: message if message.has_compaction else last)
        if summary and self._first_views.setdefault(summary, view) is view:
            return "The server replaced the earlier conversation with an encrypted summary."
        return ""


def lacks_history(call: Call) -> bool:
    """Whether the call continues something on the server, of which the trace holds nothing."""
    fields = call.envelope.fields
    return bool(call.unrecorded and not call.held and (_previous_response(fields) or _conversation(fields)))


def spared_tools(fields: Mapping[str, Any]) -> tuple[str, ...]:
    """The tools whose results a request tells the server not to clear."""
    edits = listed(dig(fields, "context_management.edits"))
    return tuple(string(name) for edit in edits for name in listed(dig(edit, "exclude_tools")))


def stored_prompt(fields: Mapping[str, Any]) -> str:
    """A sentence about a prompt that the request only names."""
    if cache := fields.get("cachedContent") or fields.get("cached_content"):
        return f"The server adds the cached content {string(cache)}, which is not in this trace."
    if prompt := dig(fields, "prompt.id"):
        return f"The server adds the stored prompt {string(prompt)}, which is not in this trace."
    return ""


def _previous_response(fields: Mapping[str, Any]) -> str:
    return string(fields.get("previous_response_id") or dig(fields, "thread.previous_message_id"))


def _conversation(fields: Mapping[str, Any]) -> str:
    return string(dig(fields, "conversation.id") or fields.get("conversation"))
