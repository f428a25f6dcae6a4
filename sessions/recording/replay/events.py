"""A whole reply as the events in which its API streams it. Each text and tool call comes in one piece."""

from collections.abc import Callable, Iterator

from sessions.providers.values import Json, dig, known, listed, string


def _chat(body: Json) -> Iterator[Json]:
    head = {key: value for key, value in body.items() if key not in ("choices", "usage")}
    head["object"] = "chat.completion.chunk"
    for index, choice in enumerate(body["choices"]):
        message = dict(choice["message"])
        calls = [{**call, "index": position} for position, call in enumerate(listed(message.pop("tool_calls", None)))]
        for delta in (message, *({"tool_calls": [call]} for call in calls)):
            yield head | {"choices": [{"index": index, "delta": delta, "finish_reason": None}]}
        yield head | {
            "choices": [{"index": index, "delta": {}, "finish_reason": choice.get("finish_reason") or "stop"}]
        }
    if "usage" in body:
        yield head | {"choices": [], "usage": body["usage"]}


def _responses(body: Json) -> Iterator[Json]:
    begun: Json = body | {"status": "in_progress", "output": [], "usage": None}
    events: list[Json] = [{"type": f"response.{stage}", "response": begun} for stage in ("created", "in_progress")]
    for index, item in enumerate(body["output"]):
        events += (event | {"output_index": index} for event in _responses_item(item))
    ending = "incomplete" if body.get("status") == "incomplete" else "completed"
    events.append({"type": f"response.{ending}", "response": body})
    return (event | {"sequence_number": number} for number, event in enumerate(events))


def _responses_item(item: Json) -> Iterator[Json]:
    own = {"item_id": item["id"]}
    match item.get("type"):
        case "message":
            yield {"type": "response.output_item.added", "item": item | {"content": [], "status": "in_progress"}}
            for index, part in enumerate(listed(item.get("content"))):
                yield from (event | own | {"content_index": index} for event in _responses_part(part))
        case "function_call":
            yield {"type": "response.output_item.added", "item": item | {"arguments": "", "status": "in_progress"}}
            yield {"type": "response.function_call_arguments.delta", "delta": item["arguments"], **own}
            done = {"name": item["name"], "arguments": item["arguments"]}
            yield {"type": "response.function_call_arguments.done", **done, **own}
        case "reasoning":
            yield {"type": "response.output_item.added", "item": item | {"summary": []}}
            for index, part in enumerate(listed(item.get("summary"))):
                yield from (event | own | {"summary_index": index} for event in _responses_thought(part))
        case _:
            yield {"type": "response.output_item.added", "item": item}
    yield {"type": "response.output_item.done", "item": item}


def _responses_part(part: Json) -> Iterator[Json]:
    kind, key = ("refusal", "refusal") if "refusal" in part else ("output_text", "text")
    yield {"type": "response.content_part.added", "part": part | {key: ""}}
    yield {"type": f"response.{kind}.delta", "delta": part.get(key, ""), "logprobs": []}
    yield {"type": f"response.{kind}.done", key: part.get(key, ""), "logprobs": []}
    yield {"type": "response.content_part.done", "part": part}


def _responses_thought(part: Json) -> Iterator[Json]:
    yield {"type": "response.reasoning_summary_part.added", "part": part | {"text": ""}}
    yield {"type": "response.reasoning_summary_text.delta", "delta": part.get("text", "")}
    yield {"type": "response.reasoning_summary_text.done", "text": part.get("text", "")}
    yield {"type": "response.reasoning_summary_part.done", "part": part}


def _anthropic(body: Json) -> Iterator[Json]:
    ending = {key: body.get(key) for key in ("stop_reason", "stop_sequence")}
    usage = body["usage"] | {"output_tokens": 0}
    yield {"type": "message_start", "message": body | dict.fromkeys(ending) | {"content": [], "usage": usage}}
    for index, block in enumerate(listed(body.get("content"))):
        empty, deltas = _anthropic_block(block)
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": ending, "usage": body["usage"]}
    yield {"type": "message_stop"}


def _anthropic_block(block: Json) -> tuple[Json, list[Json]]:
    """The fields that a block begins without, and the deltas that fill them."""
    if "input" in block:
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": string(block["input"])}]
    keys = [key for key in ("text", "thinking", "signature") if key in block]
    return dict.fromkeys(keys, ""), [{"type": f"{key}_delta", key: block[key]} for key in keys]


def _bedrock(body: Json) -> Iterator[Json]:
    yield {"messageStart": {"role": "assistant"}}
    for index, block in enumerate(listed(dig(body, "output.message.content"))):
        at = {"contentBlockIndex": index}
        deltas = [block]
        if call := block.get("toolUse"):
            named = {key: value for key, value in call.items() if key != "input"}
            yield {"contentBlockStart": {"start": {"toolUse": named}, **at}}
            deltas = [{"toolUse": {"input": string(call.get("input", {}))}}]
        elif thought := dig(block, "reasoningContent.reasoningText"):
            deltas = [{"reasoningContent": {key: value}} for key, value in thought.items()]
        yield from ({"contentBlockDelta": {"delta": delta, **at}} for delta in deltas)
        yield {"contentBlockStop": at}
    yield {"messageStop": {"stopReason": body.get("stopReason", "end_turn")}}
    yield {"metadata": {"usage": body["usage"], "metrics": body["metrics"]}}


def _gemini(body: Json) -> Iterator[Json]:
    yield body


def _ollama(body: Json) -> Iterator[Json]:
    said = {key: body[key] for key in ("message", "response", "thinking") if key in body}
    yield known(model=body.get("model"), created_at=body.get("created_at")) | said | {"done": False}
    nothing = {"message": {"role": "assistant", "content": ""}} if "message" in body else {"response": ""}
    yield {key: value for key, value in body.items() if key not in said} | nothing


EVENTS: dict[str, Callable[[Json], Iterator[Json]]] = {
    "openai-chat": _chat,
    "openai-responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "bedrock-converse": _bedrock,
    "ollama": _ollama,
    "ollama-generate": _ollama,
}
