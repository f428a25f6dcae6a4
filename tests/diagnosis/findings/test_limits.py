import pytest

from sessions import load
from sessions.analysis.inspection import Inspection
from sessions.diagnosis.findings import find
from sessions.diagnosis.remedies import fix_for
from sessions.metering.meter import Meter
from sessions.metering.prices import Price, Pricing
from sessions.remedy import Remedy
from sessions.simulation import simulate
from tests.support import chats
from tests.support.agents import SYSTEM, USER, exchanges, reading, record, step, write
from tests.support.runs import causes, doing, found, logged, problems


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
    assert causes(run) == ["window_full"]
    assert [finding.minor for finding in found(run, "no_answer")] == [True]


@pytest.mark.parametrize(("names", "severity"), [("abcd", "hint"), ("ababab", "problem")])
def test_a_log_that_stops_is_a_problem_only_in_a_loop(tmp_path, names, severity):
    run = load(write(tmp_path / "run.jsonl", exchanges(reading(names))[:-1]))
    assert [finding.severity for finding in found(run, "no_answer")] == [severity]


def test_a_log_without_replies_says_nothing_of_the_answer(tmp_path):
    calls = [(sent, None) for sent, _ in exchanges(reading("abcd"))]
    assert found(load(write(tmp_path / "run.jsonl", calls)), "no_answer") == []


def ending(finish_reason, reply):
    line = chats.exchange([USER], reply)
    line["response"]["choices"][0]["finish_reason"] = finish_reason
    return line


@pytest.mark.parametrize(("reason", "cause"), [("length", "output_limit"), ("content_filter", "refusal")])
def test_a_last_reply_that_stops_short_is_the_one_problem(tmp_path, reason, cause):
    run = logged(tmp_path, [ending(reason, chats.says("The blue crates are on"))])
    assert (causes(run), problems(run)) == ([cause], ["cut_reply"])


def test_a_tool_call_cut_by_the_output_limit_explains_its_errors(tmp_path):
    calls = exchanges(doing(*[("write", "notes", "Error: the content is missing")] * 3))
    lines = [ending("length" if reply.get("tool_calls") else "stop", reply) for _, reply in calls]
    for line, (sent, _) in zip(lines, calls, strict=True):
        line["request"]["messages"] = sent
    (finding,) = find(logged(tmp_path, lines))
    assert (finding.cause, finding.calls) == ("output_limit", (0, 1, 2))
    assert "in the middle of a call to write" in finding.explanation


def test_a_hand_off_is_an_ending_even_after_a_loop(tmp_path):
    talk = doing(*[("book", "1", "Error: sold out")] * 3, ("transfer_to_human", "now", "done"))
    assert problems(load(write(tmp_path / "run.jsonl", exchanges(talk)[:-1]))) == ["loop"]


def with_window(run, window):
    return Inspection(run.session, Meter(Pricing({"gpt-5-mini": Price(1, 1, window=window)})))


def test_a_window_that_fills_and_is_compacted_is_no_finding(tmp_path):
    run = record(tmp_path, reading("abcdefg"), policy="summarize", trigger_tokens=4000, keep_results=1)
    run = with_window(run, run.totals.peak_input_tokens + 10)
    assert [finding.minor for finding in found(run, "near_window")] == [True]


def test_a_simulation_says_which_calls_would_not_fit(tmp_path):
    run = record(tmp_path, reading("abcdef"), policy="clear", keep_results=1, trigger_tokens=1)
    (finding,) = found(simulate(with_window(run, 4000), {"policy": "full"}), "near_window")
    assert finding.severity == "problem"
    assert finding.cost.startswith("The provider would refuse calls")


def test_summaries_that_free_little(tmp_path):
    run = record(tmp_path, reading("abcdefghij"), policy="summarize", trigger_tokens=100, keep_results=6)
    assert [finding.severity for finding in found(run, "weak_compaction")] == ["hint"]
    assert problems(with_window(run, run.totals.peak_input_tokens + 500)) == ["weak_compaction"]


def test_a_request_that_the_server_cut_is_a_problem(tmp_path):
    lines = [chats.exchange(sent, reply, model="llama3") for sent, reply in exchanges(reading("abcde", 6000))]
    for line, tokens in zip(lines, (60, 1900, 3800, 4096, 4096, 4096), strict=True):
        line["response"]["usage"]["prompt_tokens"] = tokens
    run = logged(tmp_path, lines)
    assert causes(run) == ["server_cut"]
    assert "it read 4,096" in find(run)[0].explanation


def test_compacting_earlier_never_raises_a_trigger_of_zero(tmp_path):
    run = simulate(record(tmp_path, reading("abcdefgh")), {"policy": "clear", "keep_results": 8, "trigger_tokens": 0})
    changes = fix_for(run, Remedy.COMPACT_EARLIER).changes
    assert changes["keep_results"] < 8
    assert "trigger_tokens" not in changes
