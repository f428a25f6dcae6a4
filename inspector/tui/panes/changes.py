"""What a call lost and gained against the one before it in its thread."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from inspector.tui.page import Block, Page, heading, prose
from inspector.tui.panes.blocks import message_block, row_block
from inspector.tui.panes.scene import NOT_RECORDED, Scene
from inspector.tui.spans import Line, Span
from sessions.analysis.rows import Row
from sessions.model import Message
from sessions.words import counted

T = TypeVar("T")
Maker = Callable[[], Block]


def page(scene: Scene) -> Page:
    call, thread, position, visibility = scene.call, scene.thread, scene.position, scene.visibility
    earlier = next((n for n in range(position - 1, -1, -1) if not thread.calls[n].view_missing), None)
    if call.view_missing or earlier is None:
        text = NOT_RECORDED if call.view_missing else "This is the thread's first call, so all of it is new."
        return Page.saying(text, [scene.headline()])
    before, figures = thread.calls[earlier], scene.run.figures
    kept, removed, added = call.view.diff(before.view)
    removed, added = _without(removed, added), _without(added, removed)
    arrived = _touched(scene, earlier)
    lost = [row for row in arrived if visibility.at(row, position).shown < _had(scene, row, earlier)]
    back = [row for row in arrived if visibility.at(row, position).shown > _had(scene, row, earlier)]

    def as_row(row: Row, above: Sequence[Line]) -> Block:
        return row_block(scene, row, visibility.at(row, position), above=above)

    def as_message(sign: Span) -> Callable[[Message, Sequence[Line]], Block]:
        return lambda message, above: message_block(scene, message, sign, above)

    makers: list[Maker] = [partial(prose, text, "made") for text in _remarks(scene, earlier)]
    makers += _section("Added", counted(len(added), "message"), added, as_message(Span("+ ", "bold good")), not makers)
    makers += _section("Lost from view", _census(lost), lost, as_row, not makers)
    makers += _section("Back in view", _census(back), back, as_row, not makers)
    makers += _section(
        "Removed", counted(len(removed), "message"), removed, as_message(Span("− ", "bold bad")), not makers
    )
    now, then = figures[scene.state.call], figures[thread.indexes[earlier]]
    header = scene.headline(
        f"against call {thread.indexes[earlier] + 1}",
        Span(f"{now.input_tokens - then.input_tokens:+,} tokens"),
        Span(f"+{len(added):,} −{len(removed):,} messages"),
        f"the first {kept:,} unchanged ({now.shared_tokens:,} tokens)",
    )
    if not makers:
        return Page.saying("It was sent the same messages again.", [header])
    return Page(len(makers), lambda index: makers[index](), [header])


def _touched(scene: Scene, earlier: int) -> list[Row]:
    """The rows that may have changed, in order of arrival."""
    visibility, rows, since = (
        scene.visibility,
        scene.run.rows(scene.call.thread),
        slice(earlier + 1, scene.position + 1),
    )
    atoms = (atom for change in visibility.changes[since] for atom in (*change.removed, *change.added))
    touched = [row for atom in atoms for row, _ in visibility.held_by(atom)]
    touched += [rows.of[fetch] for fetches in rows.arriving[since] for fetch in fetches]
    return sorted(dict.fromkeys(touched), key=lambda row: row.arrived)


def _had(scene: Scene, row: Row, earlier: int) -> int:
    """How much of a row was in view before. One that has only now arrived could have been whole."""
    return scene.visibility.at(row, earlier).shown if row.arrived <= earlier else len(row.text)


def _without(messages: Sequence[Message], others: Sequence[Message]) -> list[Message]:
    """Leave out the messages that only moved, or were only spelled differently."""
    moved = {message.parts for message in others}
    return [message for message in messages if message.parts not in moved]


def _census(rows: Sequence[Row]) -> str:
    tools = Counter(row.tool or "user message" for row in rows)
    others = sum(count for _, count in tools.most_common()[3:])
    return ", ".join(
        [f"{count:,} × {tool}" for tool, count in tools.most_common(3)] + [f"{others:,} more"] * bool(others)
    )


def _remarks(scene: Scene, earlier: int) -> Iterator[str]:
    call, before = scene.call, scene.thread.calls[earlier]
    if call.compaction:
        yield f"Compaction: {call.compaction}"
    if scene.run.transcript(call.thread).moments[scene.position].branched:
        yield "The conversation was rewound or begun again here."
    if call.model != before.model and call.model and before.model:
        yield f"The model changed from {before.model} to {call.model}."
    if call.envelope.tools != before.envelope.tools:
        yield "The tool definitions changed."


def _section(
    title: str, note: str, items: Sequence[T], make: Callable[[T, Sequence[Line]], Block], first: bool
) -> list[Maker]:
    return [partial(make, item, () if n else heading(title, note, first)) for n, item in enumerate(items)]
