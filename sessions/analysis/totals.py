"""A run's figures, added up."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from sessions.metering.figures import Figures, FigureSource
from sessions.metering.meter import Meter
from sessions.metering.prices import Pricing
from sessions.model import Call, Session, Usage, total_usage


class Totals(Struct, frozen=True, kw_only=True):
    calls: int
    input_tokens: int
    """With the calls' extra passes, as are the output and the cache reads."""
    peak_input_tokens: int
    """The largest context."""
    output_tokens: int
    cache_read_tokens: int
    source: FigureSource
    """The least certain of the calls' sources."""
    cost_usd: float | None
    """`None` if no call has a price."""
    cost_is_floor: bool
    """Something is `unpriced`."""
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
    made = [call for call in session.calls if not call.not_made]
    consumed = [own for own in figures if own.consumed]
    input_tokens, output_tokens, cache_read_tokens = _tokens(made, consumed)
    cost, modelled_cost = _costs(figures)
    unpriced = tuple(dict.fromkeys(what for own in figures for what in own.unpriced))
    return Totals(
        calls=len(made),
        input_tokens=input_tokens,
        peak_input_tokens=max([own.input_tokens for own in consumed], default=0),
        output_tokens=output_tokens,
        cache_read_tokens=cache_read_tokens,
        source=_least_certain({own.source for own in consumed}),
        cost_usd=cost,
        cost_is_floor=bool(unpriced),
        modelled_cost_usd=modelled_cost,
        compactions=compactions,
        tool_calls=tool_calls,
        tool_runs=tool_runs,
        reported=_reported_usage(session),
        unpriced=unpriced,
    )


def spent_tokens(call: Call, figures: Figures) -> tuple[int, int]:
    """What one call adds to the run's input and output."""
    input_tokens, output_tokens, _ = _tokens([] if call.not_made else [call], [figures] if figures.consumed else [])
    return input_tokens, output_tokens


def _tokens(calls: Sequence[Call], figures: Sequence[Figures]) -> tuple[int, int, int]:
    """The input, output and cache reads, with those of the calls' extra passes."""
    passes = total_usage(extra.usage for call in calls for extra in call.passes) or Usage()
    return (
        sum([own.input_tokens for own in figures], passes.input_tokens or 0),
        sum([own.output_tokens or 0 for own in figures], passes.output_tokens or 0),
        sum([own.cache_read_tokens for own in figures], passes.cache_read_tokens or 0),
    )


def _costs(figures: Sequence[Figures]) -> tuple[float | None, float | None]:
    """The cost, and that with the best-case cache. A request that was refused does not make them known."""
    return (
        floor_sum([own.cost_usd for own in figures if own.consumed or own.cost_usd]),
        floor_sum([own.modelled_cost_usd for own in figures if own.consumed or own.modelled_cost_usd]),
    )


def _reported_usage(session: Session) -> Usage | None:
    """What providers billed, which leaves out simulated and replayed calls."""
    billed = [call for call in session.calls if not (call.recorded or call.replayed)]
    usages = [call.usage for call in billed if call.usage] + [extra.usage for call in billed for extra in call.passes]
    return total_usage(usages) or session.usage


def reported_totals(
    session: Session, pricing: Pricing, compactions: int, tool_calls: int, tool_runs: int
) -> Totals | None:
    """The same totals without a look at any request, and so with no modelled cost. `None` if some must be counted."""
    figures = Meter(pricing).for_recording(session).billed_figures(session.calls)
    return None if figures is None else add_up(session, figures, compactions, tool_calls, tool_runs)


def _least_certain(sources: set[FigureSource]) -> FigureSource:
    if "estimated" in sources:
        return "estimated"
    return "reported" if sources == {"reported"} else "counted"


def known_sum(costs: Iterable[float | None]) -> float | None:
    """The sum of some costs; `None` unless every one is known."""
    each = list(costs)
    return None if None in each else sum(filter(None, each))


def floor_sum(costs: Sequence[float | None]) -> float | None:
    """The sum of the costs that are known, and so a lower bound; `None` if none is."""
    known = [cost for cost in costs if cost is not None]
    return sum(known) if known or not costs else None


def totals_data(totals: Totals) -> dict[str, Any]:
    costs = {"cost_usd": usd_data(totals.cost_usd), "modelled_cost_usd": usd_data(totals.modelled_cost_usd)}
    return asdict(totals) | costs | {"reported": usage_data(totals.reported), "unpriced": list(totals.unpriced)}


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
    return None if cost is None else round(cost, 9)
