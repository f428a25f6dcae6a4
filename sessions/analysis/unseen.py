"""Finds input that the model did not get although the trace shows it. Only the reported usage gives it away."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from sessions.analysis.changes import Atom, Change, text_of
from sessions.metering.bills import reported_input
from sessions.metering.meter import Meter
from sessions.model import Call, Opaque, is_reasoning

_LEAST_LIMIT = 500
"""No server takes fewer tokens than this. A smaller figure that never grows is a placeholder."""
_LEAST_SHORTFALL = 300
_LEAST_SHRINK = 2_000
_MOST_CHARACTERS_TO_A_TOKEN = 12
_LEAST_SHARE = 0.3
"""Tokenizers differ, but none counts new text at less than this share of another's count."""
_USUAL_LIMITS = {2**power - spare for power in range(11, 21) for spare in (0, 1)}
"""A server may keep one token free for the reply."""


class UnseenLoss(NamedTuple):
    """What is known of a loss at one call. Which messages it took is not."""

    kind: Literal["server", "log"]
    """The server cut this request down, or the context shrank here and the log does not say how."""
    sent: int
    """About how many tokens the request had; for a log, those of the call before."""
    reported: int

    @property
    def tokens(self) -> int:
        return self.sent - self.reported


def unseen_losses(calls: Sequence[Call], changes: Sequence[Change], meter: Meter, exact: bool) -> dict[int, UnseenLoss]:
    """By position among one thread's calls."""
    if exact:
        return dict(_server_cuts(calls, changes, meter))
    losses = dict(_shrinks(calls, changes))
    # A log may hold more than was sent, so only an input that stops at a usual limit shows a server's cut.
    at_limit = [position for position, call in enumerate(calls) if reported_input(call) in _USUAL_LIMITS]
    if at_limit:
        cuts = _server_cuts(calls[: at_limit[-1] + 1], changes[: at_limit[-1] + 1], meter)
        losses |= {position: loss for position, loss in cuts if loss.reported in _USUAL_LIMITS}
    return losses


def _shrinks(calls: Sequence[Call], changes: Sequence[Change]) -> Iterator[tuple[int, UnseenLoss]]:
    """The input fell although the log only adds messages."""
    before: Call | None = None
    thought = _logged_reasoning(changes[0].added)
    for position, (call, change) in enumerate(zip(calls, changes, strict=True)):
        if change.removed or call.compaction:
            before = None
        if not (reported := reported_input(call)):
            continue
        if before and (fall := reported_input(before) - reported) > 0 and _comparable(before, call):
            if fall > thought + max(_LEAST_SHRINK, reported // 20):
                yield position, UnseenLoss("log", reported_input(before), reported)
            thought = max(0, thought - fall)
        before = call
        thought += _reasoning(call)


def _server_cuts(calls: Sequence[Call], changes: Sequence[Change], meter: Meter) -> Iterator[tuple[int, UnseenLoss]]:
    """The input stayed flat, or fell, while the request grew."""
    whole: Call | None = None  # the last call that is taken to have been read whole
    sent: int | None = None  # while requests are being cut, the size of the last one
    thought = _logged_reasoning(changes[0].added)
    for position, (call, change) in enumerate(zip(calls, changes, strict=True)):
        reported = reported_input(call)
        if sent is None and reported >= _LEAST_LIMIT and _may_be_cut(whole, call, change, thought):
            sent = reported_input(whole) if whole else 0
        if sent is not None:
            sent += _tokens(change.added, call, meter) - _tokens(change.removed, call, meter)
            start = reported_input(whole) if whole else 0
            if reported and _falls_short(reported, start, sent - thought):
                yield position, UnseenLoss("server", sent, reported)
            elif reported:
                sent = None
        if sent is None:
            whole = call
        thought += _reasoning(call)


def _may_be_cut(before: Call | None, call: Call, change: Change, thought: int) -> bool:
    """A quick test by characters, which spares nearly every call the tokenizer."""
    reported = reported_input(call)
    grown = sum(map(len, map(text_of, change.added))) - sum(map(len, map(text_of, change.removed)))
    if before is None:
        return reported in _USUAL_LIMITS and grown > 6 * reported
    gained = reported - reported_input(before) + thought
    if not (grown > 0 and (gained * _MOST_CHARACTERS_TO_A_TOKEN < grown or reported in _USUAL_LIMITS)):
        return False
    lost_opaque = any(isinstance(atom, Opaque) for atom in change.removed)
    return bool(reported_input(before)) and _comparable(before, call) and not (call.compaction or lost_opaque)


def _falls_short(reported: int, start: int, sent: int) -> bool:
    """Whether the input grew from `start` by far less than the request did."""
    share = 2 * _LEAST_SHARE if reported in _USUAL_LIMITS else _LEAST_SHARE
    return sent - reported > _LEAST_SHORTFALL and reported - start < share * max(0, sent - start)


def _comparable(before: Call, call: Call) -> bool:
    """Whether the two inputs differ by their messages alone. A server's own tools add to the input unseen."""
    parts = (part for message in before.reply for part in message.parts)
    served = any(isinstance(part, Opaque) and part.kind == "server_tool" for part in parts)
    same_tools = before.envelope is call.envelope or before.envelope.tools == call.envelope.tools
    return before.model == call.model and same_tools and not (served or before.passes or call.view_missing)


def _reasoning(call: Call) -> int:
    """The most that this reply's reasoning can add to later inputs, until a provider drops it."""
    usage = call.usage
    if usage and usage.reasoning_tokens:
        return usage.reasoning_tokens
    logged = sum([_logged_reasoning(message.parts) for message in call.reply])
    return max(logged, (usage and usage.output_tokens) or 0) if logged else 0


def _logged_reasoning(parts: Iterable[object]) -> int:
    """A generous guess at the tokens of the reasoning among these."""
    return sum([1 + (len(part.raw) + len(part.readable)) // 3 for part in parts if is_reasoning(part)])


def _tokens(atoms: Sequence[Atom], call: Call, meter: Meter) -> int:
    return sum(meter.text_tokens(call, text_of(atom)) for atom in atoms)
