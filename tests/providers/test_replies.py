import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions.model import Opaque, Usage
from sessions.providers import Decoder, response_body
from tests.support.exchanges import API_NAMES, USAGE, chat_call, chat_delta, exchange, sse

every_api = pytest.mark.parametrize("api", API_NAMES)


def answered(api, response, **fields):
    url, request, _, _ = exchange(api)
    return Decoder().call(request, response, url=url, **fields)


@every_api
def test_every_form_of_a_reply_says_the_same(api):
    _, _, body, events = exchange(api)
    forms = [
        body,
        json.dumps(body).encode(),
        events,
        json.dumps(events, indent=1),
        [{"event": "e", "data": event} for event in events],
        sse(*events),
        ": ping\r\n\r\n" + sse(*events).replace("\n", "\r\n"),
        msgspec.Raw(json.dumps(sse(*events))),
        "".join("data: " + json.dumps(e, indent=1).replace("\n", "\ndata: ") + "\n\n" for e in events),
    ]
    for form in forms:
        call = answered(api, form)
        assert (call.error, call.usage, call.reply[0].text) == (None, USAGE, "Now b.")
        assert [(each.name, each.arguments) for each in call.tool_calls] == [("read", '{"path":"b"}')]
        assert call.model == ("m" if api == "bedrock-converse" else "m-1")
    assert response_body(answered(api, body)) == body
    assert response_body(answered(api, sse(*events))) == sse(*events)


@every_api
@pytest.mark.parametrize("spell", [lambda events: sse(*events), json.dumps])
def test_a_stream_cut_short_keeps_what_arrived_and_is_an_error(api, spell):
    events = exchange(api)[3]
    kept = 3 if api == "anthropic" else 2
    cut = spell(events[: kept + 1])[:-9]
    call = answered(api, cut)
    assert "ended before" in call.error
    assert call.reply[0].text == "Now b."
    assert answered(api, cut, pending=True).error is None


def test_a_cut_anthropic_stream_has_only_a_floor_for_its_output():
    usage = answered("anthropic", exchange("anthropic")[3][:3]).usage
    assert (usage.input_tokens, usage.output_tokens, usage.output_is_floor) == (100, 1, True)


@pytest.mark.parametrize(
    ("api", "ending"),
    [
        ("openai-chat", sse({"error": {"message": "Busy"}}, "[DONE]")),
        ("openai-responses", sse({"type": "error", "message": "Busy"})),
        ("openai-responses", sse({"type": "response.failed", "response": {"error": {"message": "Busy"}}})),
        ("anthropic", sse({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}})),
        ("gemini", json.dumps({"error": {"code": 503, "message": "Busy"}}, indent=2)),
        ("bedrock-converse", sse({"throttlingException": {"message": "Busy"}})),
    ],
)
def test_an_error_inside_a_successful_stream(api, ending):
    assert answered(api, sse(*exchange(api)[3][:2]) + ending, status=200).error == "Busy"


@every_api
@pytest.mark.parametrize(
    ("response", "status", "error"),
    [
        ({"error": {"message": "Slow down"}}, 429, "Slow down"),
        ({"error": "Slow down"}, None, "Slow down"),
        ({"message": "No such model"}, 400, "No such model"),
        ("<h1>Bad\ngateway</h1>", 502, "HTTP 502: <h1>Bad gateway</h1>"),
        (None, 500, "HTTP 500"),
        ('{"usa', 200, 'The response is not JSON: {"usa'),
        ({"hello": 1}, 200, 'The response holds no reply: {"hello":1}'),
        (None, None, None),
    ],
)
def test_a_failed_call_is_kept_with_its_cause(api, response, status, error):
    call = answered(api, response, status=status)
    assert (call.error, call.usage, call.model, len(call.view)) == (error, None, "m", 4)


def test_a_garbled_event_is_not_dropped_silently():
    events = exchange("openai-chat")[3]
    call = answered("openai-chat", sse(events[0], "{oops", *events[1:]))
    assert "{oops" in call.error
    assert call.usage == USAGE


@pytest.mark.parametrize(
    ("api", "reported", "usage"),
    [
        ("openai-chat", {"prompt_tokens": 9, "prompt_cache_hit_tokens": 4}, Usage(9, 4)),
        ("openai-chat", {"prompt_tokens": 9, "num_cached_tokens": 4, "cost": 0.5}, Usage(9, 4, cost_usd=0.5)),
        (
            "openai-chat",
            {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 31},
            Usage(9, output_tokens=22, reasoning_tokens=20),
        ),
        (
            "anthropic",
            {"input_tokens": 1, "cache_creation_input_tokens": 8, "cache_creation": {"ephemeral_1h_input_tokens": 5}},
            Usage(9, cache_write_tokens=8, cache_write_1h_tokens=5),
        ),
        (
            "gemini",
            {"promptTokenCount": 5, "toolUsePromptTokenCount": 4, "candidatesTokenCount": 2, "thoughtsTokenCount": 20},
            Usage(9, output_tokens=22, reasoning_tokens=20),
        ),
        (
            "bedrock-converse",
            {"inputTokens": 1, "cacheWriteInputTokens": 8, "cacheDetails": [{"ttl": "1h", "inputTokens": 5}]},
            Usage(9, cache_write_tokens=8, cache_write_1h_tokens=5),
        ),
    ],
)
def test_usage_includes_cache_and_reasoning_and_survives_rebuilding(api, reported, usage):
    call = answered(api, {"usageMetadata" if api == "gemini" else "usage": reported})
    assert call.usage == usage
    assert answered(api, response_body(msgspec.structs.replace(call, response=None))).usage == usage


