"""The messages that a Codex thread would send next, as its rollout adds and replaces them."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from sessions import jsontext
from sessions.chain import EMPTY
from sessions.formats.codex.outputs import as_sent
from sessions.formats.codex.signs import held_in_item
from sessions.formats.records import unknown_type
from sessions.harnesses.origins import marked
from sessions.model import Message, Opaque, Part, Role, Text, Tool, ToolResult, View
from sessions.providers import APIS

API = "openai-responses"
NEVER_SENT = ("ghost_snapshot", "other")
_KINDS = "internal_chat_message_metadata_passthrough"
_SYSTEM_PROMPT = "model.base_instructions"


class RolloutHistory:
    def __init__(self) -> None:
        self.view: View = EMPTY
        self.tools: tuple[Tool, ...] = ()
        self._instructions: View = EMPTY
        """The system prompt, unless that is among the items."""
        self._tool_names: dict[str, str] = {}
        self._said: dict[tuple[Role, tuple[Part, ...]], Message] = {}
        """So that a message which a compaction repeats stays the same object."""

    @property
    def item_count(self) -> int:
        return self.view.size - self._instructions.size

    def instruct(self, text: str) -> None:
        self.view = self._instructions = EMPTY.plus([Message("system", (Text(text),), jsontext.dumps(text))])

    def add(self, item: dict[str, Any], metadata: dict[str, Any] | None) -> Message:
        message = self._decoded(item, metadata)
        self.view = self.view.plus([message])
        return message

    def replace_with(self, items: list[dict[str, Any]], metadata: list[Any]) -> None:
        earlier = dict(self._said)
        notes = metadata if len(metadata) == len(items) else [None] * len(items)
        sent = [(item, note) for item, note in zip(items, notes, strict=True) if item["type"] not in NEVER_SENT]
        if any(item["type"] == "additional_tools" for item in items):
            self.tools = ()
        messages = [self._decoded(item, note) for item, note in sent]
        messages = [earlier.get((message.role, message.parts), message) for message in messages]
        self._said = {(message.role, message.parts): message for message in messages}
        self.view = self._instructions.plus(messages)

    def summarise(self, summary: str) -> None:
        """Older versions keep what the user and the harness said, and add a summary."""
        items = self.view.since(self._instructions.size)
        kept = [message for message in items if message.role in ("user", "system") and not message.generated]
        self.view = self._instructions.plus([*kept, Message("user", (Text(summary),), origin="summary")])

    def roll_back(self, turns: int) -> None:
        rest = self.view
        while turns > 0 and rest.size:
            if rest.last.from_user:
                turns = turns - 1
                self.view = rest.parent
            rest = rest.parent

    def abort_open_calls(self) -> None:
        """A fork is taken while the tool calls of the last reply run, and Codex answers those for it."""
        answered: set[str] = set()
        aborted: list[Message] = []
        for message in reversed(self.view):
            if message.role not in ("assistant", "tool") or (message.role == "tool" and aborted):
                break
            answered.update(result.id for result in message.results)
            waiting = [call for call in message.tool_calls if call.id not in answered]
            aborted[:0] = [Message("tool", (ToolResult(call.id, call.name, "aborted"),)) for call in waiting]
        self.view = self.view.plus(aborted)

    def _decoded(self, item: dict[str, Any], metadata: dict[str, Any] | None) -> Message:
        if (limit := (metadata or {}).get("fallback_token_limit_override")) is not None and item.get("output"):
            item = item | {"output": as_sent(item["output"], limit)}
        kinds = (item.pop(_KINDS, None) or {}).get("content_item_kinds") or []
        message = marked(APIS[API].decode_message(item), {})
        if _is_of_unknown_type(message) and (held := held_in_item(item)):
            raise unknown_type(held, item["type"])
        if message.role == "assistant" and item["type"] not in ("compaction", "compaction_summary"):
            self._tool_names.update((call.id, call.name) for call in message.tool_calls)
            return message
        if message.role == "assistant":
            return replace(message, origin="summary")
        if message.role == "tool":
            results = (replace(result, name=self._tool_names.get(result.id, "")) for result in message.results)
            return replace(message, parts=tuple(results))
        if message.role == "system":
            self._note_setup(message, kinds)
        elif message.from_user and item["type"] == "message" and _all_from_harness(kinds):
            message = replace(message, origin="injected")
        self._said[message.role, message.parts] = message
        return message

    def _note_setup(self, message: Message, kinds: Iterable[str]) -> None:
        """Newer versions send the tools and the system prompt as items, and not in fields of the request."""
        if tools := APIS[API].inline_tools(message):
            self.tools = tuple({tool.raw: tool for tool in (*self.tools, *tools)}.values())
        elif (prompt := self._instructions) and (_SYSTEM_PROMPT in kinds or message.text == prompt.last.text):
            self.view = EMPTY.plus(self.view.since(1))
            self._instructions = EMPTY


def _is_of_unknown_type(message: Message) -> bool:
    """The API's decoder takes every item that it does not know for the work of a server's tool."""
    return any(isinstance(part, Opaque) and part.kind == "server_tool" for part in message.parts)


def _all_from_harness(kinds: list[str]) -> bool:
    """Newer versions say who wrote each part of a message, as in "user.text" or "agents_md.instructions"."""
    return bool(kinds) and not any(kind.startswith(("user", "unknown")) for kind in kinds)
