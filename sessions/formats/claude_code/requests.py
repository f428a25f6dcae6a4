"""The exact requests that newer versions of Claude Code log.

A request names its system prompt and tools by a hash, keeps the first messages of an earlier request, and adds more
by their hashes. A message that the conversation's own lines spell out is not logged a second time.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import Struct

from sessions import jsontext
from sessions.chain import EMPTY, Chain
from sessions.formats.claude_code.lines import Content
from sessions.model import Envelope, View

_canonical = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode
_URL = "/v1/messages"
_HEADER_PARAMETERS = ("betas",)
_KEPT_GROUPS = 20


class _CacheMarker(Struct):
    path: list[str | int]
    value: dict[str, Any]


class RequestLine(Struct, rename="camel"):
    id: str
    shape_hash: str
    params: dict[str, Any]
    tail: list[str]
    keep: int = 0
    base: str | None = None
    cache_control: list[_CacheMarker] = []
    agent_id: str | None = None
    timestamp: str | None = None


class SentRequest(NamedTuple):
    envelope: Envelope
    view: View
    exact: bool
    """Every message matched its hash."""
    time: str | None


class LineGroup(NamedTuple):
    """Lines that were sent as one message: those of a reply, or all of the user's between two replies."""

    reply: object
    """`None` for the user's."""
    contents: list[Content]


class LineGroups:
    """The lines that no request has yet been matched with, by agent id."""

    def __init__(self) -> None:
        self._groups: defaultdict[str | None, list[LineGroup]] = defaultdict(list)

    def add(self, agent_id: str | None, reply: object, content: Content) -> None:
        """A reply's later lines may come after the first of its results."""
        groups = self._groups[agent_id]
        if groups and groups[-1].reply is reply:
            groups[-1].contents.append(content)
        elif reply and len(groups) > 1 and groups[-2].reply is reply:
            groups[-2].contents.append(content)
        else:
            groups.append(LineGroup(reply, [content]))

    def take(self, agent_id: str | None) -> list[LineGroup]:
        return self._groups.pop(agent_id, [])

    def forget_all_but_latest(self, agent_id: str | None) -> None:
        """After a compaction, so that a log without requests does not keep every line."""
        del self._groups[agent_id][:-_KEPT_GROUPS]


class _Messages(NamedTuple):
    items: Chain[bytes]
    exact: bool


class RequestLog:
    def __init__(self) -> None:
        from sessions.providers import Decoder

        self._decoder = Decoder()
        self._shapes: dict[str, dict[str, Any]] = {}
        self._by_hash: dict[str, bytes] = {}
        self._messages: dict[str, _Messages] = {}

    def add_shape(self, record: dict[str, Any]) -> None:
        self._shapes[record["shapeHash"]] = {**record["shape"]}

    def add_blob(self, record: dict[str, Any]) -> None:
        self._by_hash[record["hash"]] = jsontext.dumps(record["message"])

    def sent(self, request: RequestLine, groups: list[LineGroup]) -> SentRequest | None:
        """`groups` are the lines since the writer's last request. `None` if the log lacks a part of this one."""
        messages, shape = self._resolved(request, groups), self._shapes.get(request.shape_hash)
        if messages is None:
            return None
        self._messages[request.id] = messages
        if shape is None:
            return None
        params = {key: value for key, value in request.params.items() if key not in _HEADER_PARAMETERS}
        fields, items = params | shape | {"messages": None}, messages.items
        for marker in request.cache_control:
            match marker.path:
                case ["messages", int(index), *path] if 0 <= index < items.size:
                    first, *rest = items.since(index)
                    marked = jsontext.dumps(_with_marker(jsontext.loads(first), path, marker.value))
                    items = items.first(index).plus([marked, *rest])
                case ["system" | "tools", *_] | []:
                    fields = _with_marker(fields, marker.path, marker.value)
        call = self._decoder.call_from_items(fields, items, url=_URL)
        return SentRequest(call.envelope, call.view, messages.exact, request.timestamp)

    def _resolved(self, request: RequestLine, groups: list[LineGroup]) -> _Messages | None:
        wanted = set(request.tail)
        unclaimed = [message for group in groups if (message := self._learn(group, wanted))]
        base = self._messages.get(request.base or "") if request.keep else _Messages(EMPTY, True)
        unknown = [name for name in request.tail if name not in self._by_hash]
        if base is None or base.items.size < request.keep or len(unknown) > len(unclaimed):
            return None
        # Lines that were edited after the run, say to remove a secret, no longer match their hashes.
        guesses = dict(zip(reversed(unknown), reversed(unclaimed), strict=False))
        tail = [self._by_hash.get(name) or guesses[name] for name in request.tail]
        return _Messages(base.items.first(request.keep).plus(tail), base.exact and not unknown)

    def _learn(self, group: LineGroup, wanted: set[str]) -> bytes | None:
        """Note the hashes that a group's lines can have. Gives their message if none of them is wanted now."""
        names = []
        for content in _spellings(group.contents):
            message = {"role": "assistant" if group.reply else "user", "content": content}
            names.append(hashlib.sha256(_canonical(message).encode(errors="backslashreplace")).hexdigest())
            self._by_hash.setdefault(names[-1], jsontext.dumps(message))
            if names[-1] in wanted and len(names) == 1:
                return None
        return self._by_hash[names[0]] if wanted.isdisjoint(names) else None


def _spellings(contents: list[Content]) -> Iterator[Content]:
    """All the lines joined, which is the usual way, and then each one alone."""
    blocks = [[{"type": "text", "text": each}] if isinstance(each, str) else each or [] for each in contents]
    yield [block for each in blocks for block in each]
    yield from (each for each in contents if isinstance(each, str))
    if len(blocks) > 1:
        yield from blocks


def _with_marker(value: Any, path: list[str | int], marker: dict[str, Any]) -> Any:
    """A copy of the value with a cache marker at the end of the path. Plain text becomes a block to carry one."""
    if not path:
        return value | {"cache_control": marker}
    step, *rest = path
    copy: Any = [{"type": "text", "text": value}] if isinstance(value, str) else value.copy()
    copy[step] = _with_marker(copy[step], rest, marker)
    return copy
