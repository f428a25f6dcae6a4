"""The messages that a Gemini CLI chat would send next, as its file adds and edits them."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from sessions.chain import EMPTY
from sessions.harnesses.origins import marked
from sessions.model import Message, Part, Role, View, is_reasoning
from sessions.providers import APIS
from sessions.providers.values import Json

API = "gemini"
_SENT = ("user", "gemini")
"""The types of entry that go to the model. The others are notices on the screen."""
_SUMMARY_END = "</state_snapshot>"
"""The model may think aloud before its summary, so a summary has no fixed opening."""


class ChatHistory:
    """An entry is a message as the file has it."""

    def __init__(self) -> None:
        self.entries: dict[str, Json] = {}
        """By id, in order."""
        self._view: View = EMPTY
        self._fresh: dict[str, None] = {}
        """The ids of the last entries, which `_view` lacks."""
        self._known: dict[tuple[Role, tuple[Part, ...]], Message] = {}
        """So that a message which is written again under a new id stays the same object."""

    def put(self, entry: Json) -> None:
        """Add an entry, or replace the one with its id."""
        name = entry["id"]
        messages = list(self._messages([entry]))  # a malformed entry fails here, on its own line
        earlier = self.entries.get(name)
        self.entries[name] = entry
        if earlier is None:
            self._fresh[name] = None
        elif name not in self._fresh and messages != list(self._messages([earlier])):
            self._start_over()

    def patch(self, patch: Json) -> None:
        for update in (patch, *patch.get("updates", ())):
            if entry := self.entries.get(update.get("id", "")):
                self.put(_updated(entry, update))
        if "removeIds" in patch or "orderIds" in patch:
            last = dict.fromkeys(name for name in patch.get("orderIds", ()) if name in self.entries)
            moved = {*patch.get("removeIds", ()), *last}
            self.keep([*(name for name in self.entries if name not in moved), *last])

    def rewind_to(self, name: str) -> None:
        """Remove this entry and all after it. Gemini CLI takes an unknown id for the beginning."""
        self.keep(takewhile(lambda other: other != name, self.entries) if name in self.entries else ())

    def keep(self, names: Iterable[str]) -> None:
        self.entries = {name: self.entries[name] for name in names}
        self._start_over()

    def view(self, earlier: View) -> View:
        """What a call made now receives. It shares all that it can with the view of the call before."""
        messages = list(self._messages(self.entries[name] for name in self._fresh))
        self._view = self._view.plus(messages) if self._view else earlier.become(messages)
        self._fresh = {}
        return self._view

    def results_after(self, name: str) -> tuple[Message, ...]:
        """The tool results for a reply that no call has received yet."""
        if name not in self._fresh:
            return ()
        names = list(self._fresh)
        messages = self._messages(self.entries[each] for each in names[names.index(name) :])
        return tuple(message for message in messages if message.role == "tool")

    def reply(self, entry: Json) -> tuple[Message, ...]:
        """The content lacks the thoughts and the tool calls, unless it was rewritten from the request."""
        blocks = _blocks(entry.get("content"))
        if not any(block.get("functionCall") or block.get("thought") for block in blocks):
            thoughts = [{"thought": True, "text": _thought(each)} for each in entry.get("thoughts") or ()]
            calls = [{"functionCall": call} for call in entry.get("toolCalls") or ()]
            blocks = [*thoughts, *blocks, *calls]
        return self._decoded("model", blocks)

    def _start_over(self) -> None:
        self._view = EMPTY
        self._fresh = dict.fromkeys(self.entries)

    def _messages(self, entries: Iterable[Json]) -> Iterator[Message]:
        """Newer versions give tool results an entry of the user's. Older ones have them only in the reply's."""
        waiting: list[Json] = []
        for entry in entries:
            if entry["type"] not in _SENT:
                continue
            blocks = _blocks(entry.get("content")) if entry["type"] == "user" else []
            answered = {block["functionResponse"].get("id") for block in blocks if block.get("functionResponse")}
            yield from self._decoded("user", _results([call for call in waiting if call.get("id") not in answered]))
            yield from self._decoded("user", blocks) if entry["type"] == "user" else self.reply(entry)
            waiting = entry.get("toolCalls") or []
        yield from self._decoded("user", _results(waiting))

    def _decoded(self, role: str, blocks: list[Json]) -> tuple[Message, ...]:
        """One message, or none if the blocks are empty."""
        if not blocks or not (message := APIS[API].decode_message({"role": role, "parts": blocks})).parts:
            return ()
        parts = tuple(part for part in message.parts if not _is_signature(part))
        if (known := self._known.get((message.role, parts))) is None:
            is_summary = message.role == "user" and message.text.rstrip().endswith(_SUMMARY_END)
            known = replace(message, origin="summary") if is_summary else marked(message, {})
            spoken = tuple(part for part in parts if not is_reasoning(part))
            self._known[message.role, parts] = self._known[message.role, spoken] = known
        return (known,)


def _is_signature(part: Part) -> bool:
    """A reply that is written again from the request gains its signature, and may lose its thoughts."""
    return is_reasoning(part) and not part.readable


def _blocks(content: Any) -> list[Json]:
    """Content is text, a block, or a list of either."""
    pieces = content if isinstance(content, list) else [content]
    return [{"text": piece} if isinstance(piece, str) else piece for piece in pieces if piece]


def _thought(thought: Json) -> str:
    return "\n".join(filter(None, (thought.get("subject"), thought.get("description"))))


def _results(calls: list[Json]) -> list[Json]:
    """A rewritten call lists the results of its siblings too, so each result is taken once."""
    blocks: list[Json] = []
    for call in calls:
        result = call.get("result")
        if isinstance(result, str):
            result = {"functionResponse": {"id": call.get("id"), "name": call["name"], "response": {"output": result}}}
        blocks += [block for block in _blocks(result) if block not in blocks]
    return blocks


def _updated(entry: Json, update: Json) -> Json:
    results = {call["id"]: {"result": call["result"]} for call in update.get("toolCalls", ()) if "result" in call}
    calls = [call | results.get(call.get("id"), {}) for call in entry.get("toolCalls") or ()]
    return entry | {"content": update.get("content", entry.get("content")), "toolCalls": calls}
