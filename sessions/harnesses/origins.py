"""Tell the messages that compaction wrote by their well-known openings."""

import re

from msgspec.structs import replace

from sessions.chain import EMPTY, Chain
from sessions.model import Message, Origin, Rope, Text

LEDGER = "Facts already gathered"
NOTE = "Earlier in this conversation"
SUMMARY = "Summary of the earlier steps"
FACTS = "Standing facts of this run"

_OPENINGS: dict[str, Origin] = {
    LEDGER: "ledger",
    NOTE: "note",
    SUMMARY: "summary",
    FACTS: "facts",
    "This session is being continued from a previous conversation": "summary",  # Claude Code
    "Another language model started to solve this problem": "summary",  # Codex
    "Here is a summary of the conversation to date": "summary",  # LangChain
    "You are in the middle of a conversation that has been summarized": "summary",  # deepagents
}
_ANY_OPENING = tuple(_OPENINGS)
_LABEL = re.compile(r"\n(- \[\d+\])(?= )")


def marked(message: Message, earlier: dict[str, Chain[str]]) -> Message:
    """The message with its origin. A ledger becomes a rope that shares pieces with the last one, kept in `earlier`."""
    if message.origin or message.role not in ("system", "user"):
        return message
    for part in message.parts:
        if isinstance(part, Text) and part.text.startswith(_ANY_OPENING):
            origin = next(origin for opening, origin in _OPENINGS.items() if part.text.startswith(opening))
            if origin == "note" and message.role == "user" and "\nUser: " not in part.text:
                break  # people open sentences this way too
            if origin != "ledger" or len(message.parts) > 1:
                return replace(message, origin=origin)
            pieces = _LABEL.split(part.text)
            pieces[:-1:2] = [piece + "\n" for piece in pieces[:-1:2]]
            earlier[origin] = earlier.get(origin, EMPTY).become(pieces)
            return replace(message, origin=origin, parts=(Rope(earlier[origin]),))
    return message
