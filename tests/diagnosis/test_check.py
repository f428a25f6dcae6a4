import pytest
from msgspec.structs import replace

from sessions import load
from sessions.analysis.inspection import Inspection
from sessions.diagnosis.check import check
from tests.support.agents import TASK, exchanges, reading, record, write
from tests.support.chats import exchange
from tests.support.gemini_cli import short_chat
from tests.support.runs import logged

RULES = [{}, {"require": [TASK]}, {"max_input": 10**6}, {"max_total_input": 10**6}, {"max_cost": 5.0}]


def failures(run, **rules):
    return [verdict.text for verdict in check(run, **rules) if not verdict.passed]


def run_on(folder, *models, chars=3000):
    """Each call goes to the next of the models, round and round."""
    calls = enumerate(exchanges(reading("abc", chars)))
    lines = [exchange(sent, reply, model=models[n % len(models)]) for n, (sent, reply) in calls]
    for line in lines:
        del line["response"]["usage"]
    return logged(folder, lines)


@pytest.mark.parametrize("rules", RULES, ids=lambda rules: next(iter(rules), "problem"))
def test_no_rule_passes_when_calls_are_missing(tmp_path, rules):
    run = record(tmp_path, reading("abc"))
    assert failures(run, **rules) == []
    (text,) = failures(Inspection(replace(run.session, missing=("Line 9 could not be read.",))), **rules)
    assert "cannot be decided. Calls may be missing: Line 9 could not be read." in text


@pytest.mark.parametrize("rules", RULES, ids=lambda rules: next(iter(rules), "problem"))
def test_no_rule_passes_on_a_call_with_neither_messages_nor_usage(tmp_path, rules):
    session = record(tmp_path, reading("abc")).session
    blank = replace(session.calls[2], view=session.calls[2].view.first(0), view_missing=True)
    (text,) = failures(Inspection(replace(session, calls=(*session.calls[:2], blank, *session.calls[3:]))), **rules)
    assert "cannot be decided" in text


def test_a_cost_with_an_unpriced_part_does_not_pass(tmp_path):
    (text,) = failures(run_on(tmp_path, "gpt-5-mini", "home-made"), max_cost=5.0)
    assert "cannot be decided" in text


def test_a_baseline_holds_tokens(tmp_path):
    small, large = run_on(tmp_path, "home-made"), run_on(tmp_path, "home-made", chars=3600)
    assert [text.split(" went")[0] for text in failures(large, baseline=small)] == ["Input", "Peak input"]
    assert failures(large, baseline=small, tolerance=30) == failures(small, baseline=large) == []


def test_a_baseline_holds_cost(tmp_path):
    cheap, dear = run_on(tmp_path, "gpt-5-mini"), run_on(tmp_path, "gpt-5")
    assert [text.split(" went")[0] for text in failures(dear, baseline=cheap)] == ["Cost with the best-case cache"]
    assert failures(cheap, baseline=dear) == []


def test_a_run_with_no_price_does_not_pass_a_baseline_that_has_one(tmp_path):
    (text,) = failures(run_on(tmp_path, "home-made"), baseline=run_on(tmp_path, "gpt-5-mini"), tolerance=50)
    assert "cannot be compared" in text


def test_a_kind_asked_for_by_name_fails_on_a_minor_finding(tmp_path):
    run = record(tmp_path, reading("ab", 30_000))
    assert (len(failures(run, fail_on=["oversized_result"])), failures(run)) == (1, [])


def test_a_limit_does_not_pass_on_a_file_with_an_unreadable_line(tmp_path):
    path = write(tmp_path / "run.jsonl", exchanges(reading("abc")))
    lines = path.read_text().splitlines()
    path.write_text("\n".join([*lines[:2], lines[2][:50], *lines[3:], ""]))
    (text,) = failures(load(path), max_total_input=10**6)
    assert "cannot be decided" in text


def test_a_limit_does_not_pass_on_history_that_only_the_server_holds(tmp_path):
    request = {"model": "gpt-5-mini", "previous_response_id": "resp_1", "input": "And then?"}
    (text,) = failures(logged(tmp_path, [request]), max_input=10**6)
    assert "The input is unknown at call 1" in text


def test_a_phrase_that_may_be_in_an_unrecorded_part_is_not_said_to_be_unseen(tmp_path):
    (text,) = failures(load(short_chat().save(tmp_path)), require=["Never delete files"])
    assert text.startswith("This cannot be decided.")
    assert text.endswith("lacks the system prompt and the tool definitions.")
    request = {"model": "gpt-5-mini", "previous_response_id": "resp_1", "input": "And then?"}
    assert "lacks part of the context of call 1" in failures(logged(tmp_path, [request]), require=["Never"])[0]
    assert failures(record(tmp_path, reading("ab")), require=["Never"]) == ["“Never” was never in view."]
