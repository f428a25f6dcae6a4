import pytest

from sessions import simulate
from sessions.analysis.inspection import Inspection
from sessions.formats import load
from sessions.metering.meter import Meter
from tests.support.chats import saved
from tests.support.logs import Rollout, said, uuid7


@pytest.fixture
def read(tmp_path):
    return lambda rollout: load(saved(tmp_path, rollout.lines))


def texts(messages):
    return [message.text for message in messages if message.text]


@pytest.mark.parametrize("order", ["ask count answer", "ask answer count", "count ask answer"])
def test_a_call_saw_what_came_before_its_first_output_wherever_its_usage_stands(read, order):
    rollout = Rollout()
    rollout.turn("What is here?")
    for n in (1, 2):
        for step in order.split():
            getattr(rollout, step)(100 * n if step == "count" else f"c{n}")
    first, second = read(rollout).calls
    assert texts(first.view) == ["You are a gardener.", "What is here?"]
    assert [[call.id for call in each.tool_calls] for each in (first, second)] == [["c1"], ["c2"]]
    *reply, result = second.view.diff(first.view).added
    assert tuple(reply) == first.reply and result.results[0].name == "shell"
    assert (first.unsent, [message.results[0].id for message in second.unsent]) == ((), ["c2"])
    assert (second.usage.input_tokens, second.usage.cache_read_tokens, second.model) == (200, 100, "gpt-5")
    assert second.usage.cache_write_tokens is None


def test_only_a_changed_total_is_a_call(read):
    rollout = Rollout()
    rollout.add("event_msg", type="token_count", info=None)
    for model in ("gpt-5", "gpt-5-mini"):
        rollout.turn("Again?", model=model)
        if rollout.total:
            rollout.count(100, again=True)
        rollout.say("assistant", "Yes.")
        rollout.count(100)
        rollout.count(100, again=True)
    assert [(call.model, call.usage.input_tokens) for call in read(rollout).calls] == [
        ("gpt-5", 100),
        ("gpt-5-mini", 100),
    ]


def test_compaction_keeps_the_messages_that_it_repeats(read):
    rollout = Rollout()
    rollout.say("user", "<environment_context>\n<cwd>/plot</cwd>\n</environment_context>")
    rollout.turn("What is here?")
    rollout.ask("c1")
    rollout.count(900)
    rollout.answer("c1")
    history = [said("user", "What is here?"), {"type": "compaction", "encrypted_content": "c2VjcmV0"}]
    rollout.add("compacted", message="", replacement_history=history)
    rollout.count(0)
    rollout.add("event_msg", type="context_compacted")
    rollout.say("assistant", "Seeds.")
    rollout.count(80)
    session = read(rollout)
    before, after = session.calls
    assert [message.origin for message in before.view] == ["", "injected", ""]
    prompt, question, summary = after.view
    assert (prompt, question, summary.origin) == (before.view.first(1).last, before.view.last, "summary")
    assert (session.compactions, before.compaction, after.compaction) == (1, "", "Codex replaced 5 messages with 2.")
    assert texts(before.unsent) == ["seeds.md"]


def test_replies_that_a_compaction_keeps_are_not_taken_for_the_step_that_it_swallowed(read):
    rollout = Rollout()
    rollout.turn("What is here?")
    for n in (1, 2):
        rollout.say("assistant", f"Look {n}.")
        rollout.ask(f"c{n}")
        rollout.count(900 * n)
        rollout.answer(f"c{n}")
    kept = [
        said("user", "What is here?"),
        said("assistant", "Look 1."),
        {"type": "compaction", "encrypted_content": "c2Vj"},
    ]
    rollout.add("compacted", message="", replacement_history=kept)
    rollout.say("assistant", "Seeds.")
    rollout.count(80)
    uncut = simulate(Inspection(read(rollout)), policy="full").session.calls[-1].view
    assert texts(uncut)[1:] == ["What is here?", "Look 1.", "seeds.md", "Look 2.", "seeds.md"]


def test_an_older_compaction_has_only_a_summary(read):
    rollout = Rollout()
    rollout.turn("What is here?")
    rollout.say("assistant", "Seeds.")
    rollout.count(900)
    rollout.add("compacted", message="We found seeds.")
    rollout.turn("Which?")
    rollout.say("assistant", "Leeks.")
    rollout.count(80)
    assert texts(read(rollout).calls[1].view)[1:] == ["What is here?", "We found seeds.", "Which?"]


def test_a_fork_inherits_context_but_not_spend(read):
    rollout = Rollout(time=50, forked_from_id=uuid7(1))
    rollout.add("session_meta", id=uuid7(1))
    rollout.turn("Parent's question", time=2)
    rollout.say("assistant", "Parent's answer")
    rollout.count(5000)
    rollout.add("compacted", message="", replacement_history=[said("user", "Parent's question")])
    rollout.turn("Own question", time=50)
    rollout.count(5000, again=True)
    rollout.say("assistant", "Own answer")
    rollout.count(70)
    session = read(rollout)
    (call,) = session.calls
    assert (call.usage.input_tokens, session.compactions) == (70, 0)
    assert texts(call.view)[1:] == ["Parent's question", "Own question"]


def test_turns_that_were_rolled_back_or_interrupted(read):
    rollout = Rollout()
    for question in ("One?", "Two?"):
        rollout.turn(question)
        rollout.say("assistant", "Yes.")
        rollout.count(100)
    rollout.add("event_msg", type="thread_rolled_back", num_turns=1)
    rollout.turn("Three?")
    rollout.say("assistant", "Wel")
    rollout.say("user", "<turn_aborted>Interrupted.</turn_aborted>")
    rollout.turn("Four?")
    rollout.say("assistant", "No.")
    rollout.count(100)
    last = read(rollout).calls[-1]
    assert texts(message for message in last.view if message.from_user) == ["One?", "Three?", "Four?"]
    assert texts(last.reply) == ["No."]


def test_the_window_is_the_one_that_codex_states(read):
    rollout = Rollout()
    rollout.turn("Is there room?")
    rollout.count(800)
    assert Meter().measure(read(rollout).calls)[0].window == 900
