"""The requests that a provider refuses, or in a simulation would refuse."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from sessions.analysis.changes import without_staying
from sessions.analysis.inspection import Inspection, once
from sessions.analysis.steps import Step, is_as_sent, steps
from sessions.catalog.thinking import binds_thinking
from sessions.chain import common_length
from sessions.model import Call, Message, Part, ToolCall, ToolResult, is_reasoning

Flaw = Literal["orphan", "separated", "too long", "thinking"]
"""A tool call or result lacks its partner; a message stands between the two; the request exceeds the window; a
thinking block is sent back after the messages before it have changed."""

_TOO_LONG = re.compile(
    r"context[ _](length|window|size)|(prompt|input) is too long|input token count|too many (input )?tokens"
    r"|request_too_large|maximum prompt length",
    re.IGNORECASE,
)
_BOUND_ELSEWHERE = "bound to a different conversation"


class Refusal(NamedTuple):
    call: int
    flaw: Flaw
    part: ToolCall | ToolResult | None = None
    """The tool call or result that is out of place."""


@once
def refusals(run: Inspection) -> list[Refusal]:
    """In the order of the calls. A simulation is not blamed for a flaw that its recording had and got away with."""
    found = _flaws(run, pairs=run.simulated or run.session.exact)  # a log may lack what completed a pair
    if not run.simulated:
        return [refusal for refusal in found if is_as_sent(run, run.session.calls[refusal.call]) or not refusal.part]
    if not found:
        return []
    calls = run.recorded.session.calls
    tolerated = {_gist(refusal) for refusal in run.recorded.kept(_flaws) if not calls[refusal.call].error}
    return [refusal for refusal in found if _gist(refusal) not in tolerated]


def _gist(refusal: Refusal) -> tuple[Flaw, str]:
    return refusal.flaw, refusal.part.id if refusal.part else ""


def _flaws(run: Inspection, pairs: bool = True) -> list[Refusal]:
    found = list(_too_long(run))
    for own in steps(run).values():
        if pairs:
            found += [*_orphans(own), *_separated(own)]
        found += _unbound_thinking(run, own)
    return sorted(found, key=lambda refusal: refusal.call)


def _too_long(run: Inspection) -> Iterator[Refusal]:
    """What the recording had accepted or refused says more about the window than any table."""
    recorded = run.recorded
    refused = [i for i, call in enumerate(recorded.session.calls) if call.error and _TOO_LONG.search(call.error)]
    if not run.simulated:
        yield from (Refusal(index, "too long") for index in refused)
        return
    accepted: dict[str, int] = {}
    for call, figures in zip(recorded.session.calls, recorded.figures, strict=True):
        if call.usage and not call.error:
            accepted[call.envelope.model] = max(accepted.get(call.envelope.model, 0), figures.input_tokens)
    most: dict[str, int] = {}
    for index in refused:
        model, fewer = recorded.session.calls[index].envelope.model, recorded.figures[index].input_tokens - 1
        most[model] = min(most.get(model, fewer), fewer)
    for index, (call, figures) in enumerate(zip(run.session.calls, run.figures, strict=True)):
        limits = [limit for limit in (figures.window, most.get(call.envelope.model)) if limit]
        if limits and figures.input_tokens > max(min(limits), accepted.get(call.envelope.model, 0)):
            yield Refusal(index, "too long")


def _orphans(own: Sequence[Step]) -> Iterator[Refusal]:
    balance: dict[str, int] = {}  # calls less results, by id
    parts: dict[tuple[str, bool], ToolCall | ToolResult] = {}
    for step in own:
        removed, added = without_staying(step.change.removed, step.change.added)
        for sign, messages in ((-1, removed), (1, added)):
            for part in [part for message in messages for part in message.parts]:
                if isinstance(part, (ToolCall, ToolResult)):
                    is_call = isinstance(part, ToolCall)
                    parts[part.id, is_call] = part
                    balance[part.id] = balance.get(part.id, 0) + (sign if is_call else -sign)
                    if not balance[part.id]:
                        del balance[part.id]
        # Where ids are optional, one side may have them and the other not.
        if balance and "" not in balance and not step.call.unrecorded:
            id, excess = next(iter(balance.items()))
            yield Refusal(step.call_index, "orphan", parts[id, excess > 0])


def _while_in_view(own: Sequence[Step], offender: Callable[[Step], int | None]) -> Iterator[tuple[Step, Message]]:
    """Each step whose view holds an offending message. `offender` gives the place of the first among those added."""
    message: Message | None = None
    for step in own:
        if message in step.change.removed:
            message = None
        if message is None and (offset := offender(step)) is not None:
            message = step.change.added[offset]
        if message:
            yield step, message


def _separated(own: Sequence[Step]) -> Iterator[Refusal]:
    """The Responses API alone matches a result with its call wherever it stands."""
    for step, message in _while_in_view(own, _result_after_a_stranger):
        if step.call.envelope.api != "openai-responses":
            yield Refusal(step.call_index, "separated", message.results[0])


def _result_after_a_stranger(step: Step) -> int | None:
    reply: Message | None = None
    interrupted = False
    for offset, message in enumerate(step.change.added):
        if message.role == "assistant":
            reply, interrupted = message, False
        elif message.role != "tool":
            interrupted = True
        elif interrupted and reply and {call.id for call in reply.tool_calls} & {each.id for each in message.results}:
            return offset
    return None


def _unbound_thinking(run: Inspection, own: Sequence[Step]) -> Iterator[Refusal]:
    if not own or not binds_thinking(own[-1].call.envelope.model):
        return
    for step, _ in _while_in_view(own, _thinking_after_a_change):
        if not _lets_thinking_go(step.call) and (run.simulated or _BOUND_ELSEWHERE in (step.call.error or "")):
            yield Refusal(step.call_index, "thinking")


def _thinking_after_a_change(step: Step) -> int | None:
    """Leaving out earlier thinking is no change."""
    _, removed, added = step.change
    same = common_length([*map(_without_thinking, removed)], [*map(_without_thinking, added)]) if removed else 0
    if same == len(removed):
        return None
    return next((n for n in range(same, len(added)) if any(map(is_reasoning, added[n].parts))), None)


def _lets_thinking_go(call: Call) -> bool:
    """Whether the request has the provider drop such blocks, or make the changes itself."""
    fields = call.envelope.fields
    return "drop_block" in str(fields.get("thinking")) or "context_management" in fields


def _without_thinking(message: Message) -> list[Part]:
    return [part for part in message.parts if not is_reasoning(part)]
