"""The terms on which a call is billed: its model's prices, window and cache rules, or those of another model."""

from __future__ import annotations

from msgspec.structs import replace

from sessions.catalog.rates import Tariff
from sessions.metering.cache_rules import CacheRule, rule_for
from sessions.metering.prices import Pricing
from sessions.model import Call, Envelope

_IN_MEMORY_SECONDS = 600


class Terms:
    """They are the same for all calls with one model and one envelope."""

    def __init__(self, pricing: Pricing, call: Call) -> None:
        self._pricing, self._served = pricing, call.model or call.envelope.model
        self.model = pricing.billed_as(self._served)
        self.repriced = self.model != self._served
        self._envelope = None if self.repriced else call.envelope
        own_rule = _own_rule(self._served, call.envelope)
        self.rule = rule_for(self.model) if self.repriced else own_rule
        self.same_cache = self.rule == own_rule
        """What the provider reported of the cache holds for the model that is billed."""
        self.window = pricing.window(self.model, "" if self.repriced else call.envelope.url)

    def tariff(self, when: float | None) -> Tariff | None:
        return self._pricing.tariff(self.model, when, self._envelope)

    def with_passes(self, cost: float | None, call: Call) -> float | None:
        for extra in call.passes:
            if extra.model in ("", self._served, call.envelope.model):
                more = self._pricing.cost(self._served, extra.usage, call.started, call.envelope)
            else:
                more = self._pricing.price(extra.model, extra.usage, call.started)
            cost = None if cost is None or more is None else cost + more
        return cost


class KnownTerms:
    def __init__(self, pricing: Pricing) -> None:
        self._pricing = pricing
        self._terms: dict[tuple[str, Envelope], Terms] = {}

    def of(self, call: Call) -> Terms:
        key = call.model, call.envelope
        return self._terms.get(key) or self._terms.setdefault(key, Terms(self._pricing, call))


def _own_rule(model: str, envelope: Envelope) -> CacheRule:
    rule = rule_for(model, envelope.api)
    if rule.trigger == "automatic" and envelope.fields.get("prompt_cache_retention") in ("in_memory", "in-memory"):
        return replace(rule, lifetime=_IN_MEMORY_SECONDS)
    return rule
