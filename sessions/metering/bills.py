"""What a recorded call's own usage and reply say about its bill, with no look at its request."""

from __future__ import annotations

from msgspec import Struct

from sessions.catalog.rates import CacheUse, Tariff
from sessions.metering.blocks import REASONING, UNRECORDED, BlockCounter
from sessions.metering.figures import FigureSource
from sessions.metering.terms import Charge, Terms
from sessions.model import Call, Usage

NO_USAGE = Usage()


class CallBill(Struct, frozen=True, gc=False):
    """The part of a call's cost that stays the same in every simulation, and the means to price the rest."""

    terms: Terms
    tariff: Tariff | None
    output: int | None
    output_source: FigureSource
    cache: CacheUse
    """As reported."""
    extras: float
    """USD for server-side tools, audio and images, beyond the price of text."""
    unpriced: tuple[str, ...]
    refused: bool
    unknown: bool
    """The file has neither the call's messages nor its usage."""

    def cost(self, input_tokens: int, cache: CacheUse) -> float | None:
        """The call's own cost with this input, without its passes."""
        if self.refused:
            return 0.0
        if self.tariff is None or self.unknown:
            return None
        return self.tariff.cost(input_tokens, self.output or 0, cache) + self.extras

    def charge(self, call: Call, cost: float | None) -> Charge:
        """All that a call was charged, given its own cost. The host's figure wins where there is one."""
        if call.usage and call.usage.cost_usd is not None and not self.terms.repriced:
            own = Charge(call.usage.cost_usd)
        else:
            own = Charge(cost, self.unpriced)
        return self.terms.with_passes(own, call) if call.passes else own


def reported_input(call: Call) -> int:
    """A call's input as its provider reported it, or 0."""
    return (call.usage and call.usage.input_tokens) or 0


def bill_of(call: Call, terms: Terms, counter: BlockCounter | None = None) -> CallBill:
    """The counter is for the reply, where the usage has no figure for the output or only a placeholder."""
    usage = call.usage or NO_USAGE
    tariff = terms.tariff(call.started)
    output = usage.output_tokens
    source: FigureSource = "reported"
    is_whole = True
    if counter:
        output, is_whole = _counted_output(call, output, counter)
        source = "counted" if is_whole and counter.formula.exact else "estimated"
    refused = call.error is not None and not (usage.input_tokens or output)
    unknown = call.view_missing and not usage.input_tokens
    extras = 0.0
    if refused:
        unpriced: tuple[str, ...] = ()
    elif unknown:
        unpriced = ("calls whose input the trace lacks",)
    elif tariff is None:
        unpriced = (terms.unlisted(terms.model),)
    else:
        extras, unpriced = tariff.extras(usage)
        if not is_whole:
            unpriced += ("output that the trace lacks",)
    return CallBill(terms, tariff, output, source, CacheUse.reported(usage), extras, unpriced, refused, unknown)


def _counted_output(call: Call, placeholder: int | None, counter: BlockCounter) -> tuple[int | None, bool]:
    """The size of the reply that the trace holds, and whether that is all of the output."""
    blocks = counter.blocks_in(call.reply)
    if not blocks:
        return placeholder, False
    counted = sum([block.tokens for block in blocks if block.kind != UNRECORDED])
    if placeholder is None:
        return counted, True
    # A stream that was cut went on being billed, and a log has only a summary of the reasoning.
    return max(counted, placeholder), not (call.error or any(block.kind == REASONING for block in blocks))
