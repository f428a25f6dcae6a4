import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions.errors import TraceError
from sessions.formats import Loader
from tests.support.logged import ANSWER, ARGUMENTS, CHAT, RESULT, TOOL, assert_is_the_run, loaded, roles, tokens

EPOCH = 1_780_000_000


def span(id, attributes, parent=None, **more):
    times = {"start_time": (EPOCH + id) * 10**9, "end_time": (EPOCH + id + 1) * 10**9}
    ids = {"trace_id": "ab" * 16, "span_id": f"{id:016x}", "parent_span_id": parent and f"{parent:016x}"}
    return {"name": f"span {id}", **ids, **times, "attributes": attributes, **more}


def usage(sent, received=5):
    return {"gen_ai.usage.input_tokens": sent, "gen_ai.usage.output_tokens": received}


def chat(count, sent=100):
    content = {"gen_ai.input.messages": json.dumps(CHAT[:count]), "gen_ai.output.messages": json.dumps([CHAT[count]])}
    return {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-5", **usage(sent), **content}


def dotted(value, prefix):
    if not isinstance(value, (dict, list)):
        return {} if value is None else {prefix: value}
    members = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for name, member in members for key, leaf in dotted(member, f"{prefix}.{name}").items()}


def numbered(count):
    content = dotted(CHAT[:count], "gen_ai.prompt") | dotted([CHAT[count]], "gen_ai.completion")
    return {
        "llm.request.type": "chat",
        "gen_ai.usage.prompt_tokens": 100,
        "gen_ai.usage.completion_tokens": 5,
    } | content


def inference_messages(messages):
    return [{"message": m | {"tool_calls": [{"tool_call": c} for c in m.get("tool_calls", ())]}} for m in messages]


def inference(count):
    llm = {
        "input_messages": inference_messages(CHAT[:count]),
        "output_messages": inference_messages([CHAT[count]]),
        "token_count": {"prompt": 100, "completion": 5},
        "tools": [{"tool": {"json_schema": json.dumps(TOOL)}}],
    }
    return {"openinference.span.kind": "LLM"} | dotted(llm, "llm")


def ai_sdk(count):
    calls = [{"toolCallId": "c1", "toolName": "probe", "input": ARGUMENTS}]
    reply = {"ai.response.toolCalls": json.dumps(calls)} if count == 2 else {"ai.response.text": ANSWER}
    operation = {"ai.operationId": "ai.generateText.doGenerate", "ai.prompt.messages": json.dumps(CHAT[:count])}
    return operation | reply | {"ai.usage.promptTokens": 100, "ai.usage.completionTokens": 5}


def typed(attributes):
    kinds = {str: "stringValue", int: "intValue"}
    return [{"key": key, "value": {kinds[type(value)]: str(value)}} for key, value in attributes.items()]


def otlp_spans(spans, spell=str):
    return [
        {"name": s["name"], "attributes": typed(s["attributes"]), "traceId": spell(s["trace_id"])}
        | {"spanId": spell(s["span_id"]), "parentSpanId": spell(s["parent_span_id"] or "")}
        | {"startTimeUnixNano": str(s["start_time"]), "endTimeUnixNano": str(s["end_time"])}
        for s in spans
    ]


def in_base64(id):
    return base64.b64encode(bytes.fromhex(id)).decode()


