"""A small tool loop, a model that records it, and a way to ask a player in the model's place."""

import json

from tests.support.recording import CHAT, exchange

SYSTEM = {"role": "system", "content": "You are on call."}
SUMMARY = "The logs that were read show nothing wrong."
NOTES = "Schreibe Notizen zu diesem Verlauf:"


def user(text):
    return {"role": "user", "content": text}


def says(text):
    return {"role": "assistant", "content": text}


def reads(id):
    function = {"name": "read", "arguments": json.dumps({"log": id})}
    return {"role": "assistant", "tool_calls": [{"id": f"call_{id}", "type": "function", "function": function}]}


def result(reply, text="All is well."):
    return {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": text}


def step(messages, system=SYSTEM, tools=("read",)):
    defined = [{"type": "function", "function": {"name": name, "parameters": {}}} for name in tools]
    return {"model": "gpt-5-mini", "messages": [system, *messages], **({"tools": defined} if tools else {})}


def summary_request(history):
    return {"model": "gpt-5-mini", "messages": [user(f"Summarise this conversation:\n{json.dumps(history)}")]}


def agent(ask, questions=("Why is checkout down?", "What now?"), trim=list, summarise_at=(), **options):
    """A tool loop as a generator that pauses after each step. It yields the replies."""
    history, steps = [], 0
    for question in questions:
        history.append(user(question))
        while True:
            if (steps := steps + 1) in summarise_at:
                kept = history[-2:] if history[-1]["role"] == "tool" else history[-1:]
                history = [user(f"Earlier: {ask(summary_request(history))['content']}"), *kept]
            yield (reply := ask(step(trim(history), **options)))
            history.append(reply)
            if "tool_calls" not in reply:
                break
            history.append(result(reply))


def turns(name=""):
    return [reads(f"{name}a"), reads(f"{name}b"), says(f"The disk{name}."), reads(f"{name}c"), says(f"Clear it{name}.")]


def model(writer, replies):
    replies = iter(replies)

    def ask(request):
        reply = says(SUMMARY) if request["messages"][0]["content"].startswith(("Summarise", NOTES)) else next(replies)
        exchange(writer, request, json.dumps({"choices": [{"message": reply}]}).encode())
        return reply

    return ask


class StoppedError(Exception):
    pass


def asking(player, live=None):
    def ask(request):
        answer = player.answer("POST", CHAT, json.dumps(request).encode(), {})
        if answer is None:
            return next(live)
        body = json.loads(answer.content)
        if answer.status != 200:
            raise StoppedError(body["error"]["message"])
        return body["choices"][0]["message"]

    return ask
