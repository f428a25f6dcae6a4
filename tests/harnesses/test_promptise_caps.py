from sessions import simulate
from sessions.chain import EMPTY
from sessions.harnesses import harness_named
from sessions.model import Message, Text, ToolCall, ToolResult
from sessions.policies.compactor import RequestBuilder, Setup
from sessions.policies.settings import Settings
from sessions.simulation import detected
from tests.support.agents import reading, record


def test_promptise_counts_50_results_and_keeps_200_messages(tmp_path):
    conversation = reading(map(str, range(110)), chars=40)
    theirs, ours = (record(tmp_path, conversation, harness=name) for name in ("promptise", "ctxinspect"))
    last = [simulate(run, after_tool_results=60).session.calls[-1].view for run in (theirs, ours)]
    assert [len(view) for view in last] == [200, 5]
    assert [message.role for message in last[0]][:3] == ["system", "user", "assistant"]


def test_promptise_reuses_only_the_newest_50_results(tmp_path):
    conversation = reading(["a", *map(str, range(50)), "a", "49"], chars=40)
    theirs, ours = (record(tmp_path, conversation, harness=name) for name in ("promptise", "ctxinspect"))
    assert [len(simulate(run, policy="ledger", reuse_results="*").reused) for run in (theirs, ours)] == [1, 2]


def test_a_ledger_that_only_looks_like_promptises_has_no_caps(tmp_path):
    detection = detected(record(tmp_path, reading(map(str, range(110)), chars=40), policy="ledger"))
    assert (detection.policy, detection.reproduced) == ("ledger", 111)


def test_a_step_of_more_than_200_messages_leaves_only_the_question():
    calls = [ToolCall(f"c{n}", "read", "{}") for n in range(250)]
    results = [Message("tool", (ToolResult(call.id, call.name, "text"),)) for call in calls]
    question = Message("user", (Text("Read them all."),))
    builder = RequestBuilder(Setup(Settings(harness_named("promptise").ceiling)))
    assert list(builder.view(EMPTY.plus([question, Message("assistant", tuple(calls)), *results]))) == [question]
