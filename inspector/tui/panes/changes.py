"""What a call lost and gained against the one before it in its thread."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from inspector.tui.panes.blocks import message_block, row_block
from inspector.tui.panes.scene import Scene
from inspector.tui.widgets.page import Block, Page, heading, prose
from inspector.tui.widgets.spans import Line, Span
from sessions.analysis.contrast import contrast
from sessions.analysis.items import TrackedItem
from sessions.diagnosis.descriptions import NOT_RECORDED
from sessions.model import Message
from sessions.words import counted

T = TypeVar("T")
Maker = Callable[[], Block]


def page(scene: Scene) -> Page:
    if not (found := contrast(scene.run, scene.state.call)):
        text = NOT_RECORDED if scene.call.view_missing else "This is the thread's first call, so all of it is new."
        return Page.saying(text, [scene.headline()])
    earlier, kept, removed, added, _, lost, back = found

    def as_row(row: TrackedItem, above: Sequence[Line]) -> Block:
        return row_block(scene, row, scene.visibility.at(row, scene.position), above=above)

    def as_message(sign: Span) -> Callable[[Message, Sequence[Line]], Block]:
        return lambda message, above: message_block(scene, message, sign, above)

    makers: list[Maker] = [partial(prose, text, "made") for text in _remarks(scene, earlier)]
    makers += _section("Added", counted(len(added), "message"), added, as_message(Span("+ ", "bold good")), not makers)
    makers += _section("Lost from view", _census(lost), lost, as_row, not makers)
    makers += _section("Back in view", _census(back), back, as_row, not makers)
    makers += _section(
        "Removed", counted(len(removed), "message"), removed, as_message(Span("− ", "bold bad")), not makers
    )
    now, then = scene.run.figures[scene.state.call], scene.run.figures[earlier]
    header = scene.headline(
        f"against call {earlier + 1}",
        Span(f"{now.input_tokens - then.input_tokens:+,} tokens"),
        Span(f"+{len(added):,} −{len(removed):,} messages"),
        f"the first {kept:,} unchanged ({now.shared_tokens:,} tokens)",
    )
    if not makers:
        return Page.saying("It was sent the same messages again.", [header])
    return Page(len(makers), lambda index: makers[index](), [header])


def _census(rows: Sequence[TrackedItem]) -> str:
    tools = Counter(row.tool or "user message" for row in rows)
    others = sum(count for _, count in tools.most_common()[3:])
    commonest = ", ".join(f"{count:,} × {tool}" for tool, count in tools.most_common(3))
    return f"{commonest}, {others:,} more" if others else commonest


def _remarks(scene: Scene, earlier: int) -> Iterator[str]:
    call, before = scene.call, scene.run.session.calls[earlier]
    if call.compaction:
        yield f"Compaction: {call.compaction}"
    if scene.run.transcript(call.thread).at_calls[scene.position].branched:
        yield "The conversation was rewound or begun again here."
    if call.model != before.model and call.model and before.model:
        yield f"The model changed from {before.model} to {call.model}."
    if call.envelope.tools != before.envelope.tools:
        yield "The tool definitions changed."


def _section(
    title: str, note: str, items: Sequence[T], make: Callable[[T, Sequence[Line]], Block], first: bool
) -> list[Maker]:
    return [partial(make, item, () if n else heading(title, note, first)) for n, item in enumerate(items)]
