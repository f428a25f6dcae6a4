"""The figures of each call: its size, what that is made of, what the cache served, and what it cost."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy

from msgspec.structs import replace

from sessions.catalog.rates import Rates
from sessions.metering import breakpoints
from sessions.metering.baseline import Baseline, RecordedCall, reported_input
from sessions.metering.blocks import BlockCounter
from sessions.metering.cache import CacheUse, PromptCache, PromptRequest
from sessions.metering.cache_rules import CacheRule
from sessions.metering.counter import Count, TokenCounter
from sessions.metering.figures import Composition, Figures, Source
from sessions.metering.formulas import Formula
from sessions.metering.prices import Pricing
from sessions.metering.shares import apportion
from sessions.metering.terms import Charge, KnownTerms
from sessions.model import Call, Message, Session, Usage

_NOTHING_CACHED = CacheUse()
_NOT_MADE = Figures(
    input_tokens=0, source="counted", output_tokens=0, cost_usd=0.0, modelled_cost_usd=0.0, consumed=False
)


class Meter:
    """It measures one recording, or one simulation of it, and may be asked from any thread."""

    def __init__(self, pricing: Pricing | None = None) -> None:
        self.pricing = pricing or Pricing()
        self._terms = KnownTerms(self.pricing)
        self._blocks: dict[Formula, BlockCounter] = {}
        self._baseline = Baseline((), self._terms, self._blocks)
        self._stand_in = False
        self._simulating = False
        self._scratch: dict[TokenCounter, TokenCounter] = {}
        """For each counter of the recording, one for what the recording does not hold."""

    def for_recording(self, session: Session) -> Meter:
        """A meter that knows what this session's bill shows. It takes over what this one has counted."""
        meter = copy(self)
        calls = [call.recorded or call for call in session.calls]
        meter._baseline = Baseline(calls, self._terms, self._blocks, session.exact)
        meter._stand_in, meter._simulating, meter._scratch = session.script.stand_in, False, {}
        return meter

    def for_simulation(self) -> Meter:
        """A meter for one simulation of this one's recording. What it counts goes when it does."""
        if self._simulating:
            return self
        meter = copy(self)
        meter._simulating, meter._scratch = True, {}
        return meter

    def measure(self, calls: Sequence[Call]) -> list[Figures]:
        """The figures of calls in order. Calls of another recording than the meter's take that one's place."""
        originals = [call.recorded or call for call in calls]
        if not all(map(self._baseline.__contains__, originals)):
            self._baseline = Baseline(originals, self._terms, self._blocks)
        meter, cache = self.for_simulation(), _CacheModel()
        return [meter._figures(call, cache) for call in calls]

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
            use = _reported_use(call.usage)
            charge = bill.charge(call, bill.cost(size, use.read, use.written, use.written_1h))
            figures.append(
                Figures(
                    input_tokens=size,
                    source="counted" if self._stand_in else "reported",
                    output_tokens=bill.output,
                    cache_read_tokens=use.read,
                    cache_write_tokens=use.written,
                    cost_usd=charge.usd,
                    unpriced=charge.unpriced,
                    consumed=not bill.refused,
                )
            )
        return figures

    def input_tokens(self, call: Call) -> int:
        """The input of one call, recorded or simulated."""
        return self._sized(call)[2]

    def overhead(self, call: Call) -> int:
        """The part of a call's input that is not in its messages: tools, and what the trace lacks."""
        _, count, size = self._sized(call)
        return max(0, size - sum(count.end.sums))

    def message_tokens(self, call: Call, message: Message) -> int:
        """With the framing that this call's provider puts around it."""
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
        sizes = sorted(count.counter.by_tool(call.view).items(), key=lambda item: -item[1])
        shares = apportion(count.composition(size).tool_results, [tokens for _, tokens in sizes])
        return dict(zip([name for name, _ in sizes], shares, strict=True))

    def input_price(self, call: Call) -> tuple[float, float] | None:
        """USD per token of fresh and of cached input, in this call's tier."""
        rates = self.rates(call)
        return (rates.fresh, rates.cached) if rates else None

    def rates(self, call: Call) -> Rates | None:
        """USD per token of each kind, in this call's tier."""
        recorded, _, size = self._sized(call)
        return recorded.bill.tariff.rates(size) if recorded.bill.tariff else None

    def cache_rule(self, call: Call) -> CacheRule:
        """The rules for this call, with the lifetime that it asked for. They explain why a read was missed."""
        original = call.recorded or call
        recorded = self._baseline.of(original)
        rule = recorded.bill.terms.rule
        if rule.trigger != "marked":
            return rule
        return replace(rule, lifetime=call.cache_seconds or breakpoints.lifetime(original, recorded.count, rule))

    def _scratch_of(self, counter: TokenCounter) -> TokenCounter:
        return self._scratch.get(counter) or self._scratch.setdefault(counter, counter.scratch())

    def _sized(self, call: Call) -> tuple[RecordedCall, Count, int]:
        """What is known of the recorded call, and this call's own count and input."""
        original = call.recorded or call
        recorded = self._baseline.of(original)
        if recorded.bill.unknown or (call.view is original.view and call.envelope is original.envelope):
            return recorded, recorded.count, recorded.input_tokens
        count = self._scratch_of(recorded.count.counter).count(call)
        return recorded, count, recorded.input_with(count)

    def _figures(self, call: Call, cache: _CacheModel) -> Figures:
        if call.not_made:
            return _NOT_MADE
        recorded, count, size = self._sized(call)
        bill, reported = recorded.bill, reported_input(call)
        modelled, best = cache.send(call, recorded, count, size)
        cost = modelled_cost = bill.cost(size, best.read, best.written, best.written_1h)
        actual = best
        if reported and bill.terms.same_cache and not call.replayed:
            actual = _reported_use(call.usage)
            cost = bill.cost(size, actual.read, actual.written, actual.written_1h)
        charge = bill.charge(call, cost)
        if call.passes:
            modelled_cost = bill.terms.with_passes(Charge(modelled_cost), call).usd
        billed = not (self._stand_in or call.replayed or call.recorded)
        return Figures(
            input_tokens=size,
            source=("reported" if billed else "counted") if reported else _source(count),
            composition=Composition(unrecorded=size) if call.view_missing else count.composition(size),
            output_tokens=bill.output,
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


class _CacheModel:
    """The prompt cache over one run's calls, given in order."""

    def __init__(self) -> None:
        self._cache, self._placer = PromptCache(), breakpoints.Placer()
        self._changed: set[str] = set()
        """The threads that have sent something other than the recording did."""

    def send(self, call: Call, recorded: RecordedCall, count: Count, size: int) -> tuple[CacheUse, CacheUse]:
        """What the rules allow from an empty cache, and that with any further reads that the recording shows."""
        original, terms = call.recorded or call, recorded.bill.terms
        if recorded.bill.refused or call.view_missing:  # there is nothing to model
            return _reported_use(original.usage), _reported_use(original.usage)
        points = []
        if terms.rule.trigger in ("marked", "newest"):
            points = self._placer.place(original, recorded.count, count, terms)
            if call.cache_seconds:
                points = [(point, call.cache_seconds) for point, _ in points]
        request = PromptRequest(count, size, terms.rule, terms.model, call.thread, call.started)
        expired = call.cache_seconds and self._cache.pause_before(request) > call.cache_seconds
        modelled = best = self._cache.send(request, points)
        read = (original.usage and original.usage.cache_read_tokens) or 0
        if read > modelled.read and terms.same_cache and not expired:
            best = modelled.reading(min(read, self._as_recorded(request, recorded.count)))
        if count.end.key != recorded.count.end.key:
            self._changed.add(call.thread)
        return modelled, best

    def _as_recorded(self, request: PromptRequest, recorded: Count) -> int:
        """How much of a request the cache would hold if it did in the recording, as it may from an earlier run."""
        end = request.count.end
        if end.key == recorded.end.key and request.thread not in self._changed:
            return request.input_tokens
        return request.position(end.system_end) if end.system_end.key == recorded.end.system_end.key else 0


def _source(count: Count) -> Source:
    return "counted" if count.complete and count.counter.blocks.formula.exact else "estimated"


def _reported_use(usage: Usage | None) -> CacheUse:
    if usage is None:
        return _NOTHING_CACHED
    return CacheUse(0, usage.cache_read_tokens or 0, usage.cache_write_tokens or 0, usage.cache_write_1h_tokens or 0)
