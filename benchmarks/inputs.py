"""Writes the input files. Request logs of thousands of calls would take gigabytes, so those runs are native traces."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

import sessions
from benchmarks import logs
from benchmarks.bench import CTXINSPECT
from benchmarks.story import MODEL, Story, tokens
from sessions.chain import EMPTY, Spliced
from sessions.jsontext import dumps
from sessions.model import Call, Message, Session, Text
from sessions.providers import Decoder
from sessions.recording.saving import save


def write(shape: str, story: Story, path: Path) -> None:
    """`shape` names a function here or in `logs`."""
    if shape in SHAPES:
        return SHAPES[shape](story, path)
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


def _compacted(story: Story, path: Path, **settings: Any) -> None:
    """As if it had been recorded under these settings."""
    _native(story, path)
    session = sessions.simulate(sessions.load(path), **settings).session
    save(replace(session, calls=tuple(replace(call, recorded=None, passes=()) for call in session.calls)), path)


def _recorded_ledger(story: Story, path: Path, api: str) -> None:
    agent = ["-m", "benchmarks.probes", "ledger_agent", json.dumps([api, story.seed, story.calls])]
    recorder = [CTXINSPECT, "run", "--no-tui", "--python", sys.executable, "-o", str(path)]
    subprocess.run([*recorder, *agent], check=True, capture_output=True)


def _clock(story: Story, path: Path) -> None:
    """The system prompt tells the time, so no request begins as the one before did."""
    calls = []
    for number, call in enumerate(_calls(story)):
        timed = Message("system", (Text(f"It is minute {number} of the audit."),))
        calls.append(replace(call, view=Spliced(EMPTY.plus([timed]), call.view)))
    save(Session(format="wire", calls=tuple(calls)), path)


def _folder(story: Story, path: Path) -> None:
    """As many Claude Code sessions as the story has calls, each with as many calls as it is wide."""
    path.mkdir()
    for number in range(story.calls):
        write("claude_code", Story(story.seed + number, story.width), path / f"{number}.jsonl")


SHAPES: dict[str, Callable[[Story, Path], None]] = {
    "native": _native,
    "ledger": partial(_compacted, policy="ledger"),
    "cleared": partial(_compacted, policy="langchain.clear", trigger=30_000),
    "windowed": partial(_compacted, policy="window", window_messages=30),
    "summarised": partial(_compacted, policy="langchain.summarize", trigger=30_000),
    "anthropic_ledger": partial(_recorded_ledger, api="messages"),
    "responses_ledger": partial(_recorded_ledger, api="responses"),
    "clock": _clock,
    "folder": _folder,
}
