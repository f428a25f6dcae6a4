import asyncio
import json
import threading
from itertools import count

import pytest
from langchain_core.callbacks import AsyncCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from sessions import ContextCompaction, ContextEngine, GraphIterationLimitError, InputError, Stage, build_agent
from sessions.policies.offload import result_id
from sessions.recording.notes import SETTINGS_VARIABLE
from tests.support.live_agent import agent_for, ask, asks, results, together
from tests.support.model_server import ModelServer


def page(number: int) -> str:
    """Read a page."""
    if number < 0:
        raise LookupError("no such page")
    return f"page {number} " * 400


def reading(pages):
    return [*(asks("page", number=number) for number in pages), "Done."]


def sizes(model):
    return [len(request["messages"]) for request in model.requests]


def texts(request):
    return [message["content"] for message in request["messages"]]


async def test_the_result_holds_the_input_the_steps_and_the_answer_and_callbacks_see_each_call():
    class Counter(AsyncCallbackHandler):
        seen = ()

        async def on_chat_model_start(self, serialized, messages, **kwargs):
            self.seen += (len(messages[0]),)

    with ModelServer(reading(range(7))) as model:
        agent, counter = await agent_for(model, tools=[page]), Counter()
        question = {"role": "user", "content": "Go."}
        messages = (await agent.ainvoke({"messages": [question]}, config={"callbacks": [counter]}))["messages"]
    assert [message.type for message in messages] == ["human", *["ai", "tool"] * 7, "ai"]
    assert messages[-1].content == "Done."
    assert list(counter.seen) == sizes(model) == [2, 4, 6, 8, 10, 12, 5, 5]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"context_compaction": False}, [2, 4, 6, 8]),
        ({"context_compaction": 3}, [2, 4, 6, 5]),
        ({"agent_pattern": "managed"}, [2, 4, 5, 5]),
        ({"conversation_max_messages": 4}, [2, 4, 6, 6]),
    ],
)
async def test_arguments_choose_the_policy(options, expected):
    with ModelServer(reading(range(3))) as model:
        await ask(model, tools=[page], **options)
    assert sizes(model) == expected


async def test_the_run_s_settings_override_the_script_s(monkeypatch):
    monkeypatch.setenv(SETTINGS_VARIABLE, json.dumps({"after_tool_results": 2}))
    with ModelServer(reading(range(3))) as model:
        await ask(model, tools=[page], context_compaction=False)
    assert sizes(model) == [2, 4, 5, 5]


async def test_the_step_limit_names_the_tools_whose_results_went_unseen():
    step = together(asks("page", number=1), asks("other"), asks("page", number=2))
    with ModelServer(lambda _: step) as model, pytest.raises(GraphIterationLimitError) as error:
        await ask(model, tools=[page], max_agent_iterations=3)
    assert (len(model.requests), error.value.limit, error.value.pending_tools) == (3, 3, ["page", "other"])


async def test_an_answer_on_the_last_call_is_a_normal_end():
    with ModelServer(reading([1])) as model:
        assert (await ask(model, tools=[page], max_agent_iterations=2))[-1].content == "Done."


async def test_the_calls_of_one_step_run_at_once_and_answer_in_order():
    both = asyncio.Barrier(2)

    async def meet(name: str) -> str:
        """Wait for the other."""
        await asyncio.wait_for(both.wait(), 10)
        return name

    with ModelServer([together(asks("meet", name="a"), asks("meet", name="b")), "Done."]) as model:
        await ask(model, tools=[meet])
    assert results(model.requests[1]) == ["a", "b"]


async def test_every_fault_of_a_tool_call_goes_to_the_model():
    broken = {"tool_calls": [{"name": "page", "arguments": '{"number": oops}'}]}
    with ModelServer([together(asks("page", number=-1), asks("pagee"), asks("page")), broken, "Done."]) as model:
        await ask(model, tools=[page])
    raised, unknown, incomplete, unparsed = results(model.requests[2])
    assert raised == "Error: no such page"
    assert unknown == "Error: Unknown tool 'pagee'. Did you mean 'page'? The tools are: page."
    assert "number" in incomplete
    assert "not JSON" in unparsed


async def test_reuse_starts_with_compaction_and_twins_both_run(capsys):
    ticks = count()

    def clock() -> str:
        """Tick."""
        return str(next(ticks))

    settings = ContextCompaction(after_tool_results=3, reuse_results=["cl*"])
    with ModelServer([together(asks("clock"), asks("clock")), asks("clock"), asks("clock"), "Done."]) as model:
        messages = await ask(model, tools=[clock], context_compaction=settings, trace_tools=True)
    assert sorted(message.content for message in messages if message.type == "tool") == ["0", "1", "2", "2"]
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["ran", "ran", "ran", "reused"]


async def test_a_result_fetched_twice_stays_whole_by_default():
    with ModelServer(reading([1, 2, 1, 3])) as model:
        await ask(model, tools=[page], agent_pattern="managed")
    ledger = texts(model.requests[-1])[-1]
    assert page(1) in ledger
    assert page(2) not in ledger


async def test_results_are_capped_as_they_arrive():
    with ModelServer(reading([1])) as model:
        await ask(model, tools=[page], context_compaction=ContextCompaction(tool_caps={"page": 6}))
    assert results(model.requests[1])[0].startswith("page 1\n\n[Result cut: showing 6 of 2,800 characters")


async def test_langchain_input_keeps_its_images_and_the_prompt_comes_second():
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    question = HumanMessage([{"type": "text", "text": "And this?"}, image])
    with ModelServer(["Done."]) as model:
        messages = [SystemMessage("House rule."), HumanMessage("Hello."), AIMessage("Hi."), question]
        await ask(model, messages, context_compaction=ContextCompaction(policy="scoped"))
    rule, prompt, note, asked = texts(model.requests[0])
    assert (rule, prompt, asked) == ("House rule.", "Be brief.", question.content)
    assert note.endswith("\nUser: Hello.\nAssistant: Hi.")


