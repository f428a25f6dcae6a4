"""Asks genai-prices for all that it lists of one model."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, time

from genai_prices import Usage, calc_price, extract_usage, types

from sessions.catalog.listings import DAY, Listing, PricePeriod
from sessions.catalog.models import BEDROCK_VENDOR, RELEASE_DATE, plain_name
from sessions.catalog.rates import Rates, Tariff, write_premium

_HALF_HOUR = 1800  # off-peak prices begin and end on one
_TOKEN_PRICES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")
_TOOL_PRICES = {
    "web_searches": "web_searches_kcount",
    "file_searches": "storage_searches_kcount",
    "code_executions": "code_executions_kcount",
}


def look_up(model: str, url: str) -> Listing | None:
    name = model.strip().lower().removesuffix("[1m]")
    if (found := _find(name, url)) is None:
        return None
    entry = found.model
    conditional = entry.prices if isinstance(entry.prices, list) else []
    constraints = [each.constraint for each in conditional] + [each.constraint for each in entry.price_variants or ()]
    dates = [each.start_date for each in constraints if isinstance(each, types.StartDateConstraint)]
    starts = {0.0, *(datetime.combine(date, time(), UTC).timestamp() for date in dates)}
    step = _HALF_HOUR if any(isinstance(each, types.TimeOfDateConstraint) for each in constraints) else DAY
    periods: list[PricePeriod] = []
    for start in sorted(starts, reverse=True):
        slots = [_tariffs(found, start + second) for second in range(0, DAY, step)]
        if periods:
            slots = list(map(_with_later_classes, slots, periods[-1].slots))
        periods.append(PricePeriod(start, tuple(slots)))
    return Listing(entry.context_window or _routed_window(found), tuple(periods))


def _find(name: str, url: str) -> types.PriceCalculation | None:
    """genai-prices matches many names by their beginning, so each of its matches is checked against the whole name."""
    host = url if _is_listed_host(url) else None
    for provider, spelling in _spellings(name):
        for candidate in (spelling, re.sub(f"{RELEASE_DATE}$", "", spelling)):
            with suppress(LookupError):
                if host:
                    found = calc_price(Usage(), candidate, provider_api_url=host)
                else:
                    found = calc_price(Usage(), candidate, provider_id=provider)
                if _is_named(found.model, candidate):
                    return found
    return None


def _is_listed_host(url: str) -> bool:
    try:
        extract_usage({}, provider_api_url=url)
    except LookupError:
        return False
    except ValueError:
        pass  # it knows the host, and finds no usage in the empty reply
    return True


def _spellings(name: str) -> Iterator[tuple[str | None, str]]:
    """Who may have served the model, and under which name: the provider that a prefix names, else the maker."""
    last = name.rpartition("/")[2]
    if prefixed := re.fullmatch(r"([\w-]+)[/:](.+)", name):
        yield prefixed[1], name
        yield prefixed[1], prefixed[2]
        last = prefixed[2].rpartition("/")[2]
    if re.match(BEDROCK_VENDOR, last):
        yield "aws", last
    yield None, name
    yield None, last
    yield "openai", last  # not all begin with "gpt-"


def _is_named(entry: types.ModelInfo, name: str) -> bool:
    fine_tuned = name.startswith("ft:")  # the rest of such a name is its owner's choice
    return fine_tuned or plain_name(entry.id) == plain_name(name) or _spells_out(entry.match, name)


def _spells_out(clause: types.MatchLogic, name: str) -> bool:
    match clause:
        case types.ClauseOr(inner) | types.ClauseAnd(inner):
            return any(_spells_out(each, name) for each in inner)
        case types.ClauseRegex(pattern):
            return re.fullmatch(pattern, name) is not None
        case types.ClauseEquals(text) | types.ClauseStartsWith(text) | types.ClauseContains(text):
            return plain_name(text) == plain_name(name)
    return False


def _routed_window(found: types.PriceCalculation) -> int | None:
    """Where the host's entry has no window, OpenRouter's entry for the same model may."""
    router = _find("openai/gpt-4o", "https://openrouter.ai")
    entries = router.provider.models if router else []
    return next((each.context_window for each in entries if plain_name(each.id) == plain_name(found.model.id)), None)


def _tariffs(found: types.PriceCalculation, when: float) -> dict[str, Tariff]:
    """The standard tariff at this time, and that of each class of service which has other prices."""

    def prices(context: dict[str, str]) -> types.ModelPrice:
        moment = datetime.fromtimestamp(when, UTC)
        return found.model.calc_price(
            Usage(), found.provider, genai_request_timestamp=moment, price_context=context
        ).model_price

    standard = prices({})
    if standard.input_mtok is None and standard != types.ModelPrice():
        return {}  # priced by the hour or the page; a free model has no prices at all
    tariffs = {"": _tariff(found, standard)}
    for variant in found.model.price_variants or ():
        if (own := prices(variant.when)) != standard:
            tariffs[",".join(f"{key}={value}" for key, value in variant.when.items())] = _tariff(found, own)
    return tariffs


def _with_later_classes(tariffs: dict[str, Tariff], later: dict[str, Tariff]) -> dict[str, Tariff]:
    """The list dates a class of service from when it first noted it. While the standard price held, so did that."""
    return later | tariffs if tariffs.get("") == later.get("") else tariffs


def _tariff(found: types.PriceCalculation, prices: types.ModelPrice) -> Tariff:
    tiered = [price for key in _TOKEN_PRICES if isinstance(price := getattr(prices, key), types.TieredPrices)]
    starts = sorted({0, *(tier.start for price in tiered for tier in price.tiers)}, reverse=True)
    fees = {figure: _price(prices, key, 0, 1000) for figure, key in _TOOL_PRICES.items()}
    return Tariff(
        tiers=tuple((start, _rates(found, prices, start)) for start in starts),
        request_fee=_price(prices, "requests_kcount", 0, 1000) or 0.0,
        tool_fees={figure: fee for figure, fee in fees.items() if fee is not None},
        knows_long_writes=prices.cache_write_1h_mtok is not None or "claude" in found.model.id,
    )


def _rates(found: types.PriceCalculation, prices: types.ModelPrice, start: int) -> Rates:
    """The rates for an input of just over `start` tokens."""

    def rate(key: str, otherwise: float) -> float:
        listed = _price(prices, key, start)
        return otherwise if listed is None else listed

    fresh = rate("input_mtok", 0.0)
    cached = rate("cache_read_mtok", fresh)
    write = rate("cache_write_mtok", fresh * write_premium(found.model.id))
    hears_as_text = "gemini" in found.model.id  # these list a rate for audio only where it differs
    return Rates(
        fresh=fresh,
        output=rate("output_mtok", 0.0),
        cached=cached,
        write=write,
        write_1h=rate("cache_write_1h_mtok", Rates.hour_write(fresh, write)),
        input_audio=_price(prices, "input_audio_mtok", start) or (fresh if hears_as_text else None),
        cached_audio=_price(prices, "cache_audio_read_mtok", start) or (cached if hears_as_text else None),
        output_audio=_price(prices, "output_audio_mtok", start),
        output_image=_price(prices, "output_image_mtok", start),
        reasoning=_price(prices, "output_reasoning_mtok", start),
    )


def _price(prices: types.ModelPrice, key: str, start: int, per: int = 1_000_000) -> float | None:
    """USD for one unit."""
    price = getattr(prices, key)
    if isinstance(price, types.TieredPrices):
        price = next((tier.price for tier in reversed(price.tiers) if tier.start <= start), price.base)
    return None if price is None else float(price) / per
