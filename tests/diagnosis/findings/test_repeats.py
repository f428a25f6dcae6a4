import pytest

from sessions import load
from sessions.simulation import simulate
from tests.support.agents import document, exchanges, reading, record, write
from tests.support.runs import causes, doing, found, problems

LOOPING = reading("abcababa")
READ = ("read", "a", document("a"))
FAIL = ("pay", "x", "Error: the card was declined")


def test_a_reread_names_its_calls_cause_cost_and_fix(tmp_path):
    run = record(tmp_path, reading("abaca"), policy="ledger", keep_result_chars=500, keep_repeats=False)
    (finding,) = found(run, "reread")
    assert (finding.severity, finding.calls, finding.evidence.item.label) == ("problem", (2, 4), "read(a)")
    assert (
        finding.explanation == "Calls 3 and 5 fetched read(a) again after the ledger cut it to 500 of 3,000 characters."
    )
    assert finding.cost.startswith("Re-reads took 2 of 6 calls")
    assert (finding.cause, finding.remedy.name) == ("result_cut", "KEEP_MORE_OF_EACH_RESULT")
    assert finding.cost_usd == pytest.approx(run.figures[2].cost_usd + run.figures[4].cost_usd)


@pytest.mark.parametrize(("policy", "verb"), [("clear", "cleared"), ("window", "dropped"), ("summarize", "replaced")])
def test_rereads_of_several_results_merge(tmp_path, policy, verb):
    run = record(tmp_path, LOOPING, policy=policy, keep_results=1, window_messages=2, trigger_tokens=1)
    (finding,) = found(run, "reread")
    assert finding.calls == (3, 4, 5, 6, 7)
    assert "read(a) and read(b) again after" in finding.explanation
    assert f"{verb} them" in finding.explanation


def test_a_reread_that_settings_make_needless_is_no_loop(tmp_path):
    run = record(tmp_path, LOOPING, policy="clear", keep_results=1)
    assert problems(simulate(run, {"keep_results": 1})) == ["reread"]
    assert problems(simulate(run, {"policy": "full"})) == []
    assert found(simulate(run, {"policy": "full"}), "duplicate") == []


def test_a_repeat_in_full_view_is_a_loop_under_any_settings(tmp_path):
    run = record(tmp_path, LOOPING)
    assert found(run, "loop")[0].calls == (3, 4, 5, 6, 7)
    assert problems(run) == problems(simulate(run, {"policy": "clear", "keep_results": 1})) == ["loop"]


def test_a_loop_on_what_the_tool_cut_says_so(tmp_path):
    cut = ("read", "a", document("a") + "\n... [90 lines truncated] ...")
    assert "the tool left out 90 lines" in found(record(tmp_path, doing(cut, cut, cut)), "loop")[0].explanation


def test_retrying_a_failure_is_a_loop_however_it_is_worded(tmp_path):
    (finding,) = found(record(tmp_path, doing(*(("pay", "x", f"Error: declined, ref {n}") for n in range(4)))), "loop")
    assert (finding.severity, finding.calls) == ("problem", (1, 2, 3))


def test_one_retry_of_a_forgotten_failure_is_a_problem(tmp_path):
    run = record(tmp_path, doing(FAIL, READ, FAIL), policy="window", window_messages=2)
    (finding,) = found(run, "loop")
    assert finding.severity == "problem"
    assert "out of view" in finding.explanation


def test_a_loop_counts_even_if_an_edit_later_ends_it(tmp_path):
    run = record(tmp_path, doing(READ, READ, READ, ("edit", "a", "done"), ("read", "a", "new text")))
    assert problems(run) == ["loop"]


@pytest.mark.parametrize(
    "actions",
    [
        [*[("job", "7", "stage one")] * 4, ("job", "7", "finished")],
        [FAIL, FAIL, FAIL, ("pay", "x", "paid")],
        [each for n in range(4) for each in (("edit", f"line {n}", "done"), ("test", "all", f"Error: {n + 1} failed"))],
        [each for n in range(4) for each in (("click", "next", "ok"), ("read", "page", document(f"p{n}")))],
        [READ, "And again?", READ, "Once more?", READ],
    ],
    ids=["polling", "retry that works", "test after each edit", "paging", "new turns"],
)
def test_ordinary_repeats_are_not_findings(tmp_path, actions):
    run = record(tmp_path, doing(*actions))
    assert found(run, "loop") + found(run, "reread") == []


def test_polling_that_has_not_changed_yet_is_only_a_hint(tmp_path):
    (finding,) = found(record(tmp_path, doing(*[("job", "7", "still running")] * 5)), "loop")
    assert finding.severity == "hint"


def test_going_back_to_what_left_long_ago_is_ordinary(tmp_path):
    run = record(tmp_path, reading(["a", *map(str, range(35)), "a"], 300), policy="window", window_messages=2)
    assert found(run, "reread") == []


def test_reuse_that_would_hide_a_new_value_is_stale(tmp_path):
    run = record(tmp_path, doing(READ, ("job", "7", "running"), ("job", "7", "finished")))
    (finding,) = found(simulate(run, {"policy": "ledger", "reuse_results": ["*"]}), "stale_reuse")
    assert finding.calls == (2,)
    assert "job(7) where the tool really returned “finished”" in finding.explanation
    assert found(simulate(run, {"policy": "ledger", "reuse_results": ["read"]}), "stale_reuse") == []


