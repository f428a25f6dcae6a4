import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions import load
from sessions.analysis.facts import fates, in_view, needed
from sessions.analysis.mentions import Finder, instructions, values
from sessions.analysis.ranges import spans_where, without
from sessions.simulation import simulate
from tests.support.agents import TASK, conversations, document, exchanges, record, settings, write
from tests.support.runs import doing

ORDER = (
    document("orders", 2500) + '\n{"order": "A-4471", "cents": 2915, "at": "2026-03-01T09:15:02.120Z"} see src/pay.py.'
)
STEPS = [("read", "orders", ORDER), *(("read", name, document(name)) for name in "abc")]
REFUND = doing(*STEPS, answer="Refund 2915 for A-4471, paid at 09:15:02 (/repo/src/pay.py). Ticket Z-990.")


def states(inspection):
    facts = needed(inspection)
    return {fact.text: fate.state for fact, fate in zip(facts, fates(inspection, facts), strict=True)}


def test_values_count_when_the_model_uses_them_from_a_result(tmp_path):
    facts = needed(record(tmp_path, REFUND))
    assert {(fact.kind, fact.text, fact.call) for fact in facts} == {
        ("task", TASK, 0),
        ("number", "2915", 4),
        ("id", "A-4471", 4),
        ("timestamp", "09:15:02", 4),
        ("path", "pay.py", 4),
    }
    assert all(fact.item.text.startswith(fact.text, fact.start) for fact in facts)


def test_what_the_user_or_the_model_said_first_is_not_from_a_result(tmp_path):
    talk = doing("It is order A-4471.", ("read", "B-1234", "B-1234 and A-4471 are open"), answer="A-4471, B-1234")
    assert {fact.kind for fact in needed(record(tmp_path, talk))} == {"task", "user"}


def test_a_log_of_requests_alone_shows_uses_in_the_next_request(tmp_path):
    talk = doing(("read", "orders", ORDER), ("refund", "A-4471", "done"))
    run = load(write(tmp_path / "run.jsonl", [(sent, None) for sent, _ in exchanges(talk)]))
    assert [(fact.text, fact.call) for fact in needed(run)[1:]] == [("A-4471", 1)]


@pytest.mark.parametrize(
    ("changes", "state"),
    [
        ({"policy": "full"}, "in view"),
        ({"policy": "ledger", "keep_result_chars": 2000}, "lost"),
        ({"policy": "ledger", "keep_result_chars": 3000}, "in view"),
        ({"policy": "clear", "keep_results": 3}, "lost"),
        ({"policy": "summarize", "trigger_tokens": 100, "keep_results": 1}, "at risk"),
    ],
)
def test_settings_decide_a_fact_s_fate(tmp_path, changes, state):
    seen = states(simulate(record(tmp_path, REFUND), changes))
    assert (seen[TASK], seen["A-4471"]) == ("in view", state)


def test_a_fact_is_in_view_wherever_its_text_is(tmp_path):
    run = record(tmp_path, doing(*STEPS, ("read", "mail", "About A-4471."), answer="A-4471, 2915"))
    seen = states(simulate(run, {"policy": "clear", "keep_results": 1}))
    assert (seen["A-4471"], seen["2915"]) == ("in view", "lost")


def test_a_facts_list_keeps_the_user_s_words_and_failures(tmp_path):
    run = record(tmp_path, doing("Card only.", ("pay", "x", "Error: opted out"), *STEPS, "Go on.", *STEPS[1:]))
    assert [fact.kind for fact in needed(run)].count("failure") == 1
    assert not all(in_view(simulate(run, {"policy": "window", "window_messages": 2}), needed(run)))
    assert all(in_view(simulate(run, {"policy": "window", "window_messages": 2, "keep_facts": True}), needed(run)))


@given(conversations(), settings("full", "auto", "ledger", "scoped", "clear", "window", "offload", "facts"))
def test_in_view_agrees_with_reading_each_view(tmp_path_factory, conversation, chosen):
    run = record(tmp_path_factory.mktemp("run"), conversation)
    simulation, facts = simulate(run, chosen), needed(run)
    texts = ["\n".join(message.text for message in call.view) for call in simulation.session.calls]
    expected = [all(fact.text in texts[position] for span in fact.spans for position in span) for fact in facts]
    assert in_view(simulation, facts) == expected


def test_common_words_and_round_numbers_are_not_values():
    assert list(values("In 2026 we read 10000 lines of utf-8, e.g. and/or 12 of them, in 250ms with sha256.")) == []


def test_a_phrase_is_found_whole_and_however_it_is_spaced():
    finder = Finder(["A-44", "keep  it\nshort", "日本語"])
    assert finder.within("A-4471, keep it") == []
    assert set(finder.within('"x\\nA-44." Please keep it short: 日本語')) == {"A-44", "keep  it\nshort", "日本語"}


@given(st.lists(st.tuples(st.booleans(), st.booleans())))
def test_spans_subtract_as_sets_do(flags):
    a, b = (spans_where(((n, pair[side]) for n, pair in enumerate(flags)), len(flags)) for side in (0, 1))
    assert [n for span in without(a, b) for n in span] == [n for n, (x, y) in enumerate(flags) if x and not y]


def test_guessable_values_are_not_facts():
    assert list(values("See example.com, key.lower, console.log, README.md, /dev/null, v1.2.3 and port 8080.")) == []


def test_a_failure_is_needed_only_until_its_tool_succeeds(tmp_path):
    run = record(tmp_path, doing(("read", "ordrs", "Error: no such file"), *STEPS))
    assert [fact.spans for fact in needed(run) if fact.kind == "failure"] == [[range(1, 2)]]


def test_an_old_turn_is_needed_only_for_its_instructions_and_the_values_used(tmp_path):
    talk = doing("Always use metres. My order is A-4471.", *(f"And shelf {n}?" for n in range(5)), answer="A-4471")
    last = len(exchanges(talk)) - 1
    facts = {(fact.kind, fact.text) for fact in needed(record(tmp_path, talk)) if last in fact.spans[-1]}
    recent = {("user", "And shelf 2?"), ("user", "And shelf 3?"), ("task", "And shelf 4?")}
    assert facts == {("instruction", "Always use metres."), ("id", "A-4471"), *recent}


def test_instructions_are_told_from_remarks():
    rules = ["Never touch prod.", "Prices must be in euros.", "Please don't push.", "It has to be step-free."]
    remarks = ["I never got it.", "Must it be blue?", "There must be a way.", "Don't worry.", "Never mind."]
    assert [text for text, _ in instructions(" ".join(remarks + rules))] == rules
