"""Small requests to meter, decoded as a trace's would be."""

import random

from msgspec.structs import replace

from sessions.chain import EMPTY
from sessions.providers import Decoder

URLS = {
    "chat": "https://api.openai.com/v1/chat/completions",
    "responses": "https://api.openai.com/v1/responses",
    "anthropic": "https://api.anthropic.com/v1/messages",
}
JUNE_2026 = 1_781_000_000.0


def prose(words, seed=0):
    """About one token a word, in lines of twelve."""
    chosen = random.Random(seed).choices(["river", "stone", "light", "north", "paper", "green", "house"], k=words)
    return "\n".join(" ".join(chosen[at : at + 12]) for at in range(0, words, 12))


def step(name, result, call_id="c1"):
    call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": '{"path": "a"}'}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": call_id, "content": result}]


def tool(name, **properties):
    parameters = {"type": "object", "properties": properties}
    return {"type": "function", "function": {"name": name, "description": f"Does {name}.", "parameters": parameters}}


def marked(text, **marker):
    return {"type": "text", "text": text, "cache_control": {"type": "ephemeral", **marker}}


class Run:
    """Collects calls. `body` holds a request's other fields, and further keywords are fields of `Call`."""

    def __init__(self, model="gpt-5-mini", api="chat"):
        self.model, self.api, self.decoder, self.calls = model, api, Decoder(), []

    def send(self, messages, body=None, **fields):
        request = {"model": self.model, "input" if self.api == "responses" else "messages": messages, **(body or {})}
        call = self.decoder.call(request, url=URLS[self.api])
        self.calls.append(replace(call, **{"started": JUNE_2026, **fields}))
        return self.calls[-1]


def simulated(call, messages=None):
    return replace(call, view=EMPTY.plus(call.view if messages is None else messages), usage=None, recorded=call)
