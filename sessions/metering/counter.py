"""Counts requests by one formula, doing work only for what no earlier request held."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from sessions import jsontext
from sessions.catalog import tokens
from sessions.chain import Chain
from sessions.excerpts import common_start
from sessions.metering.definitions import mapping
from sessions.metering.formulas import Formula
from sessions.model import Envelope, Message, Opaque, Part, Rope, Text, Tool, ToolCall, ToolResult, View
from sessions.providers.values import lifetime

SYSTEM, CONVERSATION, TOOL_RESULTS, LEDGER, MEDIA, REASONING = range(6)
"""Positions in `Prefix.sums`. The last two are guesses at content that the file does not hold as text."""

_SERVER_STATE = ("previous_response_id", "context_management", "mcp_servers")
_TEXTS = (Text, Rope, ToolResult)
_NO_PIECES = (0, 0, 0)
_CLIENT_TOOL_TYPES = (None, "function", "custom")


class Block(Struct, frozen=True, gc=False):
    """One part of a message, counted."""

    part: Part
    kind: int
    tokens: int
    digest: int
    """A hash of the content, and of the role where the block opens a message."""
    media: int = 0
    cache_seconds: int = 0
    restarts: bool = False
    """The server leaves out the conversation before it."""


class Prefix(Struct, frozen=True, eq=False):
    """A view up to the end of one block."""

    parent: Prefix | None
    block: Block
    depth: int
    key: int
    """A hash of all the content so far, whatever its spelling on the wire."""
    tokens: int
    """Without media and reasoning."""
    sums: list[int]
    opaque: bool
    first: Block | None
    system: Prefix | None
    """Where the leading system messages end; `None` while they have not."""
    marked: Prefix | None
    """The nearest earlier prefix that ends in a cache breakpoint."""

    @property
    def system_end(self) -> Prefix:
        return self.system or self

    def breakpoints(self) -> Iterator[Prefix]:
        """From the last one back."""
        prefix = self if self.block.cache_seconds else self.marked
        while prefix:
            yield prefix
            prefix = prefix.marked


START = Prefix(None, Block(Text(""), SYSTEM, 0, 0), 0, 0, 0, [0] * 6, False, None, None, None)


class Preamble(Struct, frozen=True, gc=False):
    """What a request's fields add to its messages."""

    tools: int
    other: int
    key: int
    """A hash of the tool definitions."""
    complete: bool
    """The request is as sent, and the server adds nothing to it."""
    cache_seconds: int
    """The lifetime asked for by a cache breakpoint among the tools."""


