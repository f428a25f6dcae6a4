"""Reconciles a request's count with the usage that was reported for it, or for a call like it."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from sessions.metering.figures import Composition
from sessions.metering.tally import (
    CONVERSATION,
    LEDGER,
    MEDIA,
    REASONING,
    SYSTEM,
    TOOL_RESULTS,
    Preamble,
    Prefix,
    Tally,
)
from sessions.model import Call, Text

_PLAUSIBLE = 0.9
_ROUNDING_TOKENS, _ROUNDING_SHARE = 32, 0.5


class Count(Struct, frozen=True):
    """A request by our formula."""

    tally: Tally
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


def count(tally: Tally, call: Call) -> Count:
    end, preamble = tally.prefix(call.view), tally.preamble(call.envelope)
    tools, other = preamble.tools, preamble.other
    if tools or other:
        first = end.first
        system = first.part.text if first and first.kind == SYSTEM and isinstance(first.part, Text) else None
        junction = tally.formula.junction(system, bool(tools))
        tools, other = (tools + junction, other) if tools else (0, other + junction)
    framing = tally.formula.request if end.depth else 0
    visible = end.tokens + tools + other + framing
    total = visible + end.sums[MEDIA] + end.sums[REASONING]
    complete = preamble.complete and not (end.opaque or call.unrecorded)
    return Count(tally, end, preamble, tools, other, framing, visible, total, complete)


def anchored(counted: int, anchor_input: int, anchor_counted: int) -> int:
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
