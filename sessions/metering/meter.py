"""The figures of each call: its size, what that is made of, what the cache served, and what it cost."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from sessions.metering import sizing
from sessions.metering.cache import HOUR, Breakpoints, PromptCache, Request, Use, breakpoints_of, usual_breakpoints
from sessions.metering.cache_rules import CacheRule, rule_for
from sessions.metering.figures import Composition, Figures, Source
from sessions.metering.formulas import Formula, formula_for
from sessions.metering.prices import Pricing
from sessions.metering.sizing import Count
from sessions.metering.tally import MEDIA, Tally
from sessions.model import Call, Message, Usage, View

_NO_USAGE = Usage()
_IN_MEMORY_SECONDS = 600


class Meter:
    """One serves a recording and all its simulations, from any thread.

    It remembers what it counted for recorded calls, and for simulated calls only until the next simulation.
    """

    def __init__(self, pricing: Pricing | None = None) -> None:
        self.pricing = pricing or Pricing()
        self._recorded: dict[Formula, Tally] = {}
        self._passing: dict[Formula, Tally] = {}
        self._anchors: dict[tuple[str, View], tuple[int, int]] = {}
        """For a recorded call without usage: the reported input and the count of the call that it is anchored on."""

    def measure(self, calls: Sequence[Call]) -> list[Figures]:
        """The figures of a recording's calls, or of any of a simulation's, given in order."""
        if any(call.recorded and call.view not in self._tally(call).prefixes for call in calls):
            self._passing = {}
        run = _Run(self)
        return [run.measure(call) for call in calls]

    def message_tokens(self, call: Call, message: Message) -> int:
        """With the framing that this call's provider puts around it."""
        return sum(block.tokens + block.media for block in self._tally(call, passing=True).blocks(message))

    def text_tokens(self, call: Call, text: str) -> int:
        return _formula(call).text(text)

    def tool_tokens(self, call: Call) -> int:
        """The tokens of the tool definitions."""
        return self._count(call).tools

    def by_tool(self, call: Call) -> dict[str, int]:
        """Each tool's share of the composition's tool results, largest first."""
        count = self._count(call)
        sizes = sorted(count.tally.by_tool(call.view).items(), key=lambda item: -item[1])
        total = count.composition(self._input(call, count)).tool_results
        shares = sizing.apportion(total, [size for _, size in sizes])
        return {name: share for (name, _), share in zip(sizes, shares, strict=True)}

    def input_price(self, call: Call) -> tuple[float, float] | None:
        """USD per token of fresh and of cached input, in this call's tier."""
        model = self.pricing.billed_as(_model(call))
        tariff = self.pricing.tariff(model, call.started, call.envelope if model == _model(call) else None)
        rates = tariff and tariff.rates(self._input(call, self._count(call)))
        return (rates.fresh, rates.cached) if rates else None

    def cache_rule(self, call: Call) -> CacheRule:
        """The rules for this call, with the lifetime that it asked for. They explain why a read was missed."""
        rule = _rule(call, self.pricing.billed_as(_model(call)))
        recorded = call.recorded or call
        asked = [seconds for _, seconds in breakpoints_of(recorded, self._count(recorded), rule)]
        seconds = max(asked, default=_reported_lifetime(recorded, rule))
        return replace(rule, lifetime=seconds) if rule.trigger == "marked" and seconds else rule

    def _tally(self, call: Call, passing: bool = False) -> Tally:
        formula = _formula(call)
        recorded = self._recorded.get(formula) or self._recorded.setdefault(formula, Tally(formula))
        if not (passing or call.recorded):
            return recorded
        return self._passing.get(formula) or self._passing.setdefault(formula, Tally(formula, recorded))

    def _count(self, call: Call) -> Count:
        return sizing.count(self._tally(call), call)

    def _input(self, call: Call, count: Count, recorded_count: Count | None = None) -> int:
        if call.usage and call.usage.input_tokens:
            return call.usage.input_tokens
        if call.recorded:
            recorded_count = recorded_count or self._count(call.recorded)
            return sizing.anchored(count.total, self._input(call.recorded, recorded_count), recorded_count.total)
        anchor = self._anchors.get((call.thread, call.view))
        return sizing.anchored(count.total, *anchor) if anchor else count.total


