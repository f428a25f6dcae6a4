"""Writes the input files. Request logs of thousands of calls would take gigabytes, so those runs are native traces."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace as changed
from pathlib import Path

from msgspec.structs import replace

import sessions
from benchmarks import logs
from benchmarks.story import MODEL, Story, tokens
from sessions.chain import EMPTY
from sessions.jsontext import dumps
from sessions.model import Call, Message, Session, Text
from sessions.providers import Decoder
from sessions.recording.saving import save


def write(shape: str, story: Story, path: Path) -> None:
    """`shape` names a function here or in `logs`."""
    if shape in _SHAPES:
        return _SHAPES[shape](story, path)
    with path.open("w") as file:
        spacing = (",", ":") if shape == "claude_code" else None
        file.writelines(json.dumps(record, separators=spacing) + "\n" for record in getattr(logs, shape)(story))


def _calls(story: Story) -> Iterator[Call]:
    decoder, fields = Decoder(), {"model": MODEL, "tools": story.tools, "messages": None}
    history, sent = EMPTY.plus(map(dumps, story.opening)), tokens(story.opening)
    for step in story:
        yield decoder.call_from_items(fields, history, logs.response(step, sent), url=logs.URL, thread="main")
        history, sent = history.plus(map(dumps, step.messages)), sent + tokens(step.messages)


def _native(story: Story, path: Path) -> None:
    save(Session(format="wire", calls=tuple(_calls(story))), path)


def _ledger(story: Story, path: Path) -> None:
    _native(story, path)
    session = sessions.simulate(sessions.load(path), policy="ledger").session
    save(replace(session, calls=tuple(replace(call, recorded=None) for call in session.calls)), path)


def _clock(story: Story, path: Path) -> None:
    """The system prompt tells the time, so no request begins as the one before did."""
    calls = []
    for number, call in enumerate(_calls(story)):
        prompt, *rest = call.view
        timed = Message("system", (Text(f"It is minute {number} of the audit. {prompt.text}"),))
        calls.append(replace(call, view=EMPTY.plus([timed, *rest])))
    save(Session(format="wire", calls=tuple(calls)), path)


def _folder(story: Story, path: Path) -> None:
    """Claude Code sessions of twenty calls each."""
    path.mkdir()
    for number in range(story.calls // 20):
        write("claude_code", changed(story, seed=story.seed + number, calls=20), path / f"{number}.jsonl")


_SHAPES: dict[str, Callable[[Story, Path], None]] = {
    "native": _native,
    "ledger": _ledger,
    "clock": _clock,
    "folder": _folder,
}
