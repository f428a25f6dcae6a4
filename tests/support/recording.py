"""Recording scripts and requests for tests."""

import json
import sys
import textwrap
import time

from sessions.formats import load
from sessions.recording.launcher import Recording
from sessions.recording.paths import new_trace
from sessions.recording.portable.writer import Writer

CHAT = "https://models.example/v1/chat/completions"

ASK = """
import os, sys, httpx
def ask(text, **more):
    body = {"model": "gpt-5-mini", "messages": [{"role": "user", "content": text}], **more}
    return httpx.post(sys.argv[1] + "/chat/completions", json=body, verify=False).text
"""
"""The beginning of a script that is given a model's base URL."""


def script(folder, *sources):
    path = folder / "agent.py"
    path.write_text("\n".join(map(textwrap.dedent, sources)))
    return str(path)


def recorded(folder, *command, python=sys.executable, **options):
    """The session of a finished run."""
    recording = Recording(
        [*map(str, command)], python=python, directory=str(folder), path=folder / "t.jsonl", **options
    )
    try:
        assert recording.wait(120) is not None
    finally:
        recording.stop()
    return load(recording.path)


def output(session, stream="stdout"):
    return "".join(text for name, text in session.script.output if name == stream)


def writer_in(folder):
    return Writer(str(new_trace(folder / "t.jsonl")))


def chat(*texts, **fields):
    return {"model": "gpt-5-mini", "messages": [{"role": "user", "content": text} for text in texts], **fields}


def exchange(writer, request, reply="Yes.", url=CHAT, status=200, headers=None, **spelling):
    """Record one call. The reply is the answer's text, or a whole body as bytes."""
    if isinstance(reply, str):
        reply = json.dumps({"choices": [{"message": {"role": "assistant", "content": reply}}]}).encode()
    sent = writer.request(url, json.dumps(request, **spelling).encode(), headers or {})
    sent.finish_with(status, reply)


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result
