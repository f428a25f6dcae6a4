import gc

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from sessions import load, simulate
from sessions.analysis.inspection import Inspection
from sessions.policies.settings import Settings
from sessions.policies.wording import Wording
from sessions.providers import request_body
from sessions.simulation import Simulation, detected, settings_of
from sessions.simulation.choosing import policies
from tests.support import agents
from tests.support.agents import ANSWER, SYSTEM, USER, document, exchanges, reading, record, step, write

reusing_a_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
OFFLINE = ("full", "auto", "ledger", "scoped", "clear", "window", "offload", "facts")


def sent(run):
    return [request_body(call)["messages"] for call in run.session.calls]


@reusing_a_folder
@given(agents.conversations(turns=1), agents.settings(*OFFLINE), agents.settings(*OFFLINE))
def test_any_recording_predicts_any_other_settings(tmp_path, conversation, recorded, wanted):
    if recorded["policy"] in ("clear", "offload"):
        recorded["keep_results"] = 3  # so that every result is sent whole at least once
    run = record(tmp_path, conversation, **recorded)
    assert sent(simulate(run, **wanted)) == [messages for messages, _ in exchanges(conversation, **wanted)]


@reusing_a_folder
@given(agents.conversations(), agents.settings("full", "auto", "ledger", "scoped", "clear", "window"))
def test_the_detected_settings_reproduce_the_recording(tmp_path, conversation, recorded):
    recorded["keep_results"] += 3
    run = record(tmp_path, conversation, **recorded)
    assert detected(run).reproduced == detected(run).calls
    again = simulate(run)
    assert sent(again) == sent(run)
    assert [each.input_tokens for each in again.figures] == [each.input_tokens for each in run.figures]


@pytest.mark.parametrize(
    "recorded",
    [
        {"policy": "auto", "after_tool_results": 4, "keep_result_chars": 750, "keep_repeats": False},
        {"policy": "clear", "keep_results": 2, "trigger_tokens": 4000},
        {"policy": "window", "window_messages": 6},
    ],
)
def test_settings_are_detected(tmp_path, recorded):
    found = settings_of(record(tmp_path, reading("abcdeafg"), **recorded))
    assert {field: getattr(found, field) for field in recorded} == recorded


def test_a_log_of_requests_alone_is_enough(tmp_path):
    conversation = reading("abcdefgh")
    run = load(write(tmp_path / "bare.jsonl", [(m, None) for m, _ in exchanges(conversation, policy="auto")]))
    assert sent(simulate(run, policy="full")) == [messages for messages, _ in exchanges(conversation)]
    assert run.totals.tool_calls == 8


def test_one_id_for_every_tool_call_loses_no_result(tmp_path):
    conversation = agents.with_one_id(reading("abcd"))
    run = record(tmp_path, conversation, policy="ledger")
    assert sent(simulate(run, policy="full"))[-1] == conversation[:-1]


@pytest.mark.parametrize("keep", [0, 1500, 2000])
def test_the_wording_is_taken_from_the_trace(tmp_path, keep):
    wording = Wording(
        ledger_header="Facts already gathered {so far}:",
        shortened="[shortened: first {keep:,} of {total:,}; call {tool} now]",
    )
    run = load(
        write(tmp_path / "run.jsonl", exchanges(reading("abc"), wording, policy="ledger", keep_result_chars=keep))
    )
    expected = exchanges(reading("abc"), wording, policy="ledger", keep_result_chars=1200)
    assert sent(simulate(run, keep_result_chars=1200)) == [messages for messages, _ in expected]


def test_a_prompt_that_changes_at_every_call_is_kept(tmp_path):
    calls = exchanges(reading("abcd"), policy="ledger")
    for number, (messages, _) in enumerate(calls):
        messages[0] = {"role": "system", "content": f"It is 10:0{number}. You look things up."}
    run = load(write(tmp_path / "run.jsonl", calls))
    assert detected(run).reproduced == 5
    assert [(m[0]["content"][6:11], len(m)) for m in sent(simulate(run, policy="full"))] == [
        (f"10:0{n}", 2 + 2 * n) for n in range(5)
    ]


