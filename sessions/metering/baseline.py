"""What metering works out about a recording once, and every simulation of it starts from."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from sessions.catalog.models import plain_name
from sessions.catalog.windows import LONG_WINDOW
from sessions.metering.bills import Bill, bill_of
from sessions.metering.blocks import BlockCounter
from sessions.metering.counter import Count, TokenCounter
from sessions.metering.formulas import Formula, roughly
from sessions.metering.steps import billed_sizes
from sessions.metering.terms import KnownTerms, Terms
from sessions.model import Call

_PLAUSIBLE = 0.9
_LIMIT_IN_REFUSAL = re.compile(
    r"(?:maximum context length is|configured limit of|number of tokens allowed \(?) ?(\d{3,9})|> (\d{3,9}) maximum"
)

CountingRule = tuple[Formula, bool]
"""A formula, and whether earlier reasoning is kept."""


class RecordedCall(Struct, frozen=True, gc=False):
    bill: Bill
    count: Count
    input_tokens: int
    window: int | None

    def input_with(self, count: Count) -> int:
        """The input that this call would have had with another request."""
        return anchored(count.total, self.input_tokens, self.count.total)


class Baseline:
    """Nothing is worked out before it is asked for. It answers for other calls too, as if each came on its own."""

    def __init__(
        self, calls: Sequence[Call], terms: KnownTerms, blocks: dict[Formula, BlockCounter], exact: bool = True
    ) -> None:
        self._calls, self._terms, self._blocks, self._exact = calls, terms, blocks, exact
        self._counters: dict[CountingRule, TokenCounter] = {}

    def __contains__(self, call: Call) -> bool:
        return call in self._recorded

    def of(self, call: Call) -> RecordedCall:
        return self._recorded.get(call) or self._study(call, {})

    def counter(self, call: Call) -> TokenCounter:
        return self._counter(self._terms.of(call))

    def bill(self, call: Call) -> Bill:
        terms = self._terms.of(call)
        placeholder = call.usage and call.usage.output_is_floor
        formula = roughly(terms.formula) if placeholder else self._formula(terms)
        return bill_of(call, terms, self._block_counter(formula))

    def window(self, call: Call, terms: Terms) -> int | None:
        """The most input that this run could send: as the trace says, as a refusal says, or as listed."""
        if terms.repriced:
            return terms.window
        model = plain_name(terms.model)
        peak, refused_over = self._limits.get(model, (0, None))
        if call.window and call.window >= reported_input(call):
            return call.window
        if refused_over and refused_over >= peak:
            return min(refused_over, terms.window) if terms.window and terms.window >= peak else refused_over
        if terms.window and terms.window < peak:  # it had a larger one, and Claude has only one that is
            return LONG_WINDOW if "claude" in model and peak <= LONG_WINDOW else None
        return terms.window

    @cached_property
    def _recorded(self) -> dict[Call, RecordedCall]:
        anchors: dict[tuple[str, TokenCounter], tuple[int, int]] = {}
        return {call: self._study(call, anchors) for call in self._calls}

    def _study(self, call: Call, anchors: dict[tuple[str, TokenCounter], tuple[int, int]]) -> RecordedCall:
        """`anchors` has, for each thread, the reported input and the count of its last call that had usage."""
        bill = self.bill(call)
        count = self._counter(bill.terms).count(call)
        size, key = reported_input(call), (call.thread, count.counter)
        if not call.view_missing:
            if size:
                anchors[key] = size, count.total
            else:
                size = anchored(count.total, *anchors[key]) if key in anchors else count.total
        return RecordedCall(bill, count, size, self.window(call, bill.terms))

    @cached_property
    def _billed(self) -> dict[CountingRule, list[Call]]:
        """The calls that have both their messages and their reported input."""
        calls = defaultdict(list)
        for call in self._calls:
            if reported_input(call) and not call.view_missing:
                terms = self._terms.of(call)
                calls[terms.formula, terms.keeps_reasoning].append(call)
        return dict(calls)

    def _formula(self, terms: Terms) -> Formula:
        """Beside a bill, the tokenizer is worth its time only where it gives the exact size of any request."""
        billed = self._billed.get((terms.formula, terms.keeps_reasoning))
        if not billed or (terms.formula.exact and self._exact and billed[0].envelope.fields):
            return terms.formula
        return roughly(terms.formula)

    def _block_counter(self, formula: Formula) -> BlockCounter:
        return self._blocks.get(formula) or self._blocks.setdefault(formula, BlockCounter(formula))

    def _counter(self, terms: Terms) -> TokenCounter:
        rule = terms.formula, terms.keeps_reasoning
        if counter := self._counters.get(rule):
            return counter
        blocks = self._block_counter(self._formula(terms))
        sizes = billed_sizes(self._billed.get(rule, []), blocks, terms.keeps_reasoning)
        return self._counters.setdefault(rule, TokenCounter(blocks, sizes))

    @cached_property
    def _limits(self) -> dict[str, tuple[int, int | None]]:
        """For each model: the largest input that it took, and the limit that it named in a refusal."""
        peaks: dict[str, int] = defaultdict(int)
        named: dict[str, int] = {}
        for call in self._calls:
            model = plain_name(call.model or call.envelope.model)
            peaks[model] = max(peaks[model], reported_input(call))
            if call.error and (found := _LIMIT_IN_REFUSAL.search(call.error)):
                named[model] = int(found[1] or found[2])
        return {model: (peak, named.get(model)) for model, peak in peaks.items()}


def reported_input(call: Call) -> int:
    """0 where there is none."""
    return (call.usage and call.usage.input_tokens) or 0


def anchored(counted: int, anchor_input: int, anchor_counted: int) -> int:
    """The anchor's input plus the difference of the counts.

    Where the anchor's input is far below its count, that would leave a much smaller request with next to nothing, so
    the result is kept near the anchor's own ratio.
    """
    size = anchor_input + counted - anchor_counted
    if anchor_input >= anchor_counted:
        return size
    return max(size, int(counted * anchor_input / anchor_counted * _PLAUSIBLE))
