"""No model saw a rerun's requests, so what its replies do says nothing of them."""

from msgspec.structs import replace

from sessions import check
from sessions.analysis.inspection import Inspection
from sessions.diagnosis.findings import find
from tests.support.agents import reading, record


def replayed(run):
    return Inspection(replace(run.session, calls=tuple(replace(call, replayed=True) for call in run.session.calls)))


def test_repeats_of_a_result_that_is_now_in_view_are_no_loop(tmp_path):
    run = record(tmp_path, reading("abcabcabc")[:-1])
    assert find(run)[0].cause == "same_result"
    (finding,) = find(replayed(run))
    assert (finding.cause, finding.severity) == ("replayed_repeat", "hint")
    assert "--live-from 4" in finding.fix


def test_a_rerun_that_hides_more_than_its_baseline_fails_the_gate(tmp_path):
    baseline = record(tmp_path, reading("abcd"), model="gpt-4")
    assert check(replayed(baseline), baseline=baseline)["passed"]
    clearing = record(tmp_path, reading("abcd"), model="gpt-4", policy="clear", keep_results=2)
    assert check(clearing, baseline=baseline)["passed"]
    verdicts = check(replayed(clearing), baseline=baseline)["checks"]
    assert [each["text"][:39] for each in verdicts if not each["passed"]] == ["The rerun cuts or drops 2 more results,"]
