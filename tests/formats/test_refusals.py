"""A file that cannot be read gets its cause, and one that is read in part says what is missing."""

import gzip
import io
import json
import zipfile

import pytest

from sessions.errors import TraceError
from sessions.formats.loading.loader import load
from tests.support.chats import jsonl, outline, run, saved


def zipped(data):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("trace.jsonl", data)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped(jsonl(run())), "a zip archive"),
        (repr(run()).encode(), "Python's printed form"),
        (gzip.compress(repr(run()[0]).encode()), "Python's printed form"),
        (b"[HumanMessage(content='Hello', id='1')]", "Python's printed form"),
        (b"Starting\n12:00:01 INFO " + jsonl(run()[:1]), "line 2 has text before its JSON"),
        (b"[2026-01-01 12:00:01] [info] " + jsonl(run()[:1]), "line 1 has text before its JSON"),
        (
            jsonl([run()[0] | {"request": {"model": "m", "messages": [7]}}] * 2),
            "no call could be read: line 1 .* 1 other",
        ),
        (b'{"type": "trace", "format": "ctxinspect", "version": 1}\n{"type": "requ', "no call could be read: line 2"),
        (jsonl([{"id": "a", "traceId": "t", "type": "SPAN", "startTime": "2026-03-01"}]), "none of its records"),
    ],
    ids=range(9),
)
def test_the_cause_is_named(tmp_path, data, cause):
    with pytest.raises(TraceError, match=cause):
        load(saved(tmp_path, data))


def test_a_response_beside_the_requests_own_fields(tmp_path):
    flat = [each["request"] | {"response": each["response"]} for each in run()]
    assert outline(load(saved(tmp_path, flat))) == outline(load(saved(tmp_path, run())))
    assert load(saved(tmp_path, [run()[0]["request"], flat[1]])).calls[1].usage.output_tokens == 10


@pytest.mark.parametrize("count", [float("nan"), float("inf"), "n/a"])
def test_a_count_that_is_no_number_is_unknown_and_the_reply_is_kept(tmp_path, count):
    exchanges = run()
    exchanges[0]["response"]["usage"]["prompt_tokens"] = count
    call = load(saved(tmp_path, exchanges)).calls[0]
    assert (call.error, len(call.tool_calls), call.usage.input_tokens, call.usage.output_tokens) == (None, 1, None, 10)


def test_whatever_was_skipped_is_missing(tmp_path):
    assert load(saved(tmp_path, run())).missing == ()
    session = load(saved(tmp_path, jsonl(run()) + b"{broken\n" + jsonl(run())[:40]))
    assert [sentence[:6] for sentence in session.missing] == ["line 4", "line 5"]


def test_typed_values_with_nulls_beside_them(tmp_path):
    def typed(**value):
        return {"array_value": None, "int_value": None, "string_value": None} | value

    attributes = {
        "openinference.span.kind": typed(string_value="LLM"),
        "llm.token_count.prompt": typed(int_value=70),
        "llm.prompts": typed(array_value={"values": [typed(string_value="Hello")]}),
        "empty": typed(),
    }
    pairs = [{"key": key, "value": value} for key, value in attributes.items()]
    span = {"name": "llm", "trace_id": "a1", "span_id": "b2", "attributes": pairs}
    session = load(saved(tmp_path, json.dumps({"data": [span]}).encode()))
    assert (session.calls[0].usage.input_tokens, session.warnings) == (70, ())
