import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions import ContextCompaction
from sessions.errors import InputError
from sessions.model import ToolCall, ToolResult
from sessions.policies.compactor import RequestBuilder, Setup, Surroundings
from sessions.policies.mechanisms.caps import capped
from sessions.policies.offload import FETCH_TOOL, result_id, stored
from sessions.policies.own import GENERAL
from sessions.simulation.choosing import changed
from sessions.tool_calls import failed, signature
from tests.support import agents
from tests.support.agents import (
    ANSWER,
    SYSTEM,
    TASK,
    USER,
    as_dicts,
    as_view,
    builder,
    document,
    exchanges,
    reading,
    step,
)

EVERY = [name for name in GENERAL if name != "recorded"]


def last_sent(conversation, **settings):
    return exchanges(conversation, **settings)[-1][0]


@given(agents.conversations(), agents.settings(*EVERY), st.booleans(), st.sampled_from([None, 50, 600]))
def test_every_policy_keeps_the_task_and_orphans_nothing(conversation, settings, keep_facts, max_tokens):
    calls = exchanges(conversation, keep_facts=keep_facts, max_tokens=max_tokens, **settings)
    positions = [n for n, message in enumerate(conversation) if message["role"] == "assistant"]
    for position, (sent, _) in zip(positions, calls, strict=True):
        assert SYSTEM in sent
        assert [m for m in conversation[:position] if m["role"] == "user"][-1] in sent
        assert next(m["role"] for m in sent if m["role"] != "system") == "user"
        waiting = []
        for message in sent:
            if message["role"] == "tool":
                assert message["tool_call_id"] == waiting.pop(0)
            else:
                assert not waiting
                waiting = [call["id"] for call in message.get("tool_calls", [])]
        assert not waiting


@given(agents.conversations(), agents.settings(*EVERY), st.sampled_from([None, 50, 300, 600]))
def test_a_view_depends_on_the_history_alone(conversation, settings, max_tokens):
    stepwise = last_sent(conversation, max_tokens=max_tokens, **settings)
    fresh = builder(max_tokens=max_tokens, **settings)
    assert as_dicts(fresh.view(as_view(conversation[:-1]))) == stepwise


def test_auto_switches_at_the_threshold():
    assert [len(sent) for sent, _ in exchanges(reading("abcdefgh"), policy="auto")] == [2, 4, 6, 8, 10, 12, 5, 5, 5]


def test_the_ledger_numbers_cuts_and_merges_entries():
    conversation = [SYSTEM, USER, *step(0, ("ü", "one  two"), ("b", "old")), *step(1, ("c", "1234"), ("b", "new"))]
    ledger = last_sent([*conversation, *step(2, ("d", "x")), ANSWER], policy="ledger", keep_result_chars=4)[-1]
    _, *entries = ledger["content"].split("\n")
    assert entries[0].startswith('- [1] read({"id": "\\u00fc"}) = one … [shortened: 4 of its 8 characters')
    assert entries[1:] == ['- [2] read({"id": "c"}) = 1234', '- [3] read({"id": "b"}) = new']


@pytest.mark.parametrize("keep_repeats", [True, False])
def test_a_result_fetched_twice_can_stay_whole(keep_repeats):
    ledger = last_sent(reading("abac"), policy="ledger", keep_repeats=keep_repeats)[-1]["content"]
    assert (document("a") in ledger, document("b") in ledger) == (keep_repeats, False)


def test_a_budget_starts_the_ledger_and_turns_the_oldest_entries_into_references():
    ledger = last_sent(reading("abcd", 400), policy="auto", max_tokens=390)[-1]["content"]
    assert [document(name, 400) in ledger for name in "abc"] == [False, False, True]
    assert ledger.count("[result not shown: 400 characters") == 2


def test_earlier_turns_become_a_note_that_goes_before_the_prompt():
    chat = [SYSTEM, {"role": "user", "content": "first"}, {"role": "assistant", "content": "a  long\nreply here"}]
    note, prompt, question = last_sent([*chat, USER, ANSWER], policy="scoped", history_messages=1, history_chars=7)
    assert note["content"].split("\n")[1:] == ["(1 earlier messages left out)", "Assistant: a long …"]
    assert (prompt, question) == (SYSTEM, USER)


