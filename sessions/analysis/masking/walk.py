"""Applies an edit to every text in a session or a JSON value. What the edit leaves alone stays the same object."""

import re
from collections.abc import Callable, Mapping
from operator import is_
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import astuple, replace

from sessions.analysis.masking.streams import edit_body, edit_output
from sessions.chain import EMPTY, Chain
from sessions.jsontext import loads
from sessions.model import Call, Envelope, Message, Usage
from sessions.providers.values import spelled

T = TypeVar("T")

Edit = Callable[[str, str], str]
"""Takes a text and the words that lead up to it, such as its key. Gives a text of the same length."""

_STRUCTURE = frozenset({"type", "role", "kind", "origin", "api", "format", "object", "severity", "source"})
_SHARED = frozenset({Message, Envelope, Call, tuple})
_TEXTLESS = frozenset({type(None), bool, int, float, Usage})
_FIELD_NAME = re.compile(r"[a-z][A-Za-z_.-]{0,30}")


class Walk:
    """Visits each shared message, envelope and beginning of a chain once.

    Without `wire`, it passes over the JSON that messages and replies were decoded from.
    """

    def __init__(self, edit: Edit, wire: bool = True) -> None:
        self._edit, self._wire = edit, wire
        self._done: dict[int, tuple[Any, Any]] = {}
        self._json: dict[bytes, bytes] = {}
        self._links: dict[Chain[Any], Chain[Any]] = {EMPTY: EMPTY}

    def __call__(self, value: T, key: str = "") -> T:
        edited: T = self._any(value, key)
        return edited

    def _any(self, value: Any, key: str) -> Any:
        if isinstance(value, str):
            if not value or (key in _STRUCTURE and _FIELD_NAME.fullmatch(value)):
                return value
            return self._edit(value, key and f'"{key}": "')
        kind = type(value)
        if kind in _SHARED:
            if id(value) not in self._done:
                self._done[id(value)] = value, self._items(value, key) if kind is tuple else self._struct(value)
            return self._done[id(value)][1]
        if kind is int and key.lower().endswith("password"):
            return value if (edited := self._any(str(value), key)) == str(value) else edited
        if kind in _TEXTLESS:
            return value
        if kind is Chain:
            return self._chain(value)
        if kind is bytes:
            return self._raw(value) if self._wire and value else value
        if isinstance(value, Struct):
            return self._struct(value)
        if isinstance(value, list):
            return self._items(value, key)
        return self._mapping(value) if isinstance(value, Mapping) else value

    def _struct(self, struct: Any) -> Any:
        changes = {}
        for name, value in zip(struct.__struct_fields__, astuple(struct), strict=True):
            if not value or type(value) in _TEXTLESS:
                continue
            if name == "response":
                edited = edit_body(value, self) if self._wire else value
            elif name == "output":
                edited = edit_output(value, self)
            else:
                edited = self._any(value, name if name in _STRUCTURE else "")
            if edited is not value:
                changes[name] = edited
        return replace(struct, **changes) if changes else struct

    def _items(self, items: Any, key: str) -> Any:
        """A list of strings may be a command line, in which a word takes its meaning from the words before."""
        edited, option = [], ""
        for item in items:
            if isinstance(item, str) and (option or item.startswith("-")) and isinstance(items[0], str):
                edited.append(self._edit(item, f"{items[0][-40:]} {option}"))
            else:
                edited.append(self._any(item, key))
            option = f"{item} " if isinstance(item, str) and item.startswith("-") and len(item) < 40 else ""
        return items if _same(items, edited) else type(items)(edited)

    def _mapping(self, mapping: Mapping[Any, Any]) -> Mapping[Any, Any]:
        edited = {}
        for key, value in mapping.items():
            name = mapping.get("name") if key == "value" else None
            field = not isinstance(key, str) or _FIELD_NAME.fullmatch(key)
            edited[key if field else self._edit(key, "")] = self._any(value, str(name or key))
        return mapping if _same(mapping, edited) and _same(mapping.values(), edited.values()) else edited

    def _chain(self, chain: Chain[Any]) -> Chain[Any]:
        todo = []
        while chain not in self._links:
            todo.append(chain)
            chain = chain.parent
        edited = self._links[chain]
        for link in reversed(todo):
            if isinstance(link.last, str):  # a ledger's pieces may part between a name and its value
                last = self._edit(link.last, link.parent.last[-60:] if link.parent.size else "")
            else:
                last = self._any(link.last, "")
            edited = self._links[link] = link if edited is link.parent and last is link.last else edited.plus([last])
        return edited

    def _raw(self, raw: bytes) -> bytes:
        if raw not in self._json:
            value = loads(raw)
            edited = self._any(value, "")
            self._json[raw] = raw if edited is value else spelled(edited)
        return self._json[raw]


def _same(before: Any, after: Any) -> bool:
    return all(map(is_, before, after))
