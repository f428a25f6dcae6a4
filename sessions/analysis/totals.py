"""A run's figures, added up."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from sessions.metering.figures import Figures, Source
from sessions.model import Session, Usage, total_usage


class Totals(Struct, frozen=True, kw_only=True):
    calls: int
    input_tokens: int
    peak_input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    source: Source
    """The least certain of the calls' sources."""
    cost_usd: float | None
    """`None` if no call has a price."""
    cost_is_floor: bool
    """Some call has no price, or a placeholder for its output."""
    modelled_cost_usd: float | None
    """With the best-case cache, which is how a recording compares with a simulation."""
    compactions: int
    tool_calls: int
    tool_runs: int
    """Tool calls that were not answered by reuse."""
    reported: Usage | None
    unpriced: tuple[str, ...] = ()
    """What was billed and is not in the cost, each in a few words, such as "the model house-7"."""


def add_up(session: Session, figures: Sequence[Figures], compactions: int, tool_calls: int, tool_runs: int) -> Totals:
    # A refused request was sent but never read, so it adds nothing to what the run consumed.
    read = [own for call, own in zip(session.calls, figures, strict=True) if not call.error or own.cost_usd != 0]
    sources = {own.source for own in read}
    return Totals(
        calls=len(session.calls),
        input_tokens=sum(own.input_tokens for own in read),
        peak_input_tokens=max((own.input_tokens for own in read), default=0),
        output_tokens=sum(own.output_tokens or 0 for own in read),
        cache_read_tokens=sum(own.cache_read_tokens for own in read),
        source="estimated" if "estimated" in sources else "reported" if sources == {"reported"} else "counted",
        cost_usd=floor_sum([own.cost_usd for own in read]),
        cost_is_floor=any(own.cost_is_floor or own.cost_usd is None for own in read),
        modelled_cost_usd=floor_sum([own.modelled_cost_usd for own in read]),
        compactions=compactions,
        tool_calls=tool_calls,
        tool_runs=tool_runs,
        reported=total_usage(call.usage for call in session.calls if call.usage) or session.usage,
    )


def known_sum(costs: Iterable[float | None]) -> float | None:
    """`None` unless every one is known."""
    each = list(costs)
    return None if None in each else sum(filter(None, each))


def floor_sum(costs: Sequence[float | None]) -> float | None:
    """Of those that are known, and so a lower bound; `None` if none is."""
    known = [cost for cost in costs if cost is not None]
    return sum(known) if known or not costs else None


def totals_data(totals: Totals) -> dict[str, Any]:
    costs = {"cost_usd": usd_data(totals.cost_usd), "modelled_cost_usd": usd_data(totals.modelled_cost_usd)}
    return asdict(totals) | costs | {"reported": usage_data(totals.reported)}


def usage_data(usage: Usage | None) -> dict[str, int | None] | None:
    if usage is None:
        return None
    return {
        "input_tokens": usage.input_tokens,
        "cache_read_tokens": usage.cache_read_tokens,
        "cache_write_tokens": usage.cache_write_tokens,
        "output_tokens": usage.output_tokens,
    }


def usd_data(cost: float | None) -> float | None:
    return cost and round(cost, 9)