def test_a_window_drops_whole_steps():
    conversation = [SYSTEM, USER, *step(0, ("a", "1"), ("b", "2")), *step(1, ("c", "3")), ANSWER]
    assert last_sent(conversation, policy="window", window_messages=4) == [SYSTEM, USER, *step(1, ("c", "3"))]


def test_an_offloaded_result_can_be_fetched_and_is_then_in_view():
    key = result_id(document("a"))
    conversation = [
        SYSTEM,
        USER,
        *step(0, ("a", document("a")), ("b", "short")),
        *step(1, (key, document("a")), tool=FETCH_TOOL),
    ]
    sent = last_sent([*conversation, ANSWER], policy="offload", keep_results=0)
    assert key in sent[3]["content"]
    assert [sent[4]["content"], sent[6]["content"]] == ["short", document("a")]
    assert stored(as_view(conversation), key) == document("a")


def test_a_summary_is_written_only_when_the_view_outgrows_the_trigger():
    written = []

    class Writing(Surroundings):
        def summary(self, earlier, messages, *_):
            written.append((earlier, len(messages)))
            return f"summary {len(written)}"

    settings = ContextCompaction(policy="summarize", trigger_tokens=2500, keep_results=1)
    policy = RequestBuilder(Setup(settings, Writing()))
    history = as_view(reading("abcdefg"))
    sizes = [len(policy.view(history.first(n))) for n in range(2, 17, 2)]
    assert sizes == [2, 4, 6, 8, 5, 7, 9, 5]
    assert written == [("", 7), ("summary 1", 6)]


def test_the_facts_list_carries_words_decisions_and_failures_past_a_window():
    conversation = [
        SYSTEM,
        USER,
        *step(0, ("a", "Error: shelf is locked")),
        *step(1, ("b", "fine")),
        *step(2, ("c", "x")),
    ]
    conversation[4]["content"] = "Looking on. I decided to skip the locked shelf."
    listed = last_sent([*conversation, ANSWER], policy="window", window_messages=2, keep_facts=True)[-1]["content"]
    assert listed.splitlines()[1:] == [
        f"- The task: {TASK}",
        '- Failed: read({"id": "a"}): Error: shelf is locked',
        "- Decided: I decided to skip the locked shelf.",
    ]


def test_a_cap_spares_failures_and_remembers_the_original_size():
    once = capped(ToolResult("1", "read", "x" * 5000), ContextCompaction(max_result_chars=1000))
    assert capped(once, ContextCompaction(max_result_chars=1000)) is once
    twice = capped(once, ContextCompaction(max_result_chars=2000, tool_caps={"re*": 10}))
    assert twice.text.startswith("x" * 10 + "\n\n[Result cut: showing 10 of 5,000 characters")
    failure = ToolResult("1", "read", "x" * 5000, failed=True)
    assert capped(failure, ContextCompaction(max_result_chars=10)) is failure


def test_equal_arguments_have_one_signature():
    assert {signature(ToolCall("", "f", text)) for text in ('{"b":1,"a":2}', '{"a": 2, "b": 1}')} == {
        'f({"a": 2, "b": 1})'
    }
    assert signature(ToolCall("", "f", '{"a": oops}')) == 'f({"a": oops})'


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("Error: no", True),
        ('{"error": "no"}', True),
        ("KeyError: 'a'", True),
        ('{"error": null}', False),
        ("ERROR db down", False),
    ],
)
def test_failures_are_told_from_results_that_speak_of_errors(text, verdict):
    assert failed(ToolResult("", "f", text)) is verdict


@pytest.mark.parametrize(
    "bad", [{"policy": "magic"}, {"after_tool_results": 0}, {"keep_result_chars": "9"}, {"kep": 1}]
)
def test_bad_settings_are_refused(bad):
    with pytest.raises(InputError):
        changed(ContextCompaction(), bad)


def test_a_change_that_the_policy_would_ignore_brings_its_own_policy():
    full = ContextCompaction(enabled=False)
    assert [
        changed(full, {field: 3}).policy for field in ("after_tool_results", "keep_results", "max_result_chars")
    ] == [
        "auto",
        "clear",
        "full",
    ]
    assert changed(full, {"policy": "full", "after_tool_results": 3}).policy == "full"
