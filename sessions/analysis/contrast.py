"""What one call was sent, set against the call before it in its thread."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sessions.analysis.inspection import Inspection
from sessions.analysis.items import TrackedItem
from sessions.model import Message, Thread


class Contrast(NamedTuple):
    earlier: int
    """The index of the call before."""
    kept: int
    """How many of the first messages are unchanged."""
    removed: list[Message]
    added: list[Message]
    """Neither list has the messages that only moved, or were only spelled differently."""
    lost: list[TrackedItem]
    back: list[TrackedItem]
    """The rows of which less, and more, is in view, in order of arrival."""


def contrast(run: Inspection, index: int) -> Contrast | None:
    """`None` unless the trace has the messages of this call and of an earlier one."""
    thread, position = run.locate(index)
    earlier = next((n for n in range(position - 1, -1, -1) if not thread.calls[n].view_missing), None)
    if thread.calls[position].view_missing or earlier is None:
        return None
    visibility = run.visibility(thread.name)

    def gain(item: TrackedItem) -> int:
        """A row that has only now arrived could have been whole."""
        had = visibility.at(item, earlier).shown if item.arrived <= earlier else len(item.text)
        return visibility.at(item, position).shown - had

    kept, removed, added = thread.calls[position].view.change(thread.calls[earlier].view)
    gains = {item: gain(item) for item in _touched(run, thread, slice(earlier + 1, position + 1))}
    return Contrast(
        earlier=thread.indexes[earlier],
        kept=kept,
        removed=_without(removed, added),
        added=_without(added, removed),
        lost=[item for item, chars in gains.items() if chars < 0],
        back=[item for item, chars in gains.items() if chars > 0],
    )


def _touched(run: Inspection, thread: Thread, positions: slice) -> list[TrackedItem]:
    """The rows that may have changed at these positions, in order of arrival."""
    visibility = run.visibility(thread.name)
    items = run.items(thread.name)
    atoms = (atom for change in visibility.changes[positions] for atom in (*change.removed, *change.added))
    touched = [item for atom in atoms for item, _ in visibility.held_by(atom)]
    touched += [items.of[use] for tool_uses in items.arriving[positions] for use in tool_uses]
    return sorted(dict.fromkeys(touched), key=lambda item: item.arrived)


def _without(messages: Sequence[Message], others: Sequence[Message]) -> list[Message]:
    """Each of the others cancels the earliest copy of itself, so a message that was sent once more stays."""
    moved = Counter(message.parts for message in others)
    rest = []
    for message in messages:
        moved[message.parts] -= 1
        if moved[message.parts] < 0:
            rest.append(message)
    return rest
