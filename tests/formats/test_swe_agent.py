import json

import pytest

from tests.support.logged import CHAT, loaded, roles

ACTIONS = ["open beds.csv", "python water.py", "submit"]
STEPS = [{"action": action, "response": f"Next.\n```\n{action}\n```"} for action in ACTIONS]
HISTORY = [CHAT[0], {"role": "assistant", "content": "A worked example.", "is_demo": True}, CHAT[1]]
for number, step in enumerate(STEPS):
    HISTORY += [{"role": "assistant", "content": step["response"], "action": step["action"]}]
    HISTORY += [{"role": "user", "content": f"output {number}"}]
ELIDED = [*HISTORY[:4], {"role": "user", "content": "Old environment output: (1 lines omitted)"}, *HISTORY[5:7]]


def run(steps=STEPS, **stats):
    return {"trajectory": steps, "history": HISTORY, "info": {"model_stats": stats}}


def test_commands_are_tool_calls_and_the_demonstration_is_no_call(tmp_path):
    session = loaded(tmp_path, run(tokens_sent=900, tokens_received=40))
    assert [call.tool_calls[0].name for call in session.calls] == ["open", "bash", "submit"]
    first, second, last = session.calls
    assert first.reply[0].text == "Next." and json.loads(first.tool_calls[0].arguments) == {"command": "beds.csv"}
    assert [message.origin for message in first.view] == ["", "injected", ""]
    assert roles(second.view.since(3)) == "assistant tool" and second.view.first(3) is first.view
    assert [message.text for message in last.unsent] == ["output 2"]
    assert (session.usage.input_tokens, session.usage.output_tokens, first.usage) == (900, 40, None)


def test_a_replays_zeros_are_unknown(tmp_path):
    assert loaded(tmp_path, run(tokens_sent=0, tokens_received=0)).usage is None


@pytest.mark.parametrize(
    "extra",
    [
        [{"query": HISTORY[:3]}, {"query": HISTORY[:5]}, {"query": ELIDED}],
        [{"messages": HISTORY[:5]}, {"messages": ELIDED}, {"messages": HISTORY}],
    ],
)
def test_what_a_step_says_was_sent_overrules_the_history(tmp_path, extra):
    _, second, third = loaded(tmp_path, run([step | more for step, more in zip(STEPS, extra, strict=True)])).calls
    whole, elided = second.view.last.results[0], third.view.first(5).last.results[0]
    assert (whole.text, whole.id) == ("output 0", elided.id) and elided.text.startswith("Old environment")
    assert third.view.parent.last is second.reply[0]


def test_a_step_that_was_asked_again_and_one_that_the_harness_wrote(tmp_path):
    steps = [{"action": "", "response": "I forgot the command."}, *STEPS, {"action": "", "query": [{}]}]
    calls = loaded(tmp_path, run(steps)).calls
    assert [(len(call.view), len(call.tool_calls)) for call in calls] == [(3, 0), (3, 1), (5, 1), (7, 1)]


def test_each_attempt_is_a_thread(tmp_path):
    session = loaded(tmp_path, {"attempts": [run(tokens_sent=5), run(tokens_sent=7)]})
    assert len(session.threads) == 2 and session.usage.input_tokens == 12
