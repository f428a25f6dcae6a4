"""The terms on which a call is billed: its model's prices, window and cache rules, or those of another model."""

from __future__ import annotations

import re

from msgspec import Struct
from msgspec.structs import replace

from sessions.catalog.models import BEDROCK_VENDOR, plain_name, runs_locally
from sessions.catalog.rates import CacheUse, Tariff
from sessions.metering.cache_rules import IN_MEMORY_SECONDS, CacheRule, rule_for
from sessions.metering.formulas import formula_for, keeps_reasoning
from sessions.metering.prices import Pricing
from sessions.metering.services import STANDARD, service_of
from sessions.model import Call, Envelope, Service
from sessions.providers.markers import HALF_HOUR, HOUR
from sessions.providers.values import dig


class Charge(Struct, frozen=True, gc=False):
    usd: float | None
    """`None` if no part of it has a price."""
    unpriced: tuple[str, ...] = ()
    """What was billed and is not in that sum, each in a few words."""


class Terms:
    """The prices, window and counting rules of all calls with one model, envelope and class of service."""

    def __init__(self, pricing: Pricing, model: str, envelope: Envelope, service: Service) -> None:
        """The model and the service are as a reply names them."""
        self._pricing = pricing
        served = _served_model(model, envelope.model)
        self.model = pricing.as_model or served
        self.repriced = self.model != served
        self._url = "" if self.repriced else envelope.url
        self._service = STANDARD if self.repriced else service_of(service, envelope)
        own_rule = _own_rule(served, envelope)
        self.rule = rule_for(self.model) if self.repriced else own_rule
        self.same_cache = self.rule == own_rule
        """What the provider reported of the cache holds for the model that is billed."""
        self.window = pricing.window(self.model, self._url)
        self.formula = formula_for(served, envelope.api)
        self.keeps_reasoning = keeps_reasoning(served, envelope.fields)
        self.counting = self.formula, self.keeps_reasoning
        self._tariffs: dict[float | None, Tariff | None] = {}

    def tariff(self, when: float | None) -> Tariff | None:
        slot = when and when // HALF_HOUR * HALF_HOUR  # list prices change by the day, and off-peak on the half hour
        if slot not in self._tariffs:
            self._tariffs[slot] = self._pricing.tariff(self.model, slot, self._url, self._service)
        return self._tariffs[slot]

    def unlisted(self, model: str) -> str:
        """What to call a model that has no price."""
        if not model:
            return "a model that the trace does not name"
        return f"the local model {model}" if runs_locally(model, self._url) else f"the model {model}"

    def with_passes(self, own: Charge, call: Call) -> Charge:
        usd = own.usd
        unpriced = own.unpriced
        for extra in call.passes:
            if extra.model in ("", call.model, call.envelope.model):
                model = self.model
                tariff = self.tariff(call.started)
            else:
                model = extra.model
                tariff = self._pricing.tariff(extra.model, call.started, self._url)
            usage = extra.usage
            if usage.cost_usd is not None and not self.repriced:
                usd = (usd or 0.0) + usage.cost_usd
            elif tariff:
                extras, lacking = tariff.extras(usage)
                as_text = tariff.cost(usage.input_tokens or 0, usage.output_tokens or 0, CacheUse.reported(usage))
                usd = (usd or 0.0) + (as_text + extras)
                unpriced += lacking
            else:
                unpriced += (self.unlisted(model),)
        return Charge(usd, tuple(dict.fromkeys(unpriced)))


def _served_model(named: str, requested: str) -> str:
    """The model that the reply names. On Bedrock only the request's name shows whether a regional rate holds."""
    if re.match(BEDROCK_VENDOR, requested) and plain_name(requested) == plain_name(named):
        return requested
    return named or requested


def _own_rule(model: str, envelope: Envelope) -> CacheRule:
    rule = rule_for(model, envelope.api)
    fields = envelope.fields
    if rule.trigger == "automatic" and fields.get("prompt_cache_retention") in ("in_memory", "in-memory"):
        return replace(rule, lifetime=IN_MEMORY_SECONDS)
    if rule.trigger == "newest" and dig(fields, "prompt_cache_options.ttl") == "12h":
        rule = replace(rule, lifetime=12 * HOUR)
    if rule.trigger == "newest" and dig(fields, "prompt_cache_options.mode") == "explicit":
        rule = replace(rule, trigger="marked")
    return rule
