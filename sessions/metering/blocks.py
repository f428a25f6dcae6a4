"""The parts of a request, each counted by a formula before any bill corrects it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial

from msgspec import Struct

from sessions import jsontext
from sessions.chain import Chain
from sessions.excerpts import common_start
from sessions.metering.definitions import mapping
from sessions.metering.formulas import Formula
from sessions.model import TEXT_ACTION_ID, Envelope, Message, Part, Rope, Text, Tool, ToolCall, ToolResult
from sessions.providers.markers import lifetime
from sessions.providers.values import dig, first_at, listed

SYSTEM, CONVERSATION, TOOL_RESULTS, LEDGER, UNRECORDED, REASONING = range(6)
"""The kinds of block. The last two are content that the file does not hold as text."""

_OPAQUE_KINDS = {"reasoning": REASONING, "compaction": LEDGER}
_SERVER_STATE = ("previous_response_id", "mcp_servers")
_TEXTS = (Text, Rope, ToolResult)
_NO_PIECES = (0.0, 0, 0)
_CLIENT_TOOL_TYPES = (None, "function", "custom", "namespace")


class CountedBlock(Struct, gc=False):
    """One part of a message, counted. Only its `BlockCounter` changes it."""

    part: Part
    kind: int
    tokens: int
    digest: int
    """A hash of the content, and of the role where the block opens a message."""
    media: int = 0
    """A guess at the images and files that come with a tool's result."""
    opaque: bool = False
    """Some of it is not text, so only a bill can show its size."""
    cache_seconds: int = 0
    restarts: bool = False
    """The server leaves out the conversation before it."""


class Preamble(Struct, frozen=True, gc=False):
    """What a request's fields add to its messages."""

    tools: int
    other: int
    key: int
    """A hash of the tool definitions at the start of the prompt."""
    complete: bool
    """The request is as sent, and the server adds nothing to it."""
    cache_seconds: int
    """The lifetime asked for by a cache breakpoint among the tools."""


