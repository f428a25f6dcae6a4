"""OpenAI Chat Completions, and the hosts that imitate it."""

import re
from collections.abc import Mapping
from itertools import chain
from typing import Any, ClassVar

from msgspec.structs import replace

from sessions.jsontext import loads
from sessions.model import Call, Message, Opaque, Part, Service, Text, ToolCall, ToolResult, Usage
from sessions.providers.api import CUT_SHORT, Api, DecodedReply, message_of
from sessions.providers.markers import cache_seconds
from sessions.providers.openai_content import decode_content, encode_content, texts
from sessions.providers.parts import media, reasoning, tool_call, tool_result
from sessions.providers.values import Json, count_in, dig, known, listed, string

_REASONING = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks")
_ALWAYS_SEARCHES = re.compile(r"gpt-.*-search-(preview|api)")
"""The models that search the web at every call, for a fee that their usage does not show."""


class ChatCompletions(Api):
    name = "openai-chat"
    usage_paths: ClassVar = {
        "input_tokens": ("prompt_tokens", "input_tokens"),
        "cache_read_tokens": (
            "prompt_tokens_details.cached_tokens",
            "prompt_cache_hit_tokens",
            "num_cached_tokens",
            "cached_tokens",
            "cache_read_input_tokens",
        ),
        "cache_write_tokens": ("prompt_tokens_details.cache_write_tokens", "cache_creation_input_tokens"),
        "cache_write_1h_tokens": (
            "prompt_tokens_details.cache_write_tokens_details.ttl_12h_tokens",
            "prompt_tokens_details.cache_creation_token_details.ephemeral_1h_input_tokens",
        ),
        "output_tokens": ("completion_tokens", "output_tokens"),
        "reasoning_tokens": ("completion_tokens_details.reasoning_tokens", "reasoning_tokens"),
        "input_audio_tokens": ("prompt_tokens_details.audio_tokens",),
        "output_audio_tokens": ("completion_tokens_details.audio_tokens",),
        "output_image_tokens": ("completion_tokens_details.image_tokens",),
        "web_searches": ("server_tool_use.web_search_requests", "prompt_tokens_details.web_search_requests"),
    }
    stop_reasons: ClassVar = {"length": "length", "model_length": "length", "content_filter": "refusal"}

    def decode_message(self, item: Json) -> Message:
        role = item["role"]
        parts = decode_content(item.get("content"))
        if role in ("tool", "function"):
            result = tool_result(item.get("tool_call_id"), item.get("name"), parts)
            return message_of(role, [result], cache_seconds=cache_seconds(item))
        if thoughts := {key: item[key] for key in _REASONING if item.get(key)}:
            readable = next((value for value in thoughts.values() if isinstance(value, str)), "")
            parts.insert(0, reasoning(thoughts, readable or texts(item.get("reasoning_details"))))
        if item.get("refusal"):
            parts.append(Text(string(item["refusal"])))
        if audio := item.get("audio"):
            spoken = media("audio", {"audio": {"id": audio.get("id")}}, data=audio.get("data"))
            parts.append(replace(spoken, readable=string(audio.get("transcript"))))
        parts += map(_decode_call, listed(item.get("tool_calls")))
        if item.get("function_call"):
            parts.append(_decode_call(item["function_call"]))
        return message_of(role, parts, name=item.get("name"), cache_seconds=cache_seconds(item))

    def encode_message(self, message: Message) -> list[Json]:
        if message.role == "tool":
            items = [_encode_result(result, message.cache_seconds) for result in message.results]
            # A tool's message takes text alone, so its attachments follow as the user's.
            rest = encode_content([*(m for result in message.results for m in result.media), *message.parts], "text")
            return [*items, {"role": "user", "content": rest}] if rest else items
        beside: Json = known(name=message.name)
        content: list[Part] = []
        for part in message.parts:
            if isinstance(part, Opaque) and (fields := _own_fields(part)):
                beside |= fields
            else:
                content.append(part)
        item = {"role": message.role, "content": encode_content(content, "text", message.cache_seconds), **beside}
        if calls := message.tool_calls:
            item |= {"content": item["content"] or None, "tool_calls": [_encode_call(call) for call in calls]}
        return [item]

    def tool_definitions(self, fields: Mapping[str, Any]) -> list[Any]:
        return listed(fields.get("tools") or fields.get("functions"))

    def is_event(self, body: Json) -> bool:
        return any("delta" in choice and not choice.get("message") for choice in listed(body.get("choices")))

    def assemble(self, events: list[Json]) -> Json:
        body: Json = {}
        deltas = []
        ended = False
        reason = None
        for event in events:
            body |= {key: event[key] for key in ("id", "model", "service_tier", "usage", "error") if event.get(key)}
            body["created"] = body.get("created") or event.get("created")
            body["usage"] = body.get("usage") or dig(event, "x_groq.usage")
            ended |= bool(event.get("done"))
            for choice in listed(event.get("choices")):
                if not choice.get("index"):
                    deltas.append(choice.get("delta") or {})
                    reason = choice.get("finish_reason") or reason
                    body |= known(usage=choice.get("usage"), error=choice.get("error"))
        if not (ended or reason):
            body.setdefault("error", CUT_SHORT)
        return body | {"choices": [{"message": _joined(deltas), "finish_reason": reason}] if deltas else []}

    def decode_reply(self, body: Json) -> DecodedReply:
        choice: Json = next(iter(listed(body.get("choices"))), {})
        message = choice.get("message")
        usage = self.decode_usage(body.get("usage"))
        if usage and not usage.web_searches and _ALWAYS_SEARCHES.search(string(body.get("model"))):
            usage = replace(usage, web_searches=1)
        return DecodedReply(
            items=[message | {"role": "assistant"}] if message else [],
            identity=string(body.get("id")),
            model=string(body.get("model")),
            usage=usage,
            service=Service(string(body.get("service_tier"))),
            stop="refusal" if dig(message, "refusal") else self.decode_stop(choice.get("finish_reason")),
            error=string(dig(choice, "error.message")) or None,
            started=body.get("created"),
        )

    def decode_usage(self, reported: Any) -> Usage | None:
        usage = super().decode_usage(reported)
        if usage and usage.input_tokens and usage.output_tokens is not None:
            # Some hosts bill reasoning but leave it out of the output. Their total gives it away.
            output = (count_in(reported.get("total_tokens")) or 0) - usage.input_tokens
            if (hidden := output - usage.output_tokens) > 0 and usage.reasoning_tokens in (None, hidden):
                return replace(usage, output_tokens=output, reasoning_tokens=hidden)
        return usage

    def encode_reply(self, call: Call, items: list[Json], usage: Json | None) -> Json:
        if len(items) > 1:
            items = self.encode_message(Message("assistant", tuple(p for m in call.reply for p in m.parts)))
        reason = self.encode_stop(call.stop) or ("tool_calls" if call.tool_calls else "stop")
        choices = [{"index": 0, "message": item, "finish_reason": reason} for item in items[:1]]
        body = known(id=call.identity, object="chat.completion", created=call.started, model=call.model)
        return body | known(service_tier=call.service.tier, choices=choices, usage=usage)


