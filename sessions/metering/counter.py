"""Counts whole requests, doing work only for what no earlier request held."""

from __future__ import annotations

import threading
from collections import defaultdict
from functools import reduce
from itertools import takewhile

from msgspec import Struct

from sessions.chain import EMPTY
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
from sessions.metering.prefixes import KEY_BASE, KEY_MODULUS, START, Prefix
from sessions.metering.shares import apportion
from sessions.metering.steps import BilledSizes
from sessions.metering.stretches import Stretches
from sessions.model import Call, Message, ToolResult, View
from sessions.providers.clearing import ServerClearing

_ROUNDING_TOKENS = 32
_ROUNDING_SHARE = 0.5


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
        self._prefixes: dict[View, Prefix] = dict(base._prefixes) if base else {EMPTY: START}
        self._stretches = Stretches()
        self._heads: dict[Prefix, list[Message]] = {}
        self._by_tool: dict[View, dict[str, int]] = {}
        self._clearings: dict[str, ServerClearing] = defaultdict(ServerClearing)
        """By thread."""
        self._clearing_lock = threading.Lock()

    def scratch(self) -> TokenCounter:
        return TokenCounter(BlockCounter(self.blocks.formula, self.blocks), self._sizes, self)

    def count(self, call: Call) -> Count:
        view = call.view
        if call.cleared_results:
            with self._clearing_lock:
                view = self._clearings[call.thread].applied(view, call)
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

    def _prefix(self, view: View) -> Prefix:
        front, base = view.halves
        for first, last in self._stretches.find(base, self._prefixes):
            start = self._folded(self._stretches.history(first.last))
            end = self._folded(self._stretches.history(last.last))
            self._prefixes[last] = self._folded(first).plus_stretch(start, end)
        end = self._folded(base)
        if not front.size:
            return end
        if end.head_end not in self._heads:
            self._heads[end.head_end] = list(takewhile(lambda message: message.role == "system", base))
        replaced = self._heads[end.head_end]
        head = self._folded(front)
        if head.head or len(replaced) < front.size:  # more than the head differs
            return self._folded(view)
        return reduce(self._extend, replaced[front.size :], head).plus_stretch(end.head_end, end)

    def _folded(self, view: View) -> Prefix:
        return view.fold(self._prefixes, START, self._extend)

    def _extend(self, prefix: Prefix, message: Message) -> Prefix:
        sizes = self._sizes
        ends_turn = not sizes.keeps_reasoning and message.from_user
        for block in self.blocks.blocks(message):
            if block.restarts:
                prefix = prefix.head_end
            tokens, unrecorded = sizes.known.get(block.digest) or sizes.of(block)
            sums = prefix.sums.copy()
            sums[block.kind] += tokens
            sums[UNRECORDED] += unrecorded
            turns = prefix.turns
            if block.kind == REASONING and not sizes.keeps_reasoning:
                tokens = 0
            elif ends_turn:
                sums[REASONING] = 0
                turns += 1
            prefix = Prefix(
                prefix,
                block,
                prefix.depth + 1,
                (prefix.key * KEY_BASE + block.digest) % KEY_MODULUS,
                prefix.tokens + tokens + unrecorded,
                sums,
                prefix.opaque + block.opaque,
                turns,
                prefix.first or block,
                prefix.system or (None if block.kind == SYSTEM else prefix),
                prefix.head or (None if message.role == "system" else prefix),
                prefix if prefix.block.cache_seconds or prefix.stretch else prefix.marked,
            )
        return prefix

    def _add_results(self, so_far: dict[str, int], message: Message) -> dict[str, int]:
        for block in self.blocks.blocks(message):
            if block.restarts:
                so_far = {}
            elif isinstance(block.part, ToolResult):
                so_far = so_far | {block.part.name: so_far.get(block.part.name, 0) + self._sizes.of(block)[0]}
        return so_far
