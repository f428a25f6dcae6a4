"""OpenAI Responses. Each call, result and piece of reasoning is an item, and so a message, of its own."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, ClassVar

from msgspec.structs import replace

from sessions.harnesses.origins import task_openings
from sessions.jsontext import loads
from sessions.model import Call, Message, Opaque, Part, Service, Text, Tool, ToolCall, ToolResult, Usage
from sessions.providers.api import CUT_SHORT, Api, DecodedReply, message_of
from sessions.providers.markers import cache_seconds
from sessions.providers.openai_content import decode_content, encode_content, texts
from sessions.providers.parts import media, opaque, reasoning, tool_call, tool_result
from sessions.providers.values import Json, dig, known, listed, string

_ARGUMENTS = {
    "function_call": "arguments",
    "custom_tool_call": "input",
    "computer_call": "action",
    "local_shell_call": "action",
    "shell_call": "action",
    "apply_patch_call": "operation",
}
"""The calls that the client runs, and where each keeps its arguments. Its result's type adds "_output"."""

_FEES = {
    "web_search_call": "web_searches",
    "file_search_call": "file_searches",
    "code_interpreter_call": "code_executions",
    "image_generation_call": "image_generations",
}
"""The calls that the server runs for a fee, and the figure of `Usage` that counts each."""

_TOOLS_LABEL = "tool definitions"
_ENDINGS = ("response.completed", "response.incomplete", "response.failed", "response.done")


class Responses(Api):
    name = "openai-responses"
    list_key = "input"
    system_keys = ("instructions",)
    usage_paths: ClassVar = {
        "input_tokens": ("input_tokens",),
        "cache_read_tokens": ("input_tokens_details.cached_tokens",),
        "cache_write_tokens": ("input_tokens_details.cache_write_tokens",),
        "cache_write_1h_tokens": ("input_tokens_details.cache_write_tokens_details.ttl_12h_tokens",),
        "output_tokens": ("output_tokens",),
        "reasoning_tokens": ("output_tokens_details.reasoning_tokens",),
    }
    stop_reasons: ClassVar = {"max_output_tokens": "length", "max_tokens": "length", "content_filter": "refusal"}

    def decode_message(self, item: Json) -> Message:
        kind = _type(item)
        if kind == "message":
            return message_of(item["role"], decode_content(item.get("content")), cache_seconds=cache_seconds(item))
        if kind == "agent_message":
            parts = tuple(decode_content(item.get("content")))
            is_task = texts(item.get("content")).startswith(task_openings())
            return Message("user", parts, origin="" if is_task else "injected")
        if kind == "additional_tools":
            return Message("system", (opaque("other", _TOOLS_LABEL, item),))
        if kind == "compaction_trigger":
            return Message("user", (opaque("other", "request for a summary", item),), origin="injected")
        return message_of("assistant", [_part(kind, item)], cache_seconds=cache_seconds(item))

    def inline_tools(self, message: Message) -> tuple[Tool, ...]:
        first = message.parts[0] if message.role == "system" and message.parts else None
        if not (isinstance(first, Opaque) and first.label == _TOOLS_LABEL):
            return ()
        return tuple(replace(tool, inline=True) for tool in self.decode_tools(listed(loads(first.raw).get("tools"))))

    def encode_message(self, message: Message) -> list[Json]:
        items: list[Json] = []
        for alone, parts in groupby(message.parts, _is_item):
            if alone:
                items += (_item(part, message.cache_seconds) for part in parts)
            elif message.role == "assistant":
                if content := encode_content(parts, "output_text"):
                    items.append({"role": "assistant", "content": content})
            elif content := encode_content(parts, "input_text", message.cache_seconds):
                items.append({"role": "system" if message.role == "system" else "user", "content": content})
        return items

    def system_count(self, messages: Sequence[Message], fields: Mapping[str, Any]) -> int:
        """System messages may stand among the items, so only a prompt that came from `instructions` goes there."""
        return int("instructions" in fields and any(map(self.fits_system_field, messages[:1])))

    def repair(self, body: Json) -> None:
        items: list[Json] = []
        for by_model, group in groupby(body["input"], lambda item: self.decode_message(item).role == "assistant"):
            run = list(group)
            items += _self_contained(run) if by_model else run
        asked = {string(item.get("call_id")): _type(item) for item in items if _type(item) in _ARGUMENTS}
        body["input"] = [_as_answer(item, asked) if _type(item) == "function_call_output" else item for item in items]

    def define_tool(self, function: Json) -> Json:
        return {"type": "function", **function}

    def is_event(self, body: Json) -> bool:
        return string(body.get("type")).startswith("response.")

    def assemble(self, events: list[Json]) -> Json:
        body: Json = {}
        items: dict[Any, Json] = {}
        pieces: dict[Any, list[str]] = {}
        error: Any = CUT_SHORT
        for event in events:
            kind = event.get("type")
            index = event.get("output_index", len(items))
            body = event.get("response") or body
            if kind in _ENDINGS and error is CUT_SHORT:
                error = None
            elif kind == "error" or event.get("error"):
                error = event.get("error") or event
            elif kind in ("response.output_item.added", "response.output_item.done"):
                index = event["item"].get("id", index) if "output_index" not in event else index
                items[index] = event["item"]
                pieces.pop(index, None)
            elif isinstance(event.get("delta"), str) and index in items:
                pieces.setdefault(index, []).append(event["delta"])
        for index, unfinished in pieces.items():
            items[index] = _with_text(items[index], "".join(unfinished))
        return body | {"output": body.get("output") or list(items.values()), "error": body.get("error") or error}

    def decode_reply(self, body: Json) -> DecodedReply:
        items = listed(body.get("output"))
        usage = self.decode_usage(body.get("usage"))
        refused = any(dig(block, "type") == "refusal" for item in items for block in listed(dig(item, "content")))
        return DecodedReply(
            items=items,
            identity=string(body.get("id")),
            model=string(body.get("model")),
            usage=usage and with_fees(usage, items),
            service=Service(string(body.get("service_tier"))),
            stop="refusal" if refused else self.decode_stop(dig(body, "incomplete_details.reason")),
            error=f"The response ended as {body['status']}." if body.get("status") in ("failed", "cancelled") else None,
            started=body.get("created_at"),
        )

    def encode_reply(self, call: Call, items: list[Json], usage: Json | None) -> Json:
        output = [_as_output(item) for item in items]
        body = known(id=call.identity, object="response", created_at=call.started, model=call.model)
        body["status"] = "failed" if call.error else "completed"
        if call.stop and not call.error:
            body |= {"status": "incomplete", "incomplete_details": {"reason": self.encode_stop(call.stop)}}
        return body | known(service_tier=call.service.tier, output=output, usage=usage)


