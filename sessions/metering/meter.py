"""The figures of each call: its size, what that is made of, what the cache served, and what it cost."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from sessions.metering import breakpoints
from sessions.metering.cache import PromptCache, Request, Use
from sessions.metering.cache_rules import CacheRule
from sessions.metering.counter import MEDIA
from sessions.metering.figures import Composition, Figures, Source
from sessions.metering.formulas import formula_for
from sessions.metering.prices import Pricing
from sessions.metering.sizing import Anchors, Count, Sizer, apportion
from sessions.metering.terms import KnownTerms
from sessions.model import Call, Message, Session, Usage

_NO_USAGE = Usage()


class Meter:
    """One serves a recording and all its simulations, from any thread."""

    def __init__(self, pricing: Pricing | None = None) -> None:
        self.pricing = pricing or Pricing()
        self._sizer, self._terms = Sizer(), KnownTerms(self.pricing)

    def for_recording(self, session: Session) -> Meter:
        """A meter that knows what this session's bill shows. It takes over what this one has counted."""
        return self

    def for_simulation(self) -> Meter:
        """A meter for one simulation of this one's recording. What it counts goes when it does."""
        return self

    def input_tokens(self, call: Call) -> int:
        """The input of one call, recorded or simulated."""
        return self._sizer.input_tokens(call, self._sizer.count(call))

    def overhead(self, call: Call) -> int:
        """The part of a recorded call's input that is not in its messages: tools, and what the trace lacks."""
        count = self._sizer.count(call)
        return max(0, self._sizer.input_tokens(call, count) - sum(count.end.sums))

    def measure(self, calls: Sequence[Call]) -> list[Figures]:
        """The figures of a recording's calls, or of any of a simulation's, given in order."""
        self._sizer.make_room(calls)
        return list(map(_Run(self._sizer, self._terms).measure, calls))

    def message_tokens(self, call: Call, message: Message) -> int:
        """With the framing that this call's provider puts around it."""
        return sum(block.tokens + block.media for block in self._sizer.tally(call, passing=True).blocks(message))

    def text_tokens(self, call: Call, text: str) -> int:
        return formula_for(call.model or call.envelope.model, call.envelope.api).text(text)

    def tool_tokens(self, call: Call) -> int:
        """The tokens of the tool definitions."""
        return self._sizer.count(call).tools

    def by_tool(self, call: Call) -> dict[str, int]:
        """Each tool's share of the composition's tool results, largest first."""
        count = self._sizer.count(call)
        sizes = sorted(count.tally.by_tool(call.view).items(), key=lambda item: -item[1])
        total = count.composition(self._sizer.input_tokens(call, count)).tool_results
        return dict(zip([name for name, _ in sizes], apportion(total, [size for _, size in sizes]), strict=True))

    def input_price(self, call: Call) -> tuple[float, float] | None:
        """USD per token of fresh and of cached input, in this call's tier."""
        if (tariff := self._terms.of(call).tariff(call.started)) is None:
            return None
        reported = call.usage and call.usage.input_tokens
        rates = tariff.rates(reported or self._sizer.input_tokens(call, self._sizer.count(call)))
        return rates.fresh, rates.cached

    def cache_rule(self, call: Call) -> CacheRule:
        """The rules for this call, with the lifetime that it asked for. They explain why a read was missed."""
        rule, recorded = self._terms.of(call).rule, call.recorded or call
        if rule.trigger != "marked":
            return rule
        return replace(rule, lifetime=breakpoints.lifetime(recorded, self._sizer.count(recorded), rule))


class _Run:
    """One pass over calls in order, with what each leaves for the next."""

    def __init__(self, sizer: Sizer, terms: KnownTerms) -> None:
        self._sizer, self._terms = sizer, terms
        self._cache, self._placer = PromptCache(), breakpoints.Placer()
        self._anchors: Anchors = {}
        self._changed: set[str] = set()
        """The threads that have sent something other than the recording did."""

    def measure(self, call: Call) -> Figures:
        recorded = call.recorded or call
        usage, billed = call.usage or _NO_USAGE, recorded.usage or _NO_USAGE
        terms = self._terms.of(call)

        count = self._sizer.count(call)
        recorded_count = self._sizer.count(recorded) if call.recorded else count
        self._sizer.anchor(call, recorded_count, self._anchors)
        unknown = recorded.view_missing and not billed.input_tokens
        size = 0 if unknown else self._sizer.input_tokens(call, count, recorded_count)
        source: Source = "counted" if count.complete and count.tally.formula.exact else "estimated"
        output = _reply_tokens(recorded, recorded_count) if billed.output_tokens is None else billed.output_tokens

        refused = recorded.error is not None and not (billed.input_tokens or output)
        if refused or recorded.view_missing:  # there is nothing to model
            modelled = best = _reported_use(billed)
        else:
            by_token = terms.rule.trigger == "automatic"
            points = [] if by_token else self._placer.place(recorded, recorded_count, count, terms)
            request = Request(count, size, terms.rule, terms.model, call.thread, call.started)
            modelled = best = self._cache.send(request, points)
            if billed.cache_read_tokens and terms.same_cache:
                best = modelled.reading(min(billed.cache_read_tokens, self._as_recorded(request, recorded_count)))
        if count.end.key != recorded_count.end.key:
            self._changed.add(call.thread)
        actual = _reported_use(usage) if usage.input_tokens and terms.same_cache else best

        cost = modelled_cost = 0.0 if refused else None
        if not (refused or unknown) and (tariff := terms.tariff(call.started)):
            cost = modelled_cost = tariff.cost(size, output or 0, best.read, best.written, best.written_1h)
            if actual is not best:
                cost = tariff.cost(size, output or 0, actual.read, actual.written, actual.written_1h)
        floor = cost is not None and not refused and (billed.output_is_floor or output is None)
        if usage.cost_usd is not None and not terms.repriced:
            cost, floor = usage.cost_usd, False
        if call.passes:
            cost, modelled_cost = terms.with_passes(cost, call), terms.with_passes(modelled_cost, call)

        # A call that went through with more than the listed window had a larger one, of a size that is not known.
        window = terms.window if terms.repriced else call.window or terms.window
        outgrown = not terms.repriced and (window or 0) < (billed.input_tokens or 0)
        return Figures(
            input_tokens=size,
            source="reported" if usage.input_tokens else source,
            composition=Composition(unrecorded=size) if recorded.view_missing else count.composition(size),
            output_tokens=output,
            cache_read_tokens=actual.read,
            cache_write_tokens=actual.written,
            cost_usd=cost,
            cost_is_floor=floor,
            modelled_cache_read_tokens=modelled.read,
            modelled_cost_usd=modelled_cost,
            shared_tokens=modelled.shared,
            window=None if outgrown else window,
            input_unknown=unknown,
        )

    def _as_recorded(self, request: Request, recorded: Count) -> int:
        """How much of a request the cache would hold if it did in the recording, as it may from an earlier run."""
        end = request.count.end
        if end.key == recorded.end.key and request.thread not in self._changed:
            return request.input_tokens
        return request.position(end.system_end) if end.system_end.key == recorded.end.system_end.key else 0


def _reply_tokens(call: Call, count: Count) -> int | None:
    blocks = [block for message in call.reply for block in count.tally.blocks(message)]
    return sum(block.tokens for block in blocks if block.kind != MEDIA) if blocks else None


def _reported_use(usage: Usage) -> Use:
    return Use(0, usage.cache_read_tokens or 0, usage.cache_write_tokens or 0, usage.cache_write_1h_tokens or 0)
