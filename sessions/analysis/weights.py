"""What cost most over a whole run: each result's size, times the calls that carried it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from sessions.analysis.changes import Atom
from sessions.analysis.inspection import Inspection
from sessions.analysis.items import TrackedItem
from sessions.analysis.totals import known_sum
from sessions.analysis.visibility import Visibility, VisiblePart
from sessions.model import Message, ToolResult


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


def scales(inspection: Inspection) -> list[Scale]:
    """One for each thread of steps."""
    return [Scale(inspection, name) for name in inspection.step_threads]


class Scale:
    """Weighs the items of one thread."""

    def __init__(self, inspection: Inspection, thread: str) -> None:
        self.thread = inspection.session.threads[thread]
        self.stays = inspection.kept(_all_stays)[thread]
        self._inspection = inspection

    def weigh(self, item: TrackedItem, stays: Sequence[Stay] | None = None) -> Weight:
        """Weigh an item over all its stays, or over these. A part of a text is taken to be as dense as the whole."""
        stays = self.stays[item] if stays is None else stays
        size = self._size(item)
        parts = [(self._at_most_read(size * stay.visible.shown / max(1, len(item.text)), stay), stay) for stay in stays]
        tokens = round(sum(part * self._calls_read(stay) for part, stay in parts))
        cost = known_sum(self.cost(part, stay.start, stay.stop) for part, stay in parts)
        return Weight(item.label, size, _calls(stays), tokens, cost, 1, item, self.thread.indexes[item.arrived])

    def cost(self, tokens: float, start: int, stop: int) -> float | None:
        """The cost of sending this many tokens at each of these positions."""
        prices, unpriced = self._prices
        return None if unpriced[stop] > unpriced[start] else tokens * (prices[stop] - prices[start])

    def opening_cost(self, tokens: int, start: int = 0) -> float | None:
        """The cost of this many tokens at the front of each request from a position on. The cache serves them first."""
        costs: list[float | None] = []
        for index, call in zip(self.thread.indexes[start:], self.thread.calls[start:], strict=True):
            figures = self._inspection.figures[index]
            if figures.cost_usd == 0:
                continue
            if not (rates := self._inspection.meter.rates(call)):
                return None
            cached = min(tokens, figures.cache_read_tokens)
            costs.append(
                cached * rates.cached + (tokens - cached) * (rates.write if figures.cache_write_tokens else rates.fresh)
            )
        return known_sum(costs)

    def _at_most_read(self, tokens: float, stay: Stay) -> float:
        """A count can exceed what the provider reported, as when it cut the request."""
        return min(tokens, self._inspection.figures[self.thread.indexes[stay.start]].input_tokens)

    def _calls_read(self, stay: Stay) -> int:
        """A refused request was never read."""
        return self._read[stay.stop] - self._read[stay.start]

    @cached_property
    def _read(self) -> list[int]:
        return list(accumulate((self._inspection.figures[index].consumed for index in self.thread.indexes), initial=0))

    def _size(self, item: TrackedItem) -> int:
        """A result's share of its message, which the meter has counted already."""
        meter, call = self._inspection.meter, self.thread.calls[item.arrived]
        if not (item.tool_uses and (message := self._messages.get(id(item.tool_uses[0].result)))):
            return meter.text_tokens(call, item.text)
        share = 1 if len(message.parts) == 1 else len(item.text) / max(1, len(message.text))
        return round(share * meter.message_tokens(call, message))

    @cached_property
    def _messages(self) -> dict[int, Message]:
        """The message that brought each result, by the result's identity."""
        new = (message for at_call in self._inspection.transcript(self.thread.name).at_calls for message in at_call.new)
        return {id(part): message for message in new for part in message.parts if isinstance(part, ToolResult)}

    @cached_property
    def _prices(self) -> tuple[list[float], list[int]]:
        """Running sums of the price of a token, and of the calls that have none."""
        prices: list[float | None] = []
        for index, call in zip(self.thread.indexes, self.thread.calls, strict=True):
            figures = self._inspection.figures[index]
            rates = self._inspection.meter.rates(call)
            cached = min(1, figures.cache_read_tokens / max(1, figures.input_tokens))
            if rates and figures.cost_usd == 0:
                prices.append(0.0)
            else:
                prices.append(rates.fresh * (1 - cached) + rates.cached * cached if rates else None)
        return (
            list(accumulate((price or 0.0 for price in prices), initial=0.0)),
            list(accumulate((price is None for price in prices), initial=0)),
        )


def _all_stays(inspection: Inspection) -> dict[str, dict[TrackedItem, list[Stay]]]:
    return {name: _stays(inspection.visibility(name)) for name in inspection.step_threads}


def _stays(visibility: Visibility) -> dict[TrackedItem, list[Stay]]:
    stays: dict[TrackedItem, list[Stay]] = {}
    entered: dict[Atom, list[int]] = {}

    def leave(atom: Atom, start: int, stop: int) -> None:
        for item, visible in visibility.held_by(atom):
            stays.setdefault(item, []).append(Stay(visible, start, stop))

    for position, (removed, added, _) in enumerate(visibility.changes):
        for atom in added:
            entered.setdefault(atom, []).append(position)
        for atom in removed:  # the newest copy goes, so an atom that only moved keeps its stay
            if (start := entered[atom].pop()) < position:
                leave(atom, start, position)
    for atom, starts in entered.items():
        for start in starts:
            leave(atom, start, len(visibility.changes))
    return stays


def _calls(stays: Iterable[Stay]) -> int:
    count = reached = 0
    for start, stop in sorted((stay.start, stay.stop) for stay in stays):
        count += max(0, stop - max(start, reached))
        reached = max(reached, stop)
    return count


def _ranked(weights: Iterable[Weight]) -> list[Weight]:
    return sorted(weights, key=lambda weight: (-weight.tokens, weight.index))