def test_a_rewind_is_no_compaction(tmp_path):
    first = [SYSTEM, USER, *step(0, ("a", document("a"))), ANSWER]
    abandoned = [*first, {"role": "user", "content": "And red?"}, *step(1, ("b", document("b"))), ANSWER]
    again = [*first, {"role": "user", "content": "And green?"}]
    run = load(write(tmp_path / "run.jsonl", [*exchanges(abandoned), (again, ANSWER)]))
    assert (run.totals.compactions, settings_of(run).policy) == (0, "full")


def test_results_that_the_trace_never_held_are_not_invented(tmp_path):
    calls = exchanges(reading("ab"))[:2]
    summary = {"role": "user", "content": "Here is a summary of the conversation to date:\n\nIt read two documents."}
    run = load(write(tmp_path / "run.jsonl", [*calls, ([SYSTEM, USER, summary], ANSWER)]))
    full = simulate(run, policy="full")
    assert sent(full)[-1] == calls[-1][0]
    assert full.caveats == ["The trace never held some results asked for at call 2; they are left out."]
    assert settings_of(run).policy == "recorded"
    assert sent(simulate(run)) == sent(run)


def test_reuse_saves_runs_and_not_tokens(tmp_path):
    run = record(tmp_path, reading("abab"), policy="auto", after_tool_results=3)
    reusing = simulate(run, reuse_results=["re*"])
    assert (run.totals.tool_runs, reusing.totals.tool_runs) == (4, 3)
    assert reusing.totals.input_tokens == run.totals.input_tokens


def test_reuse_of_a_changing_result_goes_stale(tmp_path):
    polls = [m for n, status in enumerate(["queued", "running", "done"]) for m in step(n, ("job", status))]
    reusing = simulate(record(tmp_path, [SYSTEM, USER, *polls, ANSWER], policy="ledger"), reuse_results=True)
    assert [use.result.text for use in reusing.stale] == ["running", "done"]
    assert "done" not in str(sent(reusing)[-1][2:])


@pytest.mark.parametrize("ids", [list, agents.with_one_id])
def test_rereads_that_settings_make_needless_are_left_out_of_the_second_totals(tmp_path, ids):
    run = record(tmp_path, ids(reading("abcabd")), policy="ledger", keep_repeats=False)
    roomy = simulate(run, keep_result_chars=4000)
    assert (roomy.needless, simulate(run, keep_result_chars=2500).needless) == ({3, 4}, set())
    straight = record(tmp_path, reading("abcd"), policy="ledger", keep_result_chars=4000).totals
    without = roomy.totals_without_needless
    assert (without.calls, without.input_tokens, without.tool_runs) == (5, straight.input_tokens, 4)


def test_an_offline_summary_is_a_priced_placeholder_of_the_chosen_size(tmp_path):
    run = record(tmp_path, reading("abcdef"))
    summarized = simulate(run, policy="summarize", trigger_tokens=3000, keep_results=1, summary_tokens=300)
    call = next(call for call in summarized.session.calls if call.passes)
    summary = next(message for message in call.view if message.origin == "summary")
    assert "Placeholder" in summary.text
    assert run.meter.text_tokens(call, summary.text) == pytest.approx(300, abs=10)
    assert call.passes[0].usage.input_tokens > 2000


def test_the_last_call_counts_even_if_its_reread_is_needless(tmp_path):
    run = record(tmp_path, reading("abcab")[:-1], policy="ledger", keep_repeats=False)
    without = simulate(run, policy="full").totals_without_needless
    fixed = record(tmp_path, reading("abc")).totals
    assert (without.calls, without.input_tokens, without.tool_runs) == (4, fixed.input_tokens, 3)


