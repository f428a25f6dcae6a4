"""What every call carries before the conversation begins: tools that are never called, and a heavy start."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from sessions.analysis.inspection import Inspection
from sessions.analysis.totals import known_sum
from sessions.analysis.weights import Scale, scales
from sessions.diagnosis.findings.bulk import MANY_CALLS, WEIGHED_SHARE
from sessions.diagnosis.findings.causes import Cause
from sessions.diagnosis.findings.finding import Evidence, Finding
from sessions.diagnosis.findings.phrasing import quoted, some, tense, took
from sessions.diagnosis.remedies import general_words
from sessions.harnesses.harness import StartPart
from sessions.model import Call, Message, Text, Tool
from sessions.remedy import Remedy
from sessions.words import counted

HEAVY_START = 30_000
"""A start-up context of fewer tokens is what any capable agent needs."""
LEAST_START = 100
"""Fewer tokens than this are a request's framing, or too few to shorten."""
_NAMED_SHARE = 0.05
"""A smaller part of the start gets no advice of its own."""
_COUNTING_ERROR = 0.02
"""Two measures of one start may differ by this share, since the messages in them are only counted."""


def unused_tools(inspection: Inspection) -> Iterator[Finding]:
    """The main thread's tools are judged, once it is long enough."""
    scale = next((scale for scale in scales(inspection) if scale.thread.name == inspection.main), None)
    if scale is None or len(scale.thread.calls) < 5:
        return
    calls, indexes, total = scale.thread.calls, scale.thread.indexes, inspection.totals.input_tokens
    tools = [tool for tool in calls[-1].envelope.tools if not tool.deferred]
    unused = [tool for tool in tools if tool.name not in inspection.tools_called and tool.description]
    unused.sort(key=lambda tool: -len(tool.raw))
    share = sum(len(tool.raw) for tool in unused) / max(1, sum(len(tool.raw) for tool in tools))
    start = _offered_since(calls, unused)
    figures = [inspection.figures[index] for index in indexes[start:]]
    sizes = [own.composition.tools for own in figures if own.consumed]
    size = round(share * min(sizes, default=0))
    tokens = size * len(sizes)
    if size < LEAST_START or tokens < WEIGHED_SHARE * total:
        return
    usd = scale.opening_cost(size, start)
    yield Finding(
        cause=Cause.UNUSED_TOOLS,
        severity="hint",
        calls=(indexes[start],),
        explanation=f"The model never called {some([tool.name for tool in unused], 'tool')}, defined in about {size:,} "
        f"tokens at each of {counted(len(calls) - start, 'call')}.",
        cost=f"The definitions {took(inspection, tokens, usd)}",
        fix="Offer only the tools that the task can need, or shorten their descriptions.",
        evidence=Evidence(indexes[start], None, unused[0].name),
        tokens=tokens,
        cost_usd=usd,
    )


def _offered_since(calls: Sequence[Call], tools: Sequence[Tool]) -> int:
    """The position from which every call offers all of these tools."""
    offering = {envelope for envelope in {call.envelope for call in calls} if set(envelope.tools).issuperset(tools)}
    return next((n for n in range(len(calls), 0, -1) if calls[n - 1].envelope not in offering), 0)


