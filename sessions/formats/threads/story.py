"""What stays the same in a conversation from call to call, by which its calls are recognised."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from sessions.model import Call, Message, Purpose, Rope, Text, ToolCall, ToolResult, is_compaction

TELLING = 16
"""An id or text this long does not recur by chance."""
_TIME = re.compile(r"\d+(?:[:/T.-]\d+)+|\d{10,}")


class Story(Struct, frozen=True):
    """A view without what may change within a conversation: system prompts, ledgers and the text of results."""

    before: Story | None = None
    key: Hashable = None
    """The key of the last message."""
    digest: int = 0
    size: int = 0
    opening: Hashable = None
    """The key of the first message."""
    question: Hashable = None
    """The key of the user's last message."""
    questions: int = 0
    spoken: bool = False
    """The last message is not the model's or a tool's."""
    begun: bool = False
    """The model has acted in it."""
    used_tools: bool = False
    compacted: bool = False
    system: str = ""

    def __iter__(self) -> Iterator[Story]:
        """This story and its beginnings, longest first."""
        while self.before is not None:
            yield self
            self = self.before

    def plus(self, message: Message) -> Story:
        if message.generated:
            return replace(self, compacted=True)
        if message.role == "system":
            return self if self.system else replace(self, system=_prompt(message))
        if not (keys := keys_of(message)):
            return self
        spoken = message.role == "user"
        return Story(
            before=self,
            key=keys[0],
            digest=hash((self.digest, *keys)),
            size=self.size + 1,
            opening=self.opening or keys[0],
            question=keys[0] if message.from_user else self.question,
            questions=self.questions + message.from_user,
            spoken=spoken,
            begun=self.begun or not spoken,
            used_tools=self.used_tools or bool(message.tool_calls),
            compacted=self.compacted or message.has_compaction,
            system=self.system,
        )


@dataclass(eq=False, slots=True)
class PlacedCall:
    """One call in its conversation."""

    call: Call
    story: Story
    tools: frozenset[str]
    conversation: list[PlacedCall] = field(default_factory=list)
    said: frozenset[Hashable] = frozenset()
    """The keys of its reply."""
    follows: int | None = None
    """The digest of the story before it."""
    follows_reply: bool = False
    """Its view holds the reply of the step before."""
    later_turn: bool = False
    """The user has spoken again since the conversation's first answer."""
    purpose: Purpose = "step"
    """A call with another purpose is not among the steps of any conversation."""
    serves: PlacedCall | None = None
    """For a summary call, the last step before the summary."""
    unsent: tuple[Message, ...] = ()
    """The results for its reply that a summary call was shown."""

    @property
    def unfinished(self) -> bool:
        """As far as is known, the conversation was not over."""
        return not self.call.reply or bool(self.call.tool_calls)

    def resembles(self, other: PlacedCall) -> bool:
        """Whether one agent may have made both calls. A system prompt may change in part, or be dropped."""
        a = self.story.system
        b = other.story.system
        if _is_same_prompt(a, b) or (not (a and b) and self.tools == other.tools):
            return True
        return 2 * len(self.tools & other.tools) > max(len(self.tools), len(other.tools))


def _is_same_prompt(a: str, b: str) -> bool:
    """Whether the two begin or end alike, but for the date and time."""
    if a[:80] == b[:80] or a[-80:] == b[-80:]:
        return True
    return _TIME.sub("", a[:200])[:80] == _TIME.sub("", b[:200])[:80]


def _prompt(message: Message) -> str:
    """Its text, but only the first piece of one that keeps growing."""
    part = message.parts[0] if message.parts else None
    return part.pieces.first(1).last if isinstance(part, Rope) else message.text


def keys_of(message: Message) -> list[Hashable]:
    """What stays the same in a message from the reply that wrote it to every view that holds it."""
    calls: list[Hashable] = []
    texts: list[Hashable] = []
    for part in message.parts:
        if isinstance(part, ToolCall):
            calls.append(part.id if is_telling(part.id) else (part.id, part.name, part.arguments.replace(" ", "")))
        elif isinstance(part, ToolResult):
            if not is_telling(part.id):
                return []
            calls.append(part.id)
        elif isinstance(part, Text) and part.text:
            texts.append(part.text)
        elif is_compaction(part):
            texts.append(part)
    return calls or texts or ([message.parts] if message.role == "user" else [])


def is_telling(key: Hashable) -> bool:
    return isinstance(key, str) and len(key) >= TELLING