def test_a_setting_for_a_tool_that_was_never_called_is_pointed_out(tmp_path):
    run = record(tmp_path, reading("ab"))
    assert simulate(run, tool_caps={"re*": 10}).caveats == []
    assert "no tool named raed" in simulate(run, tool_caps={"raed": 10}).caveats[0]


def test_a_history_that_never_fitted_keeps_the_ledger_on(tmp_path):
    chat = [{"role": "user", "content": document("earlier")}, ANSWER]
    run = record(tmp_path, [SYSTEM, *chat, *reading("abc", 40)[1:]], policy="auto", max_tokens=500)
    late = load(write(tmp_path / "late.jsonl", list(zip(sent(run)[1:], [None] * 4, strict=True))))
    assert sent(simulate(late, policy="auto", after_tool_results=6, max_tokens=500)) == sent(late)


def test_a_failed_result_is_not_reused(tmp_path):
    attempts = [*step(1, ("a", "Error: busy")), *step(2, ("a", "fine")), *step(3, ("a", "finer"))]
    simulation = simulate(record(tmp_path, [SYSTEM, USER, *attempts, ANSWER]), policy="ledger", reuse_results="*")
    assert [use.call.id for use in simulation.reused] == ["c3-0"]
    assert [use.call.id for use in simulation.stale] == ["c3-0"]


def test_reuse_does_not_outlast_its_question(tmp_path):
    again = {"role": "user", "content": "And now?"}
    first = [USER, *step(1, ("a", "old")), *step(2, ("a", "old")), ANSWER]
    conversation = [SYSTEM, *first, again, *step(3, ("a", "new")), ANSWER]
    simulation = simulate(record(tmp_path, conversation), policy="ledger", reuse_results="*")
    assert [use.call.id for use in simulation.reused] == ["c2-0"]
    assert simulation.stale == []


@pytest.mark.parametrize("sentence", ["[shortened: {keep:,} of {total:,} characters shown]", Wording().shortened])
def test_a_cut_of_exactly_half_teaches_the_right_wording(tmp_path, sentence):
    conversation = [SYSTEM, USER, *step(1, ("a", "0123456789abcdefghij")), *step(2, ("b", "b")), ANSWER]
    wording = Wording(shortened=sentence)
    run = record(tmp_path, conversation, wording=wording, policy="ledger", keep_result_chars=10)
    ledger = simulate(run, keep_result_chars=4).session.calls[-1].view.last.text
    assert sentence.format(keep=4, cut=16, total=20, tool="read") in ledger


@pytest.mark.parametrize("recorded", [{"policy": "full"}, {"policy": "auto", "after_tool_results": 3}])
@pytest.mark.parametrize("wanted", [{}, {"policy": "auto", "after_tool_results": 4}, {"policy": "ledger"}])
def test_a_callers_message_that_opens_like_a_ledger_is_a_message_like_any_other(tmp_path, recorded, wanted):
    own = {"role": "system", "content": 'Facts already gathered last week:\n- [1] read({"id": "z"}) = shelf two'}
    conversation = [own, *reading("abcde")]
    simulation = simulate(record(tmp_path, conversation, **recorded), **wanted)
    calls = sent(simulation)
    assert calls == [messages for messages, _ in exchanges(conversation, **(wanted or recorded))]
    assert all(messages[0] == own for messages in calls)
    assert not simulation.caveats


