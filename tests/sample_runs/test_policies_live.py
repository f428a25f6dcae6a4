"""Our agent and the stand-in's rules under every policy, and the simulator on the traffic that they make."""

import json

import investigate
import investigator
import logs_server
import pytest
import stand_in
from msgspec.structs import replace

from sessions import ContextCompaction, ContextEngine, GraphIterationLimitError
from sessions.analysis.inspection import Inspection
from sessions.formats import load
from sessions.model import ScriptInfo
from sessions.policies.own import GENERAL
from sessions.providers import request_body
from sessions.simulation import simulate
from tests.support.live_agent import agent_for
from tests.support.model_server import ModelServer

RIGHT = "gateway 4, inventory 7, notifications 0, orders 5, payments 2"
HISTORY = [("system", "Times are UTC."), ("user", "Are you there?"), ("assistant", "I am.\n\n  Ask away.")]


def list_logs() -> str:
    """As the server sends a list."""
    return "\n".join(logs_server.list_logs())


async def run(settings, path, history=(), **options):
    """The answer, if any. The traffic goes to `path`."""

    def reply(request):
        response = stand_in.completion(request, investigator.rules)
        with path.open("a") as file:
            print(json.dumps({"request": request, "response": response}), file=file)
        return {"body": json.dumps(response).encode()}

    with ModelServer(reply) as model:
        tools = [list_logs, logs_server.read_log]
        agent = await agent_for(
            model, tools=tools, instructions=investigate.STEPWISE, context_compaction=settings, **options
        )
        try:
            return (await agent.ainvoke({"messages": [*history, investigate.QUESTION]}))["messages"][-1].content
        except GraphIterationLimitError:
            return None


@pytest.mark.parametrize(
    "settings",
    [
        *(ContextCompaction(policy=policy) for policy in GENERAL),
        ContextCompaction(keep_repeats=False, reuse_results=True, max_tokens=6000),
        ContextCompaction(policy="budget", budget_tokens=9000),
        ContextCompaction(policy="clear", trigger_tokens=15_000, keep_facts=True),
        ContextCompaction(policy="summarize", trigger_tokens=16_000, keep_facts=True, summary_model="gpt-5-nano"),
        ContextCompaction(policy="ledger", tool_caps={"read_log": 3000}),
    ],
    ids=lambda settings: " ".join(settings.flags()),
)
async def test_simulating_the_live_settings_reproduces_the_traffic(settings, tmp_path):
    path = tmp_path / "run.jsonl"
    await run(settings, path, HISTORY, max_agent_iterations=13)
    sent = [json.loads(line)["request"]["messages"] for line in path.read_text().splitlines()]
    session = replace(load(path), script=ScriptInfo(settings=settings.fields()))
    simulated = simulate(Inspection(session), settings).session.calls
    assert [request_body(call)["messages"] for call in simulated] == sent


@pytest.mark.parametrize(
    "settings",
    [
        ContextCompaction(keep_result_chars=30_000, keep_repeats=False),
        ContextCompaction(),
        ContextCompaction(policy="scoped"),
        ContextCompaction(policy="offload"),
        ContextCompaction(policy="offload", keep_results=0),
        ContextCompaction(policy="clear", keep_results=11),
        ContextCompaction(policy="window", window_messages=22),
        ContextCompaction(policy="summarize", trigger_tokens=50_000),
    ],
    ids=lambda settings: " ".join(settings.flags()),
)
async def test_the_stand_in_is_right_when_it_can_see_every_log(settings, tmp_path):
    assert RIGHT in await run(settings, tmp_path / "run.jsonl")


@pytest.mark.parametrize("policy", ["clear", "window", "summarize", "facts"])
async def test_it_never_answers_from_logs_that_are_out_of_view(policy, tmp_path):
    assert await run(ContextCompaction(policy=policy), tmp_path / "run.jsonl", max_agent_iterations=16) is None


async def test_it_counts_only_the_errors_that_a_cap_lets_through(tmp_path):
    answer = await run(ContextCompaction(policy="full", max_result_chars=2000), tmp_path / "run.jsonl")
    assert "Total: 0" in answer
    assert "cut short" in answer


async def test_an_engine_s_budget_caps_the_live_loop(tmp_path):
    engine = ContextEngine("openai:gpt-5-mini", model_context_window=9000, response_reserve=1000)
    await run(True, path := tmp_path / "run.jsonl", context_engine=engine, max_agent_iterations=12)
    figures = Inspection(load(path)).figures
    assert 6000 < max(call.input_tokens for call in figures) <= engine.budget
