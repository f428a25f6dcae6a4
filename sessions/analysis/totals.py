"""A run's figures, added up."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from sessions.metering.figures import Figures, FigureSource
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
    output_source: FigureSource | None
    """The same for the output; `None` if the trace has none of it."""
    cost_usd: float | None
    """`None` if no call has a price."""
    cost_is_floor: bool
    """Something is `unpriced`."""
    modelled_cost_usd: float | None
    """With the best-case cache, which is how a recording compares with a simulation."""
    compactions: int = 0
    tool_calls: int = 0
    tool_runs: int = 0
    """Tool calls that were not answered by reuse."""
    reported: Usage | None
    unpriced: tuple[str, ...] = ()
    """What was billed and is not in the cost, each in a few words, such as "the model house-7"."""


def add_up(session: Session, figures: Sequence[Figures]) -> Totals:
    """The totals that the figures give, which leaves the compactions and tool calls for the caller to count."""
    consumed = [own for own in figures if own.consumed]
    spent = list(map(spent_tokens, session.calls, figures))
    output_sources = {own.output_source for own in consumed if own.output_tokens is not None}
    unpriced = tuple(dict.fromkeys(what for own in figures for what in own.unpriced))
    if session.missing:
        unpriced += ("any calls that the trace lacks",)
    return Totals(
        calls=sum(not call.not_made for call in session.calls),
        input_tokens=sum(sent for sent, _, _ in spent),
        peak_input_tokens=max([own.input_tokens for own in consumed], default=0),
        output_tokens=sum(written for _, written, _ in spent),
        cache_read_tokens=sum(cached for _, _, cached in spent),
        source=least_certain({own.source for own in consumed}),
        output_source=least_certain(output_sources) if output_sources else None,
        cost_usd=floor_sum([own.cost_usd for own in charged(figures)]),
        modelled_cost_usd=floor_sum([own.modelled_cost_usd for own in charged(figures)]),
        cost_is_floor=bool(unpriced),
        reported=_reported_usage(session),
        unpriced=unpriced,
    )


def charged(figures: Iterable[Figures]) -> list[Figures]:
    """Without the requests that were refused, whose cost of nothing would make that of an unpriced run known."""
    return [own for own in figures if own.consumed or own.cost_usd]


def spent_tokens(call: Call, figures: Figures) -> tuple[int, int, int]:
    """What one call, with its extra passes, adds to the run's input, output and cache reads."""
    sent = written = cached = 0
    if figures.consumed:
        sent = figures.input_tokens
        written = figures.output_tokens or 0
        cached = figures.cache_read_tokens
    for extra in () if call.not_made else call.passes:
        sent += extra.usage.input_tokens or 0
        written += extra.usage.output_tokens or 0
        cached += extra.usage.cache_read_tokens or 0
    return sent, written, cached


def _reported_usage(session: Session) -> Usage | None:
    """What providers billed, which leaves out simulated and replayed calls."""
    billed = [call for call in session.calls if not (call.recorded or call.replayed)]
    usages = [call.usage for call in billed if call.usage] + [extra.usage for call in billed for extra in call.passes]
    return total_usage(usages) or session.usage


def least_certain(sources: set[FigureSource]) -> FigureSource:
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
    names = "input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens"
    return None if usage is None else {name: getattr(usage, name) for name in names}


def usd_data(cost: float | None) -> float | None:
    return None if cost is None else round(cost, 9)
