import json

import pytest

from tests.support.logged import CHAT, TOOL, assert_is_the_run, loaded, tokens


def generation(id, count, parent="outer", **more):
    ids = {"id": id, "traceId": "t", "parentObservationId": parent, "type": "GENERATION", "model": "gpt-5"}
    content = {"input": json.dumps(CHAT[:count]), "output": CHAT[count], "usageDetails": {"input": 100, "output": 5}}
    return ids | content | {"startTime": f"2026-03-01T10:00:0{count}Z"} | more


def stored(observation):
    names = {"traceId": "trace_id", "parentObservationId": "parent_observation_id", "startTime": "start_time"}
    names |= {"usageDetails": "usage_details", "model": "provided_model_name"}
    return {names.get(key, key): value for key, value in observation.items()}


ALL = [generation("b", 4), generation("outer", 2, None, model=None, usageDetails={}), generation("a", 2)]


@pytest.mark.parametrize(
    "records",
    [
        [{"trace": {"id": "t", "observations": ALL}, "observations": ALL}],
        [{"id": "t", "observations": ALL}],
        [{"data": ALL, "meta": {"page": 1}}],
        [ALL],
        [stored(observation) for observation in ALL],
    ],
)
def test_downloads_and_exports(tmp_path, records):
    session = loaded(tmp_path, *records)
    assert_is_the_run(session)
    assert session.format == "langfuse" and tokens(session) == [(100, 5), (100, 5)]
    assert {call.model for call in session.calls} == {"gpt-5"}


TRACED = {"attributes": {"gen_ai.usage.input_tokens": "900"}}


@pytest.mark.parametrize(
    "fields",
    [
        {"usageDetails": {"input": 300, "input_cache_read": 600, "output": 10, "output_reasoning": 20, "total": 930}},
        {"usageDetails": {"input": 300, "cache_read_input_tokens": 600, "output": 30, "total": 930}},
        {"usageDetails": {"input": 900, "prompt_details.cache_read": 600, "output": 30}},
        {"usageDetails": {"input": 900, "input_cached_tokens": 600, "output": 30, "total": 930}},
        {"usageDetails": {"input": 900, "input_cached_tokens": 600, "output": 30, "total": 1530}, "metadata": TRACED},
        {"usageDetails": {"input": 300, "input_cache_read": 600, "input_priority": 300, "output": 30, "total": 930}},
        {"usageDetails": {"prompt_tokens": 900, "completion_tokens": 30, "prompt_tokens_details.cached_tokens": 600}},
    ],
)
def test_cached_tokens_are_counted_once(tmp_path, fields):
    [call] = loaded(tmp_path, generation("a", 2, **fields)).calls
    assert (call.usage.input_tokens, call.usage.cache_read_tokens, call.usage.output_tokens) == (900, 600, 30)


def test_older_exports_have_usage_in_another_field(tmp_path):
    assert tokens(loaded(tmp_path, generation("a", 2, usageDetails=None, usage={"input": 7, "output": 2}))) == [(7, 2)]


def test_tool_definitions_among_the_messages_are_tools(tmp_path):
    [call] = loaded(tmp_path, generation("a", 2, input=[*CHAT[:2], {"role": "tool", "content": TOOL}])).calls
    assert len(call.view) == 2 and [tool.name for tool in call.envelope.tools] == ["probe"]


def test_errors_and_null_input(tmp_path):
    [call] = loaded(tmp_path, generation("a", 2, input=None, level="ERROR", statusMessage="timed out")).calls
    assert call.view_missing and not call.view and call.error == "timed out"


def test_a_llamaindex_completion_whose_prompts_are_strings(tmp_path):
    attributes = {"openinference.span.kind": "LLM", "llm.prompts": ["Is bed 4 dry?"]}
    content = {"input": {"args": ["Is bed 4 dry?"]}, "output": "Yes.", "metadata": {"attributes": attributes}}
    session = loaded(tmp_path, [generation("a", 2, None, **content)])
    [call] = session.calls
    assert [message.text for message in (*call.view, *call.reply)] == ["Is bed 4 dry?", "Yes."]
    assert not session.warnings
