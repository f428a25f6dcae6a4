import pytest

import sessions
from sessions import load
from sessions.diagnosis.findings import find
from sessions.simulation import simulate
from tests.support import agents
from tests.support.agents import TASK, USER, document, exchanges, reading, record, write
from tests.support.runs import causes, doing, found, problems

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


RULE = "Never ship on a Sunday."
CHAT = doing(RULE, "And shelf two?", "And shelf three?", "And shelf four?", "And shelf five?")


def without_messages(folder, talk, drop, put=()):
    """A run whose requests, from the fourth on, have `put` in the place of the messages that `drop` picks."""
    calls = exchanges(talk)
    for sent, _ in calls[3:]:
        first = next(n for n, message in enumerate(sent) if drop(message))
        sent[first:] = [*put, *(message for message in sent[first:] if not drop(message))]
    return load(write(folder / "run.jsonl", calls))


@pytest.mark.parametrize("rule", [RULE, "Tidy the yard, but don't move the ladder.", "You must ask before you order."])
def test_a_standing_instruction_gone_with_nothing_in_its_place_is_a_problem(tmp_path, rule):
    talk = doing(rule, *(f"And shelf {n}?" for n in range(4)))
    run = without_messages(tmp_path, talk, lambda message: message["content"] == rule)
    (finding,) = find(run)
    assert (finding.cause, finding.severity, finding.calls) == ("instruction_dropped", "problem", (3, 4, 5))
    assert rule in finding.explanation


@pytest.mark.parametrize(
    ("summary", "expected"),
    [("They do not ship on Sundays, never.", []), ("Shelves came up.", ["instruction_dropped"])],
)
def test_a_real_summary_is_read_for_the_instruction(tmp_path, summary, expected):
    put = [{"role": "user", "content": f"Here is a summary of the conversation to date:\n\n{summary}"}]
    assert causes(without_messages(tmp_path, CHAT, lambda message: message["content"] == RULE, put)) == expected


def test_old_turns_of_a_chat_may_go(tmp_path):
    run = record(tmp_path, doing(*(f"And shelf {n}?" for n in range(9))))
    assert find(simulate(run, {"policy": "window", "window_messages": 6})) == []


def test_a_dropped_system_prompt_is_a_problem(tmp_path):
    (finding,) = find(without_messages(tmp_path, reading("abcd"), lambda message: message["role"] == "system"))
    assert (finding.cause, finding.severity, finding.calls) == ("system_dropped", "problem", (3, 4))


def test_a_piece_of_a_secret_is_not_quoted(tmp_path):
    talk = doing(("read", "env", "URL=postgres://app:hunter2024@db/shop"), *READS, answer="It is hunter2024.")
    (finding,) = found(record(tmp_path, talk, policy="clear"), "lost_fact")
    assert "the id “…” from read(env)" in finding.explanation


@pytest.mark.parametrize(("said", "expected"), [("My van takes six crates.", ["fact_dropped"]), ("Count them.", [])])
def test_the_turn_before_is_missed_only_if_it_told_something(tmp_path, said, expected):
    talk = doing("Hello.", said, "How many trips?")
    assert causes(without_messages(tmp_path, talk, lambda message: message["content"] == said)) == expected


def test_a_run_that_dies_rereading_has_that_as_its_first_finding(tmp_path):
    talk = reading("abcababab")[:-2]
    talk[1] = {"role": "user", "content": f"{TASK} {RULE}"}
    calls = exchanges(talk)
    summary = {"role": "user", "content": f"Here is a summary of the conversation to date:\n\n{TASK}"}
    for sent, _ in calls[2:]:
        sent[1:-2] = [summary]
    run = load(write(tmp_path / "run.jsonl", calls))
    assert causes(run)[:3] == ["result_dropped", "instruction_dropped", "stopped"]


@pytest.mark.parametrize(
    "words", ["I am allergic to peanuts.", "It is late, so always be brief.", "Remember that I fly."]
)
def test_a_rule_is_known_in_other_words_too(tmp_path, words):
    turns = [({"role": "user", "content": text}, agents.ANSWER) for text in (words, "Two?", "Three?", "Four?", "Five?")]
    conversation = [agents.SYSTEM, *(message for turn in turns for message in turn)]
    run = agents.record(tmp_path, conversation, policy="adk.filter", num_invocations_to_keep=2)
    assert [(finding.cause, finding.severity) for finding in find(run)] == [("instruction_dropped", "problem")]


def test_a_model_that_says_it_forgot_is_believed_only_if_something_was_dropped(tmp_path):
    conversation = [*agents.reading("abc")[:-1], {"role": "assistant", "content": "Sorry, I no longer have the code."}]
    assert find(agents.record(tmp_path, conversation)) == []
    run = agents.record(tmp_path, conversation, harness="langchain", policy="langchain.clear", trigger=0, keep=1)
    (finding,) = find(run)
    assert (finding.cause, finding.severity) == ("said_forgotten", "problem")
    assert "read(b) and read(a)" in finding.text
    assert find(sessions.simulate(run, **finding.changes)) == []


HOTELS = [f"Find a hotel in {city}." for city in ("Lyon", "Turin", "Graz", "Brno", "Gdansk")]


def short_memory(folder, *said):
    turns = [({"role": "user", "content": text}, agents.ANSWER) for text in said]
    conversation = [agents.SYSTEM, *(message for turn in turns for message in turn)]
    return record(folder, conversation, harness="adk", policy="adk.filter", num_invocations_to_keep=3)


@pytest.mark.parametrize(
    "words",
    [
        "Please stick to step-free places for this trip.",
        "My mother is coming along and she uses a wheelchair.",
        "Could you keep it under 100 a night?",
        "What is there to see? Stairs are a problem, by the way.",
        "Vegetarian only.",
        "Find a hotel in Lille that takes large dogs.",
        "Bitte nur Häuser ohne Treppen.",
        "请只推荐有无障碍设施的酒店。",
    ],
)
def test_the_users_words_are_missed_however_they_are_put(tmp_path, words):
    run = short_memory(tmp_path, words, *HOTELS)
    (finding,) = find(run)
    assert (finding.cause, finding.severity, finding.calls) == ("message_dropped", "hint", (3, 4, 5))
    assert f"“{words}” was out of view" in finding.explanation
    assert find(simulate(run, finding.changes)) == []


def test_greetings_questions_and_requests_like_the_latest_are_not_missed(tmp_path):
    assert find(short_memory(tmp_path, "Hello!", "yes, go on", "Which airport is nearest?", *HOTELS)) == []


WISH = "Please stick to step-free places."


@pytest.mark.parametrize(
    "stand_in",
    [
        {"role": "user", "content": "Here is a summary of the conversation to date:\n\nHotels came up."},
        {"role": "system", "content": f"The user said: {WISH}"},
    ],
)
def test_words_that_something_stands_for_are_not_missed(tmp_path, stand_in):
    run = without_messages(tmp_path, doing(WISH, *HOTELS), lambda message: message["content"] == WISH, [stand_in])
    assert causes(run) == []


def test_a_simulation_tells_of_the_words_that_it_would_drop(tmp_path):
    run = record(tmp_path, doing(WISH, *HOTELS))
    (finding,) = find(simulate(run, {"policy": "adk.filter", "num_invocations_to_keep": 3}))
    assert f"“{WISH}” would be out of view" in finding.explanation
