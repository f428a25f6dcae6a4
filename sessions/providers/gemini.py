"""Gemini, on its own API and on Vertex. Every field may be spelled in camelCase or snake_case."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, ClassVar

from msgspec.structs import replace

from sessions.model import Call, Message, Part, Service, Text, Tool, ToolCall, ToolResult, Usage
from sessions.providers.api import CUT_SHORT, DecodedReply, message_of
from sessions.providers.parts import media, opaque, reasoning, tool_call, tool_result
from sessions.providers.turns import TurnsApi
from sessions.providers.values import Json, as_object, count_in, dig, known, listed, string

_FILTERED = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY")
_MODALITIES = {
    "input_audio_tokens": ("promptTokensDetails", "AUDIO"),
    "cache_audio_read_tokens": ("cacheTokensDetails", "AUDIO"),
    "output_audio_tokens": ("candidatesTokensDetails", "AUDIO"),
    "output_image_tokens": ("candidatesTokensDetails", "IMAGE"),
}
"""For a figure of `Usage`: the list that has it, and the modality of its entry there."""


class Gemini(TurnsApi):
    name = "gemini"
    list_key = "contents"
    system_keys = ("systemInstruction", "system_instruction")
    blocks_key = "parts"
    model_role = "model"
    needs_ids = False
    has_system_items = False
    usage_paths: ClassVar = {
        "input_tokens": ("promptTokenCount",),
        "cache_read_tokens": ("cachedContentTokenCount",),
        "output_tokens": ("candidatesTokenCount",),
        "reasoning_tokens": ("thoughtsTokenCount",),
    }
    stop_reasons: ClassVar = {"MAX_TOKENS": "length", **dict.fromkeys(_FILTERED, "refusal")}

    def decode_message(self, item: Json) -> Message:
        if "parts" not in item and "role" not in item:
            raise KeyError("parts")
        return message_of(item.get("role"), [part for block in listed(item.get("parts")) for part in _parts(block)])

    def decode_system(self, value: Any) -> Message:
        parts = dig(value, "parts")
        return self.decode_message({"role": "system", "parts": value if parts is None else parts})

    def encode_system(self, messages: Sequence[Message]) -> Any:
        return {"parts": super().encode_system(messages)}

    def call_block(self, call: ToolCall) -> Json:
        return {"functionCall": known(id=call.id, name=call.name, args=as_object(call.arguments))}

    def result_block(self, result: ToolResult) -> Json:
        response = {"error" if result.failed else "output": result.text}
        parts = self.encode_parts(result.media) or None
        return {"functionResponse": known(id=result.id, name=result.name, response=response, parts=parts)}

    def encode_parts(self, parts: Iterable[Part]) -> list[Json]:
        """A signature goes back into the block that it came with, which is the one after it."""
        blocks: list[Json] = []
        for block in super().encode_parts(parts):
            if blocks and blocks[-1].keys() == {"thoughtSignature"}:
                block = block | blocks.pop()
            blocks.append(block)
        return [{"text": ""} | block if block.keys() == {"thoughtSignature"} else block for block in blocks]

    def decode_tools(self, definitions: Iterable[Json]) -> tuple[Tool, ...]:
        flat = []
        for group in definitions:
            fields = _camel(group)
            flat += listed(fields.pop("functionDeclarations", None))
            flat += [group] if "name" in group or "type" in group else [{key: fields[key]} for key in fields]
        return super().decode_tools(flat)

    def define_tool(self, function: Json) -> Json:
        schema = function.pop("parameters")
        return function | {"parametersJsonSchema": schema}

    def place_tools(self, body: Json, definitions: list[Json]) -> None:
        functions = [each for each in definitions if "name" in each]
        built_in = [each for each in definitions if "name" not in each]
        body["tools"] = [{"functionDeclarations": functions}, *built_in] if functions else built_in

    def assemble(self, events: list[Json]) -> Json:
        body: Json = {}
        blocks: list[Json] = []
        candidate: Json = {}
        for event in map(_camel, events):
            body |= event | {"usageMetadata": _camel(body.get("usageMetadata")) | _camel(event.get("usageMetadata"))}
            for each in listed(event.get("candidates")):
                if not each.get("index"):
                    candidate |= _camel(each)
                    for block in listed(dig(each, "content.parts")):
                        _append(blocks, _camel(block))
        if not candidate.get("finishReason") and not _blocked(body):
            body.setdefault("error", CUT_SHORT)
        return body | {"candidates": [candidate | {"content": {"parts": blocks}}]}

    def decode_reply(self, body: Json) -> DecodedReply:
        body = _camel(body)
        candidate = _camel(next(iter(listed(body.get("candidates"))), None))
        blocks = listed(dig(candidate, "content.parts"))
        blocked = _blocked(body)
        error = f"The prompt was blocked: {blocked}." if blocked else None
        if not blocks and candidate.get("finishReason", "STOP") not in ("STOP", "MAX_TOKENS", 1, 2):
            error = f"The model gave no reply: {candidate['finishReason']}."
        reported = _camel(body.get("usageMetadata"))
        usage = self.decode_usage(reported)
        if usage and (queries := _camel(candidate.get("groundingMetadata")).get("webSearchQueries")):
            by_prompt = "gemini-2" in string(body.get("modelVersion"))  # later models pay for each query
            usage = replace(usage, web_searches=1 if by_prompt else len(queries))
        return DecodedReply(
            items=[{"role": "model", "parts": blocks}] if blocks else [],
            model=string(body.get("modelVersion")).removeprefix("models/"),
            identity=string(body.get("responseId")),
            usage=usage,
            service=Service(string(reported.get("serviceTier") or reported.get("trafficType"))),
            stop="refusal" if blocked else self.decode_stop(candidate.get("finishReason")),
            error=error,
            started=body.get("createTime"),
        )

    def decode_usage(self, reported: Any) -> Usage | None:
        if (usage := super().decode_usage(reported)) is None:
            return None
        if extra := count_in(reported.get("toolUsePromptTokenCount")):
            usage = replace(usage, input_tokens=(usage.input_tokens or 0) + extra)
        if usage.reasoning_tokens:
            usage = replace(usage, output_tokens=(usage.output_tokens or 0) + usage.reasoning_tokens)
        for name, (key, modality) in _MODALITIES.items():
            for entry in map(_camel, listed(reported.get(key))):
                if entry.get("modality") == modality:
                    usage = replace(usage, **{name: count_in(entry.get("tokenCount", 0))})
        return usage

    def encode_usage(self, usage: Usage) -> Json:
        if usage.output_tokens and usage.reasoning_tokens:
            usage = replace(usage, output_tokens=usage.output_tokens - usage.reasoning_tokens)
        reported = super().encode_usage(usage)
        for name, (key, modality) in _MODALITIES.items():
            if count := getattr(usage, name):
                reported.setdefault(key, []).append({"modality": modality, "tokenCount": count})
        return reported

    def encode_reply(self, call: Call, items: list[Json], usage: Json | None) -> Json:
        reason = self.encode_stop(call.stop) or "STOP"
        candidate = {"content": {"role": "model", "parts": self.blocks_of(items)}, "finishReason": reason}
        if usage:
            usage |= known(serviceTier=call.service.tier)
        created = datetime.fromtimestamp(call.started, UTC).isoformat() if call.started else None
        body = known(candidates=[candidate], usageMetadata=usage, modelVersion=call.model, createTime=created)
        return body | known(responseId=call.identity)


@lru_cache
def _camel_key(key: str) -> str:
    return re.sub(r"_([a-z])", lambda match: match[1].upper(), key)


def _camel(fields: Mapping[str, Any] | None) -> Json:
    """An object's fields in one spelling, without the nulls that the SDK writes for those that are unset."""
    return {_camel_key(key): value for key, value in (fields or {}).items() if value is not None}


