"""The values and lists that one writer stored in a native trace, put together again."""

from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from sessions import jsontext
from sessions.chain import EMPTY, Chain, common_length
from sessions.formats import records
from sessions.harnesses.origins import marked
from sessions.model import Message, Rope, Text
from sessions.policies.ledger import syntax

MAX_TEXT = 1 << 24
MAX_LIST = 1 << 20
"""Limits on what edits and references may unpack to, in characters and in messages."""
MAX_GROWTH = 10
"""A text may be longer still, up to this many times all that was spelled out before it."""
_MAX_LOST = 10_000

LOST = "[this message is missing from the trace]"

Path = tuple[str | int, ...]


class Change(Struct):
    """The text at `at` is made by `edit` from the text at `from_at` in value `base`."""

    at: Path
    from_at: Path
    edit: list[str | tuple[int, int]]
    base: int = msgspec.field(name="from")


class Slice(Struct):
    request: int
    start: int
    stop: int


Reference = tuple[int, int] | Slice


class Ledger(NamedTuple):
    """A version of a ledger, as pieces shared with the other versions. Joining each would take quadratic time."""

    role: str
    pieces: Chain[str]
    length: int


def members(data: bytes) -> dict[str, bytes]:
    """An object's values as JSON."""
    return {key: jsontext.dumps(value) for key, value in records.members(data).items()}


class Store:
    def __init__(self) -> None:
        self._values: dict[int, bytes] = {}
        self.ledgers: dict[int, Ledger] = {}
        self._highest = 0
        self._spelled = 0
        self._lists: dict[int, Chain[int]] = {}
        self._runs: dict[tuple[Chain[int], int], list[Chain[int]]] = {}
        self._pieces: dict[str, str] = {}

    def __contains__(self, id: int) -> bool:
        return id in self._values or id in self.ledgers

    def __getitem__(self, id: int) -> bytes:
        if ledger := self.ledgers.get(id):
            return jsontext.dumps({"role": ledger.role, "content": "".join(ledger.pieces)})
        if id not in self._values:
            raise ValueError(f"it needs value {id}, which is missing")
        return self._values[id]

    def add(self, id: int, json: bytes, change: Change | None) -> None:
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
        if ledger := self._next_ledger(value, change):
            self.ledgers[id] = ledger
            return
        old = jsontext.loads(self[change.base])
        for key in change.from_at:
            old = old[key]
        self._values[id] = jsontext.dumps(_placed(value, change.at, _edited(old, change.edit)))

    def listed(self, id: int, references: list[Reference]) -> Chain[int]:
        """The ids that a request lists. The work is in proportion to what differs from earlier requests."""
        ids: Chain[int] = EMPTY
        for reference in references:
            ids = self._slice(ids, reference) if isinstance(reference, Slice) else self._range(ids, *reference)
            if ids.size > MAX_LIST:
                raise ValueError(f"it lists more than {MAX_LIST:,} messages")
        self._lists[id] = ids
        return ids

    def _slice(self, ids: Chain[int], part: Slice) -> Chain[int]:
        if part.request not in self._lists and 0 <= part.stop - part.start <= _MAX_LOST:
            return ids.plus([0] * (part.stop - part.start))  # no value has this id, so they read as missing
        if not 0 <= part.start <= part.stop <= self._lists[part.request].size:
            raise ValueError(f"request {part.request} has no messages {part.start} to {part.stop}")
        source = self._lists[part.request].first(part.stop)
        return ids.plus(source.since(part.start)) if ids.size or part.start else source

    def _range(self, ids: Chain[int], first: int, last: int) -> Chain[int]:
        if not 0 < first <= last <= self._highest + _MAX_LOST or last - first > MAX_LIST:
            raise ValueError(f"there are no messages {first} to {last}")
        run = self._runs.setdefault((ids, first), [ids])
        for id in range(first + len(run) - 1, last + 1):
            run.append(run[-1].plus([id]))
        return run[last - first + 1]

    def _next_ledger(self, value: Any, change: Change) -> Ledger | None:
        """The edited ledger, if this is one in a plain chat message. Unchanged entries are not cut again."""
        if value not in ({"role": "system", "content": ""}, {"role": "user", "content": ""}):
            return None
        if not change.at == change.from_at == ("content",):
            return None
        base = self.ledgers.get(change.base)
        if base is None:
            text = _edited(jsontext.loads(self[change.base])["content"], change.edit)
            pieces = _ledger_pieces(text)
            return Ledger(value["role"], EMPTY.plus(pieces), len(text)) if pieces else None

        opening, *rest = change.edit
        if isinstance(opening, str) or opening[0]:
            opening, rest = (0, 0), change.edit
        unchanged = min([opening[1], *(step[0] for step in rest if not isinstance(step, str))])
        kept, length = base.pieces, base.length
        while kept.size > 1 and length + 32 > unchanged:  # back to where an entry starts, whose label is unchanged
            length -= len(kept.last) + len(kept.parent.last)
            kept = kept.parent.parent
        if kept.size <= 1:
            kept, length = EMPTY, 0
        moved = [step if isinstance(step, str) else (step[0] - length, step[1] - length) for step in rest]
        text = _edited("".join(base.pieces.since(kept.size)), [(0, opening[1] - length), *moved])
        pieces = _ledger_pieces(f"{syntax.OPENING}\n{text}")[1:] if kept.size else _ledger_pieces(text)
        if not pieces:
            return None
        pieces = [self._pieces.setdefault(piece, piece) for piece in pieces]
        return Ledger(value["role"], _continued(base.pieces, kept.size, pieces), length + len(text))


def _continued(old: Chain[str], kept: int, pieces: list[str]) -> Chain[str]:
    """The first `kept` of the old pieces and then these, with every link that they have in common."""
    same = common_length(old.since(kept), pieces)
    return old.first(kept + same).plus(pieces[same:])


def _ledger_pieces(text: str) -> list[str]:
    """A header, then a label and a body for each entry; nothing unless the text is a ledger."""
    part = marked(Message("system", (Text(text),)), {}).parts[0]
    return list(part.pieces) if isinstance(part, Rope) else []


def _edited(old: str, edit: list[str | tuple[int, int]]) -> str:
    if any(not 0 <= step[0] <= step[1] <= len(old) for step in edit if not isinstance(step, str)):
        raise ValueError("its edit does not fit the earlier text")
    return "".join([step if isinstance(step, str) else old[step[0] : step[1]] for step in edit])


def _placed(value: Any, path: Path, text: str) -> Any:
    if not path:
        return text
    value[path[0]] = _placed(value[path[0]], path[1:], text)
    return value
