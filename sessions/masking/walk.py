"""Applies an edit to every text in a session or a JSON value. What the edit leaves alone stays the same object."""

import re
from collections.abc import Callable, Mapping, Sequence
from operator import is_
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import astuple, replace

from sessions.chain import EMPTY, Chain, Spliced
from sessions.masking.streams import edit_body, edit_output
from sessions.model import Call, Envelope, Message, Usage

T = TypeVar("T")

Edit = Callable[[str, str], str]
"""Takes a text and the words that lead up to it, such as its key. Gives a text of the same length."""

_STRUCTURE = frozenset({"type", "role", "kind", "origin", "api", "format", "object", "severity", "source"})
_SHARED = frozenset({Message, Envelope, Call, tuple})
_TEXTLESS = frozenset({type(None), bool, int, float, Usage})
_LONGEST_OPTION = 40
_FIELD_NAME = re.compile(r"[a-z][A-Za-z_.-]{0,30}")


class Walk:
    """Visits each shared message, envelope and beginning of a chain once.

    Without `wire`, it passes over the JSON that messages and replies were decoded from.
    """

    def __init__(self, edit: Edit, wire: bool = True) -> None:
        self._edit = edit
        self._wire = wire
        self._done: dict[int, tuple[Any, Any]] = {}
        self._plain_keys: set[Any] = set()
        self._bodies: dict[bytes, bytes] = {}
        self._links: dict[Chain[Any], Chain[Any]] = {EMPTY: EMPTY}

    def __call__(self, value: T, key: str = "") -> T:
        edited: T = self._any(value, key)
        return edited

    def _any(self, value: Any, key: str) -> Any:
        if isinstance(value, str):
            if not value or (key in _STRUCTURE and _FIELD_NAME.fullmatch(value)):
                return value
            return self._edit(value, f'"{key}": "' if key else "")
        kind = type(value)
        if kind in _SHARED:
            if id(value) not in self._done:
                edited = self._items(value, key) if kind is tuple else self._struct(value)
                self._done[id(value)] = (value, edited)  # holding the value keeps its id from being reused
            return self._done[id(value)][1]
        if kind is dict:
            return self._mapping(value)
        if kind in _TEXTLESS:
            return value
        if isinstance(value, Chain):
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
            if name == "output":
                edited = edit_output(value, self)
            else:
                edited = self._any(value, name if name in _STRUCTURE else "")
            if edited is not value:
                changes[name] = edited
        return replace(struct, **changes) if changes else struct

    def _items(self, items: Any, key: str) -> Any:
        """A list of strings may be a command line, in which a word takes its meaning from the words before."""
        edited = []
        for place, item in enumerate(items):
            if isinstance(item, str) and (lead := _words_before(items, place)):
                edited.append(self._edit(item, lead))
            else:
                edited.append(self._any(item, key))
        return items if all(map(is_, items, edited)) else type(items)(edited)

    def _mapping(self, mapping: Mapping[Any, Any]) -> Mapping[Any, Any]:
        changes = {}
        for key, value in mapping.items():
            if key not in self._plain_keys:
                renamed, edited = self._member(mapping, key, value)
            elif type(value) in _TEXTLESS:
                continue
            else:
                renamed, edited = key, self._any(value, str(key))
            if renamed is not key or edited is not value:
                changes[key] = renamed, edited
        return dict(changes.get(item[0], item) for item in mapping.items()) if changes else mapping

    def _member(self, mapping: Mapping[Any, Any], key: Any, value: Any) -> tuple[Any, Any]:
        """The edited key and value. It notes a key that needs none of this care the next time."""
        is_field = not isinstance(key, str) or _FIELD_NAME.fullmatch(key)
        name = str(mapping.get("name", key) if key == "value" else key)
        is_password = name.lower().endswith("password")
        if is_field and key != "value" and not is_password:
            self._plain_keys.add(key)
        edited = self._number(value, name) if is_password and type(value) is int else self._any(value, name)
        return key if is_field else self._edit(key, ""), edited

    def _number(self, number: int, name: str) -> int | str:
        """A number that is edited becomes text."""
        edited: str = self._any(str(number), name)
        return number if edited == str(number) else edited

    def _chain(self, chain: Chain[Any]) -> Chain[Any]:
        if isinstance(chain, Spliced) and not isinstance(chain.last, str) and chain not in self._links:
            front, base = map(self._chain, chain.halves)
            self._links[chain] = chain if (front, base) == chain.halves else Spliced(front, base)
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
            is_unchanged = edited is link.parent and last is link.last
            edited = link if is_unchanged else edited.plus([last])
            self._links[link] = edited
        return edited

    def _raw(self, raw: bytes) -> bytes:
        """JSON, or a stream of it."""
        if raw not in self._bodies:
            self._bodies[raw] = edit_body(raw, self)
        return self._bodies[raw]


def _words_before(words: Sequence[Any], place: int) -> str:
    """The program and the last few words, if the word at this place is an option or an option's value."""
    before = words[max(0, place - 1)]
    if not isinstance(words[0], str) or not isinstance(before, str):
        return ""
    is_value = place > 0 and before.startswith("-") and len(before) < _LONGEST_OPTION
    if not is_value and not words[place].startswith("-"):
        return ""
    recent = [words[0], *words[max(1, place - 4) : place]]
    return "".join(f"{word[-_LONGEST_OPTION:]} " for word in recent if isinstance(word, str))
