"""What a call costs, once its model's prices are known."""

from __future__ import annotations

import re

from msgspec import Struct
from msgspec.structs import asdict, replace

from sessions.catalog.models import plain_name
from sessions.model import Usage

_SERVER_TOOLS = {
    "web_searches": "web searches",
    "file_searches": "file searches",
    "code_executions": "code execution",
    "image_generations": "image generation",
}
"""The figures of `Usage` that are billed by the piece, and what to call them."""


def write_premium(model: str) -> float:
    """The price of a cache write as a multiple of the input's, for a model whose prices do not give it."""
    return 1.25 if re.search(r"claude|^gpt-(5-[6-9]|[6-9])", plain_name(model)) else 1.0


class Rates(Struct, frozen=True, gc=False):
    """USD per token."""

    fresh: float
    output: float
    cached: float
    write: float
    write_1h: float
    input_audio: float | None = None
    """`None` where no rate is listed, as with the rest."""
    cached_audio: float | None = None
    output_audio: float | None = None
    output_image: float | None = None
    reasoning: float | None = None

    @staticmethod
    def hour_write(fresh: float, write: float) -> float:
        """The rate of a long write where none is given: twice the input's, if writes cost extra at all."""
        return max(write, 2 * fresh) if write > fresh else write

    def times(self, factor: float) -> Rates:
        return replace(self, **{name: rate * factor for name, rate in asdict(self).items() if rate is not None})


class CacheUse(Struct, frozen=True, gc=False):
    """What one request did with the cache, in tokens."""

    shared: int = 0
    read: int = 0
    written: int = 0
    written_1h: int = 0

    @classmethod
    def reported(cls, usage: Usage) -> CacheUse:
        return cls(0, usage.cache_read_tokens or 0, usage.cache_write_tokens or 0, usage.cache_write_1h_tokens or 0)

    def reading(self, tokens: int) -> CacheUse:
        """With at least this much read, and so much less written."""
        if (more := tokens - self.read) <= 0:
            return self
        return CacheUse(self.shared, tokens, max(0, self.written - more), max(0, self.written_1h - more))


class Tariff(Struct, frozen=True):
    tiers: tuple[tuple[int, Rates], ...]
    """Each applies to a whole call whose input is over its number. The highest comes first, and the last is 0."""
    request_fee: float = 0.0
    tool_fees: dict[str, float] = {}
    """USD for one use of a server-side tool, by the figure of `Usage` that counts its uses."""
    knows_long_writes: bool = True
    """If not, the rate of a long cache write is only the least that it can be."""
    unpriced: tuple[str, ...] = ()
    """What every call on this tariff is billed for beyond it, each in a few words."""

    def rates(self, input_tokens: int) -> Rates:
        for start, rates in self.tiers:
            if input_tokens > start:
                return rates
        return self.tiers[-1][1]

    def times(self, factor: float) -> Tariff:
        """With every rate per token multiplied."""
        return replace(self, tiers=tuple((start, rates.times(factor)) for start, rates in self.tiers))

    def lacking(self, what: str) -> Tariff:
        return replace(self, unpriced=(*self.unpriced, what))

    def cost(self, input_tokens: int, output: int, cache: CacheUse) -> float:
        """A request with these tokens, all as text. Reads and writes are parts of the input."""
        rates = self.rates(input_tokens)
        read, written, written_1h = cache.read, cache.written, cache.written_1h
        if read + written > input_tokens or written_1h > written:  # some hosts report the same tokens as both
            read = min(read, input_tokens)
            written = min(written, input_tokens - read)
            written_1h = min(written_1h, written)
        return (
            (input_tokens - read - written) * rates.fresh
            + read * rates.cached
            + (written - written_1h) * rates.write
            + written_1h * rates.write_1h
            + output * rates.output
            + self.request_fee
        )

    def extras(self, usage: Usage) -> tuple[float, tuple[str, ...]]:
        """What server-side tools and tokens with rates of their own add to `cost`, and which of them have no price."""
        rates = self.rates(usage.input_tokens or 0)
        total = 0.0
        unpriced = self.unpriced
        if usage.reasoning_tokens and rates.reasoning is not None:
            total += usage.reasoning_tokens * (rates.reasoning - rates.output)
        if usage.cache_write_1h_tokens and not self.knows_long_writes:
            unpriced = (*unpriced, "the rate for long cache writes")
        if not usage.has_extras:
            return total, unpriced
        cached_audio = usage.cache_audio_read_tokens or 0
        for what, count, rate, as_text in (
            ("the rate for audio", (usage.input_audio_tokens or 0) - cached_audio, rates.input_audio, rates.fresh),
            ("the rate for audio", cached_audio, rates.cached_audio, rates.cached),
            ("the rate for audio", usage.output_audio_tokens, rates.output_audio, rates.output),
            ("the rate for images", usage.output_image_tokens, rates.output_image, rates.output),
            *((what, getattr(usage, name), self.tool_fees.get(name), 0.0) for name, what in _SERVER_TOOLS.items()),
        ):
            if count and rate is None:
                unpriced = (*unpriced, what)
            elif count and rate is not None:
                total += count * (rate - as_text)
        return total, tuple(dict.fromkeys(unpriced))
