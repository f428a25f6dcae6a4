"""Edits text that arrived in pieces, which may have split a secret: a streamed reply, or a script's output."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sessions.jsontext import loads
from sessions.providers.replies import parse
from sessions.providers.values import spelled

_DATA = re.compile(r"^(data: ?|)(\{.*\})(?=\r?$)", re.M)
_CONTINUATION = re.compile(r"(?<=[^\r\n])\r?\ndata:(?! ?(\{|\[DONE))")
"""The break within an event whose data takes several lines."""
_CHANNELS = ("index", "output_index", "content_index", "summary_index", "contentBlockIndex")
_GROWING = frozenset(
    {"content", "text", "delta", "arguments", "partial_json", "input", "stringValue", "refusal", "transcript"}
    | {"thinking", "reasoning", "reasoning_content", "summary", "response"}
)
"""The fields whose text a stream sends a little at a time."""

_Output = tuple[tuple[str, str], ...]
_Slots = dict[tuple[Any, ...], list[tuple[dict[str, Any], str]]]


def edit_body(body: bytes, edit: Callable[[Any], Any]) -> bytes:
    """`edit` takes a text or a JSON value, and gives the same object back if there is nothing to change."""
    with suppress(ValueError, RecursionError):
        if body.startswith(b"[") and isinstance(events := parse(body), list):
            edited = _edit_events(events, edit)
            return body if edited is None else spelled(edited)
        content = loads(body)
        return body if (whole := edit(content)) is content else spelled(_without_logprobs(whole))
    pieces: list[Any] = _DATA.split(_CONTINUATION.sub("", body.decode(errors="replace")))
    for position in range(2, len(pieces), 3):
        with suppress(ValueError, RecursionError):
            pieces[position] = loads(pieces[position])
    if (edited := _edit_events(pieces, edit)) is None:
        return body
    return b"".join(each.encode() if isinstance(each, str) else spelled(each) for each in edited)


def _edit_events(events: list[Any], edit: Callable[[Any], Any]) -> list[Any] | None:
    """`None` if nothing changed."""
    joined = _edit_joined(events, edit)
    edited = edit(events)
    return list(map(_without_logprobs, edited)) if joined or edited is not events else None


def edit_output(output: _Output, edit: Callable[[str], str]) -> _Output:
    events = [{"index": stream, "text": text} for stream, text in output]
    return tuple((event["index"], event["text"]) for event in events) if _edit_joined(events, edit) else output


def _edit_joined(events: list[Any], edit: Callable[[str], str]) -> bool:
    """Edit each text as a whole, and hand it back to its events in pieces of the same lengths."""
    slots: _Slots = {}
    _gather(events, (), slots)
    changed = False
    for own in slots.values():
        whole = "".join(holder[key] for holder, key in own)
        if (edited := edit(whole)) != whole:
            changed = True
            start = 0
            for holder, key in own:
                end = start + len(holder[key])
                holder[key] = edited[start:end]
                start = end
    return changed


def _gather(value: Any, path: tuple[Any, ...], slots: _Slots) -> None:
    if isinstance(value, list):
        for item in value:
            _gather(item, path, slots)
    elif isinstance(value, dict):
        path += tuple(str(value[key]) for key in _CHANNELS if key in value)
        for key, item in value.items():
            if isinstance(item, (dict, list)):
                _gather(item, (*path, key), slots)
            elif key in _GROWING and isinstance(item, str):
                slots.setdefault((*path, key), []).append((value, key))


def _without_logprobs(value: Any) -> Any:
    """They spell the reply out again, token by token and byte by byte."""
    if isinstance(value, dict):
        return {key: None if key.startswith("logprobs") else _without_logprobs(item) for key, item in value.items()}
    return [_without_logprobs(item) for item in value] if isinstance(value, list) else value
