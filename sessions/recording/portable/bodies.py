"""Cutting a request's JSON into fields and messages without writing it out again."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from .store import Item

LIST_KEYS = ("messages", "input", "contents")

_SPACE = re.compile(r"[ \t\r\n]*")
_COMMA = re.compile(r"[ \t\r\n]*,[ \t\r\n]*")
_scan = json.JSONDecoder().raw_decode


class Piece(NamedTuple):
    """A JSON value, as text and parsed."""

    json: str
    value: Any


class Body(NamedTuple):
    fields: dict[str, Piece]
    """In their order, with null for the list."""
    list_key: str | None
    messages: list[Item | Piece]
    """Those that are stored already are not parsed."""


def split(text: str, known: dict[str, Item]) -> Body:
    """Raises `ValueError` unless the text is a JSON object."""
    fields: dict[str, Piece] = {}
    list_key = None
    messages: list[Item | Piece] = []
    position = _past("{", text, 0)
    while not text.startswith("}", position):
        name, position = _scan(text, _past(",", text, position) if fields else position)
        position = _past(":", text, position)
        if name in LIST_KEYS and list_key is None and text.startswith("[", position):
            list_key = name
            fields[name] = Piece("null", None)
            messages, end = _split_list(text, position, known)
        else:
            value, end = _scan(text, position)
            fields[name] = Piece(text[position:end], value)
        position = _past("", text, end)
    return Body(fields, list_key, messages)


def _split_list(text: str, position: int, known: dict[str, Item]) -> tuple[list[Item | Piece], int]:
    """Comparing the text with the message that came next last time is many times quicker than parsing it."""
    messages: list[Item | Piece] = []
    guess = None
    position = _past("[", text, position)
    if text.startswith("]", position):
        return messages, position + 1
    while True:
        if guess and text.startswith(guess.json, position) and guess.json[-1] == "}":
            messages.append(guess)
            end = position + len(guess.json)
            guess = guess.next
        else:
            value, end = _scan(text, position)
            piece = Piece(text[position:end], value)
            item = known.get(piece.json)
            messages.append(item or piece)
            guess = item.next if item else None
        if not (comma := _COMMA.match(text, end)):
            return messages, _past("]", text, end)
        position = comma.end()


def _past(mark: str, text: str, position: int) -> int:
    """The position after this mark and the white space around it."""
    position = _SPACE.match(text, position).end()  # type: ignore[union-attr]
    if not text.startswith(mark, position):
        raise ValueError(f"expected {mark!r} at character {position}")
    return _SPACE.match(text, position + len(mark)).end()  # type: ignore[union-attr]
