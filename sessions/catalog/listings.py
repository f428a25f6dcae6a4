"""A model's window and prices through time. Each is kept on disk, since genai-prices is slow to import."""

from __future__ import annotations

import os
import threading
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec, source_hash
from pathlib import Path

import msgspec

from sessions.catalog.models import is_loopback, runs_locally
from sessions.catalog.rates import Tariff

DAY = 86_400


class PricePeriod(msgspec.Struct, frozen=True):
    start: float
    """Seconds since the epoch."""
    slots: tuple[dict[str, Tariff], ...]
    """For equal parts of the UTC day: the tariffs by class of service, such as "speed=fast". The standard one is ""."""


class Listing(msgspec.Struct, frozen=True):
    window: int | None
    periods: tuple[PricePeriod, ...]
    """The latest comes first, and the last starts at 0."""

    def tariffs(self, when: float) -> dict[str, Tariff]:
        """Empty for a model that is not priced by the token."""
        slots = next(period.slots for period in self.periods if period.start <= when)
        return slots[int(when % DAY * len(slots) // DAY)]


@lru_cache(maxsize=1024)
def listing_of(model: str, url: str = "") -> Listing | None:
    """The listing of exactly this model, at the host that the URL names, or else at its maker."""
    if not model.strip() or runs_locally(model, url):
        return None
    if is_loopback(url):
        url = ""  # a gateway's port may change from run to run, and says nothing of the host
    name = source_hash(ascii((_edition(), model, url)).encode()).hex()  # hashlib is slow to import
    path = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "ctxinspect", "prices", name)
    with suppress(OSError, ValueError):
        kept: Listing | None = msgspec.json.decode(path.read_bytes(), type=Listing | None)
        return kept

    from sessions.catalog.price_list import look_up

    listing = look_up(model, url)
    with suppress(OSError):  # without a place to keep it, it is looked up each time
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
        draft.write_bytes(msgspec.json.encode(listing))
        draft.replace(path)
    return listing


@cache
def _edition() -> list[tuple[str, int]]:
    """What changes when genai-prices or this package is installed anew. Asking for a version takes far longer."""
    prices = find_spec("genai_prices")
    assert prices
    assert prices.origin
    files = [*Path(prices.origin).parent.glob("*.py"), *Path(__file__).parent.glob("*.py")]
    return [(str(file), file.stat().st_mtime_ns) for file in sorted(files)]