def _blocked(body: Json) -> Any:
    return _camel(body.get("promptFeedback")).get("blockReason")


def _parts(value: Any) -> Iterator[Part]:
    block: Json = {"text": value} if isinstance(value, str) else _camel(value)
    if block.get("thought"):
        yield reasoning(block, block.get("text"))
        return
    if signature := block.pop("thoughtSignature", None):
        yield opaque("reasoning", "thought signature", {"thoughtSignature": signature})
    if "text" in block:
        if block["text"]:
            yield Text(string(block["text"]))
    elif call := block.get("functionCall"):
        yield tool_call(call.get("id"), call.get("name"), call.get("args") or {})
    elif result := block.get("functionResponse"):
        yield _result(result)
    elif data := _camel(block.get("inlineData") or block.get("fileData")):
        yield media("file", block, mime=data.get("mimeType"), data=data.get("data") or data.get("fileUri"))
    elif block:
        readable = dig(block, "executableCode.code") or dig(block, "codeExecutionResult.output")
        yield opaque("server_tool" if readable else "other", next(iter(block)), block, readable)


def _result(result: Json) -> ToolResult:
    """A response must be an object, so frameworks wrap text in one under a key of their choice."""
    response = result.get("response")
    only = next(iter(response.values())) if isinstance(response, dict) and len(response) == 1 else None
    content = [Text(only if isinstance(only, str) else string(response))]
    attached = [part for block in listed(result.get("parts")) for part in _parts(block)]
    return tool_result(result.get("id"), result.get("name"), [*content, *attached], dig(response, "error"))


def _append(blocks: list[Json], block: Json) -> None:
    """Add a streamed block, joining text to the text before it."""
    last = blocks[-1] if blocks else {}
    if "text" in block and "text" in last and last.get("thought") == block.get("thought"):
        last |= block | {"text": last["text"] + block["text"]}
    elif block != {"text": ""}:
        blocks.append(block)
