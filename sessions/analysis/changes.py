"""What entered and left the view at each call, down to the parts of messages and the pieces of ledgers."""

from collections.abc import Iterator, Sequence
from itertools import filterfalse

from msgspec import Struct

from sessions.analysis.received import received
from sessions.chain import EMPTY
from sessions.model import Call, Message, Opaque, Rope, Text, ToolCall, ToolResult, View

Atom = Text | ToolCall | ToolResult | Opaque | str
"""A part of a message, or (as a `str`) a piece of a rope."""


class Change(Struct, frozen=True, gc=False):
    removed: tuple[Atom, ...]
    added: tuple[Atom, ...]
    ledgers: int
    """How many more ledgers are in view."""


def changes(calls: Sequence[Call]) -> Iterator[Change]:
    """One for each of a thread's calls. An atom that only moved may be both removed and added."""
    before: View = EMPTY
    for view in received(calls):
        _, removed, added = view.change(before)
        removed, added = without_staying(removed, added)
        old, old_ropes, old_ledgers = _contents(removed)
        new, new_ropes, new_ledgers = _contents(added)
        while old_ropes or new_ropes:
            was, now = (ropes.pop().pieces if ropes else EMPTY for ropes in (old_ropes, new_ropes))
            pieces = now.change(was)
            old += pieces.removed
            new += pieces.added
        yield Change(tuple(old), tuple(new), new_ledgers - old_ledgers)
        before = view


def text_of(atom: Atom) -> str:
    if isinstance(atom, (Text, ToolResult)):
        return atom.text
    if isinstance(atom, ToolCall):
        return atom.arguments
    return atom if isinstance(atom, str) else ""


def without_staying(removed: list[Message], added: list[Message]) -> tuple[list[Message], list[Message]]:
    """A window that slides, or a new system prompt, leaves most messages in view. Copies are not told apart."""
    if not (removed and added):
        return removed, added
    old = set(removed)
    new = set(added)
    if old.isdisjoint(new) or len(old) < len(removed) or len(new) < len(added):
        return removed, added
    return [*filterfalse(new.__contains__, removed)], [*filterfalse(old.__contains__, added)]


def _contents(messages: Sequence[Message]) -> tuple[list[Atom], list[Rope], int]:
    """The atoms and the ropes of some messages, and how many of the messages are ledgers."""
    atoms: list[Atom] = []
    ropes: list[Rope] = []
    ledgers = 0
    for message in messages:
        ledgers += message.origin == "ledger"
        for part in message.parts:
            if isinstance(part, Rope):
                ropes.append(part)
            else:
                atoms.append(part)
    return atoms, ropes, ledgers