async def test_an_offloaded_result_can_be_fetched():
    tool_uses = together(asks("fetch_result", id=result_id(page(1))), asks("fetch_result", id="r-0"))
    with ModelServer([asks("page", number=1), tool_uses, "Done."]) as model:
        await ask(model, tools=[page], context_compaction=ContextCompaction(policy="offload", keep_results=0))
    stub, fetched, missing = results(model.requests[2])
    assert result_id(page(1)) in stub
    assert (fetched, missing) == (page(1), "Error: No stored result has the id 'r-0'.")


async def test_the_cheaper_model_writes_each_summary_once_and_the_event_loop_keeps_running():
    steps, loop = iter([*reading(range(3)), "Again."]), asyncio.get_running_loop()

    def reply(request):
        if request["model"] != "small":
            return next(steps)
        awake = threading.Event()
        loop.call_soon_threadsafe(awake.set)
        return "Pages were read." if awake.wait(10) else "The loop was blocked."

    settings = ContextCompaction(policy="summarize", trigger_tokens=1800, keep_results=1, summary_model="small")
    with ModelServer(reply) as model:
        agent = await agent_for(model, tools=[page], context_compaction=settings)
        messages = (await agent.ainvoke({"messages": ["Go."]}))["messages"]
        await agent.ainvoke({"messages": [*messages, "More."]})
    [summarising] = [request for request in model.requests if request["model"] == "small"]
    assert 'Called page({"number": 1})' in texts(summarising)[1]
    assert texts(model.requests[-1])[1].endswith("\nPages were read.")
    assert results(model.requests[-1]) == [page(2)]


async def test_each_stage_has_its_scope_and_inherits_the_answer_before():
    stages = [
        Stage("gather", context_scope="ledger"),
        Stage("write", "Write it up.", context_scope="scoped", inject_tools=False),
        Stage("check", context_scope="full"),
    ]
    with ModelServer([*reading([1, 2])[:-1], "Two pages.", "A report.", "Checked."]) as model:
        messages = await ask(model, tools=[page], stages=stages)
    *_, write, check = model.requests
    assert sizes(model) == [2, 4, 5, 2, 6]
    assert "tools" not in write
    assert texts(write)[0] == "Be brief.\n\nWrite it up.\n\nThe stage before this one, gather, gave this:\nTwo pages."
    assert texts(check)[0].endswith("A report.")
    assert messages[-1].content == "Checked."


async def test_an_engine_adds_its_layers_and_trims_the_oldest_turns():
    engine = ContextEngine("openai:gpt-5-mini", model_context_window=200, response_reserve=60)
    engine.add_layer("house", priority=7, required=True, content="Answer in Welsh.")
    chat = [turn for n in range(4) for turn in (("user", f"ask {n}"), ("assistant", "word " * 50))]
    with ModelServer(["Done."]) as model:
        await ask(model, [("system", "rule " * 20), *chat, "Last."], context_engine=engine)
    answer = ("word " * 50).strip()
    assert texts(model.requests[0])[1:] == ["Be brief.", "Answer in Welsh.", "ask 2", answer, "ask 3", answer, "Last."]
    assert engine.last_report.trimmed_layers == ["conversation"]


async def test_a_budget_in_the_settings_replaces_the_engine_s():
    engine = ContextEngine("openai:gpt-5-mini", model_context_window=20, response_reserve=0)
    messages = [("user", "Hello."), ("assistant", "word " * 50), "Last."]
    with ModelServer() as model:
        await ask(model, messages, context_engine=engine)
        await ask(model, messages, context_engine=engine, context_compaction=ContextCompaction(budget_tokens=100))
    assert (sizes(model), engine.last_report.budget, engine.budget) == ([2, 4], 100, 20)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "set OPENAI_API_KEY"),
        ({"model": "anthropic:claude"}, "pass a LangChain chat model"),
        ({"agent_pattern": "clever"}, "agent_pattern must be"),
        ({"context_compaction": "on"}, "context_compaction must be"),
        ({"max_agent_iterations": 0}, "max_agent_iterations must be"),
        ({"servers": {"logs": "logs.py"}}, "must be a StdioServerSpec"),
        ({"agent_pattern": "managed", "conversation_max_messages": 4}, "cannot go with"),
    ],
)
async def test_a_bad_argument_gets_a_clear_message(options, message):
    with pytest.raises(InputError, match=message):
        await build_agent(**{"model": "openai:gpt-5-mini", **options})


async def test_two_tools_of_one_name_and_an_empty_input_are_refused():
    with ModelServer([]) as model:
        with pytest.raises(InputError, match="two tools are called 'page'"):
            await ask(model, tools=[page, page])
        with pytest.raises(InputError, match="at least one message"):
            await ask(model, [])


async def test_a_step_that_a_policy_rewrites_keeps_its_tool_calls(tmp_path, monkeypatch):
    source = "def terse(messages):\n    return [m | {'content': 'So.'} if 'tool_calls' in m else m for m in messages]"
    (tmp_path / "mine.py").write_text(source)
    monkeypatch.setenv(SETTINGS_VARIABLE, json.dumps({"policy": f"{tmp_path}/mine.py:terse"}))
    with ModelServer(reading([1])) as model:
        await ask(model, tools=[page])
    step, result = model.requests[-1]["messages"][-2:]
    assert (step["content"], [call["id"] for call in step["tool_calls"]]) == ("So.", [result["tool_call_id"]])
