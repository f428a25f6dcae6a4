import pytest
from langchain_core.load import dumpd
from langchain_core.messages import convert_to_messages, messages_to_dict

from tests.support.logged import ARGUMENTS, CHAT, RESULT, TOOL, assert_is_the_run, loaded, tokens

ITEMS = [
    *CHAT[:2],
    {"type": "reasoning", "summary": []},
    {"type": "function_call", "call_id": "c1", "name": "probe", "arguments": ARGUMENTS},
    {"type": "function_call_output", "call_id": "c1", "output": RESULT},
    CHAT[4],
]


@pytest.mark.parametrize(
    "records",
    [
        [CHAT],
        CHAT,
        [ITEMS],
        [{"messages": CHAT, "tools": [TOOL], "model": "gpt-5"}],
        [[{"traj": CHAT, "reward": 1}]],
        [{"system": CHAT[0]["content"], "messages": CHAT[1:]}],
        [{"messages": CHAT[:count]} for count in range(2, 6)],
    ],
)
def test_every_layout(tmp_path, records):
    session = loaded(tmp_path, *records)
    assert_is_the_run(session)
    assert session.format == "openai-messages" and tokens(session) == [None, None]


@pytest.mark.parametrize(
    "dump", [messages_to_dict, dumpd, lambda ms: {"values": {"messages": [m.model_dump() for m in ms]}}]
)
def test_langchain_dumps_carry_usage_and_the_model(tmp_path, dump):
    messages = convert_to_messages(CHAT)
    for reply in messages[2::2]:
        reply.usage_metadata = {"input_tokens": 100, "output_tokens": 5, "total_tokens": 105}
        reply.response_metadata = {"model_name": "gpt-5", "token_usage": {"prompt_tokens": 100}}
    session = loaded(tmp_path, dump(messages))
    assert_is_the_run(session)
    assert session.format == "langchain-messages" and tokens(session) == [(100, 5), (100, 5)]
    assert {call.envelope.model for call in session.calls} == {"gpt-5"}


def test_conversations_that_read_alike_are_separate_threads(tmp_path):
    session = loaded(tmp_path, [{"traj": CHAT}, {"traj": CHAT}])
    assert [len(thread.calls) for thread in session.threads.values()] == [2, 2]


def test_a_stored_completion_is_one_call(tmp_path):
    def stored(count):
        usage = {"prompt_tokens": 10 * count, "completion_tokens": 5}
        return {"model": "gpt-5", "messages": CHAT[:count], "choices": [{"message": CHAT[count]}], "usage": usage}

    assert tokens(loaded(tmp_path, stored(4))) == [(40, 5)]
    assert_is_the_run(loaded(tmp_path, stored(2), stored(4)))


def test_results_at_the_end_were_never_sent(tmp_path):
    [call] = loaded(tmp_path, CHAT[:4]).calls
    assert [message.text for message in call.unsent] == [RESULT]


def test_what_is_no_message_or_no_call_is_said(tmp_path):
    assert "no call" in loaded(tmp_path, CHAT[1]).warnings[0]
    assert "line 3" in loaded(tmp_path, CHAT[1], {"role": "assistant", "content": "Hi"}, {"note": 1}).warnings[0]
