"""Anthropic Messages, also as Vertex and Bedrock serve it."""

from typing import Any, ClassVar

from msgspec.structs import replace

from sessions.model import Call, Message, Part, Pass, Service, Text, ToolCall, ToolResult, Usage, total_usage
from sessions.providers.api import CUT_SHORT, DecodedReply, message_of
from sessions.providers.markers import FIVE_MINUTES, HOUR, MAX_BREAKPOINTS, cache_marker, cache_seconds
from sessions.providers.parts import media, opaque, reasoning, tool_call, tool_result
from sessions.providers.turns import TurnsApi
from sessions.providers.values import Json, as_object, dig, known, listed, string

_THINKING = ("thinking", "redacted_thinking")
_PASSES = {"compaction": "summary", "advisor_message": "advisor", "message": "earlier iteration"}
"""Our label for each type of iteration."""


class Anthropic(TurnsApi):
    name = "anthropic"
    system_keys = ("system",)
    input_includes_cache = False
    usage_paths: ClassVar = {
        "input_tokens": ("input_tokens",),
        "cache_read_tokens": ("cache_read_input_tokens",),
        "cache_write_tokens": ("cache_creation_input_tokens",),
        "cache_write_1h_tokens": ("cache_creation.ephemeral_1h_input_tokens",),
        "output_tokens": ("output_tokens",),
        "reasoning_tokens": ("output_tokens_details.thinking_tokens",),
        "web_searches": ("server_tool_use.web_search_requests",),
    }
    stop_reasons: ClassVar = {"max_tokens": "length", "model_context_window_exceeded": "length", "refusal": "refusal"}

    def decode_message(self, item: Json) -> Message:
        return message_of(item["role"], _parts(item.get("content")), cache_seconds=cache_seconds(item))

    def text_block(self, text: str) -> Json:
        return {"type": "text", "text": text}

    def call_block(self, call: ToolCall) -> Json:
        return {"type": "tool_use", "id": call.id, "name": call.name, "input": as_object(call.arguments)}

    def result_block(self, result: ToolResult) -> Json:
        content = self.encode_parts([Text(result.text), *result.media]) if result.media else result.text
        return known(type="tool_result", tool_use_id=result.id, content=content, is_error=result.failed or None)

    def add_breakpoint(self, blocks: list[Json], seconds: int) -> None:
        if blocks[-1].get("type") not in _THINKING:
            blocks[-1] |= cache_marker(HOUR if seconds >= HOUR else FIVE_MINUTES)

    def repair(self, body: Json) -> None:
        """Messages gathered from several requests may bring too many breakpoints. The latest ones stay."""
        super().repair(body)
        fixed = [body, *listed(body.get("tools")), *listed(body.get("system"))]
        room = MAX_BREAKPOINTS - sum(bool(dig(each, "cache_control")) for each in fixed)
        blocks = [each for block in self.blocks_of(body["messages"]) for each in (*listed(block.get("content")), block)]
        marked = [block for block in blocks if dig(block, "cache_control")]
        for block in marked[: max(0, len(marked) - room)]:
            del block["cache_control"]

    def required_fields(self, model: str) -> Json:
        return known(model=model, max_tokens=4096)

    def define_tool(self, function: Json) -> Json:
        schema = function.pop("parameters")
        return function | {"input_schema": schema}

    def is_event(self, body: Json) -> bool:
        return string(body.get("type")).startswith(("message_", "content_block_", "ping"))

    def assemble(self, events: list[Json]) -> Json:
        body: Json = {}
        blocks: dict[int, Json] = {}
        pieces: dict[tuple[int, str], list[str]] = {}
        error: Any = CUT_SHORT
        for event in events:
            match event.get("type"):
                case "message_start":
                    body = event["message"] | {"stop_reason": None}
                    blocks = dict(enumerate(listed(body.get("content"))))
                case "content_block_start":
                    blocks[event["index"]] = event["content_block"]
                case "content_block_delta":
                    for key, piece in event["delta"].items():
                        if key != "type" and isinstance(piece, str):
                            pieces.setdefault((event["index"], key), []).append(piece)
                case "message_delta":
                    body.pop("stop_reason", None)
                    body |= known(**event.get("delta") or {}, context_management=event.get("context_management"))
                    body["usage"] = (body.get("usage") or {}) | known(**event.get("usage") or {})
                    error = None
                case "message_stop":
                    error = None
                case "error":
                    error = event.get("error") or event
                    break
        _add_pieces(blocks, pieces)
        return body | known(content=list(blocks.values()), error=error)

    def decode_reply(self, body: Json) -> DecodedReply:
        model = string(body.get("model"))
        content = listed(body.get("content"))
        usage, passes, service = self.decode_bill(body.get("usage"), model)
        if usage and body.get("stop_reason", "") is None:  # the message as it stood when its stream began
            usage = replace(usage, output_is_floor=True)
        if usage and (executions := _code_executions(content)):
            usage = replace(usage, code_executions=executions)
        edits = listed(dig(body, "context_management.applied_edits"))
        changes = [_edit(edit) for edit in edits]
        if any(dig(block, "type") == "compaction" for block in content):
            changes.append("The server replaced the earlier conversation with a summary.")
        return DecodedReply(
            items=[{"role": "assistant", "content": content}] if content else [],
            identity=string(body.get("id")),
            model=model,
            usage=usage,
            passes=passes,
            service=service,
            stop=self.decode_stop(body.get("stop_reason")),
            compaction=" ".join(changes),
            cleared_results=sum(int(edit.get("cleared_tool_uses") or 0) for edit in edits),
        )

    def decode_bill(self, reported: Any, model: str) -> tuple[Usage | None, tuple[Pass, ...], Service]:
        """All that a usage object says: the last iteration over the conversation, the other passes, and the service."""
        usage = self.decode_usage(reported)
        service = Service(*(string(dig(reported, key)) for key in ("service_tier", "speed", "inference_geo")))
        iterations = _billed_iterations(listed(dig(reported, "iterations")))
        own = [each for each in iterations if _kind(each) == "message"]
        if usage and len(own) > 1 and (last := self.decode_usage(own[-1])):
            usage = replace(last, web_searches=usage.web_searches, reasoning_tokens=usage.reasoning_tokens)
        passes = tuple(
            Pass(_PASSES.get(_kind(each), _kind(each)), string(each.get("model")) or model, billed)
            for each in iterations
            if not (own and each is own[-1]) and (billed := self.decode_usage(each))
        )
        return usage, passes, service

    def encode_reply(self, call: Call, items: list[Json], usage: Json | None) -> Json:
        reason: str | None = self.encode_stop(call.stop) or ("tool_use" if call.tool_calls else "end_turn")
        if usage and call.usage and call.usage.output_is_floor:
            reason = None
        if usage and call.passes:
            types = {label: kind for kind, label in _PASSES.items()}
            extra = [
                known(type=types.get(each.label, each.label), model=each.model) | self.encode_usage(each.usage)
                for each in call.passes
            ]
            own = [each.usage for each in call.passes if each.label == _PASSES["message"]]
            whole = total_usage([*own, call.usage or Usage()]) or Usage()
            usage = self.encode_usage(whole) | {"iterations": [*extra, {"type": "message", **usage}]}
        if usage:
            usage |= known(service_tier=call.service.tier, speed=call.service.speed, inference_geo=call.service.region)
        body = known(id=call.identity, type="message", role="assistant", model=call.model, usage=usage)
        return body | {"content": self.blocks_of(items), "stop_reason": reason}


