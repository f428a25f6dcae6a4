"""A story as each tool would save it. Every function gives the file's records, which are written one to a line."""

import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from benchmarks.story import MODEL, Json, Step, Story, tokens

URL = "https://api.openai.com/v1/chat/completions"
_EPOCH = 1_800_000_000
_CLAUDE_COMPACTS_AT = 160_000
_CLAUDE_PROMPT = 15_000


def _time(step: Step) -> int:
    return _EPOCH + 8 * step.number


def _stamp(step: Step) -> str:
    return datetime.fromtimestamp(_time(step), UTC).isoformat()


def response(step: Step, sent: int) -> Json:
    usage = {"prompt_tokens": sent, "completion_tokens": tokens(step.reply)}
    choice = {"index": 0, "message": step.reply, "finish_reason": "tool_calls" if step.fetches else "stop"}
    return {"object": "chat.completion", "created": _time(step), "model": MODEL, "choices": [choice], "usage": usage}


def _exchanges(story: Story) -> Iterator[tuple[Step, Json, Json]]:
    history, tools = story.opening, story.tools
    sent = tokens([history, tools])
    for step in story:
        yield step, {"model": MODEL, "tools": tools, "messages": history}, response(step, sent)
        history, sent = history + step.messages, sent + tokens(step.messages)


def _transcript(story: Story) -> list[Json]:
    return story.opening + [message for step in story for message in step.messages]


def requests(story: Story) -> Iterator[Json]:
    return (request for _, request, _ in _exchanges(story))


def wire(story: Story) -> Iterator[Json]:
    return ({"request": request, "response": reply} for _, request, reply in _exchanges(story))


def claude_code(story: Story) -> Iterator[Json]:
    common = {"sessionId": f"session-{story.seed}", "isSidechain": False, "cwd": "/freight", "version": "2.1.0"}
    common |= {"userType": "external", "gitBranch": "main"}
    for number, line in enumerate(_claude_lines(story)):
        yield {"parentUuid": f"{number - 1:036}" if number else None, "uuid": f"{number:036}"} | common | line


