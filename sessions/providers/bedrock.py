"""Amazon Bedrock Converse."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from msgspec.structs import replace

from sessions.model import Call, Message, Part, Service, Text, Tool, ToolCall, ToolResult, Usage
from sessions.providers.api import CUT_SHORT, DecodedReply, message_of
from sessions.providers.markers import HOUR, MAX_BREAKPOINTS, lifetime
from sessions.providers.parts import media, opaque, reasoning, tool_call, tool_result
from sessions.providers.turns import TurnsApi
from sessions.providers.values import Json, as_object, dig, known, listed, string

EVENTS = {"messageStart", "contentBlockStart", "contentBlockDelta", "contentBlockStop", "messageStop"}


class Bedrock(TurnsApi):
    name = "bedrock-converse"
    system_keys = ("system",)
    alternates = True
    input_includes_cache = False
    has_system_items = False
    usage_paths: ClassVar = {
        "input_tokens": ("inputTokens",),
        "cache_read_tokens": ("cacheReadInputTokens",),
        "cache_write_tokens": ("cacheWriteInputTokens",),
        "output_tokens": ("outputTokens",),
    }
    stop_reasons: ClassVar = {
        "max_tokens": "length",
        "model_context_window_exceeded": "length",
        "content_filtered": "refusal",
        "guardrail_intervened": "refusal",
        "refusal": "refusal",
    }

    def decode_message(self, item: Json) -> Message:
        blocks = self.blocks_of([item])
        parts = [_part(block, item["role"]) for block in blocks if "cachePoint" not in block]
        seconds = max((lifetime(block["cachePoint"]) for block in blocks if "cachePoint" in block), default=0)
        return message_of(item["role"], [part for part in parts if part != Text("")], cache_seconds=seconds)

    def call_block(self, call: ToolCall) -> Json:
        return {"toolUse": {"toolUseId": call.id, "name": call.name, "input": as_object(call.arguments)}}

    def result_block(self, result: ToolResult) -> Json:
        content = self.encode_parts([Text(result.text), *result.media])
        return {"toolResult": known(toolUseId=result.id, content=content, status="error" if result.failed else None)}

    def add_breakpoint(self, blocks: list[Json], seconds: int) -> None:
        blocks.append({"cachePoint": known(type="default", ttl="1h" if seconds >= HOUR else None)})

    def repair(self, body: Json) -> None:
        super().repair(body)
        fixed = [*self.tool_definitions(body), *listed(body.get("system"))]
        room = MAX_BREAKPOINTS - sum(dig(each, "cachePoint") is not None for each in fixed)
        for item in reversed(body["messages"]):
            kept = []
            for block in reversed(self.blocks_of([item])):
                room -= "cachePoint" in block
                if room >= 0 or "cachePoint" not in block:
                    kept.append(block)
            item["content"] = kept[::-1]

    def required_fields(self, model: str) -> Json:
        return known(modelId=model)

    def tool_definitions(self, fields: Mapping[str, Any]) -> list[Any]:
        return listed(dig(fields, "toolConfig.tools"))

    def decode_tools(self, definitions: Iterable[Json]) -> tuple[Tool, ...]:
        return super().decode_tools(each for each in definitions if "cachePoint" not in each)

    def define_tool(self, function: Json) -> Json:
        schema = function.pop("parameters")
        return {"toolSpec": function | {"inputSchema": {"json": schema}}}

    def place_tools(self, body: Json, definitions: list[Json]) -> None:
        body["toolConfig"] = (body.get("toolConfig") or {}) | {"tools": definitions}

    def is_event(self, body: Json) -> bool:
        return not EVENTS.isdisjoint(body)

    def assemble(self, events: list[Json]) -> Json:
        body: Json = {"error": CUT_SHORT}
        pieces: dict[int, list[Json]] = {}
        for kind, event in (pair for each in events for pair in each.items()):
            if kind in ("contentBlockStart", "contentBlockDelta"):
                pieces.setdefault(event.get("contentBlockIndex", 0), []).append(event.get("start") or event["delta"])
            elif kind == "messageStop":
                body |= {"error": None, "stopReason": dig(event, "stopReason")}
            elif kind == "metadata":
                body |= event
            elif kind == "error" or kind.endswith("Exception"):
                body["error"] = event
        return body | {"output": {"message": {"content": [_joined(each) for each in pieces.values()]}}}

    def decode_reply(self, body: Json) -> DecodedReply:
        content = dig(body, "output.message.content")
        latency = dig(body, "metrics.latencyMs")
        return DecodedReply(
            items=[{"role": "assistant", "content": content}] if content else [],
            usage=self.decode_usage(body.get("usage")),
            service=Service(string(dig(body, "serviceTier.type")), string(dig(body, "performanceConfig.latency"))),
            stop=self.decode_stop(body.get("stopReason")),
            seconds=None if latency is None else latency / 1000,
        )

    def decode_usage(self, reported: Any) -> Usage | None:
        usage = super().decode_usage(reported)
        if usage and (details := reported.get("cacheDetails")):
            return replace(usage, cache_write_1h_tokens=sum(d["inputTokens"] for d in details if lifetime(d) == HOUR))
        return usage

    def encode_usage(self, usage: Usage) -> Json:
        hour = usage.cache_write_1h_tokens
        return super().encode_usage(usage) | ({"cacheDetails": [{"ttl": "1h", "inputTokens": hour}]} if hour else {})

    def encode_reply(self, call: Call, items: list[Json], usage: Json | None) -> Json:
        output = {"message": {"role": "assistant", "content": self.blocks_of(items)}}
        reason = self.encode_stop(call.stop) or ("tool_use" if call.tool_calls else "end_turn")
        tier = {"type": call.service.tier} if call.service.tier else None
        return known(output=output, stopReason=reason, usage=usage, serviceTier=tier)


def _part(block: Json, role: str) -> Part:
    """A block is an object whose one key says what it is."""
    kind = next(iter(block), "text")
    value: Any = block.get(kind)
    match kind:
        case "text" | "json":
            return Text(string(value))
        case "toolUse" if value.get("type") == "server_tool_use":
            return opaque("server_tool", f"server_tool_use {value.get('name')}", block, value.get("input"))
        case "toolUse":
            return tool_call(value.get("toolUseId"), value.get("name"), value.get("input", {}))
        case "toolResult":
            content = [_part(each, role) for each in listed(value.get("content"))]
            result = tool_result(value.get("toolUseId"), "", content, value.get("status") == "error")
            if role == "assistant":
                return opaque("server_tool", string(value.get("type")) or kind, block, result.text)
            return result
        case "reasoningContent":
            return reasoning(block, dig(value, "reasoningText.text"))
        case "image" | "audio" | "video" | "document":
            mime = f"{'application' if kind == 'document' else kind}/{value.get('format', '')}"
            data = dig(value, "source.bytes") or dig(value, "source.s3Location.uri")
            return media("file", block, mime=mime, data=data, name=value.get("name"))
        case "guardContent" if "text" in value:
            return Text(string(dig(value, "text.text")))
        case "citationsContent":
            return Text("".join(string(each.get("text")) for each in listed(value.get("content"))))
    return opaque("other", kind, block)


def _joined(pieces: list[Json]) -> Json:
    """The block that a stream's pieces add up to."""

    def text(path: str) -> str:
        return "".join(string(dig(piece, path)) for piece in pieces)

    if "toolUse" in pieces[0]:
        return {"toolUse": pieces[0]["toolUse"] | {"input": as_object(text("toolUse.input"))}}
    if redacted := text("reasoningContent.redactedContent"):
        return {"reasoningContent": {"redactedContent": redacted}}
    if "reasoningContent" in pieces[0]:
        thought = known(text=text("reasoningContent.text"), signature=text("reasoningContent.signature"))
        return {"reasoningContent": {"reasoningText": thought}}
    return {"text": text("text")} if any("text" in piece for piece in pieces) else pieces[0]
