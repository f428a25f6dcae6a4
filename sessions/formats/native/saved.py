"""The calls of a native trace that were saved from a session, and so hold our own model rather than wire bodies."""

from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict, fields, replace

from sessions.chain import Chain, Rewriter
from sessions.formats.native.store import LOST, StoredValues
from sessions.formats.records import apart
from sessions.jsontext import dumps, loads
from sessions.model import Call, Envelope, Message, Opaque, Part, Rope, Text, Tool, ToolCall, ToolResult
from sessions.providers import APIS

S = TypeVar("S", bound=msgspec.Struct)

_LOST = Message("user", (Text(LOST),))


def parts_in(api: str, raw: bytes, tools: list[str]) -> tuple[Part, ...]:
    """What a message's JSON says, with its results named in turn."""
    names = iter(tools)
    parts = APIS[api].decode_message(loads(raw)).parts
    return tuple(replace(part, name=next(names, "")) if isinstance(part, ToolResult) else part for part in parts)


def build(kind: type[S], facts: dict[str, Any], **ready: Any) -> S:
    """A struct from the ready fields and, checked, those of the facts that it has a field for."""
    return kind(**asdict(msgspec.convert(facts, _without(kind, *ready))), **ready)


@cache
def _without(kind: type[msgspec.Struct], *names: str) -> type[msgspec.Struct]:
    others = [(field.name, field.type, field.default) for field in fields(kind) if field.name not in names]
    return msgspec.defstruct(kind.__name__, others, kw_only=True)


class SavedCalls:
    def __init__(self, store: StoredValues) -> None:
        self._store = store
        self._messages: dict[int, Message] = {}
        self._views: Rewriter[int, Message] = Rewriter(lambda _, id: self._message(id))
        self._ropes: dict[int, Rope] = {}
        self._pieces: Rewriter[int, str] = Rewriter(lambda _, id: self._text(id))
        self._texts: dict[int, str] = {}
        self._envelopes: dict[int, Envelope] = {}
        self._tools: dict[int, tuple[Tool, ...]] = {}
        self._calls: dict[int, Call] = {}

    def add_rope(self, id: int, pieces: Chain[int]) -> None:
        self._ropes[id] = Rope(self._pieces(pieces))

    def add_envelope(self, id: int, facts: dict[str, Any], body: dict[str, Any]) -> None:
        if not (api := APIS.get(facts["api"])):
            raise ValueError(f"there is no API {facts['api']!r}")
        api.decode_tools(api.tool_definitions(body))  # raises now, and not when the request is written again
        if (tools := facts["tools"]) not in self._tools:
            definitions = loads(self._store[tools])
            self._tools[tools] = tuple(build(Tool, tool, raw=_object(tool["raw"])) for tool in definitions)
        self._envelopes[id] = build(Envelope, facts, tools=self._tools[tools], fields=body)

    def call(self, facts: dict[str, Any], messages: Chain[int], response: bytes | None) -> Call:
        call = self._calls[facts["id"]] = build(
            Call,
            facts,
            envelope=self._envelopes[facts["envelope"]],
            view=self._views(messages),
            reply=tuple(map(self._message, facts.get("reply", ()))),
            unsent=tuple(map(self._message, facts.get("unsent", ()))),
            response=response,
            recorded=self._calls[facts["recorded"]] if "recorded" in facts else None,
        )
        return call

    def _text(self, id: int) -> str:
        if id not in self._texts:
            self._texts[id] = msgspec.convert(loads(self._store[id]), str)
        return self._texts[id]

    def _message(self, id: int) -> Message:
        if id not in self._store:
            self._store.lost += 1
            return _LOST
        if id not in self._messages:
            facts = apart(self._store[id], "raw")
            raw = dumps(facts["raw"]) if "raw" in facts else None
            if "parts" in facts:
                parts = tuple(map(self._part, facts["parts"]))
            else:
                parts = parts_in(facts["api"], raw or b"", msgspec.convert(facts.get("tools", []), list[str]))
            self._messages[id] = build(Message, facts, parts=parts, raw=raw)
        return self._messages[id]

    def _part(self, facts: dict[str, Any]) -> Part:
        match facts["type"]:
            case "text":
                return msgspec.convert(facts, Text)
            case "rope":
                return self._ropes[facts["id"]]
            case "tool_call":
                return msgspec.convert(facts, ToolCall)
            case "tool_result":
                return build(ToolResult, facts, media=tuple(map(_opaque, facts.get("media", ()))))
        return _opaque(facts)


def _opaque(facts: dict[str, Any]) -> Opaque:
    return build(Opaque, facts, raw=_object(facts["raw"]) if facts.get("raw") else b"")


def _object(text: str) -> bytes:
    if not isinstance(loads(text), dict):
        raise ValueError("its raw JSON is not an object")
    return text.encode()
