import json

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.load import dumpd
from langchain_core.messages import convert_to_messages
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler

from tests.support.logged import CHAT, RESULT, TOOL, assert_is_the_run, loaded, tokens

USAGE = {"input_tokens": 100, "output_tokens": 5, "total_tokens": 105}


def post(id, count):
    run = {
        "id": id,
        "run_type": "llm",
        "trace_id": "t",
        "parent_run_id": "t",
        "start_time": f"2026-03-01T10:00:0{count}",
    }
    return run | {"inputs": {"messages": CHAT[:count], "model": "gpt-5", "tools": [TOOL]}}


def patch(id, count):
    return {"id": id, "outputs": {"choices": [{"message": CHAT[count]}], "usage_metadata": USAGE}}


ROOT = {"id": "t", "run_type": "chain", "outputs": {"messages": CHAT, "usage_metadata": USAGE}, "prompt_tokens": 200}
POSTS, PATCHES = [post("a", 2), post("b", 4)], [patch("a", 2), patch("b", 4)]
MERGED = [first | second for first, second in zip(POSTS, PATCHES, strict=True)]


@pytest.mark.parametrize(
    "records",
    [
        [ROOT, *POSTS, *PATCHES],
        [*PATCHES, *POSTS],
        [{"post": [ROOT, *POSTS], "patch": PATCHES}],
        [{"runs": MERGED[::-1]}],
        [ROOT | {"child_runs": MERGED}, *MERGED],
    ],
)
def test_uploads_and_exports(tmp_path, records):
    session = loaded(tmp_path, *records)
    assert_is_the_run(session)
    assert session.format == "langsmith" and tokens(session) == [(100, 5), (100, 5)]
    assert [tool.name for tool in session.calls[0].envelope.tools] == ["probe"]


def test_runs_as_langchain_traces_them(tmp_path):
    messages = convert_to_messages(CHAT)
    replies = [message.model_copy(update={"usage_metadata": USAGE}) for message in messages[2::2]]
    model, collector = (
        GenericFakeChatModel(messages=iter(replies)),
        RunCollectorCallbackHandler(_schema_format="original+chat"),
    )
    for count in (2, 4):
        model.invoke(messages[:count], {"callbacks": [collector]})
    runs = [
        {"id": str(r.id), "run_type": r.run_type, "inputs": r.inputs, "outputs": r.outputs}
        for r in collector.traced_runs
    ]
    session = loaded(tmp_path, *json.loads(json.dumps(runs, default=dumpd)))
    assert_is_the_run(session)
    assert tokens(session) == [(100, 5), (100, 5)]


def test_a_wrapped_client_inside_a_chat_model_is_one_call(tmp_path):
    assert tokens(loaded(tmp_path, MERGED[0], MERGED[0] | {"id": "inner", "parent_run_id": "a"})) == [(100, 5)]


def test_failed_unfinished_and_hidden_runs(tmp_path):
    hidden = post("c", 3) | {"inputs": {}, "prompt_tokens": 70, "completion_tokens": 2}
    failure = {"id": "a", "error": "RateLimitError", "end_time": "2026-03-01T10:00:03"}
    failed, blind, unfinished = loaded(tmp_path, POSTS[0], failure, POSTS[1], hidden).calls
    assert failed.error == "RateLimitError" and not failed.pending and unfinished.pending
    assert blind.view_missing and blind.usage.input_tokens == 70


def test_a_result_that_no_call_received(tmp_path):
    tool = post("x", 3) | {"run_type": "tool", "outputs": {"output": CHAT[3]}}
    [call] = loaded(tmp_path, MERGED[0], tool).calls
    assert [message.text for message in call.unsent] == [RESULT]


def test_a_malformed_run_costs_only_itself(tmp_path):
    broken = post("x", 3) | {"name": "odd", "start_time": ["ten", "sharp"]}
    session = loaded(tmp_path, {"runs": [MERGED[0], broken, MERGED[1]]})
    assert len(session.calls) == 2 and session.missing[0].startswith("line 1: the run 'odd' is not valid")