@reusing_a_folder
@given(
    agents.conversations(turns=3),
    st.sampled_from(
        [
            ("langchain", "langchain.clear", {"trigger": 500, "keep": 3}),
            ("langchain", "langchain.trim", {"max_tokens": 3000}),
            ("openai-agents", "openai-agents.trimmer", {"recent_turns": 1, "max_output_chars": 450}),
            ("strands", "strands.window", {"window_size": 8}),
            ("adk", "adk.filter", {"num_invocations_to_keep": 2}),
            ("agent-framework", "agent-framework.window", {"keep_last_groups": 4}),
            ("agent-framework", "agent-framework.selective", {"keep_last_tool_call_groups": 2}),
        ]
    ),
)
def test_a_frameworks_policy_is_detected_from_what_it_sent(tmp_path, conversation, case):
    harness, policy, values = case
    run = record(tmp_path, conversation, harness=harness, policy=policy, **values)
    assert detected(run).reproduced == detected(run).calls
    assert sent(simulate(run)) == sent(run)


def test_a_policy_is_detected_although_it_dropped_a_result_before_any_call_saw_it(tmp_path):
    parallel = step(9, *((name, document(name)) for name in "xyz"))
    conversation = [*reading("abcd")[:-1], *parallel, ANSWER]
    run = record(tmp_path, conversation, harness="langchain", policy="langchain.trim", max_tokens=1800)
    assert (detected(run).policy, detected(run).reproduced, detected(run).calls) == ("langchain.trim", 5, 6)
    assert 1800 in next(iter(detected(run).bounds.values()))
    assert "never held some results asked for at call 5" in simulate(run, policy="full").caveats[0]


@pytest.mark.parametrize("policy", policies())
def test_a_simulation_is_freed_without_the_collector(tmp_path, policy):
    """The commands turn the collector off, and `tune` makes dozens of simulations."""
    run = record(tmp_path, reading("abcdeafg"), policy="auto", after_tool_results=4)
    chosen = Settings(policies()[policy])
    assert Simulation(run, chosen, straight=True).totals.calls  # the first one also imports
    gc.collect()
    gc.disable()
    try:
        assert Simulation(run, chosen, straight=True).totals.calls
        assert gc.collect(0) == 0
    finally:
        gc.enable()


def test_a_marked_compaction_that_keeps_only_the_chat_is_no_fresh_start(tmp_path):
    first, again = reading("ab"), {"role": "user", "content": "And the red ones?"}
    run = load(write(tmp_path / "run.jsonl", [*exchanges(first), ([SYSTEM, USER, ANSWER, again], ANSWER)]))
    assert len(simulate(run, policy="full").session.calls[-1].view) == 4
    calls = (*run.session.calls[:-1], replace(run.session.calls[-1], compaction="It was compacted."))
    marked = Inspection(replace(run.session, calls=calls))
    assert len(simulate(marked, policy="full").session.calls[-1].view) == len(first) + 1


def test_a_simulated_offload_pays_for_its_tool(tmp_path):
    run = record(tmp_path, reading("a"))
    simulation = simulate(run, policy="offload")
    assert request_body(simulation.session.calls[0])["tools"][0]["function"]["name"] == "fetch_result"
    assert simulation.figures[0].input_tokens > run.figures[0].input_tokens + 30


def test_a_call_that_was_sent_no_messages_can_be_summarised(tmp_path):
    calls = [([{"role": "system", "content": document("rules")}], None), ([], ANSWER)]
    run = load(write(tmp_path / "run.jsonl", calls), harness="opencode")
    assert len(simulate(run, policy="opencode", **{"limit.context": 100}).session.calls) == 2


@pytest.mark.parametrize(
    "ending",
    [
        "\n\n[Result cut: showing 100 of , characters]",
        f" … [shortened: {'9' * 5000} characters; call read again]",
    ],
    ids=["no number", "an endless number"],
)
def test_a_marker_with_a_broken_number_is_plain_text(tmp_path, ending):
    conversation = [SYSTEM, USER, *step(0, ("a", document("a", 100) + ending)), *reading("bc")[2:]]
    run = record(tmp_path, conversation, policy="ledger", keep_result_chars=10_000)
    assert detected(run).reproduced == 4
    assert "showing 50 of" in sent(simulate(run, policy="full", max_result_chars=50))[-1][3]["content"]
