"""The values and lists that one writer stored in a native trace, put together again."""

from itertools import count
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct, convert
from msgspec.structs import replace

from sessions import jsontext
from sessions.chain import EMPTY, LEAST_SPLICED, Chain, Rewriter, Spliced
from sessions.formats.native.growing import EditSteps, GrowingText, begun, edited
from sessions.model import Message, Rope, Text, View

MAX_TEXT = 1 << 24
MAX_LIST = 1 << 20
"""Limits on what edits and references may unpack to, in characters and in messages."""
MAX_GROWTH = 10
"""A text may be longer still, up to this many times all that was spelled out before it."""
_MAX_LOST = 10_000
_MOST_IN_FRONT = 4
"""How many messages may stand before a slice for it to be spliced."""
_STORES = count()

LOST = "[this message is missing from the trace]"

KeyPath = tuple[str | int, ...]


class TextChange(Struct):
    """The text at `at` is made by `edit` from the text at `from_at` in value `base`."""

    at: KeyPath
    from_at: KeyPath
    edit: EditSteps
    base: int = msgspec.field(name="from")


class Slice(Struct):
    request: int
    start: int
    stop: int


Reference = tuple[int, int] | Slice


class _Growing(NamedTuple):
    """A value whose text at `at` is kept apart from it."""

    json: bytes
    at: KeyPath
    text: GrowingText


