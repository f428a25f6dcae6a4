"""Counts whole requests, doing work only for what no earlier request held."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile

from msgspec import Struct

from sessions.metering.blocks import (
    CONVERSATION,
    LEDGER,
    REASONING,
    SYSTEM,
    TOOL_RESULTS,
    UNRECORDED,
    BlockCounter,
    CountedBlock,
    Preamble,
)
from sessions.metering.figures import Composition
from sessions.metering.shares import apportion
from sessions.metering.steps import BilledSizes
from sessions.model import Call, Message, Text, ToolResult, View
from sessions.providers.clearing import ServerClearing

_ROUNDING_TOKENS = 32
_ROUNDING_SHARE = 0.5


class Prefix(Struct, frozen=True, eq=False, gc=False):
    """A view up to the end of one block."""

    parent: Prefix | None
    block: CountedBlock
    depth: int
    key: int
    """A hash of all the content so far, whatever its spelling on the wire: the head's key plus a hash of the rest."""
    tokens: int
    """Without reasoning that the model is not given for good."""
    sums: list[int]
    """By kind of block."""
    opaque: bool
    first: CountedBlock | None
    system: Prefix | None
    """Where the system prompt ends; `None` while it has not."""
    head: Prefix | None
    """Where the leading messages of the system role end, a ledger among them or not; `None` while they have not."""
    marked: Prefix | None
    """The nearest earlier prefix that ends in a cache breakpoint."""
    twin: Prefix | None = None
    """The same conversation under another head. It stands in for `parent` and `marked`."""

    @property
    def system_end(self) -> Prefix:
        return self.system or self

    @property
    def head_end(self) -> Prefix:
        return self.head or self

    @property
    def earlier(self) -> Prefix | None:
        """This prefix without its last block."""
        if self.twin and self.twin.parent:
            return self.twin.parent.under(self.head_end)
        return self.parent

    def under(self, head: Prefix) -> Prefix:
        """With another head, at a cost that does not grow with the conversation."""
        if (old := self.head) is None:
            return head
        return Prefix(
            None,
            self.block,
            self.depth - old.depth + head.depth,
            self.key - old.key + head.key,
            self.tokens - old.tokens + head.tokens,
            [own - gone + new for own, gone, new in zip(self.sums, old.sums, head.sums, strict=True)],
            self.opaque or head.opaque,
            head.first,
            head.system_end,
            head,
            None,
            self,
        )

    def breakpoints(self) -> Iterator[Prefix]:
        """From the last one back."""
        if self.twin:
            yield from (point.under(self.head_end) for point in self.twin.breakpoints() if point.head)
            yield from self.head_end.breakpoints()
            return
        prefix = self if self.block.cache_seconds else self.marked
        while prefix:
            yield prefix
            prefix = prefix.marked


START = Prefix(None, CountedBlock(Text(""), SYSTEM, 0, 0), 0, 0, 0, [0] * 6, False, None, None, None, None)


class Count(Struct, frozen=True, gc=False):
    """A request, counted."""

    counter: TokenCounter
    view: View
    """Without the results that the server cleared."""
    end: Prefix
    preamble: Preamble
    tools: int
    """With what attaches them to the prompt."""
    other: int
    framing: int
    """The opening of the reply, which follows the last message."""
    total: int
    complete: bool
    """The file holds, as text, all that the model received."""

    def composition(self, input_tokens: int) -> Composition:
        """A surplus is unrecorded, unless the request is complete and a different tokenizer can explain it."""
        sums = self.end.sums
        visible = self.total - sums[UNRECORDED] - sums[REASONING]
        system = sums[SYSTEM] + self.other
        conversation = sums[CONVERSATION] + self.framing
        surplus = input_tokens - visible
        explained = self.complete and surplus <= max(_ROUNDING_TOKENS, visible * _ROUNDING_SHARE)
        if surplus == 0 or (surplus > 0 and not explained):
            return Composition(system, self.tools, conversation, sums[TOOL_RESULTS], sums[LEDGER], surplus)
        fixed = system + self.tools
        if self.counter.knows_steps and abs(surplus) <= fixed * _ROUNDING_SHARE:  # the bill has shown the rest
            system, tools = apportion(fixed + surplus, [system, self.tools])
            return Composition(system, tools, conversation, sums[TOOL_RESULTS], sums[LEDGER])
        return Composition(*apportion(input_tokens, [system, self.tools, conversation, *sums[TOOL_RESULTS:UNRECORDED]]))


