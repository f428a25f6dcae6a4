from sessions import load
from sessions.simulation import simulate
from tests.support.agents import TASK, USER, document, exchanges, reading, record, write
from tests.support.runs import doing, found, problems

READS = [("read", name, document(name)) for name in "abc"]
USES_ID = doing(("read", "orders", document("orders") + " A-4471"), *READS, answer="It is A-4471.")


def test_a_trimmed_question_is_a_lost_task(tmp_path):
    calls = [
        ([m for m in sent if n < 3 or m != USER], reply) for n, (sent, reply) in enumerate(exchanges(reading("abcd")))
    ]
    (finding,) = found(load(write(tmp_path / "run.jsonl", calls)), "lost_task")
    assert (finding.severity, finding.calls, finding.evidence.phrase) == ("problem", (3, 4), TASK)


def test_a_value_used_unseen_is_a_lost_fact(tmp_path):
    (finding,) = found(record(tmp_path, USES_ID, policy="ledger"), "lost_fact")
    assert (finding.severity, finding.calls) == ("problem", (4,))
    assert finding.explanation == "At call 5, the id “A-4471” from read(orders) was out of view when needed."


def test_a_simulation_says_what_would_be_lost_or_at_risk(tmp_path):
    run = record(tmp_path, USES_ID)
    assert problems(run) == []
    assert problems(simulate(run, {"policy": "clear"})) == ["lost_fact"]
    (finding,) = found(simulate(run, {"policy": "summarize", "trigger_tokens": 100}), "lost_fact")
    assert finding.severity == "hint"
    assert "would be at risk" in finding.explanation


def test_earlier_words_left_to_a_real_summary_are_a_hint(tmp_path):
    run = record(tmp_path, doing("Card only.", *READS), policy="summarize", trigger_tokens=100, keep_results=1)
    (finding,) = found(run, "lost_fact")
    assert finding.severity == "hint"
    assert TASK in finding.explanation


def test_a_piece_of_a_secret_is_not_quoted(tmp_path):
    talk = doing(("read", "env", "URL=postgres://app:hunter2024@db/shop"), *READS, answer="It is hunter2024.")
    (finding,) = found(record(tmp_path, talk, policy="clear"), "lost_fact")
    assert "an id from read(env)" in finding.explanation
