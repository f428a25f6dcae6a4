"""Reading a response: a JSON body, server-sent events, or a list of events. A bad one becomes an error, not a loss."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from sessions.errors import MALFORMED
from sessions.jsontext import loads
from sessions.previews import preview
from sessions.providers.api import Api, DecodedReply
from sessions.providers.aws_frames import as_events, is_framed
from sessions.providers.values import Json, dig, listed, spelled, string

ResponseBody = bytes | msgspec.Raw | str | Json | list[Any] | None

_EVENT_STREAM = re.compile(rb"\s*(data|event|id|retry)?:")
_EXCERPT = 300
_REPLY_KEYS = {"choices", "output", "content", "candidates"}
"""A body with one of these is a reply, if an empty one."""


def body_bytes(response: ResponseBody) -> bytes | None:
    """The body as it was received. A `Raw` is a JSON value, so it may be a string that holds the body."""
    if isinstance(response, msgspec.Raw):
        response = bytes(response)
        if response.startswith((b'"', b"null")):
            response = loads(response)
    if not response:
        return None
    if isinstance(response, str):
        return response.encode(errors="backslashreplace")
    if not isinstance(response, bytes):
        return spelled(response)
    return (as_events(response) or response) if is_framed(response) else response


def parse(body: bytes | None) -> Any:
    """An object, a list of events, or the text of a body that is neither."""
    if body is None:
        return None
    if _EVENT_STREAM.match(body):
        return _events(body)
    try:
        value = loads(body)
    except (ValueError, RecursionError):
        return _array_so_far(body) or _lines_so_far(body) or body.decode(errors="replace")
    return [_unwrapped(event) for event in value] if isinstance(value, list) else value


def read_reply(api: Api, content: Any, status: int | None) -> DecodedReply:
    """What `parse` gave, as a reply."""
    failure = f"HTTP {status}" if status and status >= 400 else None
    if content is None or content == {}:
        return DecodedReply(error=failure)
    if not isinstance(content, (dict, list)):
        return DecodedReply(error=f"{failure or 'The response is not JSON'}: {_excerpt(content)}")
    try:
        body, events = _assembled(api, content)
        reply = api.decode_reply(body)
    except MALFORMED as error:
        return DecodedReply(error=failure or unreadable(error))
    reply.started = _seconds(reply.started)
    problem = next(filter(None, (dig(event, "problem") for event in events)), None)
    reply.error = problem or _error_text(body.get("error")) or reply.error or _unstated_error(body, reply, failure)
    return reply


def unreadable(error: Exception) -> str:
    return f"The response could not be read ({type(error).__name__}: {error})."


def _assembled(api: Api, content: Json | list[Any]) -> tuple[Json, list[Any]]:
    """The whole body, and the events that it was put together from, if any."""
    if isinstance(content, dict) and not api.is_event(content):
        return content, []
    events = [event for event in listed(content) if event is not None]
    return api.assemble(events), events


def _unstated_error(body: Json, reply: DecodedReply, failure: str | None) -> str | None:
    """For a body with no "error" whose status is a failure, or that holds no reply."""
    if not failure and (reply.items or reply.usage or body.keys() & _REPLY_KEYS):
        return None
    said = _error_text(body.get("message") or body.get("Message") or body.get("detail"))
    return said or f"{failure or 'The response holds no reply'}: {_excerpt(body)}"


def _seconds(stamp: Any) -> float | None:
    """Seconds since the epoch. Some hosts give a date or milliseconds, and some give 0 or the year 1 for no time."""
    if isinstance(stamp, str):
        with suppress(ValueError):
            date = datetime.fromisoformat(stamp)
            stamp = date.replace(tzinfo=date.tzinfo or UTC).timestamp()
    if type(stamp) not in (int, float) or not 0 < stamp < 1e14:
        return None
    seconds: float = stamp / 1000 if stamp > 1e11 else stamp
    return seconds


def _error_text(error: Any) -> str | None:
    if not error:
        return None
    text = string(dig(error, "message") or error)
    upstream = dig(error, "metadata.raw")
    return f"{text}: {string(upstream)}" if upstream else text


def _excerpt(value: Any) -> str:
    return preview(string(value), _EXCERPT)


def _events(stream: bytes) -> list[Any]:
    """The data of each event. One that is not JSON is where the stream was cut, or is reported as its error."""
    events: list[Any] = []
    unfinished: list[bytes] = []
    lines = stream.splitlines()
    for at, line in enumerate(lines):
        if line.startswith(b"data:"):
            data = line[5:].strip()
            if data == b"[DONE]":
                events.append({"done": True})
            elif unfinished or (data and not _add(events, data)):
                unfinished.append(data)
        elif unfinished and not line:
            if not _add(events, data := b"\n".join(unfinished)):
                problem = f"The stream holds an event that is not JSON: {_excerpt(data.decode(errors='replace'))}"
                events.append({"problem": problem})
            unfinished = []
        elif line.startswith(b"{"):  # Gemini ends a failed stream with a bare error
            _add(events, b"".join(lines[at:]))
            break
    return events


def _add(events: list[Any], data: bytes) -> bool:
    try:
        events.append(loads(data))
    except (ValueError, RecursionError):
        return False
    return True


def _array_so_far(body: bytes) -> list[Any]:
    """The whole elements of a JSON array that was cut short."""
    text = body.decode(errors="replace").lstrip()
    events = []
    at = 1
    while text.startswith("[") and (start := text.find("{", at)) >= 0:
        try:
            event, at = json.JSONDecoder().raw_decode(text, start)
        except (ValueError, RecursionError):
            break
        events.append(event)
    return events


def _lines_so_far(body: bytes) -> list[Any]:
    """The events of a stream that has one JSON object on each line, as far as they are whole."""
    events: list[Any] = []
    for line in filter(None, body.splitlines()):
        if not (line.startswith(b"{") and _add(events, line)):
            break
    return events


def _unwrapped(event: Any) -> Any:
    """Logs keep an event as its data alone, or as {"event": name, "data": data}."""
    if not isinstance(event, dict) or "data" not in event or "type" in event:
        return event
    data = event["data"]
    return next(iter(_events(b"data:" + data.encode(errors="replace"))), None) if isinstance(data, str) else data