class _Run:
    """One pass over calls in order, with what each leaves for the next."""

    def __init__(self, meter: Meter) -> None:
        self.meter, self.pricing = meter, meter.pricing
        self.cache = PromptCache()
        self.anchors: dict[tuple[str, Formula], tuple[int, int]] = {}
        self.lifetimes: dict[str, int] = {}
        """Of the cache entries that each thread's usage has shown."""

    def measure(self, call: Call) -> Figures:
        recorded = call.recorded or call
        usage, billed = call.usage or _NO_USAGE, recorded.usage or _NO_USAGE
        count = self.meter._count(call)
        recorded_count = self.meter._count(recorded) if call.recorded else count
        self._anchor(call, recorded, recorded_count)
        unknown = recorded.view_missing and not billed.input_tokens
        size = 0 if unknown else self.meter._input(call, count, recorded_count)
        source: Source = "counted" if count.tally.formula.exact and count.complete else "estimated"

        served = _model(call)
        model = self.pricing.billed_as(served)
        rule = _rule(call, model)
        same_rule = model == served or rule == _rule(call, served)
        refused = recorded.error is not None and not (billed.input_tokens or billed.output_tokens or recorded.reply)
        if recorded.view_missing:  # there is nothing to model, so what was reported is the best guess
            modelled = _reported_use(billed)
        elif refused:
            modelled = Use()
        else:
            points = (
                [] if rule.trigger == "automatic" else self._breakpoints(call, count, recorded_count, rule, same_rule)
            )
            modelled = self.cache.send(Request(count, size, rule, model, call.thread, call.started), points)
        actual = _reported_use(usage) if usage.input_tokens and same_rule else modelled

        output = billed.output_tokens
        if output is None and recorded.reply:
            blocks = [block for message in recorded.reply for block in recorded_count.tally.blocks(message)]
            output = sum(block.tokens for block in blocks if block.kind != MEDIA)

        cost = modelled_cost = None
        envelope = call.envelope if model == served else None
        if refused:
            cost = modelled_cost = 0.0
        elif not unknown and (tariff := self.pricing.tariff(model, call.started, envelope)):
            cost = tariff.cost(size, output or 0, *actual[1:])
            modelled_cost = tariff.cost(size, output or 0, *modelled[1:])
        charged = usage.cost_usd is not None and model == served
        cost = usage.cost_usd if charged else cost
        if call.passes:
            cost, modelled_cost = self._with_passes(cost, call), self._with_passes(modelled_cost, call)

        window = self.pricing.window(model, envelope.url if envelope else "")
        if envelope and window and window < (billed.input_tokens or 0):
            window = None  # the call went through, so it had a larger window than the listed one
        return Figures(
            input_tokens=size,
            source="reported" if usage.input_tokens else source,
            composition=Composition(unrecorded=size) if recorded.view_missing else count.composition(size),
            output_tokens=output,
            cache_read_tokens=actual.read,
            cache_write_tokens=actual.written,
            cost_usd=cost,
            cost_is_floor=(billed.output_is_floor or output is None) and not (refused or charged or cost is None),
            modelled_cache_read_tokens=modelled.read,
            modelled_cost_usd=modelled_cost,
            shared_tokens=modelled.shared,
            window=window,
            input_unknown=unknown,
        )

    def _anchor(self, call: Call, recorded: Call, count: Count) -> None:
        if recorded.view_missing:
            return
        key = (recorded.thread, count.tally.formula)
        if recorded.usage and recorded.usage.input_tokens:
            self.anchors[key] = (recorded.usage.input_tokens, count.total)
        elif anchor := self.anchors.get(key):
            # A simulation may come as a subset, in which the nearest reported call is not the thread's last.
            known, own = self.meter._anchors, (recorded.thread, recorded.view)
            known[own] = known.get(own, anchor) if call.recorded else anchor

    def _breakpoints(
        self, call: Call, count: Count, recorded_count: Count, rule: CacheRule, same_rule: bool
    ) -> Breakpoints:
        """The request's own where they are known and still apply. Else, for a run that caches, the usual ones."""
        recorded = call.recorded or call
        own = breakpoints_of(recorded, recorded_count, rule)
        if rule.trigger == "newest":
            kept = own if count.end.key == recorded_count.end.key else []
            return [(point, rule.lifetime) for point in (count.end, *(point for point, _ in kept))]
        if not own:
            seconds = _reported_lifetime(recorded, rule) if same_rule else rule.lifetime
            if not recorded.envelope.fields:  # a log, in which a call that wrote nothing does not show its lifetime
                wrote = recorded.usage and recorded.usage.cache_write_tokens
                seconds = self.lifetimes[call.thread] = seconds if wrote else self.lifetimes.get(call.thread) or seconds
            return usual_breakpoints(count, seconds) if seconds else []
        if count.end.key == recorded_count.end.key:
            return own
        last, seconds = own[0]
        if last.depth > recorded_count.end.system_end.depth:
            return usual_breakpoints(count, seconds)
        same_system = count.end.system_end.key == recorded_count.end.system_end.key
        return own if same_system else [(count.end.system_end, seconds)]

    def _with_passes(self, cost: float | None, call: Call) -> float | None:
        for extra in call.passes:
            if extra.model in ("", _model(call)):
                more = self.pricing.cost(_model(call), extra.usage, call.started, call.envelope)
            else:
                more = self.pricing.price(extra.model, extra.usage, call.started)
            cost = None if cost is None or more is None else cost + more
        return cost


def _model(call: Call) -> str:
    return call.model or call.envelope.model


def _formula(call: Call) -> Formula:
    return formula_for(call.model or call.envelope.model, call.envelope.api)


def _rule(call: Call, model: str) -> CacheRule:
    rule = rule_for(model, call.envelope.api if model == _model(call) else "")
    if call.envelope.fields.get("prompt_cache_retention") in ("in_memory", "in-memory") and rule.trigger == "automatic":
        return replace(rule, lifetime=_IN_MEMORY_SECONDS)
    return rule


def _reported_use(usage: Usage) -> Use:
    return Use(0, usage.cache_read_tokens or 0, usage.cache_write_tokens or 0, usage.cache_write_1h_tokens or 0)


def _reported_lifetime(call: Call, rule: CacheRule) -> int:
    """The lifetime that a call's usage shows; 0 if it shows no use of the cache."""
    usage = call.usage or _NO_USAGE
    if usage.cache_write_1h_tokens:
        return HOUR
    return rule.lifetime if usage.cache_read_tokens or usage.cache_write_tokens else 0