class TokenCounter:
    """Remembers all that it counts. One made over a `base` also knows the base's messages, and can be thrown away."""

    def __init__(self, formula: Formula, base: TokenCounter | None = None) -> None:
        self.formula = formula
        self.prefixes: dict[View, Prefix] = {}
        self._blocks: dict[Message, list[Block]] = {}
        self._known = base._blocks if base else self._blocks
        self._preambles: dict[Envelope, Preamble] = {}
        self._junctions: dict[tuple[str | None, bool], int] = {}
        self._ropes: dict[Chain[str], tuple[int, int, int]] = {}
        self._by_tool: dict[View, dict[str, int]] = {}

    def prefix(self, view: View) -> Prefix:
        return self.prefixes.get(view) or view.fold(self.prefixes, START, self._extend)

    def blocks(self, message: Message) -> list[Block]:
        blocks = self._known.get(message) or self._blocks.get(message)
        if blocks is None:
            blocks = self._blocks[message] = self._count(message)
        return blocks

    def preamble(self, envelope: Envelope) -> Preamble:
        if (preamble := self._preambles.get(envelope)) is None:
            key = hash(tuple(map(_unmarked, envelope.tools)))
            tools, other = self.formula.preamble(envelope)
            preamble = Preamble(tools, other, key, _complete(envelope), _tools_cache_seconds(envelope))
            self._preambles[envelope] = preamble
        return preamble

    def junction(self, first: Block | None, has_tools: bool) -> int:
        """What it takes to attach the preamble to a view that begins with this block."""
        system = first.part.text if first and first.kind == SYSTEM and isinstance(first.part, Text) else None
        if (size := self._junctions.get((system, has_tools))) is None:
            size = self._junctions[system, has_tools] = self.formula.junction(system, has_tools)
        return size

    def by_tool(self, view: View) -> dict[str, int]:
        return view.fold(self._by_tool, {}, self._add_results)

    def shared_beginning(self, before: Block, after: Block) -> int:
        """The tokens with which two different blocks both begin."""
        old, new = before.part, after.part
        if isinstance(old, Rope) and isinstance(new, Rope):
            kept, removed, added = next(iter(new.pieces.edits(old.pieces)), (new.pieces.size, [], []))
            size, texts = self._rope(new.pieces.first(kept))[0], ("".join(removed[:1]), "".join(added[:1]))
        elif before.kind == after.kind and isinstance(old, _TEXTS) and isinstance(new, _TEXTS):
            size, texts = 0, (old.text, new.text)
        else:
            return 0
        size += tokens.count(texts[0][: common_start(*texts)], self.formula.encoding)
        return min(self.formula.scaled(size), before.tokens, after.tokens)

    def _count(self, message: Message) -> list[Block]:
        formula, parts = self.formula, message.parts or (Text(""),)
        kind = LEDGER if message.generated else SYSTEM if message.role == "system" else CONVERSATION
        marked = _marked_parts(message) if message.cache_seconds else ()
        adjustments = formula.adjustments(message) if len(parts) > 1 else {}
        framing, opening = formula.framing(message), hash((message.role, message.name))
        blocks: list[Block] = []
        for part in parts:
            own, media, restarts, digest = kind, 0, False, hash(part)
            if isinstance(part, Text):
                size = formula.text(part.text)
            elif isinstance(part, ToolCall):
                size = formula.tool_call(part)
            elif isinstance(part, ToolResult):
                own, size, media = TOOL_RESULTS, formula.tool_result(part), sum(map(formula.opaque, part.media))
            elif isinstance(part, Rope):
                size, digest = self._rope(part.pieces)
                size = formula.scaled(size)
            else:
                own, size = {"reasoning": REASONING, "compaction": LEDGER}.get(part.kind, MEDIA), formula.opaque(part)
                restarts = formula.restarts and part.kind == "compaction"
            size = max(0, size + adjustments.get(len(blocks), 0)) + framing
            seconds = message.cache_seconds if len(blocks) in marked else 0
            blocks.append(Block(part, own, size, digest ^ opening, media, seconds, restarts))
            framing = opening = 0
        return blocks

    def _extend(self, prefix: Prefix, message: Message) -> Prefix:
        for block in self._known.get(message) or self.blocks(message):
            if block.restarts:
                prefix = prefix.system_end
            sums = prefix.sums.copy()
            sums[block.kind] += block.tokens
            if block.media:
                sums[MEDIA] += block.media
            if sums[REASONING] and message.from_user:  # providers drop reasoning once the user speaks again
                sums[REASONING] = 0
            prefix = Prefix(
                prefix,
                block,
                prefix.depth + 1,
                hash((prefix.key, block.digest)),
                prefix.tokens + (block.tokens if block.kind < MEDIA else 0),
                sums,
                prefix.opaque or block.media > 0 or type(block.part) is Opaque,
                prefix.first or block,
                prefix.system or (None if block.kind == SYSTEM else prefix),
                prefix if prefix.block.cache_seconds else prefix.marked,
            )
        return prefix

    def _rope(self, pieces: Chain[str]) -> tuple[int, int]:
        """Its tokens before the formula's factor, and a hash."""
        front, base = pieces.halves
        size, digest, _ = base.fold(self._ropes, _NO_PIECES, self._add_piece)
        for sign, chain in ((1, front), (-1, base.first(front.size))) if front.size else ():
            more, other, _ = chain.fold(self._ropes, _NO_PIECES, self._add_piece)
            size, digest = size + sign * more, digest + sign * other
        return size, digest

    def _add_piece(self, so_far: tuple[int, int, int], piece: str) -> tuple[int, int, int]:
        """The hash is a sum, so that a stretch can be taken out of it."""
        size, digest, position = so_far
        return size + tokens.count(piece, self.formula.encoding), digest + hash((position, piece)), position + 1

    def _add_results(self, so_far: dict[str, int], message: Message) -> dict[str, int]:
        for block in self.blocks(message):
            if block.restarts:
                so_far = {}
            elif isinstance(block.part, ToolResult):
                so_far = so_far | {block.part.name: so_far.get(block.part.name, 0) + block.tokens}
        return so_far


@lru_cache(maxsize=4096)
def _unmarked(tool: Tool) -> bytes:
    """A tool's definition without the cache marker, which is no part of the prompt."""
    definition = mapping(jsontext.loads(tool.raw or b"{}"))
    return jsontext.dumps([tool.name, {key: value for key, value in definition.items() if key != "cache_control"}])


def _tools_cache_seconds(envelope: Envelope) -> int:
    defined = envelope.fields.get("tools") or mapping(envelope.fields.get("toolConfig")).get("tools")
    for tool in map(mapping, reversed(defined) if isinstance(defined, list) else ()):
        if marker := tool.get("cache_control") or tool.get("cachePoint"):
            return lifetime(marker)
    return 0


def _complete(envelope: Envelope) -> bool:
    fields = envelope.fields
    defined = fields.get("tools")
    served = isinstance(defined, list) and any(mapping(tool).get("type") not in _CLIENT_TOOL_TYPES for tool in defined)
    return (
        bool(fields) and not served and "web_search_options" not in fields and not any(map(fields.get, _SERVER_STATE))
    )


def _marked_parts(message: Message) -> list[int]:
    """Which parts end in a cache breakpoint: the last, unless the message as sent shows others."""
    content = jsontext.loads(message.raw) if message.raw and len(message.parts) > 1 else None
    content = content.get("content") if isinstance(content, dict) else content
    marked, position = [], -1
    for block in map(mapping, content if isinstance(content, list) else ()):
        position += "cachePoint" not in block
        if block.keys() & {"cachePoint", "cache_control", "prompt_cache_breakpoint"}:
            marked.append(position)
    last = max(len(message.parts) - 1, 0)
    return marked if marked and position == last else [last]
