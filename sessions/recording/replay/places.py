"""Where a request stands in its conversation, told by what survives an edit of the prompt or of the history."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from sessions.formats.threads.story import TELLING
from sessions.model import Call, Message, View

_RECENT_TEXTS = 8
_SHARED_WORDS = 0.8
_LONG_PROMPT_WORDS = 30
_CHANGING = re.compile(r"\d{4}-\d\d-\d\d\S*|\d\d?:\d\d[\d:.]*|\b(?=[a-f-]*\d)[\da-f-]{8,}\b|/(?:tmp|var/folders)/\S+")
"""What differs at every run of an unchanged script: dates, times, ids and temporary paths."""


class RequestPlace(Struct, frozen=True):
    system: str = ""
    tools: frozenset[str] = frozenset()
    reply: frozenset[Hashable] = frozenset()
    """The marks of the model's last turn in the view."""
    said: tuple[str, ...] = ()
    """What the user has said since."""
    question: str = ""
    """The last thing that the user said, however early."""
    last_role: str = ""
    digest: int = 0
    """A hash of all the view's content."""

    def same_agent(self, other: RequestPlace) -> bool:
        """Whether the two have most tools in common, or the same system prompt but for a date at either end."""
        if self.tools or other.tools:
            if 2 * len(self.tools & other.tools) > max(len(self.tools), len(other.tools)):
                return True
            if not self.system:
                return False
        return self.system[:80] == other.system[:80] or self.system[-80:] == other.system[-80:]

    @property
    def template(self) -> tuple[str, str] | None:
        """For a request that is one prompt with no history or tools: its system prompt and first words."""
        return None if self.tools or self.reply else (self.system, self.question[:TELLING])

    def same_errand(self, other: RequestPlace) -> bool:
        """Whether the two were made from one template, whatever was filled into it."""
        if self.tools != other.tools or not self.same_agent(other):
            return False
        return bool(self.system) or self.question[:TELLING] == other.question[:TELLING]


class Places:
    """Finds places, with work in proportion to what is new in each view."""

    def __init__(self) -> None:
        self._known: dict[View, RequestPlace] = {}
        self._summary_lines: set[str] = set()

    def of(self, call: Call) -> RequestPlace:
        tools = frozenset(tool.name for tool in call.envelope.tools)
        return replace(call.view.fold(self._known, RequestPlace(), self._after), tools=tools)

    def learn_summary(self, text: str) -> None:
        """From now on, a message that carries this summary is not taken for the user's."""
        longest = max(map(str.strip, text.splitlines()), key=len, default="")
        if len(longest) >= TELLING:
            self._summary_lines.add(longest[:80])

    def _after(self, place: RequestPlace, message: Message) -> RequestPlace:
        place = replace(place, digest=hash((place.digest, message.role, message.parts)))
        if message.origin:
            return place
        if message.role == "system":
            return place if place.system else replace(place, system=message.text)
        if message.role == "assistant":
            earlier = place.reply if place.last_role == "assistant" else frozenset()
            return replace(place, reply=earlier | marks([message]), said=(), last_role="assistant")
        place = replace(place, last_role=message.role)
        text = message.text.strip() if message.role == "user" else ""
        if text and not any(line in text for line in self._summary_lines):
            return replace(place, said=(*place.said, text)[-_RECENT_TEXTS:], question=text)
        return place


def marks(reply: Iterable[Message]) -> frozenset[Hashable]:
    """The ways to know a reply again. A framework may change its ids, its arguments or its text, but seldom all."""
    found: set[Hashable] = set()
    for message in reply:
        for call in message.tool_calls:
            found |= {call.id, (call.name, "".join(call.arguments.split()))}
        found.add(message.text.strip()[:200])
    return frozenset(found - {""})


def alike(a: str, b: str, *, or_within: bool = True) -> bool:
    """Whether two texts ask the same: one adds to the other, or they are long and differ in a few words."""
    a, b = (" ".join(_CHANGING.sub("#", text).lower().split()) for text in (a, b))
    shorter, longer = sorted((a, b), key=len)
    if a == b or (or_within and shorter and f" {shorter} " in f" {longer} "):
        return True
    ours, theirs = set(a.split()), set(b.split())
    most = max(len(ours), len(theirs))
    return most >= _LONG_PROMPT_WORDS and len(ours & theirs) >= _SHARED_WORDS * most