def _add_pieces(blocks: dict[int, Json], pieces: dict[tuple[int, str], list[str]]) -> None:
    """Join the streamed pieces of each field of each block, and put them in their place."""
    for (index, key), texts in pieces.items():
        block = blocks.setdefault(index, {"type": "text"})
        text = "".join(texts)
        if key != "partial_json":
            block[key] = string(block.get(key)) + text
        elif text:
            block["input"] = as_object(text)


def _code_executions(content: list[Any]) -> int:
    """How many of a reply's blocks ran code in the server's container, which is free beside its web tools."""
    names = [string(dig(block, "name")) for block in content if dig(block, "type") == "server_tool_use"]
    if any(name.startswith("web_") for name in names):
        return 0
    return sum(name.endswith("code_execution") for name in names)


def _kind(iteration: Json) -> str:
    return (string(iteration.get("type")) or "message").removeprefix("fallback_")


def _billed_iterations(iterations: list[Json]) -> list[Json]:
    """Without the attempts that a model declined before it wrote anything, so that a fallback model answered."""
    if not any(each.get("type") == "fallback_message" for each in iterations):
        return iterations
    return [each for each in iterations if each.get("output_tokens") or each.get("type") != "message"]


def _parts(content: Any) -> list[Part]:
    return [part for block in listed(content) if (part := _part(block)) != Text("")]


def _part(block: Any) -> Part:
    if not isinstance(block, dict):
        return Text(string(block))
    match kind := string(block.get("type")):
        case "text":
            return Text(string(block.get("text")))
        case "tool_use":
            return tool_call(block.get("id"), block.get("name"), block.get("input", {}))
        case "tool_result":
            return tool_result(block.get("tool_use_id"), "", _parts(block.get("content")), block.get("is_error"))
        case "thinking" | "redacted_thinking":
            return reasoning(block, block.get("thinking"))
        case "compaction":
            return opaque("compaction", "summary of the earlier conversation", block, block.get("content"))
        case "image" | "document":
            source = block.get("source") or {}
            data = source.get("data") or source.get("url")
            name = block.get("title") or source.get("file_id")
            part = media(
                "image" if kind == "image" else "file", block, mime=source.get("media_type"), data=data, name=name
            )
            return replace(part, readable=string(data)) if source.get("type") == "text" else part
        case "":
            return Text(string(block.get("text", block)))
    label = " ".join(filter(None, (kind, string(block.get("name") or block.get("tool_name")))))
    readable = string(block.get("input")) or _readable(block.get("content"))
    return opaque("server_tool" if kind.endswith(("tool_use", "tool_result")) else "other", label, block, readable)


def _readable(content: Any) -> str:
    """The lines of a server-side tool's result that are meant for people."""
    keys = ("text", "title", "url", "stdout", "stderr", "error_code")
    found = (each if isinstance(each, str) else dig(each, key) for each in listed(content) for key in keys)
    return "\n".join(dict.fromkeys(string(line) for line in found if line))


def _edit(edit: Json) -> str:
    cleared = [
        f"{count:,} {key.removeprefix('cleared_').replace('_', ' ')}"
        for key, count in edit.items()
        if key.startswith("cleared_") and isinstance(count, int)
    ]
    return f"The server cleared {', '.join(cleared)}." if cleared else f"The server applied {edit.get('type')}."
