import pytest

from sessions import load
from sessions.analysis.inspection import Inspection
from sessions.metering.meter import Meter
from sessions.metering.prices import Price, Pricing
from tests.support.agents import SYSTEM, USER, exchanges, reading, record, step, write
from tests.support.runs import found, logged, problems


@pytest.mark.parametrize(("kept", "words"), [(0, "read(a) without its result"), (1, "result of a tool without")])
def test_half_an_exchange_is_an_orphan(tmp_path, kept, words):
    run = logged(tmp_path, [{"model": "gpt-5-mini", "messages": [SYSTEM, step(0, ("a", "text"))[kept], USER]}])
    (finding,) = found(run, "orphan_tool_message")
    assert words in finding.explanation


@pytest.mark.parametrize(
    ("share", "severities"), [(0.5, []), (0.85, ["hint"]), (0.97, ["problem"]), (1.5, ["problem"])]
)
def test_nearness_to_the_window(tmp_path, share, severities):
    run = record(tmp_path, reading("abc"))
    price = Price(1, 1, window=round(run.totals.peak_input_tokens / share))
    findings = found(Inspection(run.session, Meter(Pricing({"gpt-5-mini": price}))), "near_window")
    assert [finding.severity for finding in findings] == severities
    assert all("tool results" in finding.explanation for finding in findings)


def test_a_request_refused_as_too_long_ends_the_run(tmp_path):
    error = {"error": {"message": "This model's maximum context length is 8192 tokens."}}
    run = logged(tmp_path, [{"request": {"model": "home-made", "messages": [USER]}, "status": 400, "response": error}])
    assert problems(run) == ["near_window", "no_answer"]


@pytest.mark.parametrize(("names", "severity"), [("abcd", "hint"), ("ababab", "problem")])
def test_a_log_that_stops_is_a_problem_only_in_a_loop(tmp_path, names, severity):
    run = load(write(tmp_path / "run.jsonl", exchanges(reading(names))[:-1]))
    assert [finding.severity for finding in found(run, "no_answer")] == [severity]


def test_a_log_without_replies_says_nothing_of_the_answer(tmp_path):
    calls = [(sent, None) for sent, _ in exchanges(reading("abcd"))]
    assert found(load(write(tmp_path / "run.jsonl", calls)), "no_answer") == []