def with_fees(usage: Usage, items: Sequence[Json]) -> Usage:
    """The usage with the server-side calls among a reply's items. Opening or reading a found page is free."""
    charged = [item for item in items if dig(item, "action.type") not in ("open_page", "find", "find_in_page")]
    fees = Counter(_FEES[kind] for item in charged if (kind := string(dig(item, "type"))) in _FEES)
    return replace(usage, **fees) if fees else usage


def _type(item: Json) -> str:
    return string(item.get("type")) or ("item_reference" if item.keys() == {"id"} else "message")


def _part(kind: str, item: Json) -> Part:
    if kind in _ARGUMENTS:
        arguments = item.get(_ARGUMENTS[kind], item.get("actions"))
        return tool_call(item.get("call_id"), item.get("name") or kind.removesuffix("_call"), arguments)
    if kind.removesuffix("_output") in _ARGUMENTS:
        output = item.get("output")
        if kind == "shell_call_output":
            output = [string(run.get("stdout")) + string(run.get("stderr")) for run in listed(output)]
        id = item.get("call_id") or item.get("id")
        failed = item.get("status") == "failed"
        return tool_result(id, item.get("name"), decode_content(output), failed)
    if kind == "reasoning":
        return reasoning(item, texts(item.get("content")) or texts(item.get("summary")))
    if kind in ("compaction", "compaction_summary"):
        return opaque("compaction", "encrypted summary of the earlier conversation", item)
    if kind == "image_generation_call":
        return media("image", item, data=item.get("result"), name="generated image")
    readable = item.get("output") or item.get("arguments") or item.get("action") or item.get("code")
    label = " ".join(filter(None, (kind, string(item.get("name")))))
    return opaque("other" if kind == "item_reference" else "server_tool", label, item, readable)


def _is_item(part: Part) -> bool:
    if isinstance(part, Opaque):
        whole_item = part.kind in ("reasoning", "compaction", "server_tool") or part.label == _TOOLS_LABEL
        return bool(part.raw) and whole_item
    return isinstance(part, (ToolCall, ToolResult))


def _item(part: Part, seconds: int) -> Json:
    if isinstance(part, ToolCall):
        return {"type": "function_call", "call_id": part.id, "name": part.name, "arguments": part.arguments}
    if isinstance(part, ToolResult):
        output = encode_content([Text(part.text), *part.media], "input_text", seconds)
        return {"type": "function_call_output", "call_id": part.id, "output": output}
    assert isinstance(part, Opaque)
    item: Json = loads(part.raw)
    return item


def _self_contained(turn: list[Json]) -> list[Json]:
    """The API refuses reasoning without the item that followed it, and that item's id without the reasoning."""
    while turn and _type(turn[-1]) == "reasoning":
        turn.pop()
    if any(_type(item) == "reasoning" for item in turn):
        return turn
    for item in turn:
        if _type(item) in ("function_call", "message"):
            item.pop("id", None)
    return turn


def _as_answer(item: Json, asked: Mapping[Any, str]) -> Json:
    """A result in the shape that its kind of call expects."""
    match asked.get(string(item.get("call_id"))):
        case "custom_tool_call":
            return item | {"type": "custom_tool_call_output"}
        case "apply_patch_call":
            return item | {"type": "apply_patch_call_output", "status": "completed"}
        case "shell_call":
            run = {"stdout": texts(item["output"]), "stderr": "", "outcome": {"type": "exit", "exit_code": 0}}
            return item | {"type": "shell_call_output", "output": [run]}
    return item


def _with_text(item: Json, text: str) -> Json:
    """An item that a stream began, with what arrived of it."""
    if _type(item) == "message":
        return item | {"content": [{"type": "output_text", "text": text}]}
    if _type(item) == "reasoning":
        return item | {"summary": [{"type": "summary_text", "text": text}]}
    return item | {_ARGUMENTS.get(_type(item), "arguments"): text}


def _as_output(item: Json) -> Json:
    if _type(item) != "message" or not isinstance(item.get("content"), str):
        return item
    return item | {"type": "message", "content": [{"type": "output_text", "text": item["content"], "annotations": []}]}
