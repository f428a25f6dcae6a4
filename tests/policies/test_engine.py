import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions import ContextCompaction
from sessions.chain import EMPTY
from sessions.errors import InputError
from sessions.model import Envelope, Message, Text, Tool, ToolCall, ToolResult
from sessions.policies.budget import layers
from sessions.policies.compactor import RequestBuilder, Setup, Surroundings
from sessions.policies.engine import ContextEngine, Conversation, Said, read_conversation

MINI = Envelope("openai-chat", "gpt-5-mini")


def builder_for(settings, envelope):
    surroundings = Surroundings()
    surroundings.envelope = envelope
    return RequestBuilder(Setup(settings, surroundings))


def engine_of(budget, **content):
    engine = ContextEngine("openai:gpt-5-mini", model_context_window=budget + 10, response_reserve=10)
    for name, text in content.items():
        engine.set_content(name, text)
    return engine


def words(count):
    return " ".join(["word"] * count)  # a token each


def say(role, text):
    return Message(role, (Text(text),))


def step(number, text):
    asking = Message("assistant", (ToolCall(f"c{number}", "look", f'{{"n": {number}}}'),))
    return [asking, Message("tool", (ToolResult(f"c{number}", "look", text),))]


def chat(turns):
    return [m for n in range(turns) for m in (say("user", f"ask {n}"), say("assistant", f"{words(40)} {n}"))]


@pytest.mark.parametrize(
    ("model", "window", "budget"),
    [
        ("openai:gpt-5-mini-2025-08-07", 400_000, 272_000),
        ("gpt-4o-2024-11-20", 128_000, 123_904),
        ("openai:gpt-4-0613", 8192, 4096),
        ("anthropic:claude-opus-4-1", 200_000, 195_904),
        ("home:made", 128_000, 123_904),
    ],
)
def test_the_budget_comes_from_the_longest_known_name(model, window, budget):
    engine = ContextEngine(model)
    assert (engine.window, engine.budget) == (window, budget)


def test_a_given_window_lifts_the_input_cap():
    assert ContextEngine("gpt-5", model_context_window=300_000, response_reserve=0).budget == 300_000


def test_a_reserve_that_leaves_no_budget_is_refused():
    with pytest.raises(InputError, match="response_reserve"):
        ContextEngine(model_context_window=800)


def test_an_unknown_layer_is_refused():
    with pytest.raises(InputError, match="no layer 'memroy'"):
        ContextEngine().set_content("memroy", "x")


def test_special_tokens_count_as_text():
    assert ContextEngine("gpt-5").count_tokens("<|endoftext|>") == 7


def test_layers_go_out_by_priority_and_the_question_last():
    engine = engine_of(100, user_message="Why?", memory="m", identity="i", conversation="User: a\nAI: b")
    engine.add_layer("urgent", priority=99, content="u")
    assert [tuple(message.values()) for message in engine.assemble()] == [
        ("system", "i"), ("system", "u"), ("system", "m"), ("user", "a"), ("assistant", "b"), ("user", "Why?")
    ]  # fmt: skip
    assert engine.last_report.trimmed_layers == []
    assert engine.last_report.layers[1]["priority"] == 10


def test_the_lowest_layer_is_dropped_and_the_next_cut():
    engine = engine_of(30, identity=words(10), strategies=words(8), memory=words(40))
    assert engine.assemble()[1:] == [{"role": "system", "content": words(20) + "..."}]
    report = engine.last_report
    assert report.trimmed_layers == ["strategies", "memory"]
    assert [layer["name"] for layer in report.dropped] == ["strategies"]
    assert (report.total_tokens, report.utilization) == (31, 31 / 30)


def test_a_required_layer_stays_whole_over_budget():
    engine = engine_of(5, flow="short")
    engine.add_layer("law", priority=0, required=True, content=words(20))
    assert [message["content"] for message in engine.assemble()] == [words(20)]


def test_the_conversation_loses_whole_turns_from_the_front():
    text = f"User: one\nUser: two\nAssistant: {words(30)}\nUser: three\nSystem: aside\nAssistant: four"
    assert [tuple(message.values()) for message in engine_of(45, conversation=text).assemble()] == [
        ("user", "three"), ("assistant", "aside"), ("assistant", "four")
    ]  # fmt: skip


def test_budget_only_layers_count_but_are_not_sent():
    engine = engine_of(12, identity=words(12), memory="gone")
    assert engine.assemble(budget_only=["identity"]) == []
    assert [(layer["name"], layer["sent"]) for layer in engine.last_report.layers] == [("identity", False)]


def test_conversation_text_is_read_line_by_line():
    text = "stray\nHuman: first\n\n   more: indented\nAI:\nassistant:  second "
    assert read_conversation(text) == [Said("user", "first\nmore: indented"), Said("assistant", "second")]


@given(st.lists(st.text("ab /.\n9é", min_size=1).map(str.strip).filter(bool), min_size=1), st.data())
def test_running_totals_equal_a_count_of_the_whole_text(texts, data):
    count = ContextEngine(data.draw(st.sampled_from(["gpt-5", "other"]))).count_tokens
    start = data.draw(st.integers(0, len(texts)))
    conversation = Conversation(count, [Said("user", text) for text in texts])
    assert conversation.size(start) == count("\n".join(f"User: {text}" for text in texts[start:]))


def test_the_policy_leaves_a_history_that_fits_alone():
    history = EMPTY.plus([say("system", "Be brief."), *chat(3), say("user", "And now?"), *step(1, "x")])
    assert builder_for(ContextCompaction(policy="budget"), MINI).view(history) is history


def test_the_policy_drops_old_turns_and_reports_its_layers():
    history = EMPTY.plus([say("system", "Rule."), say("system", "Be brief."), *chat(5), say("user", "And now?")])
    settings = ContextCompaction(policy="budget", budget_tokens=160)
    envelope = Envelope("openai-chat", "gpt-5-mini", (Tool("look", "", b'{"name": "look"}'),))
    view = builder_for(settings, envelope).view(history)
    assert [m.text for m in view if m.role != "assistant"] == ["Rule.", "Be brief.", "ask 3", "ask 4", "And now?"]
    report = layers(history, settings, envelope)
    names = [layer["name"] for layer in report.layers]
    assert names == ["identity", "user_message", "tools", "system message 1", "conversation"]
    assert report.trimmed_layers == ["conversation"]
    assert report.total_tokens <= 160


def test_the_budget_also_caps_the_tool_loop():
    steps = [message for number in range(3) for message in step(number, words(300))]
    history = EMPTY.plus([say("system", "Be brief."), say("user", "Go."), *steps])
    ledger = builder_for(ContextCompaction(policy="budget", budget_tokens=800), MINI).view(history).last.text
    assert '{"n": 0}) = [result not shown: ' in ledger
    assert ledger.endswith(words(300))


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 60)), min_size=1, max_size=6), st.integers(1, 400))
def test_the_view_depends_on_the_history_alone_and_keeps_the_question(turns, budget):
    settings = ContextCompaction(policy="budget", budget_tokens=budget)
    growing, history = builder_for(settings, MINI), EMPTY.plus([say("system", "Be brief.")])
    for turn, (steps, size) in enumerate(turns):
        question = say("user", f"ask {turn}")
        for new in [[question], *(step(10 * turn + n, words(size)) for n in range(steps))]:
            history = history.plus(new)
            view = growing.view(history)
            assert [m.text for m in view] == [m.text for m in builder_for(settings, MINI).view(history)]
            assert question in list(view)
            assert [r.id for m in view for r in m.results] == [c.id for m in view for c in m.tool_calls]
        history = history.plus([say("assistant", words(size))])