class BlockCounter:
    """Counts messages, and remembers them. One made over a `base` knows the base's too, and can be thrown away."""

    def __init__(self, formula: Formula, base: BlockCounter | None = None) -> None:
        self.formula = formula
        self._blocks: dict[Message, list[CountedBlock]] = {}
        self._known = base._blocks if base else self._blocks
        self.preamble: Callable[[Envelope], Preamble] = base.preamble if base else cache(partial(_preamble, formula))
        self._junction = cache(formula.junction)
        self._ropes: dict[Chain[str], tuple[float, int, int]] = {}

    def blocks(self, message: Message) -> list[CountedBlock]:
        return self._known.get(message) or self._blocks.get(message) or self._count(message)

    def blocks_in(self, messages: Iterable[Message]) -> list[CountedBlock]:
        blocks = []
        for message in messages:
            blocks += self.blocks(message)
        return blocks

    def junction(self, first: CountedBlock | None, has_tools: bool) -> int:
        """What it takes to attach the preamble to a view that begins with this block."""
        system = first.part.text if first and first.kind == SYSTEM and isinstance(first.part, Text) else None
        return self._junction(system, has_tools)

    def shared_beginning(self, before: CountedBlock, after: CountedBlock) -> int:
        """The tokens with which two different blocks both begin."""
        old = before.part
        new = after.part
        if isinstance(old, Rope) and isinstance(new, Rope):
            kept, removed, added = next(iter(new.pieces.edits(old.pieces)), (new.pieces.size, [], []))
            size = self._rope(new.pieces.first(kept))[0]
            texts = ("".join(removed[:1]), "".join(added[:1]))
        elif before.kind == after.kind and isinstance(old, _TEXTS) and isinstance(new, _TEXTS):
            size = 0
            texts = (old.text, new.text)
        else:
            return 0
        size += self.formula.unscaled(texts[0][: common_start(*texts)])
        return min(self.formula.scaled(size), before.tokens, after.tokens)

    def _count(self, message: Message) -> list[CountedBlock]:
        parts = message.parts or (Text(""),)
        kind = SYSTEM if message.role == "system" else CONVERSATION
        if message.generated:
            kind = LEDGER
        blocks = [self._count_part(part, kind) for part in parts]
        if len(parts) > 1:
            for position, change in self.formula.adjustments(message).items():
                blocks[position].tokens = max(0, blocks[position].tokens + change)
        if message.cache_seconds:
            for position in _marked_parts(message):
                blocks[position].cache_seconds = message.cache_seconds
        last = parts[-1]
        if isinstance(last, (ToolCall, ToolResult)) and last.id.startswith(TEXT_ACTION_ID):
            self._count_as_text(message, blocks)
        else:
            blocks[0].tokens += self.formula.framing(message)
        blocks[0].digest ^= hash((message.role, message.name))
        return self._blocks.setdefault(message, blocks)

    def _count_as_text(self, message: Message, blocks: list[CountedBlock]) -> None:
        """Recount a message that we read as a tool call or a result, but which was sent as plain text."""
        sent = mapping(jsontext.loads(message.raw or b"{}")).get("content")
        if not isinstance(sent, str):
            sent = "\n".join([message.text, *(f"{call.name}\n{call.arguments}" for call in message.tool_calls)])
        before = sum(block.tokens for block in blocks[:-1] if not block.opaque)
        blocks[-1].tokens = max(0, self.formula.message + self.formula.text(sent) - before)

    def _count_part(self, part: Part, kind: int) -> CountedBlock:
        formula = self.formula
        if isinstance(part, Text):
            return CountedBlock(part, kind, formula.text(part.text), hash(part))
        if isinstance(part, ToolCall):
            return CountedBlock(part, kind, formula.tool_call(part), hash(part))
        if isinstance(part, ToolResult):
            media = sum(map(formula.opaque, part.media)) if part.media else 0
            return CountedBlock(part, TOOL_RESULTS, formula.tool_result(part), hash(part), media, bool(part.media))
        if isinstance(part, Rope):
            unscaled, digest = self._rope(part.pieces)
            return CountedBlock(part, kind, formula.scaled(unscaled), digest)
        kind = _OPAQUE_KINDS.get(part.kind, UNRECORDED)
        restarts = formula.restarts and part.kind == "compaction"
        return CountedBlock(part, kind, formula.opaque(part), hash(part), opaque=True, restarts=restarts)

    def _rope(self, pieces: Chain[str]) -> tuple[float, int]:
        """Its tokens before the formula's factor, and a hash."""
        front, base = pieces.halves
        size, digest, _ = base.fold(self._ropes, _NO_PIECES, self._add_piece)
        if front.size:
            new_size, new_digest, _ = front.fold(self._ropes, _NO_PIECES, self._add_piece)
            old_size, old_digest, _ = base.first(front.size).fold(self._ropes, _NO_PIECES, self._add_piece)
            return size + new_size - old_size, digest + new_digest - old_digest
        return size, digest

    def _add_piece(self, so_far: tuple[float, int, int], piece: str) -> tuple[float, int, int]:
        """The hash is a sum, so that a stretch can be taken out of it. Unsquared, swapped pieces often add up alike."""
        size, digest, position = so_far
        return size + self.formula.unscaled(piece), digest + hash((position, piece)) ** 2, position + 1


def _preamble(formula: Formula, envelope: Envelope) -> Preamble:
    key = hash(tuple(_unmarked(tool) for tool in envelope.tools if not (tool.deferred or tool.inline)))
    tools, other = formula.preamble(envelope)
    return Preamble(tools, other, key, _complete(envelope), _tools_cache_seconds(envelope))


@lru_cache(maxsize=4096)
def _unmarked(tool: Tool) -> bytes:
    """A tool's definition without the cache marker, which is no part of the prompt."""
    definition = mapping(jsontext.loads(tool.raw or b"{}"))
    return jsontext.dumps([tool.name, {key: value for key, value in definition.items() if key != "cache_control"}])


def _tools_cache_seconds(envelope: Envelope) -> int:
    for tool in reversed(listed(first_at(envelope.fields, ("tools", "toolConfig.tools")))):
        if marker := dig(tool, "cache_control") or dig(tool, "cachePoint"):
            return lifetime(marker)
    return 0


def _complete(envelope: Envelope) -> bool:
    fields = envelope.fields
    served = any(dig(tool, "type") not in _CLIENT_TOOL_TYPES for tool in listed(fields.get("tools")))
    served = served or "web_search_options" in fields or any(map(fields.get, _SERVER_STATE))
    return bool(fields) and not served


def _marked_parts(message: Message) -> list[int]:
    """Which parts end in a cache breakpoint: the last, unless the message as sent shows others."""
    content = jsontext.loads(message.raw) if message.raw and len(message.parts) > 1 else None
    content = content.get("content") if isinstance(content, dict) else content
    marked = []
    position = -1
    for block in map(mapping, content if isinstance(content, list) else ()):
        if "cachePoint" not in block:
            position += 1
        if block.keys() & {"cachePoint", "cache_control", "prompt_cache_breakpoint"}:
            marked.append(position)
    last = max(len(message.parts) - 1, 0)
    return marked if marked and marked[0] >= 0 and position == last else [last]
