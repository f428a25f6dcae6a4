"""What each policy sends at the last three calls of one conversation, written out by hand."""

import json

import pytest

from tests.support.agents import SYSTEM, document, exchanges, step


def said(role, text):
    return {"role": role, "content": text}


def reads(number, *names):
    return step(number, *((name, document(name, 400)) for name in names))


CONVERSATION = [
    *(SYSTEM, said("user", "Q1"), *reads(1, "a"), *reads(2, "b"), said("assistant", "R1")),
    *(said("user", "Q2"), *reads(3, "c", "d"), *reads(4, "e"), said("assistant", "R2")),
]
"""A result is about 105 approximate tokens, and a reply that asks for one about 25."""


def word(message):
    """ "AB" asks for documents a and b; "a" is the whole of one, "a-" less of it; "<…>" is what a policy wrote."""
    if calls := message.get("tool_calls"):
        return "".join(json.loads(call["function"]["arguments"])["id"] for call in calls).upper()
    if message["role"] == "tool":
        name = next(each for each in CONVERSATION if each.get("tool_call_id") == message["tool_call_id"])["content"][0]
        return name if message["content"] == document(name, 400) else f"{name}-"
    if message == SYSTEM:
        return "S"
    return message["content"] if message in CONVERSATION else f"<{message['content'].split()[0]}>"


FIRST = "S Q1 A a B b R1"
CASES = [
    ("full", {}, f"{FIRST} Q2 | {FIRST} Q2 CD c d | {FIRST} Q2 CD c d E e"),
    ("scoped", {}, "<Earlier> S Q2 | <Earlier> S Q2 CD c d | <Earlier> S Q2 CD c d E e"),
    ("ledger", {}, "<Earlier> S Q2 | <Earlier> S Q2 CD c d | <Earlier> S Q2 E e <Facts>"),
    ("auto", {"after_tool_results": 3}, f"{FIRST} Q2 | {FIRST} Q2 CD c d | <Earlier> S Q2 E e <Facts>"),
    ("window", {"window_messages": 3}, "S Q1 R1 Q2 | S Q2 CD c d | S Q2 E e"),
    ("facts", {"keep_results": 1}, "S Q2 <Standing> | S Q2 CD c d <Standing> | S Q2 E e <Standing>"),
    (
        "clear",
        {"keep_results": 2},
        f"{FIRST} Q2 | S Q1 A a- B b- R1 Q2 CD c d | S Q1 A a- B b- R1 Q2 CD c- d E e",
    ),
    (
        "offload",
        {"keep_results": 3, "keep_result_chars": 100},
        f"{FIRST} Q2 | S Q1 A a- B b R1 Q2 CD c d | S Q1 A a- B b- R1 Q2 CD c d E e",
    ),
    (
        "summarize",
        {"trigger_tokens": 600, "keep_results": 1},
        f"{FIRST} Q2 | {FIRST} Q2 CD c d | S <Summary> Q2 E e",
    ),
    (
        "langchain.clear",
        {"trigger": 600, "keep": 1},
        f"{FIRST} Q2 | {FIRST} Q2 CD c d | S Q1 A a- B b- R1 Q2 CD c- d- E e",
    ),
    (
        "langchain.clear",
        {"trigger": 600, "keep": 1, "clear_at_least": 150},
        f"{FIRST} Q2 | {FIRST} Q2 CD c d | S Q1 A a- B b- R1 Q2 CD c d E e",
    ),
    (
        "langchain.summarize",  # it drops the question, and moves the cut back to keep a result with its call
        {"trigger": 450, "keep": 1},
        f"{FIRST} Q2 | S <Here> CD c d | S <Here> CD c d E e",
    ),
    (
        "langchain.summarize-messages",
        {"trigger": 8, "keep": 4},
        f"{FIRST} Q2 | S <Here> Q2 CD c d | S <Here> Q2 CD c d E e",
    ),
    (
        "langchain.summarize-tokens",
        {"trigger": 600, "keep": 150},
        f"{FIRST} Q2 | {FIRST} Q2 CD c d | S <Here> E e",
    ),
    (
        "langchain.both-messages",
        {"trigger": 8, "keep": 4, "clear_trigger": 0, "clear_keep": 1},
        "S Q1 A a- B b R1 Q2 | S <Here> Q2 CD c- d | S <Here> Q2 CD c- d- E e",
    ),
    ("slice", {"last": 3, "first": 1}, "S Q1 b R1 Q2 | S Q1 CD c d | S Q1 d E e"),
    ("langchain.trim", {"max_tokens": 290}, f"{FIRST} Q2 | S R1 Q2 CD c d | S d E e"),
    ("langchain.trim", {"max_tokens": 290, "start_on": "human"}, f"{FIRST} Q2 | S Q2 CD c d | S"),
    ("openai-agents.session", {"limit": 4}, "S B b R1 Q2 | S B b R1 Q2 CD c d | S B b R1 Q2 CD c d E e"),
    (
        "openai-agents.trimmer",
        {"recent_turns": 1, "max_output_chars": 300},
        "S Q1 A a- B b- R1 Q2 | S Q1 A a- B b- R1 Q2 CD c d | S Q1 A a- B b- R1 Q2 CD c d E e",
    ),
    ("strands.window", {"window_size": 3}, "S B b R1 Q2 | S B b R1 Q2 CD c d | S B b R1 Q2 CD c d E e"),
    ("strands.window", {"window_size": 3, "per_turn": True}, "S Q2 | S Q2 CD c d | S E e"),
    ("adk.filter", {"num_invocations_to_keep": 1}, "S Q2 | S Q2 CD c d | S Q2 CD c d E e"),
    ("agent-framework.window", {"keep_last_groups": 2}, "S R1 Q2 | S Q2 CD c d | S CD c d E e"),
    (
        "agent-framework.selective",
        {"keep_last_tool_call_groups": 1},
        "S Q1 B b R1 Q2 | S Q1 R1 Q2 CD c d | S Q1 R1 Q2 E e",
    ),
]


@pytest.mark.parametrize(("policy", "values", "expected"), CASES, ids=[case[0] for case in CASES])
def test_the_requests_of_the_second_turn(policy, values, expected):
    requests = [messages for messages, _ in exchanges(CONVERSATION, policy=policy, **values)[3:]]
    assert " | ".join(" ".join(map(word, messages)) for messages in requests) == expected