def start_up(inspection: Inspection) -> Iterator[Finding]:
    """What every call of a thread carries before the user's first word: the system prompt, tools and memory files."""
    sizes = {scale: _start_up_size(inspection, scale) for scale in scales(inspection)}
    sizes = {scale: size for scale, size in sizes.items() if size >= LEAST_START}
    if not sizes:
        return
    counts = {scale: sum(inspection.figures[index].consumed for index in scale.thread.indexes) for scale in sizes}
    tokens = sum(size * counts[scale] for scale, size in sizes.items())
    usd = known_sum(scale.opening_cost(size) for scale, size in sizes.items())
    chief = max(sizes, key=lambda scale: sizes[scale] * counts[scale])
    first = chief.thread.indexes[0]
    others = "With what other threads began with, that" if len(sizes) > 1 else "That"
    at_first = _before_the_conversation(inspection, first)
    is_floor = at_first > sizes[chief] * (1 + _COUNTING_ERROR)
    held = f"about {sizes[chief]:,} tokens of instructions and tools, which"
    if is_floor:
        held = f"about {at_first:,} tokens, of which at least {sizes[chief]:,} are instructions and tools that"
    yield Finding(
        cause=Cause.START_UP,
        severity="hint",
        calls=tuple(sorted(scale.thread.indexes[0] for scale in sizes)),
        explanation=f"Before the user's first word the context held {held} {counted(counts[chief], 'call')} "
        f"{tense(inspection, 'carried', 'carry')}{_largest_part(inspection, first, sizes[chief])}.",
        cost=f"{others} {took(inspection, tokens, usd, is_floor)}",
        fix=_lighter_start(inspection, inspection.session.calls[first], sizes[chief]),
        evidence=Evidence(first),
        tokens=tokens,
        cost_usd=usd,
        minor=sizes[chief] < HEAVY_START or counts[chief] < MANY_CALLS,
    )


def _start_up_size(inspection: Inspection, scale: Scale) -> int:
    """It is 0 for a thread that takes up an earlier conversation, whose own start is not in the trace.

    What a log lacks may be more than the start, so the smallest call is a bound too.
    """
    thread, figures = scale.thread, inspection.figures
    first = thread.calls[0]
    if first.view_missing or first.unrecorded or any(m.role == "assistant" or m.generated for m in first.view):
        return 0
    if not (read := [index for index in thread.indexes if figures[index].consumed]):
        return 0
    smallest = min(read, key=lambda index: figures[index].input_tokens)
    return min(_before_the_conversation(inspection, index) for index in {read[0], smallest})


def _before_the_conversation(inspection: Inspection, index: int) -> int:
    call = inspection.session.calls[index]
    spoken = (message for message in call.view if not _is_loaded(message))
    said = sum(inspection.meter.message_tokens(call, message) for message in spoken)
    return max(0, inspection.figures[index].input_tokens - said)


def _largest_part(inspection: Inspection, index: int, size: int) -> str:
    """A clause that names it, or nothing if the trace holds no part that stands out."""
    call, composition = inspection.session.calls[index], inspection.figures[index].composition
    parts = [(composition.system, "the system prompt"), (composition.tools, "the tool definitions")]
    for message in call.view:
        if message.origin == "injected":
            known = _known_part(inspection, message.text) if len(message.parts) == 1 else None
            name = known.name if known else quoted(message.text, 50)
            parts.append((inspection.meter.message_tokens(call, message), name))
    tokens, name = max(parts)
    return f"; {tokens:,} of them are {name}" if size / 4 <= tokens <= size else ""


def _lighter_start(inspection: Inspection, call: Call, size: int) -> str:
    """Advice on each heavy part that the trace shows, and then on the rest."""
    sizes: Counter[StartPart] = Counter()
    for message in filter(_is_loaded, call.view):
        for text in (part.text for part in message.parts if isinstance(part, Text)):
            if known := _known_part(inspection, text):
                sizes[known] += inspection.meter.message_tokens(call, message) * len(text) // len(message.text)
    heavy = [
        f"{part.fix} ({tokens:,} tokens)." for part, tokens in sizes.most_common() if tokens >= _NAMED_SHARE * size
    ]
    return " ".join([*heavy, general_words(inspection, Remedy.LIGHTER_START)])


def _known_part(inspection: Inspection, text: str) -> StartPart | None:
    return next((part for part in inspection.harness.start_parts if re.match(part.pattern, text)), None)


def _is_loaded(message: Message) -> bool:
    """Whether the harness put it there, and it is no part of the conversation."""
    return message.role == "system" or message.origin == "injected"