def test_server_side_compaction_is_described_and_billed():
    last = {"input_tokens": 20, "output_tokens": 3}
    iterations = [{"type": "compaction", "input_tokens": 9000, "output_tokens": 70}, {"type": "message", **last}]
    edit = {"type": "clear_tool_uses_20250919", "cleared_tool_uses": 4, "cleared_input_tokens": 5000}
    body = {
        "content": [{"type": "compaction", "content": "So far: nothing."}],
        "usage": last | {"iterations": iterations},
        "context_management": {"applied_edits": [edit]},
    }
    call = answered("anthropic", body)
    assert call.usage.input_tokens == 20
    assert [each.usage for each in call.passes] == [Usage(9000, output_tokens=70)]
    assert "4 tool uses, 5,000 input tokens" in call.compaction
    assert "summary" in call.compaction
    assert call.reply[0].parts[0].readable == "So far: nothing."
    assert answered("anthropic", response_body(msgspec.structs.replace(call, response=None))).passes == call.passes


@pytest.mark.parametrize("ids", [("a", "b"), ("a", "a"), (None, None)])
def test_parallel_calls_streamed_under_one_index_stay_apart(ids):
    pieces = [chat_call(id, name) | {"index": 0} for id, name in zip(ids, ("ls", "pwd"), strict=True)]
    call = answered("openai-chat", sse(*(chat_delta(tool_calls=[piece]) for piece in pieces), "[DONE]"))
    assert [(each.name, each.arguments) for each in call.tool_calls] == [("ls", "{}"), ("pwd", "{}")]


def test_streamed_reasoning_is_readable_but_not_text():
    events = [
        chat_delta(reasoning_content="Hm, "),
        chat_delta(reasoning_content="yes."),
        chat_delta("stop", content="Y"),
    ]
    (message,) = answered("openai-chat", events).reply
    assert isinstance(message.parts[0], Opaque)
    assert (message.parts[0].readable, message.text) == ("Hm, yes.", "Y")


def test_a_blocked_gemini_prompt_is_an_error():
    assert "SAFETY" in answered("gemini", {"promptFeedback": {"blockReason": "SAFETY"}}).error


def test_the_reply_dates_a_call_unless_the_caller_does():
    body = {"created": 1_800_000_000, "choices": []}
    assert answered("openai-chat", body, started=None).started == 1_800_000_000
    assert answered("openai-chat", body, started=5.0).started == 5
    assert answered("gemini", {"createTime": "1970-01-02T00:00:00.000000001Z", "candidates": []}).started == 86400


@given(st.sampled_from(API_NAMES), st.booleans(), st.data())
def test_no_damage_to_a_response_loses_the_call(api, streamed, data):
    def damaged(value):
        if not isinstance(value, (dict, list)) or not value or data.draw(st.integers(0, 4)) == 0:
            return data.draw(st.sampled_from([None, "x", -1, float("nan"), [], [7], {}, {"type": []}]))
        key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        value[key] = damaged(value[key])
        return value

    call = answered(api, json.dumps(damaged(exchange(api)[2 + streamed])))
    assert len(call.view) == 4
    assert call.error is None or isinstance(call.error, str)


@pytest.mark.parametrize(
    ("api", "odd"),
    [
        ("openai-chat", {"usage": {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": "n/a"}}),
        ("gemini", {"usageMetadata": {"promptTokenCount": 9, "toolUsePromptTokenCount": "n/a"}}),
        ("gemini", {"usageMetadata": {"promptTokenCount": 9}, "createTime": "unknown"}),
    ],
)
def test_a_figure_that_the_log_does_not_know_costs_nothing_else(api, odd):
    call = answered(api, exchange(api)[2] | odd)
    assert (call.error, call.usage.input_tokens, call.reply[0].text) == (None, 9, "Now b.")


@pytest.mark.parametrize(
    ("date", "seconds"), [("1970-01-02T01:00:00+01:00", 86_400), ("1970-01-02", 86_400), ("0001-01-01T00:00:00Z", None)]
)
def test_a_date_is_utc_unless_it_says_and_the_year_one_is_no_date(date, seconds):
    assert answered("gemini", exchange("gemini")[2] | {"createTime": date}).started == seconds
