"""Logged messages as views: shared between calls, with every result paired with its tool call."""

import zlib
from collections import Counter
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from sessions.chain import EMPTY, Chain
from sessions.formats.logged.messages import messages_of, unwrapped
from sessions.formats.logged.values import first, mapping, parsed, word
from sessions.harnesses.origins import marked, result_openings
from sessions.model import Envelope, Message, Opaque, Origin, Part, Text, ToolCall, ToolResult, View
from sessions.providers import Decoder
from sessions.providers.sharing import Trie
from sessions.providers.values import Json, listed


class MessagePool:
    """One file's messages, views and envelopes, each kept once, in whatever order the file gives its calls."""

    def __init__(self) -> None:
        self._decoder = Decoder()
        self._messages: dict[tuple[Any, ...], Message] = {}
        self._ledgers: dict[str, Chain[str]] = {}
        self._views: Trie[Message] = Trie()
        self._said: dict[View, dict[Message, None]] = {}
        """The assistant messages that have followed each view."""
        self._latest: tuple[list[Any], GrowingView] = [], GrowingView(self)

    def message(self, draft: Message) -> Message:
        key = (draft.role, draft.parts, draft.origin, draft.name)
        if (message := self._messages.get(key)) is None:
            message = self._messages[key] = marked(draft, self._ledgers)
        return message

    def plus(self, view: View, message: Message) -> View:
        if message.role == "assistant":
            self._said.setdefault(view, {})[message] = None
        return self._views.link(view, message)

    def view(self, items: Iterable[Any]) -> View:
        return GrowingView(self).extend(items)

    def prompt(self, items: list[Any]) -> View:
        """Like `view`, but only the new items are read when a request goes on from the last one."""
        known, transcript = self._latest
        if items[: len(known)] != known:
            known = []
            transcript = GrowingView(self)
        self._latest = [], GrowingView(self)  # in case an item is malformed
        view = transcript.extend(items[len(known) :])
        self._latest = items, transcript
        return view

    def as_sent(self, view: View, reply: tuple[Message, ...]) -> tuple[Message, ...]:
        """The reply to `view` as the next call received it, for a logger spells the two differently."""
        later = self._said.get(view, {})
        if len(reply) == 1 and reply[0] not in later:
            return next(((message,) for message in reversed(later) if _says_the_same(reply[0], message)), reply)
        return reply

    def preview(self, *pieces: tuple[str, str]) -> View:
        """Stands in for a view that the file lacks. Each piece, a label and some text, can be read but not counted."""
        parts = tuple(Opaque("other", label, text) for label, text in pieces)
        return self.plus(EMPTY, self.message(Message("user", parts, origin="injected"))) if parts else EMPTY

    def envelope(self, model: str, tools: Iterable[Any] = ()) -> Envelope:
        functions = [function for tool in tools for function in _functions(mapping(tool))]
        if "claude" not in model.lower():
            return self._decoder.envelope(
                "openai-chat", model, [{"type": "function", "function": f} for f in functions]
            )
        for function in functions:
            function["input_schema"] = function.pop("parameters", {"type": "object"})
        return self._decoder.envelope("anthropic", model, functions)


class GrowingView:
    """A list of messages that grows at its end."""

    def __init__(self, store: MessagePool, view: View = EMPTY) -> None:
        self.view = view
        self._store = store
        self._names: dict[str, str] = {}
        self._unanswered: list[ToolCall] = []
        self._repeats: Counter[int] = Counter()

    def extend(self, items: Iterable[Any], origin: Origin = "") -> View:
        """Add the messages of one request or response, in which a tool call may have been logged apart."""
        for item in items:
            for message in messages_of(flat := unwrapped(item), origin):
                self.add(message, continues=self.continued_by(flat) or _only_calls(message))
        return self.view

    def continued_by(self, item: Json) -> bool:
        """Whether the item is a further piece of the reply at the end, as the Responses API splits replies."""
        if not self.view or self.view.last.role != "assistant":
            return False
        last = self.view.last.parts
        thinking = bool(last) and all(isinstance(part, Opaque) for part in last)
        return thinking or item.get("role") in (None, "tool-call")

    def add(self, message: Message, *, continues: bool = False) -> None:
        if message.role == "assistant":
            joins = continues and bool(self.view) and self.view.last.role == "assistant"
            if not joins:
                self._unanswered = []
            message = replace(message, parts=tuple(self._asked(part, message) for part in message.parts))
            if joins:
                message = replace(self.view.last, parts=self.view.last.parts + message.parts)
                self.view = self.view.parent
        elif message.role == "tool":
            message = replace(message, parts=tuple(map(self._answering, message.results)))
        elif message.role == "user" and self._is_result(message):
            media = tuple(part for part in message.parts if isinstance(part, Opaque))
            message = Message("tool", (self._answering(ToolResult("", message.name, message.text, media=media)),))
        self.view = self._store.plus(self.view, self._store.message(message))

    def _is_result(self, message: Message) -> bool:
        """Some loggers give a result its tool's name for a role, and some agents send it as the user."""
        if not self._unanswered:
            return False
        named = any(call.name == message.name for call in self._unanswered)
        return named or message.text.startswith(result_openings())

    def _asked(self, part: Part, message: Message) -> Part:
        if not isinstance(part, ToolCall):
            return part
        if not part.id:  # made from the content, to stay the same when earlier messages are dropped
            digest = zlib.crc32(f"{message.text}{part.name}{part.arguments}".encode(errors="replace"))
            self._repeats[digest] += 1
            part = replace(part, id=f"call_{digest:08x}_{self._repeats[digest]}")
        self._names[part.id] = part.name
        self._unanswered.append(part)
        return part

    def _answering(self, result: ToolResult) -> ToolResult:
        """Pair by id. Where that was lost or logged wrongly, by the tool's name, else in order."""
        calls = [call for call in self._unanswered if call.id == result.id]
        if not calls and result.id not in self._names:
            calls = [call for call in self._unanswered if call.name == result.name] or self._unanswered
        if not calls:
            return replace(result, name=self._names.get(result.id, result.name))
        self._unanswered.remove(call := calls[0])
        return replace(result, id=call.id, name=call.name)


def _only_calls(message: Message) -> bool:
    return bool(message.parts) and all(isinstance(part, ToolCall) for part in message.parts)


def _says_the_same(reply: Message, sent: Message) -> bool:
    if any(part not in sent.parts for part in reply.parts if not isinstance(part, (Text, ToolCall))):
        return False
    asked, repeated = ([(call.name, parsed(call.arguments)) for call in m.tool_calls] for m in (reply, sent))
    if repeated and not asked:  # the agent found the call in the text, which ended at a stop sequence
        return bool(reply.text) and sent.text.startswith(reply.text.rstrip())
    return asked == repeated and reply.text.strip() == sent.text.strip()


def _functions(tool: Json) -> list[Json]:
    """A logged tool definition as OpenAI functions. Gemini groups several in one."""
    if group := first(tool, "function_declarations", "functionDeclarations"):
        return [function for member in listed(group) for function in _functions(member)]
    tool = mapping(tool, "function") or mapping(tool, "toolSpec") or tool
    schema = mapping(first(tool, "parameters", "input_schema", "inputSchema", "parameters_json_schema"))
    function: Json = {"name": word(tool, "name", "type"), "description": word(tool, "description")}
    function |= {"parameters": mapping(schema, "json") or schema}
    return [{key: value for key, value in function.items() if value}] if function["name"] else []
