"""A secret that a reply spells out a few characters at a time is masked, in every kind of stream."""

import base64
import json
import re

import pytest

from sessions.formats import load
from sessions.masking import Masker
from sessions.providers import Decoder
from sessions.recording.replay.framing import _aws_frames
from tests.support.recording import chat, exchange, writer_in
from tests.support.secrets import KEY, leaks

PIECES = re.findall(".{1,5}", f"Use {KEY} now.")
ANTHROPIC = [
    {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": {"input_tokens": 5}}},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    *({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": each}} for each in PIECES),
    {"type": "message_stop"},
]
CONVERSE = [
    {"messageStart": {"role": "assistant"}},
    *({"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": each}}} for each in PIECES),
    {"messageStop": {"stopReason": "end_turn"}},
]
GEMINI = [{"candidates": [{"content": {"role": "model", "parts": [{"text": each}]}}]} for each in PIECES]
OLLAMA = [{"model": "m", "message": {"role": "assistant", "content": each}, "done": False} for each in PIECES]
CHAT = [{"choices": [{"index": 0, "delta": {"content": each}}]} for each in PIECES]
CONTENTS = {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}
BLOCKS = {"messages": [{"role": "user", "content": [{"text": "Hi"}]}]}


def event_stream(events):
    return b"".join(b"data: %b\n\n" % json.dumps(event).encode() for event in events)


STREAMS = {
    "events": ("/v1/messages", chat("Hi"), event_stream(ANTHROPIC)),
    "events cut short": ("/v1/chat/completions", chat("Hi"), event_stream(CHAT) + b'data: {"cho'),
    "events ended by CR": ("/v1/chat/completions", chat("Hi"), event_stream(CHAT).replace(b"\n", b"\r\n")),
    "events over lines": (
        "/v1/chat/completions",
        chat("Hi"),
        event_stream(CHAT).replace(b'"delta"', b'\ndata: "delta"'),
    ),
    "array": ("/v1/models/m:streamGenerateContent", CONTENTS, json.dumps(GEMINI, indent=1).encode()),
    "array cut short": ("/v1/models/m:streamGenerateContent", CONTENTS, json.dumps(GEMINI)[:-1].encode()),
    "lines": ("/api/chat", chat("Hi"), "\n".join(map(json.dumps, OLLAMA)).encode()),
    "frames": ("/model/m/converse-stream", BLOCKS, _aws_frames(CONVERSE, passed_through=False)),
    "frames of base64": (
        "/model/anthropic.m/invoke-with-response-stream",
        chat("Hi", anthropic_version="bedrock-2023-05-31"),
        _aws_frames(ANTHROPIC, passed_through=True),
    ),
}


@pytest.mark.parametrize(("path", "request_", "body"), STREAMS.values(), ids=STREAMS)
def test_a_key_in_pieces_is_masked(tmp_path, path, request_, body):
    url = f"https://models.example{path}"
    exchange(writer_in(tmp_path), request_, body, url=url)
    session = load(tmp_path / "t.jsonl")
    assert KEY in session.calls[0].reply[0].text

    [masked] = Masker().session(session).calls
    wrapped = re.findall(rb'"bytes": ?"([^"]+)', masked.response)
    assert not leaks(repr([masked, *map(base64.b64decode, wrapped)]), KEY[10:], 5)
    assert Decoder().call(request_, masked.response, url=url).reply[0].text == masked.reply[0].text
