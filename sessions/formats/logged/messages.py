"""One logged message, whatever its shape, and the messages within a logged request or response."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sessions.formats.logged.blocks import parts_of, reasoning, tool_call, tool_result
from sessions.formats.logged.usage import usage_of
from sessions.formats.logged.values import first, literal, mapping, parsed, word
from sessions.harnesses.origins import calls_headings
from sessions.model import Message, Origin, Part, Role, Text, ToolCall, ToolResult, Usage, is_reasoning
from sessions.providers.values import Json, listed, string

ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human", "tool-response"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "chatbot", "tool-call"), "assistant"),
    **dict.fromkeys(("tool", "function", "ipython"), "tool"),
}
_ITEM_ENDINGS = ("_call", "_call_output", "reasoning", "compaction")
"""Of the types of the Responses API's items that have no role."""


def unwrapped(item: Any) -> Json:
    """The message as a flat object. It has a "role" unless it is a Responses item, or no message at all."""
    if isinstance(item, list) and len(item) == 2 and isinstance(item[0], str) and item[0] in ROLES:
        return {"role": item[0], "content": item[1]}
    if not isinstance(item, dict):
        return {"role": "user", "content": item}
    if "lc" in item and "kwargs" in item:
        item = item["kwargs"] | {"type": item["id"][-1]}
    elif isinstance(item.get("data"), dict) and "content" in item["data"]:
        item = item["data"] | {"type": item.get("type")}
    if item.get("role") or "content" not in item:
        return dict(item)
    role = word(item, "type").removesuffix("Chunk").removesuffix("Message").lower()
    return item | {"role": role} if role in ROLES else dict(item)


def is_message(item: Any) -> bool:
    if not isinstance(item, (dict, list)):
        return False
    flat = unwrapped(item)
    if isinstance(item, list):
        return flat["content"] is not item
    if isinstance(flat.get("role"), str):
        return bool(flat.keys() & {"content", "parts", "tool_calls", "function_call"})
    return word(flat, "type").endswith(_ITEM_ENDINGS) and bool(flat.keys() & {"call_id", "summary", "status"})


def messages_of(item: Json, origin: Origin = "") -> list[Message]:
    """An unwrapped item as messages: one, unless it holds several tool results, or results and more."""
    label = word(item, "role").lower()
    extra = mapping(item, "additional_kwargs")
    content = first(item, "content", "parts", "contents", "content_parts", "refusal") if label else item
    parts = parts_of(content)
    results = [part for part in parts if isinstance(part, ToolResult)]
    role = ROLES.get(label) or ("user" if label or results else "assistant")
    if not results and (role == "tool" or first(item, "tool_call_id")):
        return [Message("tool", (_whole_result(item, content, parts),), origin=origin)]
    parts = [part for part in parts if not isinstance(part, ToolResult)]
    if role == "assistant":
        parts = _spoken(parts, item, extra)
    if extra.get("lc_source") == "summarization":
        origin = "summary"
    name = word(item, "name") if label in ROLES else word(item, "role")
    rest = Message("user" if role == "tool" else role, tuple(parts), origin=origin, name=name)
    answers = [Message("tool", (result,), origin=origin) for result in results]
    return _in_order(rest, answers) if parts or not answers else answers


def _in_order(rest: Message, answers: list[Message]) -> list[Message]:
    """Results follow the reply that asked for them, and come before whatever else was said."""
    return [rest, *answers] if rest.role == "assistant" else [*answers, rest]


def _whole_result(item: Json, content: Any, parts: list[Part]) -> ToolResult:
    """The result that is all of a message's content."""
    if "parts" in item and all(isinstance(part, Text) for part in parts):
        content = Message("tool", tuple(parts)).text
    return tool_result(item, content)


def _spoken(parts: list[Part], item: Json, extra: Json) -> list[Part]:
    """An assistant's content, with the reasoning and tool calls that are kept beside it."""
    thought = word(item, "reasoning_content", "reasoning") or word(extra, "reasoning_content")
    if thought and not any(is_reasoning(part) for part in parts):
        parts = [reasoning(thought), *parts]
    calls = listed(parsed(first(item, "tool_calls", "toolCalls"))) + listed(item.get("invalid_tool_calls"))
    calls = calls or listed(first(extra, "tool_calls") or first(extra | item, "function_call"))
    if not calls and parts and isinstance(parts[-1], Text):
        text, spelt = spelt_calls(parts[-1].text)
        if spelt:
            return [*(part for part in parts[:-1] if not isinstance(part, ToolCall)), *parts_of(text), *spelt]
    if calls:  # LangChain and OpenInference can list a call among the content too
        parts = [part for part in parts if not isinstance(part, ToolCall)]
    return [*parts, *(tool_call(call) for call in calls)]


