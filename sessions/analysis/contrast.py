"""What one call was sent, set against the call before it in its thread."""

from collections.abc import Sequence
from typing import NamedTuple

from sessions.analysis.inspection import Inspection
from sessions.analysis.items import Row
from sessions.model import Message, Thread


class Contrast(NamedTuple):
    earlier: int
    """The index of the call before."""
    kept: int
    """How many of the first messages are unchanged."""
    removed: list[Message]
    added: list[Message]
    """Neither list has the messages that only moved, or were only spelled differently."""
    lost: list[Row]
    back: list[Row]
    """The rows of which less, and more, is in view, in order of arrival."""


def contrast(run: Inspection, index: int) -> Contrast | None:
    """`None` unless the trace has the messages of this call and of an earlier one."""
    thread, position = run.locate(index)
    earlier = next((n for n in range(position - 1, -1, -1) if not thread.calls[n].view_missing), None)
    if thread.calls[position].view_missing or earlier is None:
        return None
    visibility = run.visibility(thread.name)

    def gain(row: Row) -> int:
        """A row that has only now arrived could have been whole."""
        had = visibility.at(row, earlier).shown if row.arrived <= earlier else len(row.text)
        return visibility.at(row, position).shown - had

    kept, removed, added = thread.calls[position].view.diff(thread.calls[earlier].view)
    gains = {row: gain(row) for row in _touched(run, thread, slice(earlier + 1, position + 1))}
    return Contrast(
        earlier=thread.indexes[earlier],
        kept=kept,
        removed=_without(removed, added),
        added=_without(added, removed),
        lost=[row for row, chars in gains.items() if chars < 0],
        back=[row for row, chars in gains.items() if chars > 0],
    )


def _touched(run: Inspection, thread: Thread, positions: slice) -> list[Row]:
    """The rows that may have changed at these positions, in order of arrival."""
    visibility, rows = run.visibility(thread.name), run.rows(thread.name)
    atoms = (atom for change in visibility.changes[positions] for atom in (*change.removed, *change.added))
    touched = [row for atom in atoms for row, _ in visibility.held_by(atom)]
    touched += [rows.of[fetch] for fetches in rows.arriving[positions] for fetch in fetches]
    return sorted(dict.fromkeys(touched), key=lambda row: row.arrived)


def _without(messages: Sequence[Message], others: Sequence[Message]) -> list[Message]:
    moved = {message.parts for message in others}
    return [message for message in messages if message.parts not in moved]
