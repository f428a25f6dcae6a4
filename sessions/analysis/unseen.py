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
    if any(_is_at_limit(reported_input(call)) for call in calls):
        cuts = _server_cuts(calls, changes, meter)
        losses |= {position: loss for position, loss in cuts if _is_at_limit(loss.reported)}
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
        if before and _comparable(before, call):
            fall = reported_input(before) - reported
            if fall > thought + max(_LEAST_SHRINK, reported // 20):
                yield position, UnseenLoss("log", reported_input(before), reported)
            if fall > 0:
                thought = max(0, thought - fall)
        before = call
        thought = thought + _reasoning(call)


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
        return _is_at_limit(reported) and grown > 6 * reported
    if (
        not reported_input(before)
        or call.compaction
        or not _comparable(before, call)
        or any(map(_is_opaque, change.removed))
    ):
        return False
    gained = reported - reported_input(before) + thought
    return grown > 0 and (gained * _MOST_CHARACTERS_TO_A_TOKEN < grown or _is_at_limit(reported))


def _falls_short(reported: int, start: int, sent: int) -> bool:
    """Whether the input grew from `start` by far less than the request did."""
    share = 2 * _LEAST_SHARE if _is_at_limit(reported) else _LEAST_SHARE
    return sent - reported > _LEAST_SHORTFALL and reported - start < share * max(0, sent - start)


def _is_at_limit(reported: int) -> bool:
    return reported in _USUAL_LIMITS


def _comparable(before: Call, call: Call) -> bool:
    """Whether the two inputs differ by their messages alone. A server's own tools add to the input unseen."""
    served = any(_is_opaque(part, "server_tool") for message in before.reply for part in message.parts)
    same_tools = before.envelope is call.envelope or before.envelope.tools == call.envelope.tools
    return before.model == call.model and same_tools and not (served or before.passes or call.view_missing)


def _reasoning(call: Call) -> int:
    """The most that this reply's reasoning can add to later inputs, until a provider drops it."""
    usage = call.usage
    if usage and usage.reasoning_tokens:
        return usage.reasoning_tokens
    logged = _logged_reasoning(part for message in call.reply for part in message.parts)
    return max(logged, (usage and usage.output_tokens) or 0) if logged else 0


def _logged_reasoning(parts: Iterable[object]) -> int:
    """A generous guess at the tokens of the reasoning among these."""
    thoughts = [part for part in parts if is_reasoning(part)]
    return sum(1 + (len(part.raw) + len(part.readable)) // 3 for part in thoughts)


def _tokens(atoms: Sequence[Atom], call: Call, meter: Meter) -> int:
    return sum(meter.text_tokens(call, text_of(atom)) for atom in atoms)


def _is_opaque(atom: object, kind: str = "") -> bool:
    return isinstance(atom, Opaque) and kind in ("", atom.kind)
