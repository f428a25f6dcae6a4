"""Agents that act by writing, as their requests show them."""

import json

import pytest

from sessions.analysis.inspection import Inspection
from sessions.analysis.labels import describe
from sessions.formats.loading.loader import Loader, load
from sessions.formats.logged.endings import stopped_by
from tests.support.chats import exchange, jsonl, outline, saved, says, system, user

SPELT = "Calling tools:\n[{'id': 'c1', 'type': 'function', 'function': {'name': 'read', 'arguments': {'bed': 'a'}}}]"
ACTIONS = {
    "I see\n```python\nx = 1\n```\nSo:\n```bash\ncat a.py\n```": "bash(cat a.py)",
    "Thought: look.\n<code>\nprint(read('a'))\n</code>": "python(print(read('a')))",
    "Thought: look.\n<code>\nprint(read('a'))\n": "python(print(read('a')))",
    "```py\nprint(1)\n```": "python(print(1))",
    SPELT: "read(a)",
}


def acting(reply, output="Observation: the bed is dry, and has been for a week"):
    start = [system(), user("What needs water?")]
    return [
        exchange(start, says(reply), ()),
        exchange([*start, says(reply), user(output)], says(reply), ()),
        exchange([*start, says(reply), user("[removed]"), says(reply), user("Observation: wet")], says("None."), ()),
    ]


@pytest.mark.parametrize("reply", ACTIONS)
def test_an_action_is_a_tool_call_and_its_output_a_result(tmp_path, reply):
    run = Inspection(load(saved(tmp_path, acting(reply))))
    uses = run.transcript("main").tool_uses
    assert [(describe(use.call), use.asked, use.arrived) for use in uses] == [
        (ACTIONS[reply], n, n + 1) for n in (0, 1)
    ]
    assert (run.view_count(2).gone, run.answer) == (1, "None.")
    assert json.loads(run.session.calls[2].view.last.raw) == user("Observation: wet")


@pytest.mark.parametrize("output", ["Output:\na.py", "[stdout] a.py", "<tool_response>a.py", '{"exit_code": 0}'])
def test_ways_to_open_an_output(tmp_path, output):
    assert Inspection(load(saved(tmp_path, acting("```sh\nls\n```", output)[:2]))).totals.tool_calls == 2


@pytest.mark.parametrize(("prompt", "tool_calls"), [("Reply with one ```bash block.", 2), ("You give advice.", 0)])
def test_bare_output_counts_if_the_prompt_asks_for_commands(tmp_path, prompt, tool_calls):
    chat = [system(prompt), user("Tidy up."), says("```bash\nls\n```"), user("a.py")]
    chat += [says("So:\n```bash\nwc a.py\n```"), user("0 0 0"), says("It is tidy.")]
    exchanges = [exchange(chat[:n], chat[n], ()) for n in (2, 4, 6)]
    assert Inspection(load(saved(tmp_path, exchanges))).totals.tool_calls == tool_calls


def test_a_person_who_is_shown_a_command_is_no_tool(tmp_path):
    run = Inspection(load(saved(tmp_path, acting("Try\n```bash\nls\n```", "Thanks, that worked.")[:2])))
    assert run.totals.tool_calls == 0


def test_the_code_that_gives_the_final_answer_is_the_answer(tmp_path):
    exchanges = acting("<code>print(1)</code>")[:2]
    exchanges[1]["response"]["choices"][0]["message"] = says("<code>final_answer('Bed a')</code>")
    assert "Bed a" in Inspection(load(saved(tmp_path, exchanges))).answer


def test_following_gives_the_same(tmp_path):
    exchanges, loader = acting("```bash\nls\n```"), Loader(path := tmp_path / "trace.jsonl")
    for each in exchanges:
        with path.open("ab") as file:
            file.write(jsonl([each]))
        loader.poll()
        session = loader.session()
    assert outline(session) == outline(load(path))


@pytest.mark.parametrize(
    ("status", "words"),
    [
        ("Submitted", ""),
        ("submitted (exit_cost)", "its cost limit"),
        ("LimitsExceeded", "its step or cost limit"),
        ("ContextWindowExceededError", "the model's context limit"),
        ("RateLimitError", "RateLimitError"),
    ],
)
def test_exit_statuses(status, words):
    assert stopped_by(status) == words


def test_a_trajectory_with_a_rejected_reply_and_a_limit(tmp_path):
    twice, once = "```bash\nls\n```\n```bash\npwd\n```", "```python\nx = 0\n```\nLook.\n```bash\ncat a.py\n```"
    messages = [system(), user("Fix it."), says(twice), user("One action, please."), says(once), user("x = 1")]
    log = {"trajectory_format": "mini-swe-agent-1", "info": {"exit_status": "LimitsExceeded"}, "messages": messages}
    session = load(saved(tmp_path, [log]))
    assert [list(map(describe, call.tool_calls)) for call in session.calls] == [[], ["bash(cat a.py)"]]
    assert (session.calls[1].view.last.origin, session.stopped_by) == ("injected", "its step or cost limit")
