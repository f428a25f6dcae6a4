"""One tool-using exchange in the shape of each model API: the same conversation, reply and usage."""

import json

from sessions.model import Usage

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
FUNCTION = {"name": "read", "description": "Read a file."}
USAGE = Usage(input_tokens=100, cache_read_tokens=60, output_tokens=9)


def sse(*events):
    return "".join(f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n" for event in events)


def chat_call(id, name, arguments="{}"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def chat_delta(finish=None, **delta):
    return {"model": "m-1", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def _chat():
    usage = {"prompt_tokens": 100, "completion_tokens": 9, "prompt_tokens_details": {"cached_tokens": 60}}
    reply = {"role": "assistant", "content": "Now b.", "tool_calls": [chat_call("c2", "read", '{"path":"b"}')]}
    request = {
        "model": "m",
        "messages": [
            {"role": "developer", "content": "Be brief."},
            {"role": "user", "content": "Why?"},
            {"role": "assistant", "content": None, "tool_calls": [chat_call("c1", "read", '{"path":"a"}')]},
            {"role": "tool", "tool_call_id": "c1", "content": "alpha"},
        ],
        "tools": [{"type": "function", "function": FUNCTION | {"parameters": SCHEMA}}],
    }
    events = [
        chat_delta(role="assistant", content="Now "),
        chat_delta(content="b."),
        chat_delta(tool_calls=[chat_call("c2", "read", '{"path"') | {"index": 0}]),
        chat_delta(tool_calls=[{"index": 0, "function": {"arguments": ':"b"}'}}]),
        chat_delta("tool_calls"),
        {"choices": [], "usage": usage},
    ]
    return "/v1/chat/completions", request, {"model": "m-1", "choices": [{"message": reply}], "usage": usage}, events


def _responses():
    request = {
        "model": "m",
        "instructions": "Be brief.",
        "input": [
            {"role": "user", "content": "Why?"},
            {"type": "function_call", "call_id": "c1", "name": "read", "arguments": '{"path":"a"}'},
            {"type": "function_call_output", "call_id": "c1", "output": "alpha"},
        ],
        "tools": [{"type": "function", **FUNCTION, "parameters": SCHEMA}],
    }
    text = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Now b."}]}
    call = {"type": "function_call", "call_id": "c2", "name": "read", "arguments": '{"path":"b"}'}
    usage = {"input_tokens": 100, "output_tokens": 9, "input_tokens_details": {"cached_tokens": 60}}
    response = {"id": "r1", "model": "m-1", "output": [text, call], "usage": usage}
    events = [
        {"type": "response.output_item.added", "output_index": 0, "item": text | {"content": []}},
        {"type": "response.output_text.delta", "output_index": 0, "delta": "Now b."},
        {"type": "response.output_item.done", "output_index": 0, "item": text},
        {"type": "response.output_item.done", "output_index": 1, "item": call},
        {"type": "response.completed", "response": response | {"output": []}},
    ]
    return "/v1/responses", request, response, events


def _anthropic():
    use = {"type": "tool_use", "id": "c1", "name": "read", "input": {"path": "a"}}
    request = {
        "model": "m",
        "max_tokens": 50,
        "system": [{"type": "text", "text": "Be brief."}],
        "messages": [
            {"role": "user", "content": "Why?"},
            {"role": "assistant", "content": [use]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "alpha"}]},
        ],
        "tools": [FUNCTION | {"input_schema": SCHEMA}],
    }
    usage = {"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 9}
    content = [{"type": "text", "text": "Now b."}, use | {"id": "c2", "input": {"path": "b"}}]
    response = {"type": "message", "model": "m-1", "content": content, "stop_reason": "tool_use", "usage": usage}
    start = response | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    arguments = {"type": "input_json_delta", "partial_json": '{"path": "b"}'}
    events = [
        {"type": "message_start", "message": start},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Now b."}},
        {"type": "content_block_start", "index": 1, "content_block": use | {"id": "c2", "input": {}}},
        {"type": "content_block_delta", "index": 1, "delta": arguments},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 9}},
        {"type": "message_stop"},
    ]
    events.insert(1, {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}})
    return "/v1/messages", request, response, events


def _gemini():
    def chunk(*parts, **candidate):
        return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, **candidate}]}

    request = {
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [
            {"role": "user", "parts": [{"text": "Why?"}]},
            {"role": "model", "parts": [{"function_call": {"name": "read", "args": {"path": "a"}}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "read", "response": {"result": "alpha"}}}]},
        ],
        "tools": [{"functionDeclarations": [FUNCTION | {"parameters": SCHEMA}]}],
    }
    call = {"functionCall": {"name": "read", "args": {"path": "b"}}}
    usage = {"promptTokenCount": 100, "cachedContentTokenCount": 60, "candidatesTokenCount": 9}
    end = {"modelVersion": "m-1", "usageMetadata": usage}
    events = [chunk({"text": "Now "}), chunk({"text": "b."}), chunk(call, finishReason="STOP") | end]
    return "/v1beta/models/m:generateContent", request, chunk({"text": "Now b."}, call) | end, events


def _bedrock():
    use = {"toolUseId": "c1", "name": "read", "input": {"path": "a"}}
    request = {
        "system": [{"text": "Be brief."}],
        "messages": [
            {"role": "user", "content": [{"text": "Why?"}]},
            {"role": "assistant", "content": [{"toolUse": use}]},
            {"role": "user", "content": [{"toolResult": {"toolUseId": "c1", "content": [{"text": "alpha"}]}}]},
        ],
        "toolConfig": {"tools": [{"toolSpec": FUNCTION | {"inputSchema": {"json": SCHEMA}}}]},
    }
    usage = {"inputTokens": 40, "cacheReadInputTokens": 60, "outputTokens": 9}
    content = [{"text": "Now b."}, {"toolUse": use | {"toolUseId": "c2", "input": {"path": "b"}}}]
    events = [
        {"messageStart": {"role": "assistant"}},
        {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": "Now b."}}},
        {"contentBlockStart": {"contentBlockIndex": 1, "start": {"toolUse": {"toolUseId": "c2", "name": "read"}}}},
        {"contentBlockDelta": {"contentBlockIndex": 1, "delta": {"toolUse": {"input": '{"path":"b"}'}}}},
        {"messageStop": {"stopReason": "tool_use"}},
        {"metadata": {"usage": usage}},
    ]
    return "/model/m/converse", request, {"output": {"message": {"content": content}}, "usage": usage}, events


_BUILDERS = {
    "openai-chat": _chat,
    "openai-responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "bedrock-converse": _bedrock,
}
API_NAMES = tuple(_BUILDERS)


def exchange(api):
    """A fresh URL, request, response, and the same response as a stream's events."""
    path, *bodies = _BUILDERS[api]()
    return "https://models.example" + path, *bodies
