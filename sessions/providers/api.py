"""What a model API implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from msgspec import Struct

from sessions.model import Call, Message, Part, Pass, Role, Service, Stop, Tool, ToolResult, Usage
from sessions.providers.functions import schema_of, unwrapped
from sessions.providers.values import Json, count_in, dig, first_at, known, listed, spelled, string

CUT_SHORT = "The stream ended before the reply was complete."


class DecodedReply(Struct, kw_only=True):
    """What a response body says. But for `items`, these are fields of `Call`."""

    items: list[Json] = []
    """The model's messages, shaped as a later request would send them back."""
    identity: str = ""
    model: str = ""
    usage: Usage | None = None
    passes: tuple[Pass, ...] = ()
    service: Service = Service()
    stop: Stop = ""
    error: str | None = None
    started: Any = None
    """A number or an ISO date, until `read_reply` has made seconds of it."""
    seconds: float | None = None
    compaction: str = ""
    cleared_results: int = 0


class Api(ABC):
    """The shapes of one API. An *item* is an element of its request's message list."""

    name: ClassVar[str]
    list_key: ClassVar[str] = "messages"
    system_keys: ClassVar[tuple[str, ...]] = ()
    """The spellings of the field that holds the system prompt, if there is one."""
    usage_paths: ClassVar[Mapping[str, tuple[str, ...]]]
    """Where a usage object has each figure of `Usage`. The first path is the API's own; hosts use the others."""
    stop_reasons: ClassVar[Mapping[str, Stop]] = {}
    """The API's words for a reply that ended early. The first for each kind is the one that we write."""
    input_includes_cache: ClassVar[bool] = True
    needs_ids: ClassVar[bool] = True
    has_system_items: ClassVar[bool] = True

    @abstractmethod
    def decode_message(self, item: Json) -> Message:
        """One item, without `raw`. Results are named only if the item names them."""

    @abstractmethod
    def encode_message(self, message: Message) -> list[Json]:
        """The items that say what a message's parts say."""

    @abstractmethod
    def assemble(self, events: list[Json]) -> Json:
        """The body that a stream's events add up to, with an "error" if they stop early."""

    @abstractmethod
    def decode_reply(self, body: Json) -> DecodedReply: ...

    @abstractmethod
    def encode_reply(self, call: Call, items: list[Json], usage: Json | None) -> Json: ...

    def is_event(self, body: Json) -> bool:
        """Whether this is a piece of a stream, and cannot be read as a whole body."""
        return False

    def define_tool(self, function: Json) -> Json:
        """A definition in this API's shape, from a name, a description and `parameters`."""
        return {"type": "function", "function": function}

    def decode_system(self, value: Any) -> Message:
        """The system prompt that a field of its own holds."""
        return self.decode_message({"role": "system", "content": value})

    def encode_system(self, messages: Sequence[Message]) -> Any:
        return "\n\n".join(message.text for message in messages)

    def system_count(self, messages: Sequence[Message], fields: Mapping[str, Any]) -> int:
        """How many of the first messages belong in the system prompt's field."""
        return 0

    def fits_system_field(self, message: Message) -> bool:
        """Whether this is a system message that was not sent as an item."""
        is_item = self.has_system_items and (message.raw or b"").startswith(b"{")
        return message.role == "system" and not is_item

    def repair(self, body: Json) -> None:
        """Bring a body that was put together from messages within the API's rules."""
        return

    def required_fields(self, model: str) -> Json:
        """What a body needs beside messages and tools."""
        return known(model=model)

    def tool_definitions(self, fields: Mapping[str, Any]) -> list[Any]:
        return listed(fields.get("tools"))

    def place_tools(self, body: Json, definitions: list[Json]) -> None:
        body["tools"] = definitions

    def decode_tools(self, definitions: Iterable[Json]) -> tuple[Tool, ...]:
        tools: list[Tool] = []
        for definition in definitions:
            if definition.get("type") == "namespace":
                tools += self.decode_tools(listed(definition.get("tools")))
                continue
            inner = unwrapped(definition)
            name = inner.get("name") or inner.get("type") or next(iter(inner), "")
            deferred = bool(definition.get("defer_loading"))
            tools.append(Tool(string(name), string(inner.get("description")), spelled(definition), deferred))
        return tuple(tools)

    def inline_tools(self, message: Message) -> tuple[Tool, ...]:
        """The tools that a message defines."""
        return ()

    def encode_tool(self, definition: Json) -> Json:
        """A function's definition in this API's shape, whichever it had. A built-in tool stays as it is."""
        inner = unwrapped(definition)
        schema = schema_of(definition)
        if "name" not in inner or (schema is None and definition.get("type", "function") != "function"):
            return definition
        schema = schema or {"type": "object", "properties": {}}
        return self.define_tool(known(name=inner["name"], description=inner.get("description"), parameters=schema))

    def decode_stop(self, reason: Any) -> Stop:
        return self.stop_reasons.get(string(reason), "")

    def encode_stop(self, stop: Stop) -> str | None:
        return next((reason for reason, kind in self.stop_reasons.items() if kind == stop), None)

    def decode_usage(self, reported: Any) -> Usage | None:
        figures: Json = {}
        for name, paths in self.usage_paths.items():
            if (count := count_in(first_at(reported, paths))) is not None:
                figures[name] = count
        if not self.input_includes_cache and "input_tokens" in figures:
            figures["input_tokens"] += figures.get("cache_read_tokens", 0) + figures.get("cache_write_tokens", 0)
        if type(cost := dig(reported, "cost")) in (int, float):
            figures["cost_usd"] = cost
            upstream = dig(reported, "cost_details.upstream_inference_cost")
            if reported.get("is_byok") and type(upstream) in (int, float):  # then OpenRouter's cost is only its fee
                figures["cost_usd"] += upstream
        return Usage(**figures) if figures else None

    def encode_usage(self, usage: Usage) -> Json:
        reported = known(cost=usage.cost_usd)
        for name, paths in self.usage_paths.items():
            if (value := getattr(usage, name)) is None:
                continue
            if name == "input_tokens" and not self.input_includes_cache:
                value -= (usage.cache_read_tokens or 0) + (usage.cache_write_tokens or 0)
            *outer, key = paths[0].split(".")
            place = reported
            for step in outer:
                place = place.setdefault(step, {})
            place[key] = value
        return reported


def message_of(role: Any, parts: Sequence[Part], *, name: Any = "", cache_seconds: int = 0) -> Message:
    """A message with the role that its parts and the wire's role amount to."""
    ours: Role = "user"
    if any(isinstance(part, ToolResult) for part in parts):
        ours = "tool"
    elif role in ("system", "developer"):
        ours = "system"
    elif role in ("assistant", "model"):
        ours = "assistant"
    return Message(ours, tuple(parts), name=string(name), cache_seconds=cache_seconds)
