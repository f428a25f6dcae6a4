"""One small tool-using conversation in every API, as its provider would answer it."""

import json

ARGUMENTS = {"name": "api"}
ANSWER = "The disk is full."


def _chat(first):
    call = {"id": "call_1", "type": "function", "function": {"name": "read", "arguments": json.dumps(ARGUMENTS)}}
    message = {"role": "assistant", **({"content": None, "tool_calls": [call]} if first else {"content": ANSWER})}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if first else "stop"}
    usage = {"prompt_tokens": 500, "completion_tokens": 7, "total_tokens": 507}
    return {
        "id": "c",
        "object": "chat.completion",
        "created": 1,
        "model": "gpt-5-mini",
        "choices": [choice],
        "usage": usage,
    }


def _responses(first):
    thought = {"type": "reasoning", "id": f"rs_{first}", "summary": [{"type": "summary_text", "text": "Look."}]}
    call = {
        "type": "function_call",
        "id": "fc_1",
        "call_id": "call_1",
        "name": "read",
        "arguments": json.dumps(ARGUMENTS),
    }
    text = {"type": "output_text", "text": ANSWER, "annotations": []}
    said = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [text]}
    head = {"id": f"resp_{first}", "object": "response", "created_at": 1, "model": "gpt-5-mini", "status": "completed"}
    return head | {"output": [thought, call if first else said], "usage": {"input_tokens": 500, "output_tokens": 7}}


def _anthropic(first):
    thought = {"type": "thinking", "thinking": "Look.", "signature": "signed"}
    call = {"type": "tool_use", "id": "toolu_1", "name": "read", "input": ARGUMENTS}
    content = [thought, call] if first else [{"type": "text", "text": ANSWER}]
    head = {"id": "msg", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "content": content}
    usage = {"input_tokens": 100, "cache_read_input_tokens": 400, "output_tokens": 7}
    return head | {"stop_reason": "tool_use" if first else "end_turn", "usage": usage}


def _gemini(first):
    part = {"functionCall": {"name": "read", "args": ARGUMENTS}} if first else {"text": ANSWER}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 500, "candidatesTokenCount": 7}}


def _converse(first):
    block = {"toolUse": {"toolUseId": "tooluse_1", "name": "read", "input": ARGUMENTS}} if first else {"text": ANSWER}
    return {
        "output": {"message": {"role": "assistant", "content": [block]}},
        "stopReason": "tool_use" if first else "end_turn",
        "usage": {"inputTokens": 500, "outputTokens": 7, "totalTokens": 507},
        "metrics": {"latencyMs": 5},
    }


def _ollama(first):
    calls = [{"function": {"name": "read", "arguments": ARGUMENTS}}]
    message = {"role": "assistant", **({"content": "", "tool_calls": calls} if first else {"content": ANSWER})}
    return {"model": "llama3", "message": message, "done": True, "prompt_eval_count": 500, "eval_count": 7}


SPEAKERS = {
    "chat": _chat,
    "aiohttp": _chat,
    "requests": _chat,
    "responses": _responses,
    "held": _responses,
    "anthropic": _anthropic,
    "invoke": _anthropic,
    "gemini": _gemini,
    "converse": _converse,
    "ollama": _ollama,
}
"""By the name that scripts/tool_loops.py gives the client."""


def steps(clients):
    """For a `ModelServer` that is asked through these clients in turn."""
    return [{"body": json.dumps(SPEAKERS[client](first)).encode()} for client in clients for first in (True, False)]
