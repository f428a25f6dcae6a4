"""The `clear` policy against the real middleware, on a real agent and a loopback server."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ClearToolUsesEdit, ContextEditingMiddleware
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

from sessions import load, simulate
from sessions.providers import request_body
from sessions.simulation import detected, settings_of
from tests.support.agents import TASK, document, write
from tests.support.model_server import ModelServer

STEPS = ["a", "bc", "d", "efg", "h", "a"]


@tool
def read(id: str) -> str:
    """Read a document."""
    return document(id, 800)


def traffic(*edits):
    steps = [{"tool_calls": [{"name": "read", "arguments": {"id": name}} for name in names]} for names in STEPS]
    with ModelServer([*steps, "Done."]) as server:
        model = ChatOpenAI(model="gpt-5-mini", base_url=server.url, api_key="unused")
        middleware = [ContextEditingMiddleware(edits=list(edits))] if edits else []
        agent = create_agent(model, [read], system_prompt="You look things up.", middleware=middleware)
        agent.invoke({"messages": [{"role": "user", "content": TASK}]})
        return [request["messages"] for request in server.requests]


def simulated(folder, requests, **settings):
    run = load(write(folder / "run.jsonl", [(messages, None) for messages in requests]))
    return run, [request_body(call)["messages"] for call in simulate(run, **settings).session.calls]


@pytest.fixture(scope="module")
def plain():
    return traffic()


@pytest.mark.parametrize(("keep", "trigger"), [(3, 0), (0, 0), (1, 600), (4, 1500)])
def test_a_plain_run_predicts_the_middleware(tmp_path, plain, keep, trigger):
    _, ours = simulated(tmp_path, plain, policy="clear", keep_results=keep, trigger_tokens=trigger)
    assert ours == traffic(ClearToolUsesEdit(trigger=trigger, keep=keep)) != plain


def test_the_trigger_fires_at_the_very_same_token(tmp_path, plain):
    from langchain_core.messages import convert_to_messages
    from langchain_core.messages.utils import count_tokens_approximately

    named = [{**message, "name": "read"} if message["role"] == "tool" else message for message in plain[3][1:]]
    size = count_tokens_approximately(convert_to_messages(named))
    for trigger in (size - 1, size):
        _, ours = simulated(tmp_path, plain, policy="clear", keep_results=1, trigger_tokens=trigger)
        assert ours == traffic(ClearToolUsesEdit(trigger=trigger, keep=1))
        assert (ours[3] == plain[3]) == (trigger == size)


def test_the_middleware_is_detected_and_undone(tmp_path, plain):
    run, ours = simulated(
        tmp_path, traffic(ClearToolUsesEdit(trigger=2000, keep=3, placeholder="(gone)")), policy="full"
    )
    assert ours == plain
    assert (settings_of(run).policy, settings_of(run).keep_results, detected(run).reproduced) == ("clear", 3, 7)
