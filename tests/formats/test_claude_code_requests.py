"""The exact requests and the side calls that newer versions of Claude Code log."""

import hashlib
import json

import pytest

from sessions import api
from sessions.formats import load
from sessions.providers import request_body
from tests.support.claude_code import Transcript, text, use

SYSTEM = [text("You are a gardener.")]
TOOLS = [{"name": "Read", "description": "Reads a file.", "input_schema": {"type": "object"}}]
QUESTION = {"role": "user", "content": [text("<system-reminder>Never dig bed 4.</system-reminder>"), text("When?")]}
REPLY = {"role": "assistant", "content": [text("Checking."), use("t1", file_path="seeds.md")]}
RESULT = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t1", "content": "Février."}]}


def hashed(message):
    spelled = json.dumps(message, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(spelled.encode()).hexdigest()


def request(session, name, *tail, **fields):
    fields |= {"params": {"model": "claude-sonnet-4-5", "max_tokens": 900}, "tail": list(map(hashed, tail))}
    session.lines.append({"type": "api-request", "id": name, "shapeHash": "h", **fields})


@pytest.fixture
def session():
    """The question is logged whole, since its line lacks the reminder. The other messages are only in their lines."""
    session = Transcript()
    session.user("When?")
    session.lines.append({"type": "api-request-shape", "shapeHash": "h", "shape": {"system": SYSTEM, "tools": TOOLS}})
    session.lines.append({"type": "api-request-blob", "hash": hashed(QUESTION), "message": QUESTION})
    request(session, "q1", QUESTION)
    session.reply("m1", *REPLY["content"])
    session.user(RESULT["content"])
    request(session, "q2", REPLY, RESULT, base="q1", keep=1)
    session.reply("m2", text("In February."))
    return session


def test_the_logged_requests_are_read_exactly(session, tmp_path):
    path = session.save(tmp_path / "s1.jsonl")
    run = api.load(path)
    assert run.session.exact and run.watch("Never dig bed 4") == ["seen", "seen"]
    sent = {"model": "claude-sonnet-4-5", "max_tokens": 900, "system": SYSTEM, "tools": TOOLS}
    assert request_body(run.session.calls[1]) == sent | {"messages": [QUESTION, REPLY, RESULT]}


def test_a_line_that_was_edited_after_the_run_is_read_and_is_not_exact(session, tmp_path):
    path = session.save(tmp_path / "s1.jsonl")
    path.write_text(path.read_text().replace("Checking.", "[removed]"))
    edited = load(path)
    assert not edited.exact
    assert [message.text for message in edited.calls[1].view][-2:] == ["[removed]", "Février."]


def test_a_request_that_failed_is_a_call(session, tmp_path):
    session.user("And leeks?")
    request(session, "q3", base="q2", keep=3)
    session.add("system", subtype="api_error", error={"message": "Overloaded"})
    assert [call.error for call in load(session.save(tmp_path / "s1.jsonl")).calls] == [None, None, "Overloaded"]


def test_the_call_that_wrote_a_summary_is_in_a_file_apart_which_is_no_run(session, tmp_path):
    side = Transcript("side", start=session.clock, isSidechain=True, agentId="model-calls")
    sent = {"model": "claude-sonnet-4-5", "from": {"runs": [{"last": session.last}]}}
    side.add("attachment", attachment={"type": "model_call", "source": "compact", "sent": sent})
    asking = "Sum it up. " * 200
    side.user(asking)
    came = {"requestId": "r9", "stop_reason": "end_turn", "usage": {"input_tokens": 1200, "output_tokens": 40}}
    side.add("attachment", attachment={"type": "model_call", "source": "compact", "came": came})
    side.save(tmp_path / "s1/subagents/model-calls/calls.jsonl.record")
    summary = load(session.save(tmp_path / "s1.jsonl")).calls[-1]
    assert (summary.purpose, summary.parent, summary.usage.input_tokens) == ("summary", "main", 1200)
    assert [message.text for message in summary.view][-2:] == ["In February.", asking]
    assert [run["totals"]["input_tokens"] for run in api.list_runs(tmp_path)["runs"]] == [3200]
