"""Which prices apply: the user's own, from flags and config files, or else the list price on the day of the call."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from sessions.catalog.listings import listing_of
from sessions.catalog.models import plain_name
from sessions.catalog.rates import Rates, Tariff, write_premium
from sessions.catalog.windows import window_of
from sessions.errors import InputError
from sessions.metering.services import STANDARD, served_tariff
from sessions.model import Service

CONFIG_NAME = "ctxinspect.toml"
_PRICE_FORM = "MODEL=INPUT,OUTPUT[,CACHED[,WRITE]]"
_LAST_DATE = 2**33


class Price(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A user's price for one model, in USD per million tokens. Without `cached`, reads cost as much as other input."""

    input: float
    output: float
    cached: float | None = None
    write: float | None = None
    window: int | None = None

    def __post_init__(self) -> None:
        if not all(0 <= (number or 0) < math.inf for number in msgspec.structs.astuple(self)):
            raise ValueError("each figure must be a number from 0 up")

    def rates(self, model: str) -> Rates:
        """They hold for audio and images too."""
        cached = self.input if self.cached is None else self.cached
        write = self.input * write_premium(model) if self.write is None else self.write
        text = (self.input, self.output, cached, write, Rates.hour_write(self.input, write))
        return Rates(*text, self.input, cached, self.output, self.output).times(1e-6)


class Pricing:
    """`overrides` are prices by model name. With `as_model`, every call is priced as if that model had served it."""

    def __init__(self, overrides: Mapping[str, Price] | None = None, as_model: str | None = None) -> None:
        self.overrides = {name.lower(): price for name, price in (overrides or {}).items()}
        self.as_model = as_model
        self._now = time.time()

    @classmethod
    def from_options(cls, prices: Sequence[str] = (), model: str | None = None) -> Pricing:
        """`--price` flags win over the config file in the current folder, and that over the user's."""
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")) / "ctxinspect"
        overrides = (
            _read_config(folder / CONFIG_NAME) | _read_config(Path(CONFIG_NAME)) | dict(map(_parse_flag, prices))
        )
        pricing = cls(overrides, model)
        if model and pricing.tariff(model) is None:
            raise InputError(f"--model {model}: no price is known; give one with --price {model}=INPUT,OUTPUT")
        return pricing

    def tariff(
        self, model: str, when: float | None = None, url: str = "", service: Service = STANDARD
    ) -> Tariff | None:
        """The URL says which host served the call. No date means today."""
        if when is None or not 0 <= when < _LAST_DATE:
            when = self._now
        listing = listing_of(model, url)
        tariffs = listing.tariffs(when) if listing else {}
        if own := self._override(model):
            return Tariff(((0, own.rates(model)),), tool_fees=tariffs[""].tool_fees if tariffs else {})
        return served_tariff(tariffs, model, url, service) if tariffs else None

    def window(self, model: str, url: str = "") -> int | None:
        """The most input that the model takes."""
        if (own := self._override(model)) and own.window:
            return own.window
        return listed.input if (listed := window_of(model, url)) else None

    def _override(self, model: str) -> Price | None:
        """The price given under this name, else the last one given under another spelling of it."""
        plain = plain_name(model)
        alike = (price for name, price in reversed(self.overrides.items()) if plain_name(name) == plain)
        return self.overrides.get(model.lower()) or next(alike, None)


def _parse_flag(flag: str) -> tuple[str, Price]:
    model, _, figures = flag.rpartition("=")
    if not model.strip() or not 1 <= figures.count(",") <= 3:
        raise InputError(f"--price {flag}: write it as {_PRICE_FORM}, in USD per million tokens")
    try:
        numbers = dict(zip(Price.__struct_fields__, map(float, figures.split(",")), strict=False))
        return model.strip().lower(), msgspec.convert(numbers, Price)
    except ValueError:
        raise InputError(f"--price {flag}: each price must be a number from 0 up, in USD per million tokens") from None


def _read_config(path: Path) -> dict[str, Price]:
    try:
        config = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None
    tables = config.pop("prices", {})
    if config or not isinstance(tables, dict):
        raise InputError(f'{path}: {next(iter(config), "prices")!r} is not understood; prices go in [prices."MODEL"]')
    prices = {}
    for model, table in tables.items():
        try:
            prices[model.lower()] = msgspec.convert(table, Price)
        except msgspec.ValidationError as error:
            dotted = isinstance(table, dict) and any(isinstance(value, dict) for value in table.values())
            cause = "a model name with a dot needs quotes around it" if dotted else error
            raise InputError(f"{path}: the price of {model}: {cause}") from None
    return prices
