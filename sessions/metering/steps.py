"""Sizes from the bill. Between two calls the reported input grows by what was added, so that is the size of the step.

The formula's counts only divide a step among its blocks. Blocks that no step shows get their count times a factor,
which is fitted on the steps.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from msgspec import Struct

from sessions.metering.bills import reported_input
from sessions.metering.blocks import REASONING, SYSTEM, BlockCounter, CountedBlock
from sessions.metering.shares import apportion
from sessions.model import Call, Message, Opaque, Rope, ToolCall, ToolResult, View

_LEAST_RATIO = 0.25
"""A step that grew by less than this share of its count lost something that the trace does not show."""
_MOST_RATIO = 2.0
"""In a log, text is at most this many times its count, and the rest of a step is content that the log lacks."""
_EDITED_RATIO = 1.5
"""A step that also removed messages is believed only within this factor of its count."""
_SLACK = 50
_LEAST_EVIDENCE = 300
"""The fewest tokens on which a factor is fitted, or a rule for reasoning overturned."""
_EXACT_ENOUGH = 0.05
_DOUBT_OF_GUESS = 20.0
_DOUBT_OF_THOUGHT = 0.1
"""How much of a step's surprise these blocks take, token for token, beside ordinary text."""


class BilledSizes:
    """The size of any block, as one recording's bill shows or suggests it."""

    def __init__(self, keeps_reasoning: bool, exact: bool = True) -> None:
        self.keeps_reasoning = keeps_reasoning
        self.exact = exact
        """The recording holds its requests as they were sent."""
        self.factor = 1.0
        self.opening_factor = 1.0
        """The factor for the system prompt and the tools, which no step shows."""
        self.known: dict[int, tuple[int, int]] = {}
        """By a block's digest: its tokens, and the unrecorded tokens that came with it."""
        self.result_factors: dict[str, float] = {}
        """By a tool call's id: the factor of its result, which holds for a shortened copy too."""
        self.thoughts: dict[int, int] = {}
        """By digest, the size of each block of reasoning that a call's reported output shows."""

    def of(self, block: CountedBlock) -> tuple[int, int]:
        if known := self.known.get(block.digest):
            return known
        factor = self.opening_factor if block.kind == SYSTEM else self.factor
        if isinstance(block.part, ToolResult):
            factor = self.result_factors.get(block.part.id, factor)
        return round(block.tokens * factor), block.media

    def total(self, blocks: Iterable[CountedBlock]) -> int:
        return sum([sum(self.of(block)) for block in blocks])

    def expected(self, block: CountedBlock) -> int:
        """What a block should add to a bill."""
        return self.thoughts.get(block.digest) or sum(self.of(block))

    def learn(self, block: CountedBlock, tokens: int) -> None:
        """Take a block's share of a bill as its size."""
        text = min(tokens, round(block.tokens * self.factor)) if block.media else tokens
        self.known[block.digest] = text, tokens - text
        if isinstance(block.part, ToolResult) and block.part.id and block.tokens >= _LEAST_EVIDENCE:
            self.result_factors[block.part.id] = text / block.tokens

    def add_unrecorded(self, blocks: Sequence[CountedBlock], tokens: int) -> None:
        """Lay a surplus on one of these. A tool call has an id, so unlike a text it does not come again with it."""
        carrier = next((block for block in blocks if isinstance(block.part, ToolCall)), blocks[-1])
        text, unrecorded = self.known[carrier.digest]
        self.known[carrier.digest] = text, unrecorded + tokens


class BilledStep(Struct, gc=False):
    """What changed between two billed calls of a thread."""

    growth: int
    removed: list[CountedBlock]
    added: list[CountedBlock]
    complete: bool
    """The trace holds all that the model received."""
    closed_reasoning: list[CountedBlock]
    """Where the user speaks: the reasoning of the turn that this ends."""


