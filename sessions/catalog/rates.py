"""What tokens cost, once a model's prices are known."""

from __future__ import annotations

from msgspec import Struct


class Rates(Struct, frozen=True, gc=False):
    """USD per token."""

    fresh: float
    output: float
    cached: float
    write: float
    write_1h: float

    @staticmethod
    def hour_write(fresh: float, write: float) -> float:
        """The rate of a one-hour write where none is given: twice the input's, if writes cost extra at all."""
        return max(write, 2 * fresh) if write > fresh else write


class Tariff(Struct, frozen=True):
    tiers: tuple[tuple[int, Rates], ...]
    """Each applies to a whole call whose input is over its number. The highest comes first, and the last is 0."""

    def rates(self, input_tokens: int) -> Rates:
        for start, rates in self.tiers:
            if input_tokens > start:
                return rates
        return self.tiers[-1][1]

    def cost(self, input_tokens: int, output: int, read: int, written: int, written_1h: int) -> float:
        """Reads and writes are parts of the input, and one-hour writes part of the writes."""
        rates = self.rates(input_tokens)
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
        )
