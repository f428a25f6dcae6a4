"""What a call lost and gained against the one before it in its thread."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from inspector.tui.panes.blocks import message_block, row_block
from inspector.tui.panes.scene import Scene
from inspector.tui.widgets.page import Page, Section, heading, prose
from inspector.tui.widgets.spans import Span
from sessions.analysis.contrast import contrast
from sessions.analysis.items import TrackedItem
from sessions.diagnosis.descriptions import NOT_RECORDED
from sessions.model import Message
from sessions.words import counted


def page(scene: Scene) -> Page:
    if not (found := contrast(scene.run, scene.state.call)):
        text = NOT_RECORDED if scene.call.view_missing else "This is the thread's first call, so all of it is new."
        return Page.saying(text, [scene.headline()])
    earlier, kept, removed, added, _, lost, back = found

    def messages(title: str, sign: Span, each: Sequence[Message]) -> Section:
        return Section(each, partial(message_block, scene, sign), heading(title, counted(len(each), "message")))

    def results(title: str, each: Sequence[TrackedItem]) -> Section:
        return Section(each, partial(row_block, scene), heading(title, _census(each)))

    header = scene.headline(
        f"against call {earlier + 1}",
        Span(f"{scene.figures.input_tokens - scene.run.figures[earlier].input_tokens:+,} tokens"),
        Span(f"+{len(added):,} −{len(removed):,} messages"),
        f"the first {kept:,} unchanged ({scene.figures.shared_tokens:,} tokens)",
    )
    changes = Page(
        [prose(text, "made") for text in _remarks(scene, earlier)],
        messages("Added", Span("+ ", "bold good"), added),
        results("Lost from view", lost),
        results("Back in view", back),
        messages("Removed", Span("− ", "bold bad"), removed),
        header=[header],
    )
    return changes if changes.size else Page.saying("It was sent the same messages again.", [header])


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
