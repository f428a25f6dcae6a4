"""What metering says about one call."""

from typing import Literal

from msgspec import Struct

FigureSource = Literal["reported", "counted", "estimated"]
"""From the provider, from the model's own tokenizer, or from an approximation of it."""


class Composition(Struct, frozen=True, gc=False):
    """A call's input by kind. No part is negative, and they add up to the input."""

    system: int = 0
    tools: int = 0
    conversation: int = 0
    tool_results: int = 0
    ledger: int = 0
    """Everything that compaction wrote: ledgers, notes and summaries."""
    unrecorded: int = 0


class Figures(Struct, frozen=True, gc=False, kw_only=True):
    input_tokens: int
    """Everything that the model read; `source` says how this is known."""
    source: FigureSource
    composition: Composition = Composition()
    output_tokens: int | None
    """As reported; counted from the reply where the trace has no figure, or only a stream's placeholder."""
    output_source: FigureSource = "counted"
    cache_read_tokens: int = 0
    """As reported; where the call has no usage, as modelled."""
    cache_write_tokens: int = 0
    cost_usd: float | None
    """With its extra passes. `None` for a model with no known price; zero for a request that was refused."""
    unpriced: tuple[str, ...] = ()
    """What was billed and is not in the cost, each in a few words."""
    modelled_cache_read_tokens: int = 0
    """The best case under the provider's caching rules, from an empty cache."""
    modelled_cost_usd: float | None = None
    """With the modelled cache, or the recorded reads if they were more. Simulations are priced so too."""
    shared_tokens: int = 0
    """How much of the input repeats the beginning of the thread's previous request."""
    window: int | None = None
    """The most input that the model takes."""
    input_unknown: bool = False
    """The file has neither this call's messages nor its usage, so the zeros above stand for nothing."""
    consumed: bool = True
    """A model read the request. One that was refused, or that a simulation does not make, adds nothing to totals."""

    @property
    def cost_is_floor(self) -> bool:
        return self.cost_usd is not None and bool(self.unpriced)