class StoredValues:
    def __init__(self) -> None:
        self.lost = 0
        """How many messages were asked for that the trace lacks."""
        self._values: dict[int, bytes] = {}
        self._growing: dict[int, _Growing] = {}
        self._number = next(_STORES)
        self._stand_ins: dict[str, GrowingText] = {}
        self._messages: dict[Message, Message] = {}
        self._restored = Rewriter(self._with_ropes)
        self._highest = 0
        self._spelled = 0
        self._lists: dict[int, Chain[int]] = {}
        self._runs: dict[tuple[Chain[int], int], list[Chain[int]]] = {}
        self._openings: dict[Chain[int], Chain[int]] = {}
        self._first_before: dict[int, int] = {}
        """By id, the one that first stood alone before it at the beginning of a list."""
        self._pieces: dict[str, str] = {}

    def __contains__(self, id: int) -> bool:
        return id in self._values or id in self._growing

    def __getitem__(self, id: int) -> bytes:
        if growing := self._growing.get(id):
            return jsontext.dumps(_placed(jsontext.loads(growing.json), growing.at, "".join(growing.text.pieces)))
        if id not in self._values:
            raise ValueError(f"it needs value {id}, which is missing")
        return self._values[id]

    def add(self, id: int, json: bytes, change: TextChange | None) -> None:
        self._highest = max(self._highest, id)
        self._spelled += len(json)
        if change is None:
            self._values[id] = json
            return
        self._spelled += sum(len(step) for step in change.edit if isinstance(step, str))
        length = sum(abs(step[1] - step[0]) for step in change.edit if not isinstance(step, str))
        if length > max(MAX_TEXT, MAX_GROWTH * self._spelled):
            raise ValueError(f"it unpacks to {length:,} characters, far more than the trace holds")
        value = jsontext.loads(json)
        if text := self._grown(value, change):
            self._growing[id] = _Growing(json, change.at, text)
        else:
            self._values[id] = jsontext.dumps(_placed(value, change.at, edited(self._text(change), change.edit)))

    def abridged(self, id: int) -> bytes:
        """The value, with a short stand-in for a growing text. `restored` gives a decoded message that text."""
        if not (growing := self._growing.get(id)):
            return self[id]
        stand_in = f"{LOST} {self._number} {id}"
        self._stand_ins[stand_in] = growing.text
        return jsontext.dumps(_placed(jsontext.loads(growing.json), growing.at, stand_in))

    def restored(self, view: View) -> View:
        return self._restored(view) if self._stand_ins else view

    def _with_ropes(self, _: View, message: Message) -> Message:
        texts = [self._stand_ins.get(part.text) if isinstance(part, Text) else None for part in message.parts]
        if any(texts) and message not in self._messages:
            parts = [Rope(text.pieces) if text else part for part, text in zip(message.parts, texts, strict=True)]
            origin = "ledger" if any(text and text.is_ledger for text in texts) else message.origin
            self._messages[message] = replace(message, parts=tuple(parts), raw=None, origin=origin)
        return self._messages.get(message, message)

    def listed(self, id: int, references: list[Reference]) -> Chain[int]:
        """The ids that a request lists. The work is in proportion to what differs from earlier requests."""
        match references:
            case [(first, last), (second, _), *rest] if first == last and _are_many_ranges(rest):
                usual = self._first_before.setdefault(second, first)
                ids = self._spliced(self._joined(references[:1]), self._joined([(usual, usual), *references[1:]]))
            case _:
                ids = self._joined(references)
        self._lists[id] = ids
        return ids

    def _joined(self, references: list[Reference]) -> Chain[int]:
        ids: Chain[int] = EMPTY
        for reference in references:
            ids = self._slice(ids, reference) if isinstance(reference, Slice) else self._range(ids, *reference)
            if ids.size > MAX_LIST:
                raise ValueError(f"it lists more than {MAX_LIST:,} messages")
        return ids

    def _slice(self, ids: Chain[int], part: Slice) -> Chain[int]:
        if part.request not in self._lists and 0 <= part.stop - part.start <= _MAX_LOST:
            return ids.plus([0] * (part.stop - part.start))  # no value has this id, so they read as missing
        if not 0 <= part.start <= part.stop <= self._lists[part.request].size:
            raise ValueError(f"request {part.request} has no messages {part.start} to {part.stop}")
        source = self._lists[part.request].first(part.stop)
        front, base = source.halves
        if front.size <= ids.size == part.start <= _MOST_IN_FRONT and ids.size and source.size >= LEAST_SPLICED:
            return self._spliced(ids, base)  # as when the system prompt holds the time
        return ids.plus(source.since(part.start)) if ids.size or part.start else source

    def _spliced(self, front: Chain[int], base: Chain[int]) -> Chain[int]:
        """The shorter the front, the more of the work on the base holds for it."""
        replaced = base.fold(self._openings, EMPTY, _opening_plus).first(front.size)
        while front.size and front.last == replaced.last:
            front = front.parent
            replaced = replaced.parent
        return Spliced(front, base) if front.size else base

    def _range(self, ids: Chain[int], first: int, last: int) -> Chain[int]:
        if not 0 < first <= last <= self._highest + _MAX_LOST or last - first > MAX_LIST:
            raise ValueError(f"there are no messages {first} to {last}")
        run = self._runs.setdefault((ids, first), [ids])
        for id in range(first + len(run) - 1, last + 1):
            run.append(run[-1].plus([id]))
        return run[last - first + 1]

    def _grown(self, value: Any, change: TextChange) -> GrowingText | None:
        """The edited text as shared pieces, if it is one that may grow at every call."""
        role = _role_of_text(value, change.at)
        if role not in ("system", "developer", "user"):
            return None
        if (base := self._growing.get(change.base)) and base.at == change.from_at:
            return base.text.edited(change.edit, self._pieces) if base.text.is_ledger or role != "user" else None
        return begun(self._text(change), change.edit, is_prompt=role != "user")

    def _text(self, change: TextChange) -> str:
        """The text that a change starts from."""
        text: Any = jsontext.loads(self[change.base])
        for key in change.from_at:
            text = text[key]
        return convert(text, str)


def _are_many_ranges(references: list[Reference]) -> bool:
    """The first release saved a list so, and not as a slice, if its first message had changed."""
    return len(references) >= LEAST_SPLICED and not any(isinstance(each, Slice) for each in references)


def _opening_plus(opening: Chain[int], id: int) -> Chain[int]:
    return opening.plus([id]) if opening.size < _MOST_IN_FRONT else opening


def _role_of_text(value: Any, at: KeyPath) -> str:
    """Whose text it is, if this place holds plain text in a message or in a field that may be a system prompt."""
    keys = tuple(key for key in at if isinstance(key, str))
    if isinstance(value, dict) and "role" in value and keys in (("content",), ("content", "text"), ("parts", "text")):
        return str(value["role"])
    return "system" if keys in ((), ("text",), ("parts", "text")) else ""


def _placed(value: Any, path: KeyPath, text: str) -> Any:
    if not path:
        return text
    value[path[0]] = _placed(value[path[0]], path[1:], text)
    return value
