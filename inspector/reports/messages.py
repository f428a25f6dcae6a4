"""One call's messages as text."""

from collections.abc import Iterator
from typing import Any

from click import style

from inspector.text import one_line, printable
from sessions.words import counted


def messages(call: dict[str, Any]) -> Iterator[str]:
    """The lines for what `sessions.show` gives."""
    yield style(one_line(_heading(call)), bold=True)
    if parts := [f"{name.replace('_', ' ')} {size:,}" for name, size in call["composition"].items() if size]:
        yield printable(f"Made of {', '.join(parts)}. {call['results_by_tool']}".rstrip())
    yield from map(printable, call["notes"])
    if call["tools"]:
        yield _rule("tool definitions", counted(call["tool_tokens"], "token"))
        yield from (one_line(f"{tool['name']}: {tool['description']}") for tool in call["tools"])
    for number, message in enumerate(call["messages"], 1):
        role = f"{message['role']} ({message['origin']})" if message["origin"] else message["role"]
        size = "a preview" if message["tokens"] is None else counted(message["tokens"], "token")
        yield _rule(f"[{number}] {role}", size)
        yield from map(_part, message["parts"])
    if call["reply"] or call["error"]:
        yield _rule("recorded reply" if call["simulated"] else "reply")
        yield from (_part(part) for message in call["reply"] for part in message["parts"])
    if call["error"]:
        yield printable(f"failed: {call['error']}")


def _heading(call: dict[str, Any]) -> str:
    fidelity = "as sent" if call["exact"] else "rebuilt from a log"
    tokens = call["input_tokens"]
    words = [
        f"call {call['index']} of {call['calls']}",
        call["model"],
        "simulated" if call["simulated"] else fidelity,
        "input unknown" if tokens is None else f"{tokens:,} input tokens ({call['source']})",
    ]
    return " · ".join(filter(None, words))


def _rule(*words: str) -> str:
    return "\n" + style(f"── {' · '.join(words)}", fg="cyan", bold=True)


def _part(part: dict[str, Any]) -> str:
    if part["type"] == "text":
        return printable(part["text"])
    if part["type"] == "tool_call":
        return printable(f"→ {part['name']} {part['text']}")
    if part["type"] == "tool_result":
        failed = " (failed)" if part["failed"] else ""
        result = printable(f"← {part['name'] or 'unknown tool'}{failed}\n{part['text']}")
        return "\n".join([result, *map(_part, part["media"])])
    return printable(f"[{part['type']}: {part['label']}] {part['text']}".rstrip())
