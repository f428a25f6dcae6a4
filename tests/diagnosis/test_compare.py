from sessions import load, simulate
from sessions.diagnosis.check import check
from sessions.diagnosis.compare import compare
from tests.support.agents import exchanges, reading, record, write

LATE = "a line 70:"


def looping(folder):
    return record(folder, reading("abcababa"), policy="auto", after_tool_results=3, keep_repeats=False)


def test_a_comparison_says_where_runs_part(tmp_path):
    run = record(tmp_path, reading("abcd"))
    assert compare(run, simulate(run, policy="full")).parted is None
    cleared = compare(run, simulate(run, policy="clear", keep_results=2), [LATE])
    assert (cleared.parted, cleared.b.lost[LATE]) == (3, [3, 4])
    assert "message 4 is a tool result of 3,000 characters in A" in cleared.difference


def test_a_comparison_aligns_calls_by_what_they_did(tmp_path):
    comparison = compare(record(tmp_path, reading("abc")), record(tmp_path, reading("axbc")))
    assert comparison.pairs == [(0, 0), (None, 1), (1, 2), (2, 3), (3, 4)]
    assert comparison.difference.endswith("A asks for read(b) and B for read(x).")


def passed(run, **rules):
    return all(verdict.passed for verdict in check(run, **rules))


def test_a_required_phrase_fails_even_if_a_reread_brought_it_back(tmp_path):
    run = looping(tmp_path)
    assert run.watch(LATE)[-1] == "seen"
    assert not passed(run, require=[LATE])
    assert passed(simulate(run, policy="full"), require=[LATE])
    assert not passed(run, require=["never said"])


def test_limits_and_baselines(tmp_path):
    good, bad = record(tmp_path, reading("abc")), looping(tmp_path)
    peak, cost = good.totals.peak_input_tokens, good.totals.cost_usd
    assert passed(good)
    assert passed(good, max_input=peak, max_cost=cost, baseline=good, fail_on=["reread"])
    assert not any(
        [passed(good, max_input=peak - 1), passed(good, max_cost=cost / 2), passed(good, max_total_input=peak)]
    )
    assert not any([passed(bad), passed(bad, fail_on=["reread"]), passed(bad, baseline=good)])


def test_an_unknown_cost_passes_no_limit(tmp_path):
    run = load(write(tmp_path / "run.jsonl", exchanges(reading("a")), model="homemade-7b"))
    assert not passed(run, max_cost=1000)