def _claude_lines(story: Story) -> Iterator[Json]:
    yield {"type": "user", "message": story.opening[1]}
    read, written = 0, _CLAUDE_PROMPT
    for step in story:
        when = {"timestamp": _stamp(step)}
        if read + written > _CLAUDE_COMPACTS_AT:
            summary = {"role": "user", "content": f"So far {step.number} files were read, and none explains it."}
            yield {"type": "system", "subtype": "compact_boundary", "compactMetadata": {"trigger": "auto"}} | when
            yield {"type": "user", "isCompactSummary": True, "message": summary} | when
            read, written = _CLAUDE_PROMPT, tokens(summary)
        usage = {"input_tokens": 2, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        usage["output_tokens"] = tokens(step.reply)
        identity = f"{story.seed:012}{step.number:012}"
        reply = {"id": f"msg_{identity}", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5"}
        reply |= {"stop_reason": "tool_use" if step.fetches else "end_turn"}
        uses = [{"type": "tool_use", "id": f.id, "name": f.tool, "input": f.arguments} for f in step.fetches]
        for block in [{"type": "text", "text": step.said}, *uses]:
            message = reply | {"content": [block], "usage": usage}
            yield {"type": "assistant", "requestId": f"req_{identity}", "message": message} | when
        for fetch in step.fetches:
            result = {"type": "tool_result", "tool_use_id": fetch.id, "content": fetch.result}
            yield {"type": "user", "message": {"role": "user", "content": [result]}} | when
        read, written = read + written, tokens(step.messages)


def codex(story: Story) -> Iterator[Json]:
    def item(**payload: object) -> Json:
        return {"type": "response_item", "payload": payload}

    yield {"type": "turn_context", "payload": {"model": MODEL}}
    yield item(type="message", **story.opening[1])
    for step, _, reply in _exchanges(story):
        yield item(type="message", role="assistant", content=step.said)
        for fetch in step.fetches:
            yield item(type="function_call", call_id=fetch.id, name=fetch.tool, arguments=json.dumps(fetch.arguments))
        used = {"input_tokens": reply["usage"]["prompt_tokens"], "output_tokens": reply["usage"]["completion_tokens"]}
        info = {"total_token_usage": used, "last_token_usage": used}
        yield {"type": "event_msg", "payload": {"type": "token_count", "info": info}}
        yield from (item(type="function_call_output", call_id=f.id, output=f.result) for f in step.fetches)


def claude_trace(story: Story) -> Iterator[Json]:
    for step, request, reply in _exchanges(story):
        sent = {"timestamp": _time(step), "method": "POST", "url": URL, "body": request}
        yield {"request": sent, "response": {"status_code": 200, "body": reply}, "logged_at": _stamp(step)}


def claude_tap(story: Story) -> Iterator[Json]:
    for step, request, reply in _exchanges(story):
        sent = {"method": "POST", "path": "/v1/chat/completions", "body": request}
        yield {"turn": step.number, "request": sent, "response": {"status": 200, "body": reply}}


def har(story: Story) -> Iterator[Json]:
    entries = [
        {
            "request": {"method": "POST", "url": URL, "postData": {"text": json.dumps(request)}},
            "response": {"status": 200, "content": {"text": json.dumps(reply)}},
        }
        for _, request, reply in _exchanges(story)
    ]
    yield {"log": {"entries": entries}}


def atif(story: Story) -> Iterator[Json]:
    steps: list[Json] = [{"source": message["role"], "message": message["content"]} for message in story.opening]
    for step in story:
        calls = [{"tool_call_id": f.id, "function_name": f.tool, "arguments": f.arguments} for f in step.fetches]
        results = [{"source_call_id": f.id, "content": f.result} for f in step.fetches]
        steps.append(
            {"source": "agent", "message": step.said, "tool_calls": calls, "observation": {"results": results}}
        )
    yield {"schema_version": "ATIF-v1.4", "agent": {"model_name": MODEL}, "steps": steps}


def mini_swe_agent(story: Story) -> Iterator[Json]:
    yield {"trajectory_format": "mini-swe-agent-1", "messages": _transcript(story)}


def swe_agent(story: Story) -> Iterator[Json]:
    yield {"trajectory": [{"response": step.said} for step in story], "history": _transcript(story)}


def messages(story: Story) -> Iterator[Json]:
    yield {"model": MODEL, "messages": _transcript(story)}


def promptise(story: Story) -> Iterator[Json]:
    for step, _, reply in _exchanges(story):
        events = [("llm.start", {"model": MODEL}), ("llm.end", reply["usage"] | {"response_preview": step.said})]
        events += [("tool.result", {"tool_name": f.tool, "result_preview": f.result[:2000]}) for f in step.fetches]
        for number, (kind, data) in enumerate(events):
            metadata = data | {"run_id": str(step.number)}
            yield {"entry_id": f"{step.number}.{number}", "event_type": kind, "metadata": metadata}


def langsmith(story: Story) -> Iterator[Json]:
    for step, request, reply in _exchanges(story):
        run = {"id": str(step.number), "trace_id": "audit", "run_type": "llm", "start_time": _stamp(step)}
        yield run | {"inputs": request, "outputs": reply}


def langfuse(story: Story) -> Iterator[Json]:
    for step, request, reply in _exchanges(story):
        observation = {"id": str(step.number), "traceId": "audit", "type": "GENERATION", "startTime": _stamp(step)}
        yield observation | {"model": MODEL, "input": request, "output": step.reply, "usage": reply["usage"]}


def spans(story: Story) -> Iterator[Json]:
    for step, request, reply in _exchanges(story):
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": MODEL,
            "gen_ai.usage.input_tokens": reply["usage"]["prompt_tokens"],
            "gen_ai.input.messages": json.dumps(request["messages"]),
            "gen_ai.output.messages": json.dumps([step.reply]),
        }
        span = {"name": "chat", "trace_id": "a" * 32, "span_id": f"{step.number:016x}"}
        yield span | {"start_time": _time(step) * 10**9, "attributes": attributes}


def threads(story: Story) -> Iterator[Json]:
    """Conversations of five calls each, all going on at once."""
    runs = [wire(Story(8 * (story.seed + number), 5)) for number in range(story.calls // 5)]
    return (exchange for turn in zip(*runs, strict=True) for exchange in turn)


Log = Callable[[Story], Iterator[Json]]

GROWING: tuple[Log, ...] = (claude_code, codex, atif, mini_swe_agent, swe_agent, messages, promptise)
"""Formats that hold each message once."""
REPEATING: tuple[Log, ...] = (wire, claude_trace, claude_tap, har, langsmith, langfuse, spans)
"""Those that hold every request whole."""