def spelt_calls(text: str) -> tuple[str, list[ToolCall]]:
    """An assistant's text without the tool calls that are written out at its end, and those calls."""
    for heading in calls_headings():
        before, found, spelt = text.rpartition(heading)
        if found and isinstance(calls := literal(spelt), list) and all(mapping(call, "function") for call in calls):
            return before.removesuffix("\n"), [tool_call(call) for call in calls]
    return text, []


class LoggedRequest(Struct):
    items: list[Any] = []
    tools: list[Any] = []
    model: str = ""
    follows: str = ""
    """The id of the response whose conversation the server was asked to continue."""


def request_in(value: Any) -> LoggedRequest:
    """From a request body, a function's arguments, a list of messages or a bare prompt."""
    value = parsed(value)
    if isinstance(value, list) and not is_message(value):
        return _listed_request(value)
    if not isinstance(value, dict) or is_message(value):
        return LoggedRequest(listed(value or None) if not isinstance(value, list) else [value])
    body = mapping(value, "kwargs") | mapping(value, "config") | value
    printed = all(isinstance(item, str) for item in listed(parsed(body.get("messages"))))
    request = request_in(first(body, "contents", "input", "prompt", "prompts") if printed else body["messages"])
    system = first(body, "system", "system_instruction", "systemInstruction", "instructions", "system_prompt")
    return LoggedRequest(
        with_system(system, request.items),
        listed(first(body, "tools", "functions") or mapping(body, "toolConfig").get("tools")) or request.tools,
        word(body, "model", "model_name", "modelId"),
        word(body, "previous_response_id"),
    )


def _listed_request(value: list[Any]) -> LoggedRequest:
    while len(value) == 1 and isinstance(value[0], list) and not is_message(value[0]):
        value = value[0]
    # Langfuse's LangChain handler appends each tool's definition as if it were a message.
    tools = [item["content"] for item in value if _is_definition(item)]
    items = [item for item in value if not _is_definition(item)]
    return LoggedRequest(items if all(isinstance(item, str) or is_message(item) for item in items) else [], tools)


def with_system(system: Any, items: list[Any]) -> list[Any]:
    if not system or not items or unwrapped(items[0]).get("role") == "system":
        return items
    return [{"role": "system", "content": system.get("parts", system) if isinstance(system, dict) else system}, *items]


def _is_definition(item: Any) -> bool:
    if not isinstance(item, dict) or item.keys() != {"role", "content"} or not isinstance(item["content"], dict):
        return False
    return item["role"] == "tool" and bool(item["content"].keys() & {"function", "input_schema", "parameters"})


class LoggedResponse(Struct):
    items: list[Any] = []
    usage: Usage | None = None
    model: str = ""
    id: str = ""


def response_in(value: Any) -> LoggedResponse:
    """From a response body, LangChain's result, one or more messages, or bare text."""
    body = parsed(value)
    if isinstance(body, list) and body and all(map(is_message, body)):
        return replace(response_in(body[0]), items=body) if isinstance(body[0], dict) else LoggedResponse(body)
    if not isinstance(body, dict):
        return LoggedResponse(_said(value))
    flat = unwrapped(body)
    choice = first(flat, "choices", "candidates", "generations")
    while isinstance(choice, list) and choice:
        choice = choice[0]
    if is_message(body):
        inner = LoggedResponse([body])
    elif isinstance(choice, dict):
        inner = response_in(first(choice, "message", "content", "delta", "text"))
    elif held := first(flat, "output", "message", "messages", "completion"):
        inner = response_in(held)
    elif is_message(flat.get("content")):
        inner = response_in(flat["content"])
    elif flat.keys() & {"content", "tool_calls", "toolCalls"}:
        inner = LoggedResponse([flat | {"role": "assistant"}])
    else:
        inner = LoggedResponse([] if choice or first(flat, "usage", "usage_metadata") else _said(value))
    about = mapping(flat, "llm_output") | mapping(flat, "llmOutput") | mapping(flat, "response_metadata") | flat
    usage = usage_of(first(about, "usage_metadata", "usageMetadata"), cache_included=True) or inner.usage
    usage = usage or usage_of(first(about, "usage", "token_usage", "tokenUsage"))
    model = word(about, "model_name", "model", "modelVersion", "model_version")
    return LoggedResponse(inner.items, usage, inner.model or model, word(about, "id"))


def _said(value: Any) -> list[Json]:
    return [{"role": "assistant", "content": string(value)}] if value else []
