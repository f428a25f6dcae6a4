import pytest

from sessions import ContextCompaction, InputError, load, simulate
from sessions.diagnosis.check import check
from sessions.diagnosis.compare import compare
from sessions.diagnosis.snippets import snippets
from sessions.diagnosis.tune import tune
from sessions.policies import Settings
from tests.support.agents import exchanges, reading, record, write

LATE = "a line 70:"


def looping(folder):
    return record(folder, reading("abcababa"), policy="auto", after_tool_results=3, keep_repeats=False)


def test_advice_for_a_loop_makes_every_reread_needless(tmp_path):
    run = looping(tmp_path)
    tuning = tune(run)
    assert tuning.best.ok
    assert not tuning.recorded.ok
    assert simulate(run, tuning.best.settings).needless == set(run.rereads.values())
    assert tuning.advice.startswith("No compaction is best")


def test_compaction_wins_when_old_results_are_never_needed_and_a_watch_changes_that(tmp_path):
    run = load(write(tmp_path / "run.jsonl", exchanges(reading(["a", *map(str, range(40))])), model="gpt-4o"))
    steps = []
    free = tune(run, progress=lambda done, total: steps.append(done / total))
    assert free.best.cost_usd < free.recorded.cost_usd / 2
    assert steps == sorted(steps)
    assert steps[-1] == 1
    assert simulate(run, tune(run, [LATE]).best.settings).watch(LATE)[-1] == "seen"


def test_advice_fits_the_window(tmp_path):
    run = load(write(tmp_path / "run.jsonl", exchanges(reading("abcdefghijklmn")), model="gpt-4"))
    tuning = tune(run)
    assert not tuning.recorded.fits
    assert tuning.best.peak < 8192


def test_a_phrase_that_is_nowhere_is_refused(tmp_path):
    with pytest.raises(InputError, match="nowhere"):
        tune(looping(tmp_path), ["zebra"])


@pytest.mark.parametrize(
    "settings", [Settings(policy="clear", keep_results=5), Settings(keep_result_chars=9000, reuse_results=["read"])]
)
def test_our_snippet_gives_the_settings_back(settings):
    names = {"ContextCompaction": ContextCompaction, "build_agent": lambda _, context_compaction: context_compaction}
    assert eval(snippets(settings)["ctxinspect"], names) == settings


def test_a_threshold_that_promptise_cannot_reach_is_flagged():
    assert "never fires" in snippets(Settings(after_tool_results=60))["Promptise"]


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
