import json

from tests.support.logged import ANSWER, RESULT, SYSTEM, TASK, TOOL, assert_is_the_run, loaded, roles, tokens

METRICS = {"prompt_tokens": 100, "completion_tokens": 5, "cached_tokens": 60}
OPENING = [{"source": "system", "message": SYSTEM}, {"source": "user", "message": TASK}]
ASKING = {
    "source": "agent",
    "message": "",
    "tool_calls": [{"tool_call_id": "c1", "function_name": "probe", "arguments": {"bed": 4}}],
    "observation": {"results": [{"source_call_id": "c1", "content": RESULT}]},
    "metrics": METRICS,
}
ANSWERING = {"source": "agent", "message": [{"type": "text", "text": ANSWER}], "metrics": METRICS}
BOUNDARY = {"source": "system", "message": "Compacted.", "extra": {"context_management": {"boundary": "replace"}}}


def trajectory(*steps, name="gardener", **more):
    agent = {"name": name, "model_name": "gpt-5", "tool_definitions": [TOOL]}
    return {"schema_version": "ATIF-v1.7", "session_id": "s", "agent": agent, "steps": [*steps], **more}


def test_steps_and_their_own_usage(tmp_path):
    session = loaded(tmp_path, trajectory(*OPENING, ASKING, ANSWERING, final_metrics={"total_prompt_tokens": 999}))
    assert_is_the_run(session)
    assert tokens(session) == [(100, 5), (100, 5)] and session.usage is None
    assert session.calls[0].usage.cache_read_tokens == 60


def test_a_step_of_an_unknown_source_is_named(tmp_path):
    session = loaded(tmp_path, trajectory(*OPENING, ASKING, ANSWERING | {"source": "Agent", "step_id": 4}))
    assert len(session.calls) == 1 and session.missing[0].startswith("step 4 is not from")


def test_a_compaction_replaces_all_but_the_system_prompt(tmp_path):
    boundary = BOUNDARY | {"observation": {"results": [{"content": "Bed 4 is at 11%."}]}}
    session = loaded(tmp_path, trajectory(*OPENING, ASKING, boundary, ANSWERING))
    before, after = session.calls
    assert [(message.role, message.origin) for message in after.view] == [("system", ""), ("user", "summary")]
    assert (after.compaction, session.compactions) == ("Compacted.", 1)
    assert [message.text for message in before.unsent] == [RESULT]


def test_a_continuation_beside_the_file_stays_in_the_thread(tmp_path):
    copied = [step | {"is_copied_context": True} for step in (*OPENING, ANSWERING)]
    (tmp_path / "next.json").write_text(json.dumps(trajectory(*copied, ANSWERING)))
    session = loaded(tmp_path, trajectory(*OPENING, ASKING, BOUNDARY, continued_trajectory_ref="next.json"))
    assert [(call.thread, call.compaction) for call in session.calls] == [("main", ""), ("main", "Compacted.")]
    assert [message.origin for message in session.calls[1].view] == ["", "", "summary"]


def test_a_file_that_is_missing_or_elsewhere_is_named_and_not_read(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "outside.json").write_text(json.dumps(trajectory(*OPENING, ANSWERING)))
    for name in ("gone.json", "../outside.json"):
        session = loaded(tmp_path / "inner", trajectory(*OPENING, ASKING, continued_trajectory_ref=name))
        assert len(session.calls) == 1 and name in session.warnings[0]


def test_subagents_have_threads_and_a_dispatch_is_no_call(tmp_path):
    dispatch = ASKING | {"llm_call_count": 0, "metrics": None}
    helper = trajectory(*OPENING, ANSWERING, name="helper")
    session = loaded(tmp_path, trajectory(*OPENING, dispatch, ANSWERING, subagent_trajectories=[helper]))
    assert [call.thread for call in session.calls] == ["main", "helper"]
    assert roles(session.calls[0].view) == "system user assistant tool"


def test_an_observation_without_a_tool_call_is_still_a_result(tmp_path):
    typed = {"source": "agent", "message": '{"keys": "ls"}', "observation": {"results": [{"content": "beds.csv"}]}}
    first, second = loaded(tmp_path, trajectory(*OPENING, typed, ANSWERING)).calls
    assert second.view.last.results[0].id == first.tool_calls[0].id and not first.reply[0].text
    assert json.loads(first.tool_calls[0].arguments) == {"keys": "ls"}


def test_a_malformed_step_costs_only_itself(tmp_path):
    session = loaded(tmp_path, trajectory(*OPENING, ASKING, {"message": "Whose?"}, ANSWERING))
    assert len(session.calls) == 2 and session.missing == ("step 4 is not valid (it has no 'source') and was skipped",)


def test_steps_keep_their_order_when_the_clock_is_set_back(tmp_path):
    steps = ASKING | {"timestamp": "2026-10-25T02:59:00"}, ANSWERING | {"timestamp": "2026-10-25T02:01:00"}
    assert_is_the_run(loaded(tmp_path, trajectory(*OPENING, *steps)))
