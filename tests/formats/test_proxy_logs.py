import base64
import json

import pytest

from sessions.errors import TraceError
from sessions.formats import load
from sessions.model import Usage
from sessions.providers import request_body
from tests.support.chats import outline, run, saved
from tests.support.logs import HOST, claude_tap, claude_trace, har

WRITERS = {"claude-trace": claude_trace, "claude-tap": claude_tap, "har": lambda *args: [har(*args)]}


@pytest.mark.parametrize("format", WRITERS)
def test_a_proxy_log_holds_the_exact_requests_and_no_headers(tmp_path, format):
    session = load(saved(tmp_path, WRITERS[format](run())))
    assert (session.format, session.exact, session.warnings) == (format, True, ())
    assert outline(session) == outline(load(saved(tmp_path, run())))
    assert [request_body(call) for call in session.calls] == [each["request"] for each in run()]
    assert [(call.started, call.seconds) for call in session.calls] == [(1.8e9 + n, 2) for n in range(3)]
    assert "header-secret" not in repr(session)


@pytest.mark.parametrize("format", WRITERS)
def test_only_model_calls_count(tmp_path, format):
    def sent_to(path):
        return load(saved(tmp_path, WRITERS[format](run(), path if format == "claude-tap" else HOST + path)))

    session = sent_to("/v1/chat/completions?key=x")
    assert (len(session.calls), session.warnings) == (3, ())
    for path in ("/v1/messages/count_tokens", "/v1/models"):
        with pytest.raises(TraceError, match="none of its records is a model call"):
            sent_to(path)


def test_calls_go_by_when_they_began(tmp_path):
    session = load(saved(tmp_path, claude_trace(run())[::-1]))
    assert [len(call.view) for call in session.calls] == [2, 4, 6]


@pytest.mark.parametrize("restated", [{}, {"input_tokens": 7, "cache_read_input_tokens": 3000}])
@pytest.mark.parametrize("format", WRITERS)
def test_a_streams_later_usage_replaces_the_earlier(tmp_path, format, restated):
    opening = {"input_tokens": 7, "cache_read_input_tokens": 3000, "output_tokens": 1}
    events = [
        {"type": "message_start", "message": {"model": "claude-haiku-4-5", "content": [], "usage": opening}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "Mulch."}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": restated | {"output_tokens": 9}},
    ]
    stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    request = {"model": "claude-haiku-4-5", "max_tokens": 9, "messages": [{"role": "user", "content": "Dry soil?"}]}
    path = "/v1/messages" if format == "claude-tap" else "https://api.anthropic.com/v1/messages"
    (record,) = WRITERS[format]([{"request": request, "response": None}], path)
    if format == "har":
        content = {"encoding": "base64", "text": base64.b64encode(stream.encode()).decode()}
        record["log"]["entries"][0]["response"]["content"] = content
    elif format == "claude-tap":
        record["response"]["sse_events"] = [{"event": event["type"], "data": event} for event in events]
    else:
        record["response"]["body_raw"] = stream
    (call,) = load(saved(tmp_path, [record])).calls
    assert (call.usage, call.reply[0].text) == (Usage(3007, 3000, None, 9), "Mulch.")


def test_failed_and_broken_entries(tmp_path):
    archive = har(run())
    refused, dropped, broken = archive["log"]["entries"]
    refused["response"] = {"status": 429, "content": {"text": '{"error": {"message": "Slow down."}}'}}
    dropped["response"] = {"status": 0, "content": {}}
    del broken["request"]["postData"]
    session = load(saved(tmp_path, [archive]))
    assert [call.error for call in session.calls] == ["Slow down.", "No response came."]
    assert session.warnings == ("entry 3 is not valid (it has no 'postData') and was skipped",)


@pytest.mark.parametrize("requests_kept", [True, False])
def test_a_websocket_record_holds_several_calls(tmp_path, requests_kept):
    create = {"type": "response.create", "model": "gpt-5"}
    requests = [
        create | {"input": [], "generate": False},
        create | {"input": [{"role": "user", "content": "Dry soil?"}], "previous_response_id": "r0"},
    ]
    events = [
        {"type": "response.completed", "response": {"id": f"r{n}", "output": [], "usage": {"input_tokens": n + 5}}}
        for n in range(2)
    ]
    (record,) = claude_tap([{"request": requests[-1], "response": events[-1]["response"]}], "/v1/responses")
    record["request"] |= {"method": "WEBSOCKET", "ws_events": requests if requests_kept else None}
    record["response"] |= {"status": 101, "ws_events": [*events, {"type": "codex.rate_limits"}]}
    first, second = load(saved(tmp_path, [record])).calls
    assert (first.usage.input_tokens, second.usage.input_tokens) == (5, 6)
    assert (first.view_missing, second.thread, second.view.last.text) == (not requests_kept, "main", "Dry soil?")


def test_an_exported_claude_tap_bundle(tmp_path):
    records, tools = claude_tap(run()), run()[0]["request"]["tools"]
    for record in records:
        record["request"]["body"]["tools"] = {"__claude_tap_blob_ref__": {"hash": "h"}}
    packed = [{"__claude_tap_compact_record__": {"version": 1}, "record": record} for record in records]
    bundle = {"__claude_tap_compact_trace__": {"version": 1}, "records": packed, "blobs": {"h": {"payload": tools}}}
    assert [request_body(call) for call in load(saved(tmp_path, [bundle])).calls] == [x["request"] for x in run()]