def billed_sizes(calls: Sequence[Call], counter: BlockCounter, keeps_reasoning: bool, exact: bool) -> BilledSizes:
    """The sizes that some calls show, which all report their input and are counted by one formula."""
    sizes = BilledSizes(keeps_reasoning, exact)
    steps = list(_steps(calls, counter))
    if counter.formula.seal is not None:
        sizes.thoughts = _thought_sizes(calls, counter)
    sizes.factor = _factor(steps, sizes.thoughts, counter.formula.exact)
    if calls:
        sizes.opening_factor = _opening_factor(calls[0], counter, sizes)
    sizes.keeps_reasoning = _reasoning_is_kept(steps, sizes)
    for step in steps:
        _settle(step, sizes)
    for digest, tokens in sizes.thoughts.items():
        sizes.known.setdefault(digest, (tokens, 0))
    return sizes


def _steps(calls: Sequence[Call], counter: BlockCounter) -> Iterator[BilledStep]:
    latest: dict[str, tuple[Call, int, int]] = {}
    for call in calls:
        if _ran_server_tools(call):  # its input holds what those found, which no later call need
            continue
        preamble = counter.preamble(call.envelope)
        size = reported_input(call) - preamble.other
        before, size_before, tools_before = latest.get(call.thread, (None, 0, 0))
        latest[call.thread] = call, size, preamble.tools
        if before is None or before.cleared_results != call.cleared_results or tools_before != preamble.tools:
            continue
        change = call.view.change(before.view)
        removed = counter.blocks_in(change.removed)
        added = counter.blocks_in(change.added)
        user_speaks = any(message.from_user for message in change.added)
        if removed:
            only_removed = _without_common(removed, added)
            added = _without_common(added, removed)
            removed = only_removed
        closed = _last_turns_reasoning(call.view, before.view.size, counter) if user_speaks else []
        yield BilledStep(size - size_before, removed, added, preamble.complete, closed)


def _ran_server_tools(call: Call) -> bool:
    for message in call.reply:
        for part in message.parts:
            if isinstance(part, Opaque) and part.kind in ("server_tool", "compaction"):
                return True
    return False


def _without_common(blocks: list[CountedBlock], others: list[CountedBlock]) -> list[CountedBlock]:
    """A message that is only spelled differently, or has moved, is neither removed nor added."""
    spare = Counter([block.digest for block in others])
    rest = []
    for block in blocks:
        if spare.get(block.digest):
            spare[block.digest] -= 1
        else:
            rest.append(block)
    return rest


def _last_turns_reasoning(view: View, known: int, counter: BlockCounter) -> list[CountedBlock]:
    """The reasoning between the user's message among the first `known` and their latest, which comes after those."""
    view = view.halves[1]
    while view.size > known and not view.last.from_user:
        view = view.parent
    if view.size <= known:
        return []
    turn: list[Message] = [*view.since(known), *takewhile(lambda m: not m.from_user, reversed(view.first(known)))]
    return [block for block in counter.blocks_in(turn) if block.kind == REASONING]


def _thought_sizes(calls: Sequence[Call], counter: BlockCounter) -> dict[int, int]:
    sizes: dict[int, int] = {}
    for call in calls:
        usage = call.usage
        if not (usage and usage.output_tokens) or usage.output_is_floor:
            continue
        blocks = counter.blocks_in(call.reply)
        if thoughts := [block for block in blocks if block.kind == REASONING]:
            tokens = usage.reasoning_tokens
            if not tokens:
                tokens = usage.output_tokens - sum(block.tokens for block in blocks if block.kind != REASONING)
            shares = apportion(max(0, tokens), [block.tokens + 1 for block in thoughts])
            sizes.update(zip([block.digest for block in thoughts], shares, strict=True))
    return sizes


def _factor(steps: list[BilledStep], thoughts: dict[int, int], exact: bool) -> float:
    """The median ratio of bill to count, by weight, over the steps that only added what can be counted."""
    ratios = []
    for step in steps:
        if step.removed or step.closed_reasoning:
            continue
        counted = 0
        billed = step.growth
        for block in step.added:
            if not block.opaque:
                counted += block.tokens
            elif block.digest in thoughts:
                billed -= thoughts[block.digest]
            else:
                break
        else:
            if counted and _LEAST_RATIO <= billed / counted <= 1 / _LEAST_RATIO:
                ratios.append((billed / counted, counted))
    weight = sum(counted for _, counted in ratios)
    if weight < _LEAST_EVIDENCE:
        return 1.0
    for ratio, counted in sorted(ratios):
        weight -= 2 * counted
        if weight <= 0:
            return 1.0 if exact and abs(ratio - 1) < _EXACT_ENOUGH else ratio
    return 1.0


