"""What metering works out about a recording once, and every simulation of it starts from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

from msgspec import Struct

from sessions.metering.bills import CallBill, bill_of, reported_input
from sessions.metering.blocks import BlockCounter
from sessions.metering.cache_rules import CacheRule
from sessions.metering.counter import Count, TokenCounter
from sessions.metering.formulas import Formula, roughly
from sessions.metering.limits import RunLimits, model_of
from sessions.metering.steps import billed_sizes
from sessions.metering.terms import Terms
from sessions.model import Call, Envelope, Service

_PLAUSIBLE = 0.9

TermsOf = Callable[[str, Envelope, Service], Terms]
CounterOf = Callable[[Formula], BlockCounter]
CountingRule = tuple[Formula, bool]
"""A formula, and whether earlier reasoning is kept."""


class RecordedCall(Struct, frozen=True, gc=False):
    bill: CallBill
    count: Count
    input_tokens: int
    window: int | None
    rule: CacheRule
    """With the lifetime that the run's pauses show."""

    def input_with(self, count: Count) -> int:
        """The input that this call would have had with another request."""
        return anchored(count.total, self.input_tokens, self.count.total)


class _RunTerms(Struct, frozen=True):
    """What the whole run shows for the calls that have the same terms."""

    counter: TokenCounter
    window: int | None
    rule: CacheRule


class Baseline:
    """A recording's sizes, bills and limits, each worked out when asked for. Any other call is taken on its own."""

    def __init__(self, terms: TermsOf, block_counter: CounterOf, calls: Sequence[Call], exact: bool = True) -> None:
        """The two functions remember their results, also for a later baseline of the same trace."""
        self.calls = [call.recorded or call for call in calls]
        self._terms = terms
        self._block_counter = block_counter
        self._exact = exact
        self._counters: dict[CountingRule, TokenCounter] = {}
        self._run_terms: dict[Terms, _RunTerms] = {}

    def of(self, call: Call) -> RecordedCall:
        return self._recorded.get(call) or self._study(call, {})

    def counter(self, call: Call) -> TokenCounter:
        terms = self._terms(call.model, call.envelope, call.service)
        if counter := self._counters.get(terms.counting):
            return counter
        blocks = self._block_counter(self._formula(terms))
        sizes = billed_sizes(self._billed.get(terms.counting, []), blocks, terms.keeps_reasoning, self._exact)
        return self._counters.setdefault(terms.counting, TokenCounter(blocks, sizes))

    def bill(self, call: Call) -> CallBill:
        terms = self._terms(call.model, call.envelope, call.service)
        if call.usage and call.usage.output_is_floor:
            return bill_of(call, terms, self._block_counter(roughly(terms.formula)))
        if call.usage and call.usage.output_tokens is not None:
            return bill_of(call, terms)
        return bill_of(call, terms, self._block_counter(self._formula(terms)))

    @cached_property
    def _recorded(self) -> dict[Call, RecordedCall]:
        anchors: dict[tuple[str, TokenCounter], tuple[int, int]] = {}
        return {call: self._study(call, anchors) for call in self.calls}

    def _study(self, call: Call, anchors: dict[tuple[str, TokenCounter], tuple[int, int]]) -> RecordedCall:
        """`anchors` has, for each thread, the reported input and the count of its last call that had usage."""
        bill = self.bill(call)
        shown = self._run_terms.get(bill.terms) or self._learn_terms(call, bill.terms)
        count = shown.counter.count(call)
        size = reported_input(call)
        window = call.window if call.window and call.window >= size and not bill.terms.repriced else shown.window
        key = (call.thread, count.counter)
        if not call.view_missing:
            if size:
                anchors[key] = size, count.total
            else:
                size = anchored(count.total, *anchors[key]) if key in anchors else count.total
        return RecordedCall(bill, count, size, window, shown.rule)

    def _learn_terms(self, call: Call, terms: Terms) -> _RunTerms:
        window = terms.window if terms.repriced else self._limits.window(model_of(call), terms.window)
        rule = self._limits.cache_rule(model_of(call), terms.rule) if terms.same_cache else terms.rule
        return self._run_terms.setdefault(terms, _RunTerms(self.counter(call), window, rule))

    @cached_property
    def _limits(self) -> RunLimits:
        return RunLimits(self.calls)

    @cached_property
    def _billed(self) -> dict[CountingRule, list[Call]]:
        """The calls that have both their messages and their reported input."""
        calls = defaultdict(list)
        for call in self.calls:
            if reported_input(call) and not call.view_missing:
                calls[self._terms(call.model, call.envelope, call.service).counting].append(call)
        return calls

    def _formula(self, terms: Terms) -> Formula:
        """Beside a bill, the tokenizer is worth its time only where it gives the exact size of any request."""
        billed = self._billed.get(terms.counting)
        if not billed or (terms.formula.exact and self._exact and billed[0].envelope.fields):
            return terms.formula
        return roughly(terms.formula)


def anchored(counted: int, anchor_input: int, anchor_counted: int) -> int:
    """The anchor's input plus the difference of the counts.

    Where the anchor's input is far below its count, that would leave a much smaller request with next to nothing, so
    the result is kept near the anchor's own ratio.
    """
    size = anchor_input + counted - anchor_counted
    if anchor_input >= anchor_counted:
        return size
    return max(size, int(counted * anchor_input / anchor_counted * _PLAUSIBLE))
