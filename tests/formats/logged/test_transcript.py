import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.load import dumpd
from langchain_core.messages import convert_to_messages, messages_to_dict

from sessions.formats.logged.messages import request_in, response_in
from sessions.formats.logged.transcript import MessagePool
from sessions.model import Opaque
from tests.support.logged import ARGUMENTS, ASKING, CHAT, RESULT, SCHEMA, SYSTEM, TASK, TOOL, roles

BED = {"bed": 4}
PIXELS = "iVBO" * 2000
LANGCHAIN = convert_to_messages(CHAT[:4])


def turn(assistant, answer, key="content", results="user", role="assistant"):
    return [{"role": "user", key: TASK}, {"role": role, key: [assistant]}, {"role": results, key: [answer]}]


REQUESTS = {
    "chat": {"messages": CHAT[:4]},
    "chat as a string": json.dumps(CHAT[:4]),
    "responses": {
        "instructions": SYSTEM,
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": TASK}]},
            {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "probe", "arguments": ARGUMENTS},
            {"type": "function_call_output", "call_id": "c1", "output": RESULT},
        ],
    },
    "anthropic": {
        "system": [{"type": "text", "text": SYSTEM}],
        "messages": turn(
            {"type": "tool_use", "id": "c1", "name": "probe", "input": BED},
            {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": RESULT}]},
        ),
    },
    "gemini": {
        "config": {"system_instruction": {"parts": [{"text": SYSTEM}]}},
        "contents": turn(
            {"text": None, "function_call": {"name": "probe", "args": BED}},
            {"functionResponse": {"name": "probe", "response": RESULT}},
            key="parts",
            role="model",
        ),
    },
    "bedrock": {
        "system": [{"text": SYSTEM}, {"cachePoint": {"type": "default"}}],
        "messages": turn(
            {"toolUse": {"toolUseId": "c1", "name": "probe", "input": BED}},
            {"toolResult": {"toolUseId": "c1", "content": [{"text": RESULT}]}},
        ),
    },
    "otel, with ids that disagree": [
        CHAT[0],
        *turn(
            {"type": "tool_call", "id": "fc_1", "name": "probe", "arguments": BED},
            {"type": "tool_call_response", "id": "c1", "response": RESULT},
            key="parts",
            results="tool",
        ),
    ],
    "ai sdk": {
        "system": SYSTEM,
        "messages": turn(
            {"type": "tool-call", "toolCallId": "c1", "toolName": "probe", "input": BED},
            {"type": "tool-result", "toolCallId": "c1", "output": {"type": "text", "value": RESULT}},
            results="tool",
        ),
    },
    "langchain dicts": messages_to_dict(LANGCHAIN),
    "langchain objects": {"messages": [dumpd(LANGCHAIN)]},
    "langchain models": [message.model_dump() for message in LANGCHAIN],
    "tool's name as the role": [*CHAT[:3], {"role": "probe", "content": RESULT}],
    "function call": [
        *CHAT[:2],
        {"role": "assistant", "function_call": {"name": "probe", "arguments": ARGUMENTS}},
        {"role": "function", "name": "probe", "content": RESULT},
    ],
    "call listed twice": [
        *CHAT[:2],
        ASKING | {"content": [{"type": "tool_use", "id": "c1", "name": "probe", "input": BED}]},
        CHAT[3],
    ],
}


@pytest.mark.parametrize("shape", REQUESTS)
def test_every_shape_gives_the_same_view(shape):
    view = list(MessagePool().view(request_in(REQUESTS[shape]).items))
    assert roles(view) == "system user assistant tool"
    assert [message.text for message in view] == [SYSTEM, TASK, "", RESULT]
    [asked], [result] = view[2].parts, view[3].parts
    assert (asked.name, asked.arguments) == ("probe", ARGUMENTS)
    assert asked.id and (result.id, result.name) == (asked.id, "probe")