class TokenCounter:
    """Counts requests, and remembers them. `scratch` gives a counter that knows the same, and can be thrown away."""

    def __init__(self, blocks: BlockCounter, sizes: BilledSizes, base: TokenCounter | None = None) -> None:
        self.blocks = blocks
        self._sizes = sizes
        self.knows_steps = bool(sizes.known)
        self._prefixes: dict[View, Prefix] = dict(base._prefixes) if base else {}
        self._heads: dict[Prefix, list[Message]] = {}
        self._by_tool: dict[View, dict[str, int]] = {}
        self._clearings: dict[str, ServerClearing] = defaultdict(ServerClearing)
        """By thread."""
        self._clearing_lock = threading.Lock()

    def scratch(self) -> TokenCounter:
        return TokenCounter(BlockCounter(self.blocks.formula, self.blocks), self._sizes, self)

    def count(self, call: Call) -> Count:
        view = self._after_clearing(call) if call.cleared_results else call.view
        end = self._prefixes.get(view) or self._prefix(view)
        preamble = self.blocks.preamble(call.envelope)
        tools = preamble.tools
        other = preamble.other
        if tools:
            tools += self.blocks.junction(end.first, has_tools=True)
            tools = round(tools * self._sizes.opening_factor)
        elif other:
            other += self.blocks.junction(end.first, has_tools=False)
        framing = self.blocks.formula.request if end.depth else 0
        complete = self._sizes.exact and preamble.complete and not (end.opaque or call.unrecorded)
        total = sum(end.sums) + tools + other + framing
        return Count(self, view, end, preamble, tools, other, framing, total, complete)

    def scaled(self, counted: int) -> int:
        """A count by the formula, times the factor that fits the run."""
        return round(counted * self._sizes.factor)

    def message_tokens(self, message: Message) -> int:
        return self._sizes.total(self.blocks.blocks(message))

    def by_tool(self, view: View) -> dict[str, int]:
        return view.halves[1].fold(self._by_tool, {}, self._add_results)

    def shared_beginning(self, before: CountedBlock, after: CountedBlock) -> int:
        """The tokens with which two different blocks both begin."""
        shared = self.scaled(self.blocks.shared_beginning(before, after))
        return min(shared, self._sizes.of(before)[0], self._sizes.of(after)[0])

    def _after_clearing(self, call: Call) -> View:
        with self._clearing_lock:
            return self._clearings[call.thread].applied(call.view, call)

    def _prefix(self, view: View) -> Prefix:
        front, base = view.halves
        end = base.fold(self._prefixes, START, self._extend)
        if not front.size:
            return end
        if end.head_end not in self._heads:
            self._heads[end.head_end] = list(takewhile(lambda message: message.role == "system", base))
        replaced = self._heads[end.head_end]
        head = front.fold(self._prefixes, START, self._extend)
        if head.head or len(replaced) < front.size:  # more than the head differs
            return view.fold(self._prefixes, START, self._extend)
        for message in replaced[front.size :]:
            head = self._extend(head, message)
        return end.under(head)

    def _extend(self, prefix: Prefix, message: Message) -> Prefix:
        sizes = self._sizes
        for block in self.blocks.blocks(message):
            if block.restarts:
                prefix = prefix.head_end
            tokens, unrecorded = sizes.known.get(block.digest) or sizes.of(block)
            sums = prefix.sums.copy()
            sums[block.kind] += tokens
            sums[UNRECORDED] += unrecorded
            if not sizes.keeps_reasoning:
                if block.kind == REASONING:
                    tokens = 0
                elif sums[REASONING] and message.from_user:
                    sums[REASONING] = 0
            head = prefix.head or (None if message.role == "system" else prefix)
            head_key = head.key if head else 0
            prefix = Prefix(
                prefix,
                block,
                prefix.depth + 1,
                head_key + hash((prefix.key - head_key, block.digest)),
                prefix.tokens + tokens + unrecorded,
                sums,
                prefix.opaque or block.opaque,
                prefix.first or block,
                prefix.system or (None if block.kind == SYSTEM else prefix),
                head,
                prefix if prefix.block.cache_seconds else prefix.marked,
            )
        return prefix

    def _add_results(self, so_far: dict[str, int], message: Message) -> dict[str, int]:
        for block in self.blocks.blocks(message):
            if block.restarts:
                so_far = {}
            elif isinstance(block.part, ToolResult):
                so_far = so_far | {block.part.name: so_far.get(block.part.name, 0) + self._sizes.of(block)[0]}
        return so_far
