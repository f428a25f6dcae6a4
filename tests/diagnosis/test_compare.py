from msgspec.structs import replace

from sessions import Reading, compare, simulate
from tests.support.agents import reading, record


def test_a_summary_call_is_never_paired_with_a_step(tmp_path):
    plain = record(tmp_path, reading("ab", 100))
    *steps, last = plain.session.calls
    summary = replace(last, purpose="summary", thread="summary")
    summarised = Reading().inspect(replace(plain.session, calls=(*steps, summary, last)))
    pairs = [[side and side["index"] for side in pair.values()] for pair in compare(plain, summarised)["calls"]]
    assert pairs == [[1, 1], [2, 2], [None, 3], [3, 4]]


def test_a_later_loss_is_told_beside_an_early_difference(tmp_path):
    conversation = reading("abc")
    cleared = simulate(record(tmp_path, conversation), policy="clear", keep_results=1, trigger_tokens=0)
    conversation[0] = {"role": "system", "content": "Be brief."}
    difference = compare(cleared, record(tmp_path, conversation))["difference"]
    assert difference.startswith("They part at call 1:")
    assert difference.endswith("At call 3, 1 result is cut or gone in A and 0 in B.")


def test_the_calls_before_two_runs_part_are_paired_with_each_other(tmp_path):
    data = compare(record(tmp_path, reading("ababab", 100)), record(tmp_path, reading("ab", 100)))
    pairs = [[side and side["index"] for side in pair.values()] for pair in data["calls"]]
    assert data["parted_at"] == 3
    assert pairs == [[1, 1], [2, 2], [3, None], [4, None], [5, None], [6, None], [7, 3]]


def test_a_failing_run_and_its_cure_are_compared_by_the_facts_that_they_lost(tmp_path):
    failing = record(tmp_path, reading("abcabc"), policy="ledger", keep_result_chars=60)
    data = compare(failing, record(tmp_path, reading("abc")))
    assert ["needed facts lost", str(data["a"]["facts_lost"]), "none", ""] in data["table"]
    assert data["a"]["facts_lost"] == data["a"]["facts_needed"] - data["a"]["facts_kept"] > 0