def jaeger(s):
    links = [{"refType": "CHILD_OF", "spanID": s["parent_span_id"]}] if s["parent_span_id"] else []
    tags = [{"key": key, "value": value} for key, value in s["attributes"].items()]
    ids = {"traceID": s["trace_id"], "spanID": s["span_id"], "references": links}
    return ids | {"operationName": s["name"], "startTime": s["start_time"] // 1000, "duration": 10**6, "tags": tags}


def console(s):
    context = {"trace_id": "0x" + s["trace_id"], "span_id": "0x" + s["span_id"]}
    kept = {key: s[key] for key in ("name", "start_time", "end_time", "attributes")}
    return kept | {"context": context, "parent_id": s["parent_span_id"] and "0x" + s["parent_span_id"]}


def table_row(s):
    ids = {"context.trace_id": s["trace_id"], "context.span_id": s["span_id"], "parent_id": s["parent_span_id"]}
    columns = {"attributes.llm.model_name": None} | {f"attributes.{k}": v for k, v in s["attributes"].items()}
    return {key: s[key] for key in ("name", "start_time", "end_time")} | ids | {"span_kind": "UNKNOWN"} | columns


CONTAINERS = {
    "flat": lambda spans: spans,
    "otlp": lambda spans: [{"resourceSpans": [{"scopeSpans": [{"spans": otlp_spans(spans)}]}]}],
    "otlp lines": lambda spans: [{"resourceSpans": [{"scopeSpans": [{"spans": otlp_spans([s])}]}]} for s in spans],
    "tempo": lambda spans: [{"batches": [{"instrumentationLibrarySpans": [{"spans": otlp_spans(spans, in_base64)}]}]}],
    "jaeger": lambda spans: [{"data": [{"traceID": "ab", "spans": [jaeger(s) for s in spans]}]}],
    "console": lambda spans: [console(s) for s in spans],
    "table": lambda spans: [[table_row(s) for s in spans]],
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("dialect", [chat, numbered, inference, ai_sdk])
def test_every_dialect_in_every_container(tmp_path, container, dialect):
    spans = [span(9, {"http.method": "GET"}), span(5, dialect(4), 1), span(3, dialect(2), 2), span(2, usage(100), 1)]
    session = loaded(tmp_path, *CONTAINERS[container]([*spans, span(1, usage(200, 10))]))
    assert_is_the_run(session)
    assert session.format == ("openinference" if dialect is inference else "otel-genai")
    assert tokens(session) == [(100, 5), (100, 5)]
    assert [(round(call.started) - EPOCH, round(call.seconds)) for call in session.calls] == [(3, 1), (5, 1)]


def test_phoenix_nests_attributes_and_keeps_dotted_keys_in_lists(tmp_path):
    def row(id, count):
        sent = [dotted(m["message"], "message") for m in inference_messages(CHAT[:count])]
        llm = {"input_messages": sent, "output_messages": inference_messages([CHAT[count]])}
        return console(span(id, {"llm": llm | {"token_count": {"prompt": 100.0}}})) | {"span_kind": "LLM"}

    assert_is_the_run(loaded(tmp_path, {"data": [row(1, 2), row(2, 4)]}))


@pytest.mark.parametrize("place", ["span events", "logs before", "logs after"])
def test_content_in_events(tmp_path, place):
    def events(count):
        sent = [(f"gen_ai.{m['role']}.message", m | {"id": m.get("tool_call_id")}) for m in CHAT[:count]]
        return [*sent, ("gen_ai.choice", {"index": 0, "message": CHAT[count]})]

    spans = [span(count, {"gen_ai.operation.name": "chat"} | usage(100)) for count in (2, 4)]
    logs = [
        {"trace_id": s["trace_id"], "span_id": s["span_id"], "event_name": name, "body": body}
        for s, count in zip(spans, (2, 4), strict=True)
        for name, body in events(count)
    ]
    inside = [
        s | {"events": [{"name": n, "attributes": b} for n, b in events(c)]} for s, c in zip(spans, (2, 4), strict=True)
    ]
    records = {"span events": inside, "logs before": logs + spans, "logs after": spans + logs}[place]
    assert_is_the_run(loaded(tmp_path, *records))


@pytest.mark.parametrize("provider", ["anthropic", "aws.bedrock", "openai"])
@pytest.mark.parametrize(
    "names",
    [
        ("cache_read.input_tokens", "cache_creation.input_tokens"),
        ("cache_read_input_tokens", "cache_creation_input_tokens"),
    ],
)
@pytest.mark.parametrize("stated", [7300, 40])
def test_cached_tokens_are_counted_once_whoever_the_provider(tmp_path, provider, names, stated):
    cache = {f"gen_ai.usage.{name}": count for name, count in zip(names, (7000, 260), strict=True)}
    [call] = loaded(tmp_path, span(1, chat(2, stated) | cache | {"gen_ai.provider.name": provider})).calls
    assert (call.usage.input_tokens, call.usage.cache_read_tokens, call.usage.cache_write_tokens) == (7300, 7000, 260)


@given(st.permutations(range(5)))
def test_the_order_of_spans_does_not_matter(tmp_path_factory, order):
    spans = [span(1, usage(200)), span(2, chat(2), 1), span(3, usage(100), 2), span(4, chat(4), 1), span(4, chat(4), 1)]
    assert_is_the_run(loaded(tmp_path_factory.mktemp("order"), *(spans[i] for i in order)))


def test_numbered_messages_are_sorted_as_numbers(tmp_path):
    prompt = dotted([{"role": "user", "content": str(n)} for n in range(12)], "gen_ai.prompt")
    [call] = loaded(tmp_path, span(1, dict(sorted((prompt | usage(9)).items())))).calls
    assert [message.text for message in call.view] == [str(n) for n in range(12)]


def test_a_failed_attempt_keeps_its_error_and_takes_no_usage_from_its_wrapper(tmp_path):
    attempt = {"gen_ai.operation.name": "chat"}
    failed = span(2, attempt, 1, status={"code": 2, "message": "overloaded"})
    session = loaded(tmp_path, span(1, chat(2)), failed, span(3, attempt, 1))
    assert [call.error for call in session.calls] == ["overloaded", None]
    assert tokens(session) == [None, (100, 5)]


def test_usage_on_the_agent_alone_is_the_runs_total(tmp_path):
    call = {"gen_ai.operation.name": "chat"}
    session = loaded(
        tmp_path, span(1, {"gen_ai.operation.name": "invoke_agent"} | usage(70)), span(2, call, 1), span(3, call, 1)
    )
    assert tokens(session) == [None, None] and session.usage.input_tokens == 70


def test_a_call_whose_span_stays_open_around_a_subagent_still_counts(tmp_path):
    tool = {"gen_ai.operation.name": "execute_tool"}
    helper = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "helper"} | usage(30)
    session = loaded(tmp_path, span(1, chat(2)), span(2, tool, 1), span(3, helper, 2), span(4, chat(2, 30), 3))
    assert tokens(session) == [(100, 5), (30, 5)]
    assert list(session.threads) == ["main", "helper"]


def test_two_instrumentations_side_by_side_are_one_call_and_embeddings_none(tmp_path):
    twin = chat(2) | {"gen_ai.response.id": "r1"}
    embedding = span(3, {"gen_ai.operation.name": "embeddings"} | usage(8))
    assert tokens(loaded(tmp_path, span(1, twin), span(1, twin) | {"span_id": "ff"}, embedding)) == [(100, 5)]


@pytest.mark.parametrize(
    "attributes",
    [
        usage(100),
        chat(4) | {"gen_ai.input.messages": json.dumps(CHAT)[:60]},
        chat(4) | {"gen_ai.input.messages": json.dumps([{"role": "user", "parts": [{"type": "text"}]}])},
        inference(4) | {"llm.input_messages.1.message.content": "__REDACTED__"},
        {key: value for key, value in inference(4).items() if not key.startswith("llm.input_messages.0")},
        {key: value for key, value in numbered(4).items() if not key.startswith("gen_ai.prompt.0")},
    ],
)
def test_content_that_the_tracer_left_out_is_not_shown_as_the_view(tmp_path, attributes):
    session = loaded(tmp_path, span(1, chat(2)), span(2, attributes))
    assert [call.view_missing for call in session.calls] == [False, True]
    assert not any(message.text for message in session.calls[1].view)
    assert tokens(session)[1] == (100, 5) and "messages of 1 call." in session.limits[-1]


@pytest.mark.parametrize("named", [True, False])
def test_history_that_the_server_held_is_put_back(tmp_path, named):
    def llm(request, reply):
        values = {"input.value": json.dumps(request), "output.value": json.dumps({"id": "r1", "output": [reply]})}
        return {"openinference.span.kind": "LLM"} | values

    second = {"input": [CHAT[0], CHAT[3]], "previous_response_id": "r1" if named else None}
    records = span(1, llm({"input": CHAT[:2]}, CHAT[2])), span(2, llm(second, CHAT[4]))
    assert_is_the_run(loaded(tmp_path, *records))
    assert loaded(tmp_path, records[1]).calls[0].view_missing


def test_the_last_result_is_kept_though_no_call_received_it(tmp_path):
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.id": "c1", "gen_ai.tool.call.result": RESULT}
    [call] = loaded(tmp_path, span(1, chat(2)), span(2, tool)).calls
    assert [(result.name, result.text) for message in call.unsent for result in message.results] == [("probe", RESULT)]


def test_conversations_get_threads_and_parents_may_form_a_loop(tmp_path):
    spans = [
        span(1, chat(2), 3),
        span(2, chat(2) | {"session.id": "b"}),
        span(3, {"session.id": "a"}, 4),
        span(4, {}, 3),
    ]
    assert len(loaded(tmp_path, *spans).threads) == 2


def test_a_malformed_span_is_named_and_the_rest_are_read(tmp_path):
    session = loaded(tmp_path, {"spans": [span(1, chat(2)), span(2, [{"value": 1}]), span(3, chat(4))]})
    assert len(session.calls) == 2 and "'span 2' is not valid" in session.warnings[0]


def test_spans_without_model_calls_say_so(tmp_path):
    with pytest.raises(TraceError, match="none of its records is a model call"):
        loaded(tmp_path, span(1, {"http.method": "GET"}))


def test_following_keeps_the_calls_already_read(tmp_path):
    path = tmp_path / "spans.jsonl"
    path.write_text(json.dumps(span(1, chat(2))) + "\n")
    loader = Loader(path)
    loader.poll()
    [before] = loader.session().calls
    with path.open("a") as file:
        file.write(json.dumps(span(2, chat(4))) + "\n")
    loader.poll()
    assert loader.session().calls[0] is before
    assert roles(loader.session().calls[1].view) == "system user assistant tool"
