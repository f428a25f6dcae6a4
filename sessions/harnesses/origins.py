"""Tell the text that a harness wrote by its opening."""

from functools import cache

from msgspec.structs import replace

from sessions.chain import EMPTY, Chain
from sessions.harnesses.registry import harnesses
from sessions.model import Message, Origin, Rope, Text
from sessions.policies.ledger import syntax


def origin_of(text: str) -> Origin:
    """What one part of a user's or system message is. Harnesses put their own parts beside the user's."""
    text = text.lstrip()
    if not text.startswith(_any_opening()):
        return ""
    opening, origin = next(known for known in _openings().items() if text.startswith(known[0]))
    if origin == "injected" and opening.endswith(">") and not text.rstrip().endswith(">"):
        return ""
    return origin


def spoken(message: Message) -> str:
    """The user's own words in a message, without what the harness put beside them."""
    if message.role != "user" or message.origin == "injected":
        return ""
    texts = [part.text for part in message.parts if isinstance(part, Text)]
    own = [_request_in(text) for text in texts if not origin_of(text)]
    return "" if message.origin and len(own) == len(texts) else "\n".join(own)


def _request_in(text: str) -> str:
    for harness in harnesses().values():
        for heading in harness.request_headings:
            if request := text.partition(f"\n{heading}\n")[2].strip():
                return request
    return text


def marked(message: Message, earlier: dict[str, Chain[str]]) -> Message:
    """The message with its origin. A ledger becomes a rope that shares pieces with the last one, kept in `earlier`."""
    if message.origin or message.role not in ("system", "user"):
        return message
    injected = 0
    for part in message.parts:
        if not isinstance(part, Text) or not (origin := origin_of(part.text)):
            continue
        if origin == "injected":
            injected += 1
        elif origin == "note" and message.role == "user" and "\nUser: " not in part.text:
            return message  # people open sentences this way too
        elif origin == "ledger" and len(message.parts) == 1:
            earlier[origin] = earlier.get(origin, EMPTY).become(syntax.pieces(part.text))
            return replace(message, origin=origin, parts=(Rope(earlier[origin]),))
        else:
            return replace(message, origin=origin)
    if message.role == "user" and 0 < injected == len(message.parts):
        return replace(message, origin="injected")
    return message


@cache
def calls_headings() -> tuple[str, ...]:
    return tuple(harness.calls_heading for harness in harnesses().values() if harness.calls_heading)


@cache
def result_openings() -> tuple[str, ...]:
    return tuple(opening for harness in harnesses().values() for opening in harness.result_openings)


@cache
def task_openings() -> tuple[str, ...]:
    return tuple(opening for harness in harnesses().values() for opening in harness.task_openings)


@cache
def _openings() -> dict[str, Origin]:
    return {opening: origin for harness in harnesses().values() for opening, origin in harness.openings.items()}


@cache
def _any_opening() -> tuple[str, ...]:
    return tuple(_openings())
