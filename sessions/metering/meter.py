"""The figures of each call: its size, what that is made of, what the cache served, and what it cost."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from functools import cache, partial

from msgspec.structs import replace

from sessions.catalog.rates import Rates
from sessions.metering import breakpoints
from sessions.metering.baseline import Baseline, RecordedCall
from sessions.metering.bills import CallBill, reported_input
from sessions.metering.blocks import BlockCounter
from sessions.metering.cache import PromptCache
from sessions.metering.cache_rules import CacheRule
from sessions.metering.counter import Count, TokenCounter
from sessions.metering.figures import Composition, Figures, FigureSource
from sessions.metering.prices import Pricing
from sessions.metering.shares import apportion
from sessions.metering.terms import Charge, Terms
from sessions.model import Call, Message, Session

_NOT_MADE = Figures(
    input_tokens=0, source="counted", output_tokens=0, cost_usd=0.0, modelled_cost_usd=0.0, consumed=False
)


class Meter:
    """Measures the calls of one recording, or of one simulation of it. It may be asked from any thread."""

    def __init__(self, pricing: Pricing | None = None) -> None:
        self.pricing = pricing or Pricing()
        self._baseline_of = partial(Baseline, cache(partial(Terms, self.pricing)), cache(BlockCounter))
        self._baseline = self._baseline_of(())
        self._stand_in = False
        self._simulating = False
        self._scratch_of = cache(TokenCounter.scratch)
        """For each counter of the recording, one for what the recording does not hold."""

    def for_recording(self, session: Session) -> Meter:
        """A meter that knows what this session's bill shows. It takes over what this one has counted."""
        meter = copy(self)
        meter._baseline = self._baseline_of(session.calls, session.exact)
        meter._stand_in = session.script.stand_in
        meter._simulating = False
        meter._scratch_of = cache(TokenCounter.scratch)
        return meter

    def for_simulation(self) -> Meter:
        """A meter for one simulation of this one's recording. What it counts goes when it does."""
        if self._simulating:
            return self
        meter = copy(self)
        meter._simulating = True
        meter._scratch_of = cache(TokenCounter.scratch)
        return meter

    def measure(self, calls: Sequence[Call]) -> list[Figures]:
        """The figures of calls in order. A meter that was given no recording takes theirs."""
        if not self._baseline.calls:
            self._baseline = self._baseline_of(calls)
        meter = self.for_simulation()
        prompt_cache = PromptCache()
        return [meter._figures(call, prompt_cache) for call in calls]

    def billed_figures(self, calls: Sequence[Call]) -> list[Figures] | None:
        """What usage and replies alone show, without composition or cache model. `None` if that is not the bill."""
        figures = []
        for call in calls:
            size = reported_input(call)
            if call.recorded or call.replayed or not (size or (call.error and not call.reply)):
                return None
            bill = self._baseline.bill(call)
            if not bill.terms.same_cache:
                return None
            charge = bill.charge(call, bill.cost(size, bill.cache))
            figures.append(
                Figures(
                    input_tokens=size,
                    source="counted" if self._stand_in else "reported",
                    output_tokens=bill.output,
                    output_source=self._output_source(call, bill),
                    cache_read_tokens=bill.cache.read,
                    cache_write_tokens=bill.cache.written,
                    cost_usd=charge.usd,
                    unpriced=charge.unpriced,
                    consumed=not bill.refused,
                )
            )
        return figures

    def input_tokens(self, call: Call) -> int:
        """The input of one call, recorded or simulated."""
        return self._sized(call)[2]

    def message_tokens(self, call: Call, message: Message) -> int:
        """A message's tokens, with the framing that this call's provider puts around it."""
        return self._scratch_of(self._baseline.counter(call)).message_tokens(message)

    def text_tokens(self, call: Call, text: str) -> int:
        counter = self._baseline.counter(call)
        return counter.scaled(counter.blocks.formula.text(text))

    def tool_tokens(self, call: Call) -> int:
        """The tokens of the tool definitions."""
        _, count, size = self._sized(call)
        return count.composition(size).tools

    def by_tool(self, call: Call) -> dict[str, int]:
        """Each tool's share of the composition's tool results, largest first."""
        _, count, size = self._sized(call)
        sizes = sorted(count.counter.by_tool(count.view).items(), key=lambda item: -item[1])
        shares = apportion(count.composition(size).tool_results, [tokens for _, tokens in sizes])
        return dict(zip([name for name, _ in sizes], shares, strict=True))

    def rates(self, call: Call) -> Rates | None:
        """USD per token of each kind, in this call's tier."""
        recorded, _, size = self._sized(call)
        return recorded.bill.tariff.rates(size) if recorded.bill.tariff else None

    def cache_rule(self, call: Call) -> CacheRule:
        """The rules for this call, with the lifetime that it asked for. They explain why a read was missed."""
        original = call.recorded or call
        recorded = self._baseline.of(original)
        rule = recorded.rule
        if rule.trigger != "marked":
            return rule
        return replace(rule, lifetime=call.cache_seconds or breakpoints.lifetime(original, recorded))

    def _sized(self, call: Call) -> tuple[RecordedCall, Count, int]:
        """What is known of the recorded call, and this call's own count and input."""
        original = call.recorded or call
        recorded = self._baseline.of(original)
        same_input = call.view is original.view and call.envelope is original.envelope
        if recorded.bill.unknown or (same_input and call.cleared_results == original.cleared_results):
            return recorded, recorded.count, recorded.input_tokens
        count = self._scratch_of(recorded.count.counter).count(call)
        return recorded, count, recorded.input_with(count)

    def _figures(self, call: Call, prompt_cache: PromptCache) -> Figures:
        if call.not_made:
            return _NOT_MADE
        recorded, count, size = self._sized(call)
        bill = recorded.bill
        modelled, best = prompt_cache.send(call, recorded, count, size)
        modelled_cost = bill.cost(size, best)
        actual = best
        cost = modelled_cost
        if reported_input(call) and bill.terms.same_cache and not call.replayed:
            actual = bill.cache
            cost = bill.cost(size, actual)
        charge = bill.charge(call, cost)
        if call.passes:
            modelled_cost = bill.terms.with_passes(Charge(modelled_cost), call).usd
        return Figures(
            input_tokens=size,
            source=self._source(call, count),
            composition=Composition(unrecorded=size) if call.view_missing else count.composition(size),
            output_tokens=bill.output,
            output_source=self._output_source(call, bill),
            cache_read_tokens=actual.read,
            cache_write_tokens=actual.written,
            cost_usd=charge.usd,
            unpriced=charge.unpriced,
            modelled_cache_read_tokens=modelled.read,
            modelled_cost_usd=modelled_cost,
            shared_tokens=modelled.shared,
            window=recorded.window,
            input_unknown=bill.unknown,
            consumed=not bill.refused,
        )

    def _source(self, call: Call, count: Count) -> FigureSource:
        if not reported_input(call):
            return "counted" if count.complete and count.counter.blocks.formula.exact else "estimated"
        if self._stand_in or call.replayed or call.recorded:  # no provider billed this usage
            return "counted"
        return "reported"

    def _output_source(self, call: Call, bill: CallBill) -> FigureSource:
        """A simulation leaves the output as recorded."""
        unbilled = self._stand_in or call.replayed
        return "counted" if unbilled and bill.output_source == "reported" else bill.output_source
