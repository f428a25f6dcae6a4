"""OpenInference's attributes."""

from typing import Any

from msgspec.structs import replace

from sessions.formats.logged.messages import LoggedRequest, LoggedResponse, request_in, response_in
from sessions.formats.logged.tree import OperationKind
from sessions.formats.logged.usage import usage_of
from sessions.formats.logged.values import mapping, parsed, word
from sessions.formats.spans.containers import nested, under
from sessions.model import Usage
from sessions.providers.values import Json, listed

KIND = "openinference.span.kind"
KINDS: dict[str, OperationKind] = {
    "LLM": "model",
    "AGENT": "agent",
    "TOOL": "tool",
    "EMBEDDING": "embedding",
    "RERANKER": "embedding",
}


def usage_in(attributes: Json) -> Usage | None:
    return usage_of(under(attributes, "llm.token_count"), cache_included=True)


def exchange(attributes: Json, *, whole: bool) -> tuple[LoggedRequest, LoggedResponse]:
    """The numbered messages, else the raw request. Unless `whole`, a limit on attributes may have taken some."""
    raw = request_in(under(attributes, "input.value"))
    settings = mapping(under(attributes, "llm.invocation_parameters"))
    items = _messages(attributes, "llm.input_messages") if whole else []
    tools = [
        mapping(tool, "tool").get("json_schema") for tool in listed(nested(parsed(under(attributes, "llm.tools"))))
    ]
    request = LoggedRequest(
        items if items and None not in items else raw.items,
        [tool for tool in tools if tool] or raw.tools or listed(settings.get("tools")),
        word(settings, "model", "model_name") or raw.model,
        raw.follows or word(settings, "previous_response_id"),
    )
    response = response_in(under(attributes, "output.value"))
    reply = [item | {"role": "assistant"} for item in _messages(attributes, "llm.output_messages") if item]
    return request, replace(response, items=reply or response.items)


def _messages(attributes: Json, name: str) -> list[Any]:
    held = nested(parsed(under(attributes, name)))
    return [entry and _message(mapping(entry, "message")) for entry in held] if isinstance(held, list) else []


def _message(message: Json) -> Json:
    blocks = [block for entry in listed(message.get("contents")) if (block := mapping(entry, "message_content"))]
    calls = [call for entry in listed(message.get("tool_calls")) if (call := mapping(entry, "tool_call"))]
    if name := message.get("function_call_name"):
        calls.append({"name": name, "arguments": message.get("function_call_arguments_json")})
    return (
        {"role": "user"}
        | message
        | {"content": blocks or message.get("content"), "contents": None, "tool_calls": calls}
    )
