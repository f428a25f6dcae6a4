"""How a class of service and a region change a model's standard prices."""

from __future__ import annotations

import re

from sessions.catalog.models import plain_name
from sessions.catalog.rates import Tariff
from sessions.harnesses.registry import backends
from sessions.model import Envelope, Service
from sessions.providers.values import dig, string

STANDARD = Service()

_USUAL = ("", "auto", "default", "standard", "unspecified", "global", "not_available")
_NOISE = re.compile(r"^(service_tier_|traffic_type_|on_demand_?)")
_HALF_PRICE = ("flex", "batch")
_REGIONAL_PREMIUM = 1.1
"""What Anthropic, OpenAI and Vertex each multiply their rates by for inference that stays in one region."""
_DEARER_ENDPOINTS = {
    r"https://\w+\.api\.openai\.com": r"^gpt-(5-[4-9]|[6-9])",
    r"https://([\w-]+-aiplatform|aiplatform\.\w+\.rep)\.googleapis\.com": r"claude-\w+-(4-[5-9]|[5-9])",
}
"""Regional addresses, and the models that cost the premium there."""


def service_of(served: Service, envelope: Envelope) -> Service:
    """What was served, or else asked for, with "" for all that is standard."""
    fields = envelope.fields
    asked = dig(fields, "serviceTier.type") or fields.get("serviceTier") or fields.get("service_tier")
    tier = served.tier or asked
    if asked and any(backend.path in envelope.url and not backend.names_tier for backend in backends()):
        tier = asked
    if tier == "standard_only":
        tier = ""
    speed = served.speed or fields.get("speed")
    region = served.region or fields.get("inference_geo")
    words = [_NOISE.sub("", string(word).lower()) for word in (tier, speed, region)]
    return Service(*["" if word in _USUAL else word for word in words])


def served_tariff(tariffs: dict[str, Tariff], model: str, url: str, service: Service) -> Tariff:
    """The tariff of a service, or the least that it can cost where it has no listed price."""
    name = plain_name(model)
    by_speed = tariffs.get(f"speed={service.speed}")
    by_tier = tariffs.get("processing=batch" if service.tier == "batch" else f"service_tier={service.tier}")
    tariff = by_speed or by_tier or tariffs[""]
    if service.speed and not by_speed:
        tariff = tariff.lacking(f"the {service.speed} speed of {model}")
    if service.tier and (by_speed or not by_tier):
        if service.tier in _HALF_PRICE:
            tariff = tariff.times(0.5)
        tariff = tariff.lacking(f"the {service.tier} tier of {model}")
    regional = any(re.match(host, url) and re.search(models, name) for host, models in _DEARER_ENDPOINTS.items())
    if regional or (service.region == "us" and "claude" in name):
        return tariff.times(_REGIONAL_PREMIUM)
    return tariff.lacking(f"the regional rate of {model}") if service.region else tariff