@pytest.mark.parametrize(
    "block",
    [
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PIXELS}"}},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PIXELS}},
        {"type": "image", "base64": PIXELS, "mime_type": "image/png"},
        {"type": "blob", "modality": "image", "mime_type": "image/png", "content": PIXELS},
        {"type": "image", "image": {"image": {"url": f"data:image/png;base64,{PIXELS}"}}},
        {"inline_data": {"mime_type": "image/png", "data": PIXELS}},
    ],
)
def test_base64_is_a_labelled_block_in_a_message_or_a_result(block):
    view = MessagePool().view([{"role": "user", "content": [block]}, ASKING, CHAT[3] | {"content": [block]}])
    picture = Opaque("image", "image/png, 6 KB")
    assert view.first(1).last.parts == view.last.results[0].media == (picture,)
    assert not view.last.text


@pytest.mark.parametrize("data", [[{"type": "file", "path": "a.py"}], [{"text": "note", "id": 3}], {"content": 1}])
def test_a_tools_own_data_is_not_taken_for_blocks(data):
    assert json.loads(MessagePool().view([ASKING, CHAT[3] | {"content": data}]).last.text) == data


def test_smolagents_spelt_out_calls_are_tool_calls():
    spelt = f"Calling tools:\n{ASKING['tool_calls']!r}"
    items = [("assistant", "I look."), ("tool-call", spelt), ("tool-response", "Observation:\n11%")]
    asking, answer = MessagePool().view([{"role": role, "content": text} for role, text in items])
    assert (asking.text, asking.tool_calls[0].name, answer.results[0].id) == ("I look.", "probe", "c1")


def test_summaries_failures_and_reasoning_are_marked():
    summary = {"type": "human", "content": "So far…", "additional_kwargs": {"lc_source": "summarization"}}
    thinking = {"type": "thinking", "thinking": "Hmm.", "signature": PIXELS}
    note, asking, result = MessagePool().view(
        [summary, ASKING | {"content": [thinking]}, CHAT[3] | {"status": "error"}]
    )
    assert note.origin == "summary" and result.results[0].failed
    assert asking.parts[0] == Opaque("reasoning", "reasoning", "Hmm.")


@pytest.mark.parametrize(
    "tool",
    [
        TOOL,
        json.dumps(TOOL),
        {"name": "probe", "description": "Reads a sensor.", "input_schema": SCHEMA},
        {"function_declarations": [TOOL["function"]]},
        {"toolSpec": {"name": "probe", "description": "Reads a sensor.", "inputSchema": {"json": SCHEMA}}},
    ],
)
def test_tools_are_written_in_the_shape_that_suits_the_model(tool):
    store = MessagePool()
    assert json.loads(store.envelope("gpt-5", [tool]).tools[0].raw) == TOOL
    assert json.loads(store.envelope("claude-sonnet-4-5", [tool]).tools[0].raw)["input_schema"] == SCHEMA


@pytest.mark.parametrize(
    "body",
    [
        "Dry.",
        {"choices": [{"message": {"role": "assistant", "content": "Dry."}}]},
        {"choices": [{"text": "Dry."}]},
        {"output": [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Dry."}]}]},
        {"candidates": [{"content": {"role": "model", "parts": [{"text": "Dry."}]}}]},
        {"output": {"message": {"role": "assistant", "content": [{"text": "Dry."}]}}},
        {"generations": [[{"text": "Dry."}]]},
    ],
)
def test_every_shape_of_response(body):
    [reply] = MessagePool().view(response_in(body).items)
    assert (reply.role, reply.text) == ("assistant", "Dry.")


@given(st.lists(st.lists(st.sampled_from(["probe", "water"]), min_size=1, max_size=3), max_size=6))
def test_results_without_ids_each_find_a_call_of_their_own(turns):
    items = []
    for names in turns:
        items += [{"role": "assistant", "content": "Next.", "tool_calls": [{"name": name} for name in names]}]
        items += [{"role": "tool", "name": name, "content": name} for name in reversed(names)]
    view = MessagePool().view(items)
    asked = {call.id: call.name for message in view for call in message.tool_calls}
    assert len(asked) == sum(map(len, turns))
    assert {result.id: result.text for message in view for result in message.results} == asked
