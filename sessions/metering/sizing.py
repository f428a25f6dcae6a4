"""The size of a request: our count, reconciled with the usage reported for it or for a call like it."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from sessions.metering.counter import (
    CONVERSATION,
    LEDGER,
    MEDIA,
    REASONING,
    SYSTEM,
    TOOL_RESULTS,
    Preamble,
    Prefix,
    TokenCounter,
)
from sessions.metering.figures import Composition
from sessions.metering.formulas import Formula, formula_for
from sessions.model import Call, View

_PLAUSIBLE = 0.9
_ROUNDING_TOKENS, _ROUNDING_SHARE = 32, 0.5


class Count(Struct, frozen=True, gc=False):
    """A request by our formula."""

    tally: TokenCounter
    end: Prefix
    preamble: Preamble
    tools: int
    """With what attaches them to the prompt."""
    other: int
    framing: int
    """The opening of the reply, which follows the last message."""
    visible: int
    """Everything but media and reasoning."""
    total: int
    complete: bool
    """The file holds, as text, all that the model received."""

    def composition(self, input_tokens: int) -> Composition:
        """A surplus is unrecorded, unless the request is complete and a different tokenizer can explain it."""
        sums = self.end.sums
        parts = [
            sums[SYSTEM] + self.other,
            self.tools,
            sums[CONVERSATION] + self.framing,
            sums[TOOL_RESULTS],
            sums[LEDGER],
        ]
        surplus = input_tokens - self.visible
        if surplus >= 0 and not (self.complete and surplus <= max(_ROUNDING_TOKENS, self.visible * _ROUNDING_SHARE)):
            return Composition(*parts, surplus)  # type: ignore[call-arg]
        return Composition(*apportion(input_tokens, parts))


Anchors = dict[tuple[str, Formula], tuple[int, int]]
"""For each thread and formula: the reported input and the count of its last call that had usage."""


class Sizer:
    """Remembers what it counted for recorded calls, and for simulated calls only until the next simulation."""

    def __init__(self) -> None:
        self._recorded: dict[Formula, TokenCounter] = {}
        self._passing: dict[Formula, TokenCounter] = {}
        self._anchors: dict[tuple[str, Formula, View], tuple[int, int]] = {}
        """The anchor of each recorded call without usage."""

    def make_room(self, calls: Sequence[Call]) -> None:
        """Forget the last simulation if these calls belong to another."""
        if any(call.recorded and call.view not in self.tally(call).prefixes for call in calls):
            self._passing = {}

    def tally(self, call: Call, passing: bool = False) -> TokenCounter:
        formula = formula_for(call.model or call.envelope.model, call.envelope.api)
        recorded = self._recorded.get(formula) or self._recorded.setdefault(formula, TokenCounter(formula))
        if not (passing or call.recorded):
            return recorded
        return self._passing.get(formula) or self._passing.setdefault(formula, TokenCounter(formula, recorded))

    def count(self, call: Call) -> Count:
        tally = self.tally(call)
        end, preamble = tally.prefix(call.view), tally.preamble(call.envelope)
        tools, other = preamble.tools, preamble.other
        if tools:
            tools += tally.junction(end.first, has_tools=True)
        elif other:
            other += tally.junction(end.first, has_tools=False)
        framing = tally.formula.request if end.depth else 0
        visible = end.tokens + tools + other + framing
        total = visible + end.sums[MEDIA] + end.sums[REASONING]
        complete = preamble.complete and not (end.opaque or call.unrecorded)
        return Count(tally, end, preamble, tools, other, framing, visible, total, complete)

    def anchor(self, call: Call, recorded_count: Count, latest: Anchors) -> None:
        """Let a call with usage be its thread's anchor, and give that anchor to a call without."""
        recorded = call.recorded or call
        if recorded.view_missing:
            return
        key = (recorded.thread, recorded_count.tally.formula)
        if recorded.usage and recorded.usage.input_tokens:
            latest[key] = (recorded.usage.input_tokens, recorded_count.total)
        elif key in latest:
            own = (*key, recorded.view)
            if not (call.recorded and own in self._anchors):  # a part of a simulation may lack the nearest anchor
                self._anchors[own] = latest[key]

    def input_tokens(self, call: Call, count: Count, recorded_count: Count | None = None) -> int:
        if call.usage and call.usage.input_tokens:
            return call.usage.input_tokens
        if call.recorded:
            recorded_count = recorded_count or self.count(call.recorded)
            return _anchored(count.total, self.input_tokens(call.recorded, recorded_count), recorded_count.total)
        anchor = self._anchors.get((call.thread, count.tally.formula, call.view))
        return _anchored(count.total, *anchor) if anchor else count.total


def _anchored(counted: int, anchor_input: int, anchor_counted: int) -> int:
    """The anchor's input plus the difference of the counts.

    Where the anchor's input is far below its count, that would leave a much smaller request with next to nothing, so
    the result is kept near the anchor's own ratio.
    """
    ratio = min(1.0, anchor_input / anchor_counted) if anchor_counted else 1.0
    return max(anchor_input + counted - anchor_counted, int(counted * ratio * _PLAUSIBLE))


def apportion(total: int, weights: Sequence[int]) -> list[int]:
    """Whole shares of `total` in proportion to the weights, which add up exactly."""
    whole = sum(weights)
    if whole == total:
        return list(weights)
    shares, running, given = [], 0, 0
    for weight in weights:
        running += weight
        due = (2 * total * running + whole) // (2 * whole) if whole else total
        shares.append(due - given)
        given = due
    return shares
