import json

from tests.support.logged import ARGUMENTS, CHAT, RESULT, assert_is_the_run, loaded, roles, tokens

RESPONSE = {
    "model": "gpt-5",
    "choices": [{"message": CHAT[4]}],
    "usage": {"prompt_tokens": 100, "completion_tokens": 5},
}
EXIT = {"role": "exit", "content": "done", "extra": {"exit_status": "Submitted"}}


def run(*messages):
    return {"trajectory_format": "mini-swe-agent-1.1", "info": {}, "messages": [*CHAT[:2], *messages]}


def said(text):
    return {"role": "assistant", "content": text, "extra": {"response": RESPONSE}}


def test_a_command_in_the_text_is_a_tool_call_and_stands_once(tmp_path):
    output = {"role": "user", "content": "<returncode>0</returncode>"}
    session = loaded(
        tmp_path, run(said("THOUGHT: look.\n\n```bash\nls beds\n```"), output, said("No command."), CHAT[1])
    )
    first, second = session.calls
    assert session.format == "mini-swe-agent" and tokens(session) == [(100, 5), (100, 5)]
    assert first.reply[0].text == "THOUGHT: look."
    assert json.loads(first.tool_calls[0].arguments) == {"command": "ls beds"}
    assert second.view.last.results[0].id == first.tool_calls[0].id
    assert not second.tool_calls and not second.unsent


def test_real_tool_calls_and_the_exit_record(tmp_path):
    session = loaded(tmp_path, run(CHAT[2] | {"extra": {"response": RESPONSE, "cost": 0.25}}, CHAT[3], CHAT[4], EXIT))
    assert_is_the_run(session)
    assert session.calls[0].usage.cost_usd == 0.25


def test_whole_responses_as_messages(tmp_path):
    asking = {"type": "function_call", "call_id": "c1", "name": "probe", "arguments": ARGUMENTS}
    first = {
        "object": "response",
        "output": [{"type": "reasoning", "summary": []}, asking],
        "usage": {"input_tokens": 9},
    }
    result = {"type": "function_call_output", "call_id": "c1", "output": RESULT}
    session = loaded(tmp_path, run(first, result, {"object": "response", "output": [CHAT[4]]}))
    assert_is_the_run(session)
    assert tokens(session) == [(9, None), None]


def test_a_reply_in_the_wrong_format_was_paid_for_but_not_kept(tmp_path):
    complaint = {
        "role": "user",
        "content": "Use a tool.",
        "extra": {"interrupt_type": "FormatError", "response": RESPONSE},
    }
    session = loaded(tmp_path, run(complaint, said("Sorry.")))
    assert tokens(session) == [(100, 5), (100, 5)]
    assert roles(session.calls[1].view) == "system user user" and session.calls[1].view.last.origin == "injected"
