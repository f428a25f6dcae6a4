"""List prices and context windows from genai-prices, for exactly the model that is named."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from sessions.catalog.rates import Rates, Tariff

if TYPE_CHECKING:
    from genai_prices.types import MatchLogic, ModelInfo, ModelPrice, Provider

_BEDROCK_VENDOR = r"(?:[a-z-]+\.)?(?:anthropic|amazon|meta|mistral|cohere|deepseek|qwen|openai|google|ai21)\."
_DATE = r"[-@]20\d\d-?\d\d-?\d\d"
_DECORATION = re.compile(
    rf"^(?:(?:openai|anthropic|google|azure)\w*:|{_BEDROCK_VENDOR})"
    rf"|(?:{_DATE}|-latest|-preview(?:-\d\d-\d+)?|-00\d|-v\d(?=[:@])|:\d|@\w*|\[1m\])+$"
)


@lru_cache(maxsize=4096)
def plain_name(model: str) -> str:
    """A model's name without its host's prefix and its release's date, so that equal names mean one model."""
    name = model.strip().lower().rpartition("/")[2]
    if re.match(_BEDROCK_VENDOR, name):
        name = re.sub(r"-v\d(:\w+)*$", "", name)
    return _DECORATION.sub("", name).replace(".", "-")


def tariff(model: str, url: str, when: float, service: dict[str, str], write_premium: float) -> Tariff | None:
    """`service` holds the request's fields that choose another price, such as {"service_tier": "flex"}."""
    if (listed := _find(model, url)) is None:
        return None
    prices = listed.get_prices(datetime.fromtimestamp(when, UTC), service)
    if prices.input_mtok is None and any(vars(prices).values()):
        return None  # priced by the hour or the page; a free model has no prices at all
    starts = {0} | {tier.start for price in vars(prices).values() for tier in getattr(price, "tiers", ())}
    return Tariff(tuple((start, _rates(prices, start, write_premium)) for start in sorted(starts, reverse=True)))


@lru_cache(maxsize=1024)
def listed_window(model: str, url: str) -> int | None:
    """Where the host's entry has none, OpenRouter's entry for the same model may."""
    name = plain_name(model)
    if (listed := _find(model, url)) is None:
        return None
    routed = (entry for host in _providers() if host.id == "openrouter" for entry in host.models)
    return listed.context_window or next((e.context_window for e in routed if plain_name(e.id) == name), None)


def _providers() -> list[Provider]:
    from genai_prices.data_snapshot import get_snapshot

    return get_snapshot().providers


@lru_cache(maxsize=1024)
def _find(model: str, url: str) -> ModelInfo | None:
    """genai-prices matches many names by their beginning, so each of its matches is checked against the whole name."""
    name = model.strip().lower().removesuffix("[1m]")
    for host, spelling in _hosts(name, url) if name else ():
        resold = [other for other in _providers() if other.id in (host.fallback_model_providers or ())]
        entries = [entry for provider in (host, *resold) for entry in provider.models]
        for candidate in (spelling, re.sub(f"{_DATE}$", "", spelling)):
            for entry in entries:
                if entry.is_match(candidate) and _is_named(entry, candidate):
                    return entry
    return None


def _hosts(name: str, url: str) -> Iterator[tuple[Provider, str]]:
    """Who may have served the model, and under which name: the URL's host, else a prefix's, else the maker."""
    from genai_prices.data_snapshot import find_provider_by_id

    providers, last = _providers(), name.rpartition("/")[2]
    if host := next((provider for provider in providers if re.match(provider.api_pattern, url)), None):
        yield from ((host, name), (host, last))
        return
    prefixed = re.fullmatch(r"([\w-]+)[/:](.+)", name)
    if prefixed and (host := find_provider_by_id(providers, prefixed[1])):
        yield host, prefixed[2]
        last = prefixed[2].rpartition("/")[2]
    if re.match(_BEDROCK_VENDOR, last):
        yield from ((provider, last) for provider in providers if provider.id == "aws")
    for provider in providers:
        for spelling in (name, last):
            if provider.model_match and provider.model_match.is_match(spelling):
                yield provider, spelling
    yield from ((provider, last) for provider in providers if provider.id == "openai")  # not all begin with "gpt-"


def _is_named(entry: ModelInfo, name: str) -> bool:
    fine_tuned = name.startswith("ft:")  # the rest of such a name is its owner's choice
    return fine_tuned or plain_name(entry.id) == plain_name(name) or _spells_out(entry.match, name)


def _spells_out(clause: MatchLogic, name: str) -> bool:
    (value,) = vars(clause).values()
    if isinstance(value, list):
        return any(_spells_out(inner, name) for inner in value)
    if hasattr(clause, "regex"):
        return re.fullmatch(value, name) is not None
    return plain_name(value) == plain_name(name)


def _rates(prices: ModelPrice, start: int, write_premium: float) -> Rates:
    """The rates for an input of just over `start` tokens."""

    def rate(price: Any, otherwise: float) -> float:
        if hasattr(price, "tiers"):
            price = next((tier.price for tier in reversed(price.tiers) if tier.start <= start), price.base)
        return otherwise if price is None else float(price) / 1e6

    fresh = rate(prices.input_mtok, 0)
    write = rate(prices.cache_write_mtok, fresh * write_premium)
    return Rates(
        fresh=fresh,
        output=rate(prices.output_mtok, 0),
        cached=rate(prices.cache_read_mtok, fresh),
        write=write,
        write_1h=rate(prices.cache_write_1h_mtok, Rates.hour_write(fresh, write)),
    )
