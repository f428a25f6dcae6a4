"""What cost most over a whole run: each result's size, times the calls that carried it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from sessions.analysis.changes import Atom
from sessions.analysis.inspection import Inspection, once
from sessions.analysis.items import TrackedItem
from sessions.analysis.totals import known_sum
from sessions.analysis.visibility import Visibility, VisiblePart
from sessions.catalog.rates import Rates
from sessions.metering.figures import Figures


class Stay(NamedTuple):
    """One copy of an item, in view from position `start` up to `stop`."""

    visible: VisiblePart
    start: int
    stop: int


class Weight(Struct, frozen=True):
    """One result, or all the results of one tool."""

    label: str
    size: int
    """The tokens of the whole text."""
    calls: int
    """How many calls carried any of it."""
    tokens: int
    """All that those calls were sent of it."""
    cost_usd: float | None
    """At each call's own mix of fresh and cached input."""
    results: int
    item: TrackedItem
    """The result; for a tool, its heaviest."""
    index: int
    """The call at which `item` arrived."""


def by_result(inspection: Inspection) -> list[Weight]:
    """Heaviest first."""
    return _ranked(scale.weigh(item) for scale in scales(inspection) for item in scale.stays if item.kind == "result")


def by_tool(inspection: Inspection) -> list[Weight]:
    """Heaviest first."""
    tools: dict[str, list[Weight]] = {}
    spans: dict[str, dict[Scale, list[Stay]]] = {}
    for scale in scales(inspection):
        for item in (item for item in scale.stays if item.kind == "result"):
            tools.setdefault(item.tool, []).append(scale.weigh(item))
            spans.setdefault(item.tool, {}).setdefault(scale, []).extend(scale.stays[item])
    return _ranked(
        replace(
            max(own, key=lambda weight: weight.tokens),
            label=tool or "unknown tool",
            size=sum(weight.size for weight in own),
            calls=sum(map(_calls, spans[tool].values())),
            tokens=sum(weight.tokens for weight in own),
            cost_usd=known_sum(weight.cost_usd for weight in own),
            results=len(own),
        )
        for tool, own in tools.items()
    )


@once
def scales(inspection: Inspection) -> list[Scale]:
    """One for each thread of steps."""
    return [Scale(inspection, name) for name in inspection.step_threads]


class Scale:
    """Weighs the items of one thread."""

    def __init__(self, inspection: Inspection, thread: str) -> None:
        self.thread = inspection.session.threads[thread]
        self.stays = _stays(inspection.visibility(thread))
        self._meter = inspection.meter
        self._figures = [inspection.figures[index] for index in self.thread.indexes]
        self._read = list(accumulate((figures.consumed for figures in self._figures), initial=0))
        """A running count of the requests that were read. One that was refused was not."""

    def weigh(self, item: TrackedItem, stays: Sequence[Stay] | None = None) -> Weight:
        """Weigh an item over all its stays, or over these. A part of a text is taken to be as dense as the whole."""
        stays = self.stays[item] if stays is None else stays
        size = self._size(item)
        tokens = 0.0
        costs = []
        for visible, start, stop in stays:
            # A count can exceed what the provider reported, as when it cut the request.
            part = min(size * visible.shown / max(1, len(item.text)), self._figures[start].input_tokens)
            tokens += part * (self._read[stop] - self._read[start])
            costs.append(self.cost(part, start, stop))
        index = self.thread.indexes[item.arrived]
        return Weight(item.label, size, _calls(stays), round(tokens), known_sum(costs), 1, item, index)

    def cost(self, tokens: float, start: int, stop: int) -> float | None:
        """The cost of sending this many tokens at each of these positions."""
        prices, unpriced = self._prices
        return None if unpriced[stop] > unpriced[start] else tokens * (prices[stop] - prices[start])

    def opening_cost(self, tokens: int, start: int = 0) -> float | None:
        """The cost of this many tokens at the front of each request from a position on. The cache serves them first."""
        cost = 0.0
        for figures, rates in zip(self._figures[start:], self._rates[start:], strict=True):
            if figures.cost_usd == 0:
                continue
            if not rates:
                return None
            cached = min(tokens, figures.cache_read_tokens)
            rate = rates.write if figures.cache_write_tokens else rates.fresh
            cost += cached * rates.cached + (tokens - cached) * rate
        return cost

    def _size(self, item: TrackedItem) -> int:
        """A result's share of its message, which the meter has counted already."""
        call = self.thread.calls[item.arrived]
        if not (item.tool_uses and (message := item.tool_uses[0].message)):
            return self._meter.text_tokens(call, item.text)
        share = 1 if len(message.parts) == 1 else len(item.text) / max(1, len(message.text))
        return round(share * self._meter.message_tokens(call, message))

    @cached_property
    def _rates(self) -> list[Rates | None]:
        return list(map(self._meter.rates, self.thread.calls))

    @cached_property
    def _prices(self) -> tuple[list[float], list[int]]:
        """Running sums of the price of a token, and of the calls that have none."""
        prices = accumulate(map(_price, self._figures, self._rates), initial=0.0)
        return list(prices), list(accumulate((rates is None for rates in self._rates), initial=0))


def _price(figures: Figures, rates: Rates | None) -> float:
    """The price of a token at a call's own mix of fresh and cached input."""
    if rates is None or figures.cost_usd == 0:
        return 0.0
    cached = min(1, figures.cache_read_tokens / max(1, figures.input_tokens))
    return rates.fresh * (1 - cached) + rates.cached * cached


def _stays(visibility: Visibility) -> dict[TrackedItem, list[Stay]]:
    entered: dict[Atom, list[int]] = defaultdict(list)
    spans: list[tuple[Atom, int, int]] = []
    for position, change in enumerate(visibility.changes):
        for atom in filter(visibility.held_by, change.added):
            entered[atom].append(position)
        for atom in change.removed:  # the newest copy goes, so an atom that only moved keeps its stay
            if (starts := entered.get(atom)) and (start := starts.pop()) < position:
                spans.append((atom, start, position))
    spans += [(atom, start, len(visibility.changes)) for atom, starts in entered.items() for start in starts]
    stays: dict[TrackedItem, list[Stay]] = {}
    for atom, start, stop in spans:
        for item, visible in visibility.held_by(atom):
            stays.setdefault(item, []).append(Stay(visible, start, stop))
    return stays


def _calls(stays: Iterable[Stay]) -> int:
    count = reached = 0
    for start, stop in sorted((stay.start, stay.stop) for stay in stays):
        count += max(0, stop - max(start, reached))
        reached = max(reached, stop)
    return count


def _ranked(weights: Iterable[Weight]) -> list[Weight]:
    return sorted(weights, key=lambda weight: (-weight.tokens, weight.index))
