"""Small OpenAI chat logs, for the tests of loading and of threads."""

import json

SYSTEM = "You look after an allotment and answer from its records."


def system(text=SYSTEM):
    return {"role": "system", "content": text}


def user(text):
    return {"role": "user", "content": text}


def says(text):
    return {"role": "assistant", "content": text}


def asks(id, tool="read_bed", **arguments):
    call = {"id": id, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def result(id, text):
    return {"role": "tool", "tool_call_id": id, "content": text}


def exchange(messages, reply, tools=("read_bed", "weather"), model="gpt-4o-mini", **fields):
    request = {"model": model, "messages": list(messages), **fields}
    if tools:
        request["tools"] = [{"type": "function", "function": {"name": name, "parameters": {}}} for name in tools]
    usage = {"prompt_tokens": 100 * len(messages), "completion_tokens": 10}
    return {"request": request, "response": {"model": model, "choices": [{"message": reply}], "usage": usage}}


def run(question="What needs water?", steps=3, tag="a", view=list, ids="call_{tag}_{n:016}", **options):
    """An agent's exchanges. `view` turns the whole history into what one call is sent."""
    history, exchanges = [system(), user(question)], []
    for n in range(steps):
        id = ids.format(tag=tag, n=n)
        reply = asks(id, bed=f"{tag}{n}") if n < steps - 1 else says(f"Water bed {tag}.")
        exchanges.append(exchange(view(history), reply, **options))
        history += [reply, result(id, f"Bed {tag}{n} is dry – 3 °C \u2028 overnight.")]
    return exchanges


def jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode(
        errors="backslashreplace"
    )


def saved(folder, records, name="trace.jsonl"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(records if isinstance(records, bytes) else jsonl(records))
    return path


def outline(session):
    """All that a user would notice of the calls, in a form that compares by value."""
    return [
        (call.thread, [(m.role, m.origin, m.parts) for m in (*call.view, *call.reply, *call.unsent)], call.usage)
        for call in session.calls
    ]
