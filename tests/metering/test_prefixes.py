import random
import subprocess
import sys

import pytest
from msgspec.structs import replace

from sessions.chain import EMPTY, Spliced
from sessions.metering.counter import TokenCounter
from sessions.metering.meter import Meter
from sessions.model import Call, Envelope, Message, Opaque, Text, ToolResult
from tests.support.metered import JUNE_2026, prose


def history(chance, length):
    """Messages of every kind whose size depends on its place. Some come again, as the same object or as a copy."""
    messages = []
    for number in range(length):
        text = Text(prose(chance.randrange(50, 400), number))
        kinds = {
            Message("tool", (ToolResult(f"c{number}", "read", text.text),)): 10,
            Message("assistant", (Opaque("reasoning", "reasoning", text.text), text)): 10,
            Message("assistant", (text,), cache_seconds=300): 3,
            Message("user", (text,)): 3,
            Message("system", (text,)): 0.5,
            Message("assistant", (Opaque("compaction", "summary", text.text),)): 0.5,
        }
        if messages:
            kinds |= {chance.choice(messages): 1, replace(chance.choice(messages)): 1}
        messages += chance.choices(list(kinds), list(kinds.values()))
    return messages


def edited_views(chance):
    """A window that slides back and forth, with some of its oldest messages cleared and a prompt that changes."""
    messages, cleared = history(chance, 70), Message("user", (Text("Cleared."),))
    prompts = [Message("system", (Text(prose(1200, seed)),)) for seed in range(2)]
    view = EMPTY
    for end in range(1, len(messages)):
        start = max(0, end - chance.randrange(20, 26))
        view = view.become([prompts[0], *[cleared] * chance.randrange(3), *messages[start:end]])
        yield view if chance.random() < 0.8 else Spliced(EMPTY.plus(prompts[1:]), view)


@pytest.mark.parametrize("model", ["gpt-5-mini", "gpt-5.6-sol", "claude-sonnet-4-5", "claude-opus-4-5"])
@pytest.mark.parametrize("seed", range(5))
def test_figures_are_the_same_whether_or_not_the_views_share_their_messages(model, seed, monkeypatch):
    monkeypatch.setattr("sessions.metering.stretches.LEAST_SPLICED", 2)
    envelope = Envelope("openai-chat", model, fields={"model": model})
    views = edited_views(random.Random(seed))
    calls = [Call(envelope=envelope, view=view, started=JUNE_2026 + 100 * at) for at, view in enumerate(views)]
    copies = [replace(call, view=EMPTY.plus(map(replace, call.view))) for call in calls]
    assert Meter().measure(calls) == Meter().measure(copies)


def test_a_sliding_window_is_not_counted_again_at_each_call(monkeypatch):
    counted, extend = [], TokenCounter._extend
    monkeypatch.setattr(TokenCounter, "_extend", lambda *arguments: counted.append(1) or extend(*arguments))
    messages = [Message("user", (Text(f"turn {number}"),)) for number in range(400)]
    envelope = Envelope("openai-chat", "gpt-5")
    Meter().measure([Call(envelope=envelope, view=EMPTY.plus(messages[at : at + 200])) for at in range(200)])
    assert len(counted) < 3 * len(messages)


def test_a_very_long_view_is_freed_without_a_crash():
    script = """
import threading
from sessions.chain import EMPTY
from sessions.metering.meter import Meter
from sessions.model import *

def measure():
    view = EMPTY.plus([Message("user", (Text("Go on."),) * 30_000)])
    Meter().measure([Call(envelope=Envelope("anthropic"), view=view, usage=Usage(5))])

threading.stack_size(1 << 19)
threading.Thread(target=measure).start()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
