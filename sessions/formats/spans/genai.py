"""The `gen_ai.*` attributes and events, in their versions, and what frameworks write beside them."""

from typing import Any

from msgspec.structs import replace

from sessions.formats.logged.blocks import is_blocks
from sessions.formats.logged.messages import (
    LoggedRequest,
    LoggedResponse,
    is_message,
    request_in,
    response_in,
    with_system,
)
from sessions.formats.logged.tree import OperationKind
from sessions.formats.logged.usage import usage_of
from sessions.formats.logged.values import first, mapping, parsed, word
from sessions.formats.spans.containers import Event, TracerSpan, prefixed, under
from sessions.model import Usage
from sessions.providers.values import Json, listed

_KINDS: dict[str, OperationKind] = {
    **dict.fromkeys(("chat", "text_completion", "completion", "generate_content", "call_llm"), "model"),
    **dict.fromkeys(("dogenerate", "dostream", "generation"), "model"),
    **dict.fromkeys(("invoke_agent", "create_agent", "invoke_workflow", "agent"), "agent"),
    **dict.fromkeys(("execute_tool", "toolcall", "tool"), "tool"),
    **dict.fromkeys(("embeddings", "embedding", "embed", "embedmany", "doembed", "rerank", "retrieval"), "embedding"),
}
_OPERATIONS = (
    *("gen_ai.operation.name", "llm.request.type", "ai.operationId"),
    *("traceloop.span.kind", "langfuse.observation.type"),
)
_INPUTS = ("gcp.vertex.agent.llm_request", "ai.prompt.messages", "langfuse.observation.input", "request_data")
_OUTPUTS = ("gcp.vertex.agent.llm_response", "langfuse.observation.output", "response_data")


def kind_of(span: TracerSpan) -> OperationKind:
    attributes = span.attributes
    if operation := word(attributes, *_OPERATIONS):
        return _KINDS.get(operation.rpartition(".")[2].lower(), "")
    asked = attributes.keys() & {"gen_ai.prompt", "gen_ai.prompt.0.content", "gen_ai.input.messages", _INPUTS[0]}
    return "model" if "gen_ai.request.model" in attributes and (asked or span.operation.error) else ""


def usage_in(attributes: Json) -> Usage | None:
    counts: Json = {}
    for prefix in ("ai.usage.", "llm.usage.", "gen_ai.usage."):
        counts |= prefixed(attributes, prefix)
    counts.pop("cost", None)  # the tracer's own estimate
    return usage_of(counts or attributes.get("langfuse.observation.usage_details"), cache_included=True)


def holds_content(event: Event) -> bool:
    return event.name.startswith("gen_ai.") and event.name.endswith((".message", ".choice", ".details"))


def exchange(attributes: Json, events: list[Event]) -> tuple[LoggedRequest, LoggedResponse]:
    sent = []
    received = []
    events = events + [Event(word(e, "event.name"), e) for e in map(mapping, _list(attributes, "events"))]
    for event in events:
        if event.name == "gen_ai.choice":
            if not int(event.fields.get("index") or 0):
                received.append(_event_message("assistant", event.fields))
        elif event.name.startswith("gen_ai.") and event.name.endswith(".message"):
            sent.append(_event_message(event.name.split(".")[1], event.fields))
        elif event.name.startswith("gen_ai."):
            attributes = event.fields | attributes

    request = request_in(first(attributes, "gen_ai.input.messages", "gen_ai.prompt") or sent)
    if not request.items:
        numbered = _numbered(attributes, "gen_ai.prompt") or _numbered(attributes, "llm.prompts")
        request = request_in(numbered or first(attributes, *_INPUTS))
    system = first(attributes, "gen_ai.system_instructions")
    tools = _list(attributes, "gen_ai.tool.definitions", "llm.request.functions", "ai.prompt.tools")
    request = replace(
        request,
        items=with_system(_content(system), request.items),
        tools=tools or request.tools,
        model=word(attributes, "gen_ai.request.model", "ai.model.id") or request.model,
    )
    return request, response_in(_output(attributes) or received)


def _output(attributes: Json) -> Any:
    if messages := first(attributes, "gen_ai.output.messages", "gen_ai.completion"):
        return messages
    if choices := _numbered(attributes, "gen_ai.completion"):
        return [choice | {"role": "assistant"} for choice in choices if choice]
    text = first(attributes, "ai.response.text", "ai.response.object")
    calls = _list(attributes, "ai.response.toolCalls")
    if output := attributes.get("gen_ai.output"):
        asks = all("tool.name" in mapping(call) for call in listed(parsed(output)))
        text, calls = (None, parsed(output)) if asks else (output, [])
    return (
        {"role": "assistant", "content": text, "tool_calls": calls} if text or calls else first(attributes, *_OUTPUTS)
    )


def _list(attributes: Json, *names: str) -> list[Any]:
    return next((listed(parsed(value)) for name in names if (value := under(attributes, name))), [])


def _numbered(attributes: Json, prefix: str) -> list[Any]:
    """Messages spread over `prefix.N.role`, `prefix.N.content` and the like."""
    messages = under(attributes, prefix)
    if not isinstance(messages, list):
        return []
    messages = [{"content": message} if isinstance(message, str) else message for message in messages]
    return [message and _with_content({"role": "user"} | message) for message in messages]


def _event_message(role: str, fields: Json) -> Json:
    said = parsed(fields.get("message"))
    if said is None:
        said = prefixed(fields, "message.")
    message = {"role": role, "content": None} | fields | (said if isinstance(said, dict) else {"content": said})
    if is_message(message["content"]) and isinstance(message["content"], dict):
        return dict(message["content"])
    return _with_content(message | {"tool_call_id": fields.get("id") if role == "tool" else None})


def _with_content(message: Json) -> Json:
    content = _content(message.get("content"))
    own_data = message["role"] == "tool" and not any("toolResult" in mapping(block) for block in listed(content))
    return message if own_data else message | {"content": content}


def _content(value: Any) -> Any:
    """An attribute cannot hold a list of blocks, so it holds their JSON."""
    return blocks if is_blocks(blocks := parsed(value)) else value
