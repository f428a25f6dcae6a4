"""Two runs' totals beside each other, as the report, the page, the app and `compare` show them."""

from typing import Literal, NamedTuple

from sessions.analysis.totals import Totals
from sessions.words import dollars

_COUNTS = {
    "calls": "calls",
    "input_tokens": "input tokens",
    "cache_read_tokens": "cached",
    "peak_input_tokens": "peak input",
    "output_tokens": "output tokens",
    "tool_runs": "tool runs",
}
SIMULATED = ("calls", "input_tokens", "peak_input_tokens", "cost", "tool_runs")
"""The rows that other settings can change."""


class TotalsRow(NamedTuple):
    """One figure of two runs, ready to show."""

    label: str
    before: str
    after: str
    change: str
    """Such as "-12.5%"; empty if there is none."""
    trend: Literal["better", "worse", ""]


def side_by_side(before: Totals, after: Totals, *, modelled: bool) -> dict[str, TotalsRow]:
    """The rows by name. With `modelled`, both costs have the best-case cache, as a simulation's must."""
    rows = {}
    for name, label in _COUNTS.items():
        old = getattr(before, name)
        new = getattr(after, name)
        trend = "" if name == "cache_read_tokens" else _trend(old, new)
        rows[name] = TotalsRow(label, f"{old:,}", f"{new:,}", change(old, new), trend)
    old, new = (totals.modelled_cost_usd if modelled else totals.cost_usd for totals in (before, after))
    costs = dollars(old, before.cost_is_floor), dollars(new, after.cost_is_floor)
    rows["cost"] = TotalsRow("cost", *costs, change(old, new), _trend(old, new))
    return rows


def change(before: float | None, after: float | None) -> str:
    """How a figure changed: "-12.5%", or "×3.2" for a large rise."""
    if not before or after is None or after == before:
        return ""
    return f"×{after / before:,.1f}" if after >= 3 * before else f"{after / before - 1:+.1%}"


def _trend(before: float | None, after: float | None) -> Literal["better", "worse", ""]:
    if before is None or after is None or after == before:
        return ""
    return "better" if after < before else "worse"
