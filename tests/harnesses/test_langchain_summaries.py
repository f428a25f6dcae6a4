"""LangChain's real middleware, against a model on loopback, is detected and simulated exactly."""

import json

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ClearToolUsesEdit, ContextEditingMiddleware, SummarizationMiddleware
from langchain_openai import ChatOpenAI

from sessions import load, tune
from sessions.diagnosis.findings import find
from sessions.simulation import detected
from tests.support.agents import document, step
from tests.support.model_server import ModelServer

SIZES = [900, 4000, 300, 2500, 200, 5000, 700, 100, 3000, 1500, 400, 2200]


def read(id: str) -> str:
    """Read a document."""
    return document(id, SIZES[int(id) % len(SIZES)])


def recorded(folder, summarising, clearing=None):
    path, steps = folder / "run.jsonl", iter(range(100))

    def reply(request):
        message = {
            "role": "assistant",
            "content": f"Documents were read, as of request {len(request['messages'][0]['content'])}.",
        }
        if request.get("tools") and (number := next(steps)) < 12:
            message = step(number, *((str(number + 20 * n), "") for n in range(1 + (number % 4 == 2))))[0]
        response = {"model": "gpt-4o", "choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}
        tokens = len(json.dumps(request["messages"])) // 5
        response["usage"] = {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}
        with path.open("a") as file:
            print(json.dumps({"request": request, "response": response}), file=file)
        return {"body": json.dumps(response).encode()}

    with ModelServer(reply) as server:
        model = ChatOpenAI(model="gpt-4o", base_url=f"{server.url}/v1", api_key="made-up")
        middleware = [SummarizationMiddleware(model, **summarising)]
        middleware += [ContextEditingMiddleware(edits=[ClearToolUsesEdit(**clearing)])] if clearing else []
        agent = create_agent(model, [read], system_prompt="You read.", middleware=middleware)
        agent.invoke({"messages": [("user", "Read the documents.")]}, {"recursion_limit": 200})
    return load(path, harness="langchain")


@pytest.mark.parametrize(
    ("policy", "trigger", "keep", "clearing"),
    [
        ("summarize", ("tokens", 2500), ("messages", 3), None),
        ("summarize", ("tokens", 500), ("messages", 5), None),
        ("summarize-messages", ("messages", 9), ("messages", 4), None),
        ("summarize-tokens", ("tokens", 2500), ("tokens", 1200), None),
        ("both", ("tokens", 3500), ("messages", 6), {"trigger": 1500, "keep": 2}),
        ("both-messages", ("messages", 11), ("messages", 6), {"trigger": 1200, "keep": 2}),
    ],
)
def test_each_form_is_detected_with_bounds_that_hold_its_values(tmp_path, policy, trigger, keep, clearing):
    detection = detected(recorded(tmp_path, {"trigger": trigger, "keep": keep}, clearing))
    assert (detection.policy, detection.reproduced) == (f"langchain.{policy}", 13)
    values = {"trigger": trigger[1], "keep": keep[1]} | {f"clear_{k}": v for k, v in (clearing or {}).items()}
    for knob in detection.settings.description.knobs:
        assert values[knob.name] in detection.bounds.get(knob, [detection.settings[knob]]), knob.name


def test_a_summary_that_could_not_be_written_is_the_first_problem(tmp_path):
    run = recorded(tmp_path, {"trigger": ("tokens", 2500), "keep": ("messages", 2), "trim_tokens_to_summarize": 300})
    first = find(run)[0]
    assert (first.cause, first.severity) == ("empty_summary", "problem")
    assert "trim_tokens_to_summarize=None" in first.text
    assert 'That cures "the summary holds nothing"' in tune(run)["advice"]
