from itertools import count

import pytest

from tests.support.logged import ANSWER, loaded, tokens

IDS = count()


def event(kind, parent=None, **metadata):
    parent_id = parent and parent["entry_id"]
    return {
        "entry_id": str(next(IDS)),
        "event_type": kind,
        "agent_id": "gardener",
        "parent_id": parent_id,
        "metadata": metadata,
    }


def invocation():
    cut = "x" * 2000 + "... [truncated, 5000 total chars]"
    return [
        event("agent.input"),
        event("llm.start", run_id="a", model="ChatOpenAI", prompt_preview="Human: Is bed 4 dry?"),
        event("llm.end", run_id="a", model="gpt-5", prompt_tokens=100, completion_tokens=5, tool_calls=["probe"]),
        event("tool.call", run_id="t", tool_name="probe", arguments="{'bed': 4}"),
        event("tool.result", run_id="t", tool_name="probe", result_preview=cut, reused=True),
        event("llm.start", run_id="b", prompt_preview=cut),
        event("llm.end", run_id="b", prompt_tokens=900, completion_tokens=5, response_preview=ANSWER),
        event("agent.output", total_prompt_tokens=1000, total_completion_tokens=10),
    ]


@pytest.mark.parametrize("layout", [lambda events: events, lambda events: [{"entries": events}]])
def test_calls_usage_and_tool_calls(tmp_path, layout):
    session = loaded(tmp_path, *layout(invocation()))
    first, second = session.calls
    assert tokens(session) == [(100, 5), (900, 5)] and session.usage is None
    assert (first.model, first.tool_calls[0].arguments, second.reply[0].text) == ("gpt-5", '{"bed":4}', ANSWER)
    assert session.script.tool_runs[first.tool_calls[0].id].reused


def test_the_loggers_cut_is_not_shown_as_what_the_model_saw(tmp_path):
    call = loaded(tmp_path, *invocation()).calls[1]
    assert call.view_missing and not call.view.last.text and not call.view.last.results
    assert all("2,000 of 5,000" in part.label and "truncated" not in part.readable for part in call.view.last.parts)


def test_each_invocation_is_a_thread_even_when_they_overlap(tmp_path):
    assert len(loaded(tmp_path, *invocation(), *invocation()).threads) == 2
    one, two = event("agent.input"), event("agent.input")
    starts = [event("llm.start", parent, run_id=str(n)) for n, parent in enumerate((one, two, one))]
    assert [call.thread for call in loaded(tmp_path, one, two, *starts).calls] == ["gardener", "gardener 2", "gardener"]


def test_failed_and_unfinished_calls(tmp_path):
    events = (
        event("llm.start", run_id="a"),
        event("llm.error", run_id="a", error="quota"),
        event("llm.start", run_id="b"),
    )
    assert [(call.error, call.pending) for call in loaded(tmp_path, *events).calls] == [("quota", False), (None, True)]


@pytest.mark.parametrize(("key", "total"), [("total_prompt_tokens", 250), ("prompt_tokens", 350)])
def test_the_basic_level_has_totals_alone(tmp_path, key, total):
    session = loaded(tmp_path, event("agent.output", **{key: 100}), event("agent.output", **{key: 250}))
    assert not session.calls and session.usage.input_tokens == total and "BASIC" in session.warnings[0]


def test_a_malformed_event_of_a_dump_costs_only_itself(tmp_path):
    events = invocation()
    del events[4]["entry_id"]
    session = loaded(tmp_path, {"entries": events})
    assert len(session.calls) == 2 and session.missing[0].startswith("line 1: the event 'tool.result' is not valid")
