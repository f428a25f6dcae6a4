import pytest

from sessions.analysis.refusals import refusals
from sessions.catalog.thinking import binds_thinking
from sessions.diagnosis.findings import find
from sessions.simulation import simulate
from tests.support.agents import SYSTEM, USER, document, exchanges, reading, record, step
from tests.support.chats import exchange, says, user
from tests.support.runs import causes, logged


def test_a_message_between_a_call_and_its_results_is_why_the_request_failed(tmp_path):
    asks, first, second = step(0, ("a", "A photo follows."), ("b", "A photo follows."))
    request = {"model": "gpt-5-mini", "messages": [USER, asks, first, user("Photo a"), second]}
    run = logged(tmp_path, [{"request": request, "status": 400, "response": {"error": {"message": "Bad request"}}}])
    (finding,) = find(run)
    assert (finding.cause, finding.cost) == ("pair_separated", "The provider refused call 1.")


@pytest.mark.parametrize(("sent_back", "expected"), [({}, ["reasoning_dropped"]), ({"reasoning_content": "Hm."}, [])])
def test_reasoning_must_go_back_within_a_turn(tmp_path, sent_back, expected):
    lines = [
        exchange([m | sent_back if m["role"] == "assistant" else m for m in sent], reply | {"reasoning_content": "Hm."})
        for sent, reply in exchanges(reading("abc", 200))
    ]
    assert causes(logged(tmp_path, lines)) == expected


def test_history_that_is_sent_twice(tmp_path):
    held, lines = [], []
    for n in range(4):
        sent = [SYSTEM, *held, *held, user(f"And shelf {n}?")]
        lines.append(exchange(sent, says(f"Shelf {n} is bare.")))
        held = [*held, user(f"And shelf {n}?"), says(f"Shelf {n} is bare.")]
    (finding,) = find(logged(tmp_path, lines))
    assert (finding.cause, finding.calls) == ("history_twice", (1, 2, 3))


def test_a_model_that_says_the_same_twice_is_not_history_sent_twice(tmp_path):
    talk = [SYSTEM, *(message for n in range(4) for message in (user(f"And shelf {n}?"), says("It is bare.")))]
    assert causes(record(tmp_path, talk)) == []


def thinking_run(model, **fields):
    messages = [USER]
    for n in range(4):
        thought = {"type": "thinking", "thinking": "Look further.", "signature": f"s{n}"}
        content = [thought, {"type": "tool_use", "id": f"t{n}", "name": "read", "input": {"id": n}}]
        request = {"model": model, "max_tokens": 99, "messages": messages, **fields}
        response = {"type": "message", "role": "assistant", "model": model, "content": content}
        yield {"url": "https://api.anthropic.com/v1/messages", "request": request, "response": response}
        results = [{"type": "tool_result", "tool_use_id": f"t{n}", "content": document(str(n))}]
        messages = [*messages, {"role": "assistant", "content": content}, {"role": "user", "content": results}]


DROP = {"thinking": {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}}


@pytest.mark.parametrize(
    ("model", "fields", "refused"),
    [("claude-opus-5-5", {}, [2, 3]), ("claude-opus-5-5", DROP, []), ("claude-opus-4-6", {}, [])],
)
def test_thinking_after_a_changed_message_would_be_refused(tmp_path, model, fields, refused):
    run = logged(tmp_path, thinking_run(model, **fields))
    assert refusals(run) == refusals(simulate(run, {"policy": "full"})) == []
    simulation = simulate(run, {"policy": "clear", "keep_results": 1, "trigger_tokens": 1})
    assert [refusal.call for refusal in refusals(simulation)] == refused
    assert ("thinking_unbound" in causes(simulation)) == bool(refused)


def test_which_models_bind_thinking():
    binding = ["claude-fable-5-1", "us.anthropic.claude-sonnet-5-5-v1:0", "claude-opus-6"]
    others = ["claude-mythos-5-1", "claude-opus-5", "claude-sonnet-4-20250514", "claude-3-7-sonnet", "gpt-5.6"]
    assert [model for model in binding + others if binds_thinking(model)] == binding
