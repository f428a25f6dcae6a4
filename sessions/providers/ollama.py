"""Ollama's own API: /api/chat, and /api/generate, which takes one prompt."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, ClassVar

from sessions.jsontext import loads
from sessions.model import Call, Message, Opaque, Part, Text, ToolCall
from sessions.providers.api import CUT_SHORT, Api, DecodedReply, message_of
from sessions.providers.parts import media, reasoning, tool_call, tool_result
from sessions.providers.values import Json, as_object, dig, known, listed, string


class Ollama(Api):
    name = "ollama"
    needs_ids = False
    usage_paths: ClassVar = {"input_tokens": ("prompt_eval_count",), "output_tokens": ("eval_count",)}
    stop_reasons: ClassVar = {"length": "length"}

    def decode_message(self, item: Json) -> Message:
        parts: list[Part] = [Text(string(item["content"]))] if item.get("content") else []
        parts += [media("image", {"images": [image]}, data=image) for image in listed(item.get("images"))]
        if item["role"] == "tool":
            name = item.get("tool_name") or item.get("name")
            return message_of("tool", [tool_result(item.get("tool_call_id"), name, parts)])
        if thinking := item.get("thinking"):
            parts.insert(0, reasoning({"thinking": thinking}, thinking))
        for call in listed(item.get("tool_calls")):
            parts.append(tool_call(call.get("id"), dig(call, "function.name"), dig(call, "function.arguments") or {}))
        return message_of(item["role"], parts)

    def encode_message(self, message: Message) -> list[Json]:
        if message.role == "tool":
            return [
                {"role": "tool", "content": result.text, **known(tool_name=result.name, tool_call_id=result.id)}
                for result in message.results
            ]
        opaque = [part for part in message.parts if isinstance(part, Opaque)]
        beside = known(
            thinking="".join(part.readable for part in opaque if part.kind == "reasoning"),
            images=[image for part in opaque if part.raw for image in listed(loads(part.raw).get("images"))] or None,
            tool_calls=list(map(_encode_call, message.tool_calls)) or None,
        )
        return [{"role": message.role, "content": message.text, **beside}]

    def is_event(self, body: Json) -> bool:
        return body.get("done") is False

    def assemble(self, events: list[Json]) -> Json:
        body: Json = {}
        for event in events:
            body |= event
        if not body.get("done"):
            body.setdefault("error", CUT_SHORT)
        return body | self._said(_joined([self._message_in(event) for event in events]))

    def decode_reply(self, body: Json) -> DecodedReply:
        return DecodedReply(
            items=[self._message_in(body) | {"role": "assistant"}] if body.keys() & {"message", "response"} else [],
            model=string(body.get("model")),
            usage=self.decode_usage(body),
            stop=self.decode_stop(body.get("done_reason")),
            started=body.get("created_at"),
        )

    def encode_reply(self, call: Call, items: list[Json], usage: Json | None) -> Json:
        created = datetime.fromtimestamp(call.started, UTC).isoformat() if call.started else None
        ending = {"done": True, "done_reason": self.encode_stop(call.stop) or "stop"}
        return known(model=call.model, created_at=created) | self._said(_joined(items)) | ending | (usage or {})

    def _message_in(self, body: Json) -> Json:
        """What a body or an event holds of the model's message."""
        return body.get("message") or {}

    def _said(self, message: Json) -> Json:
        """The fields of a body that hold the model's message."""
        return {"message": message}


class OllamaGenerate(Ollama):
    name = "ollama-generate"
    list_key = "prompt"
    system_keys = ("system",)

    def system_count(self, messages: Sequence[Message], fields: Mapping[str, Any]) -> int:
        return int(any(message.role == "system" for message in messages[:1]))

    def repair(self, body: Json) -> None:
        body["prompt"] = "\n\n".join(item["content"] for item in body["prompt"])

    def _message_in(self, body: Json) -> Json:
        return {"content": body.get("response", ""), **known(thinking=body.get("thinking"))}

    def _said(self, message: Json) -> Json:
        return {"response": message["content"], **known(thinking=message.get("thinking"))}


def _encode_call(call: ToolCall) -> Json:
    return known(id=call.id, function={"name": call.name, "arguments": as_object(call.arguments)})


def _joined(pieces: list[Json]) -> Json:
    """The message that a stream's pieces add up to. A tool call always comes whole."""
    content, thinking = ("".join(string(piece.get(key)) for piece in pieces) for key in ("content", "thinking"))
    calls = [call for piece in pieces for call in listed(piece.get("tool_calls"))]
    return {"role": "assistant", "content": content, **known(thinking=thinking, tool_calls=calls or None)}
