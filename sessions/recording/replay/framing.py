"""A reply's body as the bytes that a request asks for: whole, or as a stream in its endpoint's framing."""

import base64
import struct
import zlib
from collections.abc import Iterable

from sessions.jsontext import dumps
from sessions.model import Call
from sessions.providers.values import Json, dig
from sessions.recording.portable.link import Answer
from sessions.recording.replay.events import EVENTS

JSON = "application/json"


def framed(request: Call, url: str, body: Json) -> Answer:
    api = request.envelope.api
    fields = request.envelope.fields
    path = request.envelope.url.lower().rstrip("/")
    by_lines = api.startswith("ollama")
    if not (fields.get("stream", by_lines) or path.endswith(("-stream", "streamgeneratecontent"))):
        return Answer(200, JSON, dumps(body))
    if api == "openai-chat" and not dig(fields, "stream_options.include_usage"):
        body = {key: value for key, value in body.items() if key != "usage"}
    events = EVENTS[api](body)
    if path.endswith("-stream"):
        return Answer(200, "application/vnd.amazon.eventstream", _aws_frames(events, "/invoke" in path))
    if by_lines:
        return Answer(200, "application/x-ndjson", b"".join(dumps(event) + b"\n" for event in events))
    if api == "gemini" and "alt=sse" not in url:
        return Answer(200, JSON, dumps(list(events)))
    ending = b"data: [DONE]\n\n" if api == "openai-chat" else b""
    return Answer(200, "text/event-stream", b"".join(map(_server_sent, events)) + ending)


def refusal(message: str) -> Answer:
    """An error that every provider's client can show, and that none tries again."""
    error = {"type": "invalid_request_error", "code": 400, "status": "FAILED_PRECONDITION", "message": message}
    return Answer(400, JSON, dumps({"type": "error", "error": error, "message": message}))


def _server_sent(event: Json) -> bytes:
    name = b"event: %b\n" % event["type"].encode() if "type" in event else b""
    return b"%bdata: %b\n\n" % (name, dumps(event))


def _aws_frames(events: Iterable[Json], passed_through: bool) -> bytes:
    """Bedrock wraps the events of a model's own API as chunks."""
    if passed_through:
        events = ({"chunk": {"bytes": base64.b64encode(dumps(event)).decode()}} for event in events)
    return b"".join(_aws_frame(kind, dumps(payload)) for event in events for kind, payload in event.items())


def _aws_frame(kind: str, payload: bytes) -> bytes:
    named = {b":event-type": kind.encode(), b":content-type": JSON.encode(), b":message-type": b"event"}
    headers = b"".join(
        struct.pack(">B", len(name)) + name + struct.pack(">BH", 7, len(value)) + value for name, value in named.items()
    )
    lengths = struct.pack(">II", len(headers) + len(payload) + 16, len(headers))
    return _checked(_checked(lengths) + headers + payload)


def _checked(data: bytes) -> bytes:
    return data + struct.pack(">I", zlib.crc32(data))
