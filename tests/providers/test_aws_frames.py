import base64
import json
import random
import struct
import zlib

import pytest

from sessions.formats import load
from sessions.providers import Decoder, response_body
from tests.support import recording
from tests.support.exchanges import USAGE, exchange

HOST = "https://models.example/model/m"


def frame(kind, content, header=":event-type"):
    named = {header: kind, ":content-type": "application/json", ":message-type": header[1:].removesuffix("-type")}
    headers = b"".join(f"{chr(len(k))}{k}\x07\0{chr(len(v))}{v}".encode() for k, v in named.items())
    payload = json.dumps(content).encode()
    data = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    data += zlib.crc32(data).to_bytes(4) + headers + payload
    return data + zlib.crc32(data).to_bytes(4)


def streamed(api):
    """The URL, the request and the frames of its reply."""
    _, request, _, events = exchange(api)
    if api == "bedrock-converse":
        return f"{HOST}/converse-stream", request, [frame(*each) for event in events for each in event.items()]
    chunks = [{"bytes": base64.b64encode(json.dumps(event).encode()).decode(), "p": "abc"} for event in events]
    return f"{HOST}/invoke-with-response-stream", request, [frame("chunk", chunk) for chunk in chunks]


both = pytest.mark.parametrize("api", ["anthropic", "bedrock-converse"])


@both
def test_a_recorded_stream_has_its_reply_and_usage(tmp_path, api):
    url, request, frames = streamed(api)
    recording.exchange(writer := recording.writer_in(tmp_path), request, b"".join(frames), url)
    [call] = load(writer.path).calls
    assert (call.error, call.usage, call.reply[0].text, call.tool_calls[0].name) == (None, USAGE, "Now b.", "read")
    assert "Now b." in response_body(call)


@both
def test_an_exception_frame_is_the_calls_error(api):
    url, request, frames = streamed(api)
    ending = frame("throttlingException", {"message": "Slow down."}, ":exception-type")
    call = Decoder().call(request, b"".join([*frames[:3], ending]), url=url)
    assert (call.error, call.reply[0].text) == ("throttlingException: Slow down.", "Now b.")


@both
def test_a_torn_or_damaged_stream_keeps_its_call(api):
    url, request, frames = streamed(api)
    body, chance = b"".join(frames), random.Random(1)
    for cut in range(1, len(body) - len(frames[-1]) - len(frames[-2]), 7):
        assert Decoder().call(request, body[:cut], url=url).error
        assert len(Decoder().call(request, body[:cut] + chance.randbytes(3) + body[cut + 3 :], url=url).view) == 4
