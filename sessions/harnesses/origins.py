"""Tell the messages that a harness wrote by their openings."""

from functools import cache

from msgspec.structs import replace

from sessions.chain import EMPTY, Chain
from sessions.harnesses.registry import harnesses
from sessions.model import Message, Origin, Rope, Text
from sessions.policies.ledger import syntax


def marked(message: Message, earlier: dict[str, Chain[str]]) -> Message:
    """The message with its origin. A ledger becomes a rope that shares pieces with the last one, kept in `earlier`."""
    if message.origin or message.role not in ("system", "user"):
        return message
    for part in message.parts:
        if isinstance(part, Text) and part.text.startswith(_any_opening()):
            origin = next(origin for opening, origin in _openings().items() if part.text.startswith(opening))
            if origin == "note" and message.role == "user" and "\nUser: " not in part.text:
                break  # people open sentences this way too
            if origin != "ledger" or len(message.parts) > 1:
                return replace(message, origin=origin)
            earlier[origin] = earlier.get(origin, EMPTY).become(syntax.pieces(part.text))
            return replace(message, origin=origin, parts=(Rope(earlier[origin]),))
    return message


@cache
def _openings() -> dict[str, Origin]:
    return {opening: origin for harness in harnesses().values() for opening, origin in harness.openings.items()}


@cache
def _any_opening() -> tuple[str, ...]:
    return tuple(_openings())
