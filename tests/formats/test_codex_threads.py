"""What newer versions of Codex log: tools, result limits, compaction usage, subagents and forks by reference."""

import sys

import pytest

from sessions.formats import load
from sessions.formats.loading.listing import find_runs
from tests.support.chats import jsonl, outline, saved
from tests.support.logs import Rollout, codex_session, said, uuid7

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def save(folder, rollout, day="02"):
    return saved(folder, rollout.lines, f"sessions/2026/03/{day}/rollout-{rollout.lines[0]['payload']['id']}.jsonl")


def tools(*names):
    definitions = [{"type": "function", "name": name, "parameters": {}} for name in names]
    return {"type": "additional_tools", "role": "developer", "tools": definitions}


def answer(rollout, text, tokens):
    rollout.say("assistant", text)
    usage = {"input_tokens": tokens, "cached_input_tokens": tokens // 2, "output_tokens": 30}
    rollout.add("token_usage_record", response_id=f"resp_{tokens}", usage=usage)
    rollout.count(tokens)


def test_tools_are_defined_by_an_item_and_the_system_prompt_is_sent_once(tmp_path):
    rollout = Rollout()
    rollout.add("response_item", **tools("shell", "clock"))
    rollout.say("developer", "You are a gardener.")
    rollout.add("event_msg", type="thread_settings_applied", thread_settings={"service_tier": "priority"})
    rollout.turn("What is here?")
    answer(rollout, "Seeds.", 100)
    session = load(save(tmp_path, rollout))
    (call,) = session.calls
    assert ([tool.name for tool in call.envelope.tools], call.service.tier) == (["shell", "clock"], "priority")
    assert [message.text for message in call.view].count("You are a gardener.") == 1
    assert not any("tool definitions" in limit for limit in session.limits)


def test_a_result_is_cut_as_it_was_sent(tmp_path):
    rollout = Rollout()
    rollout.turn("What is here?")
    rollout.ask("c1")
    rollout.count(100)
    rollout.answer("c1", "a" * 20 + "b" * 400 + "c" * 20)
    rollout.lines[-1]["metadata"] = {"fallback_token_limit_override": 10}
    answer(rollout, "Letters.", 120)
    assert load(save(tmp_path, rollout)).calls[1].view.last.text == f"{'a' * 20}…100 tokens truncated…{'c' * 20}"


def test_the_call_that_writes_a_summary_is_counted_and_is_no_step(tmp_path):
    rollout = Rollout()
    rollout.add("response_item", **tools("shell", "clock"))
    rollout.turn("What is here?")
    rollout.ask("c1")
    rollout.count(800)
    rollout.answer("c1")
    answer(rollout, "We found seeds.", 850)
    summary = "Another language model started to solve this problem. We found seeds."
    history = [tools("shell"), said("user", "What is here?"), said("user", summary)]
    rollout.add("compacted", message=summary, replacement_history=history, compaction_response_id="resp_850")
    answer(rollout, "Seeds.", 90)
    calls = load(save(tmp_path, rollout)).calls
    assert [(call.purpose, call.thread, call.usage.input_tokens) for call in calls] == [
        ("step", "main", 800),
        ("summary", "summary", 850),
        ("step", "main", 90),
    ]
    assert (calls[2].view.last.origin, [tool.name for tool in calls[2].envelope.tools]) == ("summary", ["shell"])


@pytest.mark.parametrize("day", ["02", "03"])
def test_a_subagents_file_joins_its_session_and_its_absence_is_said(tmp_path, day):
    parent = Rollout()
    parent.turn("Count the beds.")
    parent.add("event_msg", type="item_completed", item={"kind": "started", "agent_thread_id": uuid7(5)})
    answer(parent, "Four.", 100)
    path = save(tmp_path, parent)
    assert load(path).missing[0].startswith("the totals are short: 1 subagent file is missing")
    child = Rollout(time=5, parent_thread_id=uuid7(1), agent_path="/root/count")
    child.add("response_item", type="agent_message", content=[{"type": "input_text", "text": "Count them."}])
    answer(child, "Four.", 50)
    save(tmp_path, child, day)
    session = load(path)
    (call,) = session.threads["subagent: count"].calls
    assert (call.parent, call.view.last.text, session.missing) == ("main", "Count them.", ())
    assert [run.path for run in find_runs([tmp_path]).runs] == [path]


def test_a_fork_that_refers_to_its_parent_gets_its_history_up_to_there(tmp_path):
    parent = Rollout()
    parent.turn("Parent's question")
    answer(parent, "Parent's answer", 5000)
    fork = Rollout(time=50, history_base={"thread_id": uuid7(1), "end_ordinal_exclusive": len(parent.lines)})
    parent.turn("A later question", time=60)
    fork.turn("Own question", time=50)
    answer(fork, "Own answer", 70)
    path = save(tmp_path, fork, "09")
    orphan = load(path)
    assert orphan.calls[0].unrecorded and uuid7(1) in orphan.warnings[0]
    save(tmp_path, parent)
    (call,) = load(path).calls
    assert [message.text for message in call.view][1:] == ["Parent's question", "Parent's answer", "Own question"]
    assert (call.usage.input_tokens, call.unrecorded) == (70, "")


def test_an_old_rollout_is_packed_with_zstd(tmp_path):
    packed = saved(tmp_path, zstd.compress(jsonl(codex_session())), "rollout-1.jsonl.zst")
    assert outline(load(packed)) == outline(load(saved(tmp_path, codex_session())))