def _decode_call(call: Json) -> ToolCall:
    function = call.get("function") or call.get("custom") or call
    return tool_call(call.get("id"), function.get("name"), function.get("arguments", function.get("input")))


def _encode_call(call: ToolCall) -> Json:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}


def _encode_result(result: ToolResult, seconds: int) -> Json:
    content = encode_content([Text(result.text)], "text", seconds)
    if result.name and not result.id:
        return {"role": "function", "name": result.name, "content": content}
    return {"role": "tool", "tool_call_id": result.id, "content": content}


def _own_fields(part: Opaque) -> Json:
    """The fields beside `content` that hold this part, if it is not a content block."""
    if not part.raw:
        return known(reasoning_content=part.readable) if part.kind == "reasoning" else {}
    fields: Json = loads(part.raw)
    return {} if "type" in fields else fields


def _joined(deltas: list[Json]) -> Json:
    """The message that a stream's deltas add up to."""
    message: Json = {"role": "assistant", "content": None}
    for key in ("content", "refusal", *_REASONING):
        if pieces := [delta[key] for delta in deltas if delta.get(key)]:
            message[key] = "".join(pieces) if all(isinstance(p, str) for p in pieces) else _joined_blocks(pieces)
    if pieces := [delta["function_call"] for delta in deltas if delta.get("function_call")]:
        message["function_call"] = _joined_function(pieces)
    if calls := _joined_calls([piece for delta in deltas for piece in listed(delta.get("tool_calls"))]):
        message["tool_calls"] = calls
    return message


def _joined_calls(pieces: list[Json]) -> list[Json]:
    calls: list[list[Json]] = []
    by_index: dict[Any, list[Json]] = {}
    for piece in pieces:
        earlier = by_index.get(piece.get("index"))
        if earlier is None or _starts_another(piece, earlier):
            earlier = by_index[piece.get("index")] = []
            calls.append(earlier)
        earlier.append(piece)
    return [_encode_call(tool_call(own[0].get("id"), **_joined_function(list(map(_function, own))))) for own in calls]


def _starts_another(piece: Json, earlier: list[Json]) -> bool:
    """Some hosts give every call the same index, or none: a call's name then marks it, unless its id repeats."""
    named = _function(piece).get("name") and _function(earlier[0]).get("name")
    if not named:
        return False
    if piece.get("id") and piece["id"] != earlier[0].get("id"):
        return True
    before, after = (string(_function(each).get("arguments")) for each in (earlier[-1], piece))
    return before.endswith("}") and after.startswith("{")


def _function(piece: Json) -> Json:
    return piece.get("function") or piece.get("custom") or {}


def _joined_function(pieces: list[Json]) -> Json:
    name = next((piece["name"] for piece in pieces if piece.get("name")), "")
    return {"name": name, "arguments": "".join(string(p.get("arguments", p.get("input"))) for p in pieces)}


def _joined_blocks(pieces: list[Any]) -> list[Json]:
    """Pieces that are lists of blocks, with each run of text or of thinking made one block."""
    blocks: list[Json] = []
    for piece in chain.from_iterable(map(listed, pieces)):
        block = {"type": "text", "text": piece} if isinstance(piece, str) else dict(piece)
        if "thinking" in block:
            block["thinking"] = texts(block["thinking"])
        key = next((key for key in ("text", "thinking") if isinstance(block.get(key), str)), None)
        if key and blocks and blocks[-1].get("type") == block.get("type") and key in blocks[-1]:
            blocks[-1] |= block | {key: string(blocks[-1][key]) + block[key]}
        else:
            blocks.append(block)
    return blocks
