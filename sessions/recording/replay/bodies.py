"""A recorded reply as the whole body that a request's API would give, with the usage counted anew."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from sessions.model import Call, Message, Opaque, ToolCall, Usage
from sessions.providers import APIS, response_body
from sessions.providers.replies import parse
from sessions.providers.values import Json

_USAGE_FIELDS = ("usage", "usageMetadata", "prompt_eval_count", "eval_count")


def reply_body(request: Call, source: Call, usage: Usage, number: int) -> Json:
    """`source` has the reply, perhaps in another API. `number` makes up the ids that it lacks."""
    same_api = source.envelope.api == request.envelope.api
    made = replace(
        request,
        reply=source.reply if same_api else _translatable(source.reply, number),
        model=(source.model if source.envelope.model == request.envelope.model else "") or request.envelope.model,
        usage=usage,
        stop=source.stop,
        identity=(source.identity if same_api else "") or f"replayed_{number}",
        started=int(source.started or time.time()),
        pending=False,
    )
    body = response_body(made)
    assert isinstance(body, dict)
    if same_api and source.response:
        body = _with_recorded(body, source)
    _complete(body, request.envelope.api, usage, number)
    return body


def _with_recorded(built: Json, source: Call) -> Json:
    """Keep what the recorded body has beside the messages, such as further choices or a stop sequence."""
    content = parse(source.response)
    if isinstance(content, dict):
        kept = {key: value for key, value in content.items() if key != "usage_metadata"}
        return kept | {key: built[key] for key in _USAGE_FIELDS if key in built}
    if not isinstance(content, list) or source.error:
        return built
    assembled = APIS[source.envelope.api].assemble([event for event in content if event is not None])
    reasons = {key: assembled[key] for key in ("stop_reason", "stopReason") if assembled.get(key)}
    return {key: value for key, value in assembled.items() if value is not None} | built | reasons


def _translatable(reply: Sequence[Message], number: int) -> tuple[Message, ...]:
    """The reply without what only its own API understands, and with an id for each tool call."""
    parts = [part for message in reply for part in message.parts if not isinstance(part, Opaque)]
    for position, part in enumerate(parts):
        if isinstance(part, ToolCall) and not part.id:
            parts[position] = replace(part, id=f"call_replayed_{number}_{position}")
    return (Message("assistant", tuple(parts)),)


def _complete(body: Json, api: str, usage: Usage, number: int) -> None:
    """Add what an API's clients expect of a body beside the reply itself."""
    total = (usage.input_tokens or 0) + (usage.output_tokens or 0)
    match api:
        case "openai-chat":
            body["usage"]["total_tokens"] = total
            silence = {"index": 0, "message": {"role": "assistant", "content": ""}, "finish_reason": "stop"}
            body["choices"] = body.get("choices") or [silence]
        case "openai-responses":
            body["usage"] |= {
                "total_tokens": total,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens or 0},
            }
            for key, value in {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}.items():
                body.setdefault(key, value)
            for position, item in enumerate(body.setdefault("output", [])):
                if "id" not in item:
                    prefix = "fc" if item.get("type") == "function_call" else "msg"
                    item |= {"id": f"{prefix}_replayed_{number}_{position}", "status": "completed"}
        case "anthropic":
            body.setdefault("stop_sequence", None)
        case "gemini":
            body["usageMetadata"]["totalTokenCount"] = total
        case "bedrock-converse":
            body["usage"]["totalTokens"] = total
            body["metrics"] = {"latencyMs": 0}