def _opening_factor(first: Call, counter: BlockCounter, sizes: BilledSizes) -> float:
    """What the first bill leaves for the system prompt and the tools, if the trace holds all that it was for."""
    preamble = counter.preamble(first.envelope)
    blocks = counter.blocks_in(first.view)
    counted = preamble.tools + sum(block.tokens for block in blocks if block.kind == SYSTEM)
    if counted < _LEAST_EVIDENCE:
        return sizes.factor
    others = preamble.other + sizes.total(block for block in blocks if block.kind != SYSTEM)
    ratio = (reported_input(first) - others) / counted
    if ratio < _LEAST_RATIO or others > counted:  # then the others' error would pass for theirs
        return sizes.factor
    if counter.formula.exact and abs(ratio - 1) < _EXACT_ENOUGH:
        return 1.0
    whole = sizes.exact and preamble.complete and not (first.unrecorded or any(block.opaque for block in blocks))
    if whole and ratio <= _EDITED_RATIO and not _ran_server_tools(first):
        return ratio
    return min(ratio, max(1.0, sizes.factor))


def _reasoning_is_kept(steps: list[BilledStep], sizes: BilledSizes) -> bool:
    """The model's rule, unless the bill shows the opposite: a log leaves out the request's fields that change it."""
    votes = 0
    for step in steps:
        if not step.removed and (reasoning := sum(map(sizes.expected, step.closed_reasoning))) >= _LEAST_EVIDENCE:
            votes += 1 if step.growth > sum(map(sizes.expected, step.added)) - reasoning / 2 else -1
    return votes > 0 if votes else sizes.keeps_reasoning


def _settle(step: BilledStep, sizes: BilledSizes) -> None:
    """Give the step's new blocks the sizes that make it add up, if any do that can be believed."""
    new, billed = _new_blocks(step, sizes)
    priors = [sizes.expected(block) for block in new]
    expected = sum(priors)
    if not new or billed < expected * _LEAST_RATIO:
        return
    opaque = {block.digest for block in new if block.opaque}
    guessed = not opaque <= sizes.thoughts.keys()
    if step.removed and not (guessed or expected / _EDITED_RATIO <= billed <= expected * _EDITED_RATIO):
        return
    explained = billed
    if not (guessed or (step.complete and sizes.exact)):
        explained = min(billed, round(expected * _MOST_RATIO) + _SLACK)
    shares = _divided(explained, new, priors, sizes.thoughts) if opaque else apportion(explained, priors)
    for block, tokens in zip(new, shares, strict=True):
        sizes.learn(block, tokens)
    if billed > explained:
        sizes.add_unrecorded(new, billed - explained)


def _new_blocks(step: BilledStep, sizes: BilledSizes) -> tuple[list[CountedBlock], int]:
    """The step's blocks whose sizes are not yet known, and what its bill leaves for them."""
    billed = step.growth
    added = step.added
    if step.removed:
        billed += sizes.total(step.removed)
    if step.closed_reasoning and not sizes.keeps_reasoning:
        billed += sizes.total(_without_common(step.closed_reasoning, added))
        added = _without_common(added, step.closed_reasoning)
    new = []
    for block in added:
        if block.digest in sizes.known or isinstance(block.part, Rope):
            billed -= sum(sizes.of(block))
        else:
            new.append(block)
    return new, billed


def _divided(billed: int, blocks: list[CountedBlock], priors: list[int], thoughts: dict[int, int]) -> list[int]:
    """Sizes that add up to the bill, with the difference from the priors laid where these are least certain."""
    doubts = [_doubt(block, prior, thoughts) for block, prior in zip(blocks, priors, strict=True)]
    shares = apportion(billed - sum(priors), doubts)
    return apportion(billed, [max(0, prior + share) for prior, share in zip(priors, shares, strict=True)])


def _doubt(block: CountedBlock, prior: int, thoughts: dict[int, int]) -> int:
    if block.digest in thoughts:
        return round(prior * _DOUBT_OF_THOUGHT)
    return round((prior + _SLACK) * _DOUBT_OF_GUESS) if block.opaque else prior
