import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from sessions.chain import EMPTY
from sessions.model import Call, Message, Opaque, Rope, Text, ToolCall, ToolResult
from sessions.providers import APIS, Decoder, request_body, response_body
from tests.support.exchanges import API_NAMES, FUNCTION, SCHEMA, USAGE, exchange

every_api = pytest.mark.parametrize("api", API_NAMES)


def says(role, text, **fields):
    return Message(role, (Text(text),), **fields)


def asks(id, name="read"):
    return Message("assistant", (ToolCall(id, name, "{}"),))


def answers(id, text, name="read"):
    return Message("tool", (ToolResult(id, name, text),))


def recorded(api):
    url, request, response, _ = exchange(api)
    return Decoder().call(request, response, url=url)


def simulated(call, messages):
    return replace(call, view=EMPTY.plus(messages), held=0, recorded=call)


def rebuilt(api, messages, **fields):
    envelope = Decoder().envelope(api, "m", [FUNCTION | {"parameters": SCHEMA}])
    return Call(envelope=envelope, view=EMPTY.plus(messages), model="m", **fields)


def parts(messages):
    return [part for message in messages for part in message.parts]


@every_api
def test_an_unchanged_view_gives_the_recorded_request_and_no_usage(api):
    call = simulated(original := recorded(api), original.view)
    assert request_body(call) == exchange(api)[1]
    again = Decoder().call(request_body(call), response_body(call))
    assert (again.usage, again.error, parts(again.reply)) == (None, None, parts(original.reply))


@every_api
def test_a_compacted_view_keeps_the_providers_shape(api):
    call = recorded(api)
    *kept, result = call.view
    cut = Message("tool", (replace(result.results[0], text="al"),))
    ledger = Message("system", (Rope(EMPTY.plus(["Known:\n", "a"])),))
    body = request_body(simulated(call, [kept[0], says("system", "Note."), *kept[1:], cut, ledger]))
    again = Decoder().call(body)
    assert again.envelope.api == api
    assert parts(again.view) == [Text("Be brief."), Text("Note."), *parts([*kept[1:], cut]), Text("Known:\na")]
    assert again.view.last.role == {"anthropic": "user", "gemini": "user", "bedrock-converse": "tool"}.get(
        api, "system"
    )


@every_api
def test_a_dropped_system_prompt_leaves_no_empty_field(api):
    call = recorded(api)
    assert None not in request_body(simulated(call, call.view.since(1))).values()


def test_a_chat_call_without_text_has_null_content():
    assert request_body(rebuilt("openai-chat", [asks("1")]))["messages"][0]["content"] is None


@pytest.mark.parametrize("api", ["anthropic", "gemini", "bedrock-converse"])
def test_parallel_calls_and_their_results_are_one_turn_each(api):
    view = [says("user", "Go"), asks("1"), asks("2"), answers("1", "a"), answers("2", "b")]
    items = request_body(rebuilt(api, view))[APIS[api].list_key]
    assert [len(item.get("content") or item["parts"]) for item in items] == [1, 2, 2]


@pytest.mark.parametrize("api", ["anthropic", "bedrock-converse"])
def test_only_the_latest_four_breakpoints_are_sent(api):
    turns = [says(role, "x", cache_seconds=300) for role in ("user", "assistant") * 3]
    again = Decoder().call(request_body(rebuilt(api, [says("system", "s", cache_seconds=3600), *turns])))
    assert [message.cache_seconds for message in again.view] == [3600, 0, 0, 0, 300, 300, 300]


@pytest.mark.parametrize("api", [name for name in API_NAMES if name != "gemini"])
def test_calls_that_a_log_kept_without_ids_get_matching_ones(api):
    view = [asks("", "ls"), answers("", "a", "ls"), asks("", "ls"), answers("", "b", "")]
    one, two, three, four = (part.id for part in parts(Decoder().call(request_body(rebuilt(api, view))).view))
    assert "" != one == two != three == four


def test_responses_items_stay_consistent_when_their_neighbours_change():
    decoder = Decoder()
    thought, patch, read = (
        decoder.message("openai-responses", item)
        for item in (
            {"type": "reasoning", "id": "rs", "summary": []},
            {"type": "custom_tool_call", "call_id": "1", "name": "patch", "input": "+x"},
            {"type": "function_call", "id": "fc", "call_id": "2", "name": "read", "arguments": "{}"},
        )
    )
    view = [thought, says("user", "Go"), patch, answers("1", "ok"), read, answers("2", "ok")]
    items = request_body(rebuilt("openai-responses", view))["input"]
    kinds = [None, "custom_tool_call", "custom_tool_call_output", "function_call", "function_call_output"]
    assert [item.get("type") for item in items] == kinds
    assert not any("id" in item for item in items)


def test_a_bare_input_string_comes_back_as_sent_and_can_be_added_to():
    call = Decoder().call(request := {"model": "m", "input": "Hi", "instructions": None})
    assert request_body(call) == request
    longer = request_body(simulated(call, [*call.view, says("user", "More")]))
    assert [item["content"] for item in longer["input"]] == ["Hi", "More"]


@every_api
def test_an_attachment_that_the_log_lacks_is_named(api):
    call = rebuilt(api, [Message("user", (Opaque("image", "image/png"),))])
    assert Decoder().call(request_body(call)).view.last.text == "[image/png]"


@every_api
def test_a_rebuilt_failure_reads_back_as_one(api):
    call = rebuilt(api, [says("user", "Go")], error="Busy")
    assert Decoder().call(request_body(call), response_body(call)).error == "Busy"
    assert response_body(replace(call, error=None)) is None


@given(st.sampled_from(API_NAMES), st.lists(st.text(min_size=1) | st.just("\ud800"), min_size=3, max_size=7))
def test_a_rebuilt_call_reads_back_the_same(api, texts):
    prompt, question, answer, *results = texts
    steps = [each for n, text in enumerate(results) for each in (asks(f"c{n}"), answers(f"c{n}", text))]
    view = [says("system", prompt), says("user", question), *steps]
    call = rebuilt(api, view, reply=(says("assistant", answer), asks("last")), usage=USAGE)
    again = Decoder().call(request_body(call), response_body(call))
    assert (again.envelope.api, again.model, again.usage, again.error) == (api, "m", USAGE, None)
    assert [(m.role, m.parts) for m in again.view] == [(m.role, m.parts) for m in view]
    assert parts(again.reply) == parts(call.reply)
    assert [tool.name for tool in again.envelope.tools] == ["read"]


def test_a_tool_in_the_spelling_of_geminis_sdk_keeps_its_schema():
    logged = {"name": "read", "parameters_json_schema": SCHEMA}
    assert APIS["gemini"].encode_tool(logged) == {"name": "read", "parametersJsonSchema": SCHEMA}
