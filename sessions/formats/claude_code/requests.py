"""The exact requests that newer versions of Claude Code log.

A request names its system prompt and tools by a hash, keeps the first messages of an earlier request, and adds more
by their hashes. A message that the conversation's own lines spell out is not logged a second time.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import Struct, convert

from sessions import jsontext
from sessions.chain import EMPTY, Chain
from sessions.formats.claude_code.lines import Content
from sessions.model import Envelope, View

if TYPE_CHECKING:
    from sessions.providers import Decoder

_canonical = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode
_URL = "/v1/messages"
_HEADER_PARAMETERS = ("betas",)
_KEPT_LINES = 100


class _CacheMarker(Struct):
    path: list[str | int]
    value: dict[str, Any]


class _RequestLine(Struct, rename="camel"):
    id: str
    shape_hash: str
    params: dict[str, Any]
    tail: list[str]
    keep: int = 0
    base: str | None = None
    cache_control: list[_CacheMarker] = []
    agent_id: str | None = None
    timestamp: str | None = None


class SentRequest(Struct):
    id: str
    envelope: Envelope
    view: View
    exact: bool
    """Every message matched its hash."""
    time: str | None


class _LineGroup(Struct):
    """Lines that were sent as one message: those of a reply, or all of the user's between two replies."""

    reply: object
    """`None` for the user's."""
    contents: list[Content]


class _Messages(Struct):
    items: Chain[bytes]
    exact: bool


class RequestLog:
    def __init__(self) -> None:
        self.lines: defaultdict[str | None, list[tuple[object, Content]]] = defaultdict(list)
        """By agent id: the lines that no request has yet been matched with, each with the reply that it is part of."""
        self.unanswered: dict[str | None, SentRequest | None] = {}
        """By agent id: its latest request, until something comes of that."""
        self.shapes: dict[str, dict[str, Any]] = {}
        """Each is a system prompt and tools, by their hash."""
        self._by_hash: dict[str, bytes] = {}
        self._messages: dict[str, _Messages] = {}

    def take(self, record: dict[str, Any]) -> None:
        match record["type"]:
            case "api-request-shape":
                self.shapes[record["shapeHash"]] = {**record["shape"]}
            case "api-request-blob":
                self._by_hash[record["hash"]] = jsontext.dumps(record["message"])
            case "api-request":
                request = convert(record, _RequestLine, strict=False)
                self.unanswered[request.agent_id] = self._sent(request)

    def forget_old_lines(self, agent_id: str | None) -> None:
        """After a compaction, so that a log without requests does not keep every line."""
        del self.lines[agent_id][:-_KEPT_LINES]

    @cached_property
    def _decoder(self) -> "Decoder":
        from sessions.providers import Decoder

        return Decoder()

    def _sent(self, request: _RequestLine) -> SentRequest | None:
        """`None` if the log lacks a part of it."""
        messages = self._resolved(request, _grouped(self.lines.pop(request.agent_id, [])))
        shape = self.shapes.get(request.shape_hash)
        if messages is None:
            return None
        self._messages[request.id] = messages
        if shape is None:
            return None
        params = {key: value for key, value in request.params.items() if key not in _HEADER_PARAMETERS}
        fields = params | shape | {"messages": None}
        items = messages.items
        for marker in request.cache_control:
            match marker.path:
                case ["messages", int(index), *path] if 0 <= index < items.size:
                    first, *rest = items.since(index)
                    marked = jsontext.dumps(_with_marker(jsontext.loads(first), path, marker.value))
                    items = items.first(index).plus([marked, *rest])
                case ["system" | "tools", *_] | []:
                    fields = _with_marker(fields, marker.path, marker.value)
        call = self._decoder.call_from_items(fields, items, url=_URL)
        return SentRequest(request.id, call.envelope, call.view, messages.exact, request.timestamp)

    def _resolved(self, request: _RequestLine, groups: list[_LineGroup]) -> _Messages | None:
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

    def _learn(self, group: _LineGroup, wanted: set[str]) -> bytes | None:
        """Note the hashes that a group's lines can have. Gives their message if none of them is wanted now."""
        names = []
        for content in _spellings(group.contents):
            message = {"role": "assistant" if group.reply else "user", "content": content}
            names.append(hashlib.sha256(_canonical(message).encode(errors="backslashreplace")).hexdigest())
            self._by_hash.setdefault(names[-1], jsontext.dumps(message))
            if names[-1] in wanted and len(names) == 1:
                return None
        return self._by_hash[names[0]] if wanted.isdisjoint(names) else None


def _grouped(lines: list[tuple[object, Content]]) -> list[_LineGroup]:
    """A reply's later lines may come after the first of its results."""
    groups: list[_LineGroup] = []
    for reply, content in lines:
        if groups and groups[-1].reply is reply:
            groups[-1].contents.append(content)
        elif reply and len(groups) > 1 and groups[-2].reply is reply:
            groups[-2].contents.append(content)
        else:
            groups.append(_LineGroup(reply, [content]))
    return groups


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
