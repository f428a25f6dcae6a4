"""Made-up agent runs in the OpenAI Chat shape, sent through a policy and saved as request logs."""

import json
import re

from hypothesis import strategies as st

from sessions import load
from sessions.chain import EMPTY
from sessions.model import Call
from sessions.policies.compactor import RequestBuilder, Setup, Surroundings
from sessions.policies.own import FULL
from sessions.policies.settings import Settings
from sessions.policies.wording import Wording
from sessions.providers import Decoder, request_body
from sessions.simulation.choosing import changed

SYSTEM = {"role": "system", "content": "You look things up."}
TASK = "Which shelf holds the blue crates?"
USER = {"role": "user", "content": TASK}
ANSWER = {"role": "assistant", "content": "Shelf nine."}


def document(name, chars=3000):
    """Text in which every line, and the start above all, is distinct."""
    return "".join(f"{name} line {n}: nothing unusual in bay {n * 7}\n" for n in range(chars // 20 + 1))[:chars]


def step(number, *reads, tool="read"):
    """A reply that reads each (name, text), and the results."""
    calls = [
        {"id": f"c{number}-{n}", "type": "function", "function": {"name": tool, "arguments": json.dumps({"id": name})}}
        for n, (name, _) in enumerate(reads)
    ]
    results = [
        {"role": "tool", "tool_call_id": call["id"], "content": text}
        for call, (_, text) in zip(calls, reads, strict=True)
    ]
    return [{"role": "assistant", "content": None, "tool_calls": calls}, *results]


def reading(names, chars=3000):
    """A whole conversation that reads one document a step and then answers."""
    steps = [message for n, name in enumerate(names) for message in step(n, (name, document(name, chars)))]
    return [SYSTEM, USER, *steps, ANSWER]


def with_one_id(conversation):
    """As from a host that gives every tool call the same id."""
    return json.loads(re.sub(r'"c\d+-\d+"', '"call_0"', json.dumps(conversation)))


def as_view(messages):
    decoder = Decoder()
    return EMPTY.plus(decoder.message("openai-chat", message) for message in messages)


def as_dicts(view):
    return request_body(Call(envelope=Decoder().envelope("openai-chat", "gpt-5-mini"), view=view))["messages"]


class Summarised(Surroundings):
    def summary(self, *_, **__):
        return "It read some documents."


def builder(wording=None, **settings):
    chosen = changed(Settings(FULL), {"policy": "full", **settings})
    return RequestBuilder(Setup(chosen, Summarised(), wording or Wording()))


def exchanges(conversation, wording=None, **settings):
    """(messages sent, reply) for each call that an agent with these settings makes."""
    policy = builder(wording, **settings)
    history = as_view(conversation)
    return [
        (as_dicts(policy.view(history.first(position))), message)
        for position, message in enumerate(conversation)
        if message["role"] == "assistant"
    ]


def write(path, calls, model="gpt-5-mini"):
    """Save (messages, reply or None) pairs."""
    with open(path, "w", encoding="utf-8") as file:
        for messages, reply in calls:
            line = {"request": {"model": model, "messages": messages}}
            if reply:
                line["response"] = {"model": model, "choices": [{"message": reply, "finish_reason": "stop"}]}
            print(json.dumps(line), file=file)
    return path


def record(folder, conversation, harness=None, model="gpt-5-mini", **settings):
    return load(write(folder / "run.jsonl", exchanges(conversation, **settings), model), harness=harness)


@st.composite
def conversations(draw, turns=2):
    """Turns of parallel, repeated, empty and failing tool calls."""
    texts = {name: document(name, size) for name, size in zip("abcdef", (0, 10, 90, 400, 900, 2500), strict=True)}
    texts["g"] = "Error: no such document"
    messages = [SYSTEM]
    for turn in range(draw(st.integers(1, turns))):
        messages.append({"role": "user", "content": f"Question {turn}: {TASK}"})
        for names in draw(st.lists(st.lists(st.sampled_from(sorted(texts)), min_size=1, max_size=3), max_size=7)):
            messages += step(len(messages), *((name, texts[name]) for name in names))
        messages.append({"role": "assistant", "content": f"Answer {turn}. I decided to leave it."})
    return messages


def settings(*policies):
    return st.fixed_dictionaries(
        {
            "policy": st.sampled_from(policies),
            "after_tool_results": st.integers(1, 6),
            "keep_result_chars": st.sampled_from([0, 30, 200, 2000]),
            "keep_repeats": st.booleans(),
            "keep_results": st.integers(0, 4),
            "trigger_tokens": st.sampled_from([0, 1, 500]),
            "window_messages": st.integers(1, 8),
        }
    )