def test_one_error_three_times_is_a_loop_whatever_the_arguments_and_whatever_comes_between(tmp_path):
    tries = [("pay", card, "Error: the balance is too low") for card in "xyz"]
    (finding,) = found(record(tmp_path, doing(tries[0], READ, tries[1], "Try the last card.", tries[2])), "loop")
    assert (finding.cause, finding.severity, finding.calls) == ("same_error", "problem", (2, 4))


def test_an_error_that_edits_cure_in_the_end_is_only_a_hint(tmp_path):
    tries = [each for n in range(3) for each in (("edit", f"line {n}", "done"), ("test", "all", "Error: 1 failed"))]
    run = record(tmp_path, doing(*tries, ("edit", "line 9", "done"), ("test", "all", "All passed")))
    assert [finding.severity for finding in found(run, "loop")] == ["hint"]


def test_timings_are_no_part_of_a_result_and_a_bad_exit_is_a_failure(tmp_path):
    builds = [("build", "all", f"Exit code: 2\nTook 0.{n}1 s\nno rule for all") for n in range(3)]
    assert causes(record(tmp_path, doing(*builds))) == ["same_error"]


def test_a_result_that_names_its_own_call_is_still_the_same(tmp_path):
    talk = doing(*[("read", "a", f"It is too large; see /saved/call-{n}-0.") for n in range(4)])
    for message in talk:
        for holder, key in [(message, "tool_call_id"), *((call, "id") for call in message.get("tool_calls", ()))]:
            if key in holder:
                holder[key] = holder[key].replace("c", "call-")
    assert causes(record(tmp_path, talk)) == ["same_result"]


def test_asking_again_for_a_cancelled_call_is_no_loop(tmp_path):
    cancelled = ("read", "a", "Error: Sibling tool call errored")
    assert causes(record(tmp_path, doing(cancelled, cancelled, cancelled, READ))) == []


def test_replies_rejected_one_after_another_are_a_loop(tmp_path):
    complaint = "Invalid format: give exactly one action, in a fence."
    assert causes(record(tmp_path, doing(complaint, complaint, complaint))) == ["replies_rejected"]
    assert causes(record(tmp_path, doing("Go on.", "Go on.", "Go on."))) == []


def numbered(first, last):
    return "\n".join(f"{n:6}\t{line}" for n, line in enumerate(document("a").splitlines(), 1) if first <= n <= last)


@pytest.mark.parametrize(
    ("later", "is_reread"),
    [
        ([("read", "a.py lines 10 to 30", numbered(10, 30))], True),
        ([("read", "a.py lines 50 to 70", numbered(50, 70))], False),
        ([("edit", "a.py", "done"), ("read", "a.py lines 10 to 30", numbered(10, 30))], False),
    ],
    ids=["the same lines", "other lines", "checking an edit"],
)
def test_a_reread_may_have_other_arguments(tmp_path, later, is_reread):
    start = "\n".join(document("a").splitlines()[:40])
    talk = doing(("read", "a.py", start), ("read", "b.py", document("b")), *later)
    run = record(tmp_path, talk, policy="clear", keep_results=1, trigger_tokens=1)
    assert [item.text for item in run.missed.values()] == ([start] if is_reread else [])
    assert len(found(run, "reread")) == is_reread
    assert found(simulate(run, {"policy": "full"}), "reread") == []


@pytest.mark.parametrize(("again", "expected"), [("ab", []), ("abc", ["result_dropped"])])
def test_a_reread_or_two_in_a_long_run_is_not_told(tmp_path, again, expected):
    run = record(tmp_path, reading(f"abcdefghijklmnopqrstuvw{again}", 300), policy="window", window_messages=4)
    assert (len(found(run, "reread")), causes(run)) == (1, expected)


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ('{{"hits": [], "request_id": "req_8f{n}k", "elapsed_ms": 1{n}}}', "same_result"),
        ('{{"error": "over quota", "timestamp": "2026-03-01T09:0{n}:00Z"}}', "same_error"),
    ],
)
def test_a_stamp_on_each_result_does_not_hide_a_loop(tmp_path, result, cause):
    run = record(tmp_path, doing(*(("search", "crates", result.format(n=n)) for n in range(4))))
    assert [(finding.cause, finding.severity) for finding in found(run, "loop")] == [(cause, "problem")]


def in_turns(folder, *conversations):
    """Agents with their own prompts, whose calls alternate in one log."""
    prompted = ([{"role": "system", "content": f"You are agent {n}."}, *own[1:]] for n, own in enumerate(conversations))
    calls = [call for turn in zip(*map(exchanges, prompted), strict=True) for call in turn]
    run = load(write(folder / "run.jsonl", calls))
    assert len(run.step_threads) == len(conversations)
    return run


@pytest.mark.parametrize(
    ("readings", "kinds"),
    [(["aa", "bb", "cc"], []), (["aab", "caa"], []), (["abcabc", "defghi"], ["loop"])],
    ids=["each repeats once at the same time", "each repeats the same call once", "one makes three repeats in a row"],
)
def test_repeats_are_counted_for_each_agent_apart(tmp_path, readings, kinds):
    assert problems(in_turns(tmp_path, *map(reading, readings))) == kinds


def test_a_call_made_until_it_worked_is_no_loop_though_another_agent_spoke_between(tmp_path):
    run = in_turns(tmp_path, doing(FAIL, FAIL, FAIL, ("pay", "x", "Paid.")), reading("abcd"))
    assert found(run, "loop") == []
