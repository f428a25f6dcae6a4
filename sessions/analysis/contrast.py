"""What one call was sent, set against the call before it in its thread."""

from collections import Counter
from collections.abc import Collection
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
    positions: list[int]
    """Where the added messages stand in the view."""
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

    view = thread.calls[position].view
    edits = view.edits(thread.calls[earlier].view)
    removed = dict(each for edit in edits for each in enumerate(edit.removed, edit.kept))
    added = dict(each for edit in edits for each in enumerate(edit.added, edit.kept))
    new = _without(added, removed.values())
    gains = {item: gain(item) for item in _touched(run, thread, slice(earlier + 1, position + 1))}
    return Contrast(
        earlier=thread.indexes[earlier],
        kept=edits[0].kept if edits else len(view),
        removed=list(_without(removed, added.values()).values()),
        added=list(new.values()),
        positions=list(new),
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


def _without(messages: dict[int, Message], others: Collection[Message]) -> dict[int, Message]:
    """Each of the others cancels the earliest copy of itself, so a message that was sent once more stays."""
    if not (messages and others):
        return messages
    moved = Counter(message.parts for message in others)
    rest = {}
    for position, message in messages.items():
        moved[message.parts] -= 1
        if moved[message.parts] < 0:
            rest[position] = message
    return rest
