"""Works out from content alone which earlier call each call follows.

A call *continues* one whose messages it repeats and adds to. Failing that it may *succeed* a conversation, with
fewer or other messages, as after a compaction, a rewind or a retry. That is provisional: if the conversation is later
continued from where it stood, the two ran side by side, and are parted.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from sessions.model import Call, Message, Text, ToolCall, ToolResult, View, is_compaction

_SUMMARY = re.compile(
    r"\W*((here is|here's|this is|an?|the|conversation|context|previous|prior|earlier|running)[ _])*summary\b", re.I
)
_TELLING = 16
"""An id or text this long does not recur by chance."""
_RECENT = 8
_MOST_TWINS = 256
"""How many agents may wait at the same point of the same story and still be told apart."""


class _Story(Struct, frozen=True):
    """A view without what may change within a conversation: system prompts, ledgers and the text of results."""

    before: _Story | None = None
    key: Hashable = None
    """Of the last message."""
    digest: int = 0
    size: int = 0
    opening: Hashable = None
    spoken: bool = False
    """The last message is not the model's or a tool's."""
    begun: bool = False
    """The model has acted in it."""
    used_tools: bool = False
    compacted: bool = False
    system: str = ""

    def __iter__(self) -> Iterator[_Story]:
        """This story and its beginnings, longest first."""
        while self.before is not None:
            yield self
            self = self.before

    def plus(self, message: Message) -> _Story:
        if message.generated:
            return replace(self, compacted=True)
        if message.role == "system":
            return self if self.system else replace(self, system=message.text)
        if not (keys := _keys(message)):
            return self
        spoken = message.role == "user"
        return _Story(
            before=self,
            key=keys[0],
            digest=hash((self.digest, *keys)),
            size=self.size + 1,
            opening=self.opening or keys[0],
            spoken=spoken,
            begun=self.begun or not spoken,
            used_tools=self.used_tools or bool(message.tool_calls),
            compacted=self.compacted or any(map(is_compaction, message.parts)),
            system=self.system,
        )


@dataclass(eq=False, slots=True)
class Step:
    """One call in its conversation."""

    call: Call
    story: _Story
    tools: frozenset[str]
    conversation: list[Step] = field(default_factory=list)
    said: frozenset[Hashable] = frozenset()
    """The keys of its reply."""
    follows: int | None = None
    """The digest of the story before it."""
    follows_reply: bool = False
    """Its view holds the reply of the step before."""

    @property
    def unfinished(self) -> bool:
        """As far as is known, the conversation was not over."""
        return not self.call.reply or bool(self.call.tool_calls)

    def resembles(self, other: Step) -> bool:
        """Whether one agent may have made both calls. A system prompt may gain a date at either end."""
        a, b = self.story.system, other.story.system
        shared = len(self.tools & other.tools)
        return a[:80] == b[:80] or a[-80:] == b[-80:] or 2 * shared > max(len(self.tools), len(other.tools))


class Conversations:
    """`add` calls in order; each step's `conversation` is the best grouping so far."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._stories: dict[View, _Story] = {}
        self._tools: dict[object, frozenset[str]] = {}
        self._told: dict[int, Step] = {}
        """By digest, the last step with that story."""
        self._latest: dict[Hashable, Step] = {}
        """By opening message."""
        self._waiting: dict[int, deque[Step]] = {}
        """By digest, the steps that none has continued."""
        self._sources: dict[Hashable, Step] = {}
        """The step from which a reply or result came."""
        self._agents: dict[Hashable, list[Step]] = {}
        """By system prompt and by tools, the last steps of recent conversations."""

    def add(self, call: Call) -> Step:
        if call.envelope not in self._tools:
            self._tools[call.envelope] = frozenset(tool.name for tool in call.envelope.tools)
        story = _Story() if call.view_missing else call.view.fold(self._stories, _Story(), _Story.plus)
        step = Step(call, story, self._tools[call.envelope])
        if before := self._predecessor(step):
            step.conversation, step.follows = before.conversation, before.conversation[-1].story.digest
            self._remember(step, list(self._news(step)))
        step.conversation.append(step)
        self.steps.append(step)
        self._told[story.digest] = self._latest[story.opening] = step
        self._waiting.setdefault(story.digest, deque(maxlen=_MOST_TWINS)).append(step)
        for agent in _agent_keys(step):
            others = [other for other in self._agents.get(agent, ()) if other.conversation is not step.conversation]
            self._agents[agent] = [step, *others[:_RECENT]]
        self.answer(step, call)
        return step

    def answer(self, step: Step, call: Call) -> None:
        """Take in the step's reply, which may come after later calls were added."""
        step.call = call
        step.said = frozenset(key for message in call.reply for key in _keys(message))
        self._remember(step, [*step.said])

    def _remember(self, step: Step, keys: list[Hashable]) -> None:
        for key in keys:
            self._sources[key] = self._sources[step.story.opening, key] = step

    def _news(self, step: Step) -> Iterator[Hashable]:
        """The keys of the replies at the end of its view, back to one that its conversation is known for."""
        shown = step.conversation[0].story.digest
        for story in step.story:
            source = self._sources.get((step.story.opening, story.key))
            if story.digest == shown or (source and source.conversation is step.conversation):
                return
            if not story.spoken:
                yield story.key

    def _is_known(self, story: _Story, step: Step) -> bool:
        return (step.story.opening, story.key) in self._sources

    def _predecessor(self, step: Step) -> Step | None:  # noqa: C901
        story = step.story
        if len(self.steps) == 1 and self.steps[0].call.view_missing:
            return self.steps[0]
        twin, latest = self._told.get(story.digest), self._latest.get(story.opening)
        rerun = twin and self._rerun(twin)
        if twin and (twin.call.error or (twin is latest and not rerun)) and _is_retry(twin, step):
            if twin.call.error:
                self._continue(twin)
            return twin
        if twin and not (story.begun or story.compacted):
            return None
        if rerun:
            return self._continue(rerun)
        continued, branched = self._beginnings(step)
        source = self._source(step, continued.story.size if continued else 0)
        if continued and step.follows_reply:
            # A whole history that comes back after a compaction also holds what the compacted calls replied.
            resumed = source and source is not continued and source.conversation is continued.conversation
            return source if resumed else self._continue(continued)
        if source:
            if branched and _was_aside(branched, step):
                return self._continue(branched)
            return source
        if continued and (continued is continued.conversation[-1] or not story.compacted):
            return self._continue(continued)
        for earlier in (twin, continued, branched):
            if earlier and earlier.resembles(step) and _may_resume(earlier.conversation[-1], step):
                return earlier
        if latest and story.used_tools and latest.resembles(step):
            return latest
        return self._summarised(step)

    def _rerun(self, twin: Step) -> Step | None:
        """The last step of another run that has gone just as the twin's did, and is about to repeat it."""
        before = None if twin.follows is None else self._told[twin.follows]
        elsewhere = before and before.conversation is not twin.conversation and before is before.conversation[-1]
        return before if elsewhere else None

    def _beginnings(self, step: Step) -> tuple[Step | None, Step | None]:
        """The waiting step whose story this one extends, and the nearest step of any kind whose story it does."""
        nearest, added, old = None, step.story, 0
        for story in step.story.before or ():
            if (old := old + self._is_known(story, step)) > _RECENT:
                break
            if story.digest in self._told:
                waiting = self._waiting.get(story.digest, ())
                for earlier in reversed(waiting):
                    if added.key in earlier.said and (earlier.resembles(step) or not step.story.spoken):
                        step.follows_reply = True
                        return earlier, nearest
                for earlier in reversed(waiting):
                    if earlier.resembles(step):
                        return earlier, nearest
                if nearest:
                    break
                nearest = self._told[story.digest]
            added = story
        return None, nearest

    def _source(self, step: Step, beyond: int) -> Step | None:
        """The step that the view's latest known reply or result came from."""
        for story in step.story:
            if story.size <= beyond:
                break
            if story.spoken:
                continue
            source = self._sources.get((step.story.opening, story.key))
            if not source and (source := self._sources.get(story.key)):
                slid = source.story.system == step.story.system and source.conversation[-1] is source
                source = source if slid or _is_telling(story.key) else None
            if source and not _is_example(story, source):
                return source if source.resembles(step) or not step.story.spoken else None
        return None

    def _continue(self, earlier: Step) -> Step:
        """Make it the last step of its conversation, parting from it whatever was taken to succeed it."""
        waiting = self._waiting[earlier.story.digest]
        if earlier in waiting:
            waiting.remove(earlier)
        conversation = earlier.conversation
        if conversation[-1] is not earlier:
            parted: list[Step] = []
            while conversation[-1] is not earlier:
                parted.append(conversation.pop())
                parted[-1].conversation = parted
            parted.reverse()
        return earlier

    def _summarised(self, step: Step) -> Step | None:
        """The same agent's conversation for which this view's summary stands."""
        recent = [other for agent in _agent_keys(step) for other in self._agents.get(agent, ())]
        if not step.story.compacted:
            recent = [other for other in recent if other.story.begun and other.story.size >= step.story.size]
            if not recent or not self._has_summary(step.call.view):
                return None
        return max(
            recent, key=lambda other: (other.story.opening == step.story.opening, other.unfinished), default=None
        )

    def _has_summary(self, view: View) -> bool:
        """Whether a message is headed as a summary, or quotes what a side call has just written."""
        asides = [step.call.reply for step in self.steps[-2:] if len(step.conversation) == 1 and not step.tools]
        written = [text for reply in asides for message in reply if len(text := message.text.strip()) >= _TELLING]
        texts = [message.text for message in view if message.role != "tool"]
        return any(_SUMMARY.match(text) or any(piece in text for piece in written) for text in texts)


def _keys(message: Message) -> list[Hashable]:
    """What stays the same in a message from the reply that wrote it to every view that holds it."""
    calls: list[Hashable] = []
    texts: list[Hashable] = []
    for part in message.parts:
        if isinstance(part, ToolCall):
            calls.append(part.id if _is_telling(part.id) else (part.id, part.name, part.arguments.replace(" ", "")))
        elif isinstance(part, ToolResult):
            if not _is_telling(part.id):
                return []
            calls.append(part.id)
        elif isinstance(part, Text) and part.text:
            texts.append(part.text)
        elif is_compaction(part):
            texts.append(part)
    return calls or texts or ([message.parts] if message.role == "user" else [])


def _is_telling(key: Hashable) -> bool:
    return isinstance(key, str) and len(key) >= _TELLING


def _agent_keys(step: Step) -> list[Hashable]:
    return [(step.story.system, step.tools), step.tools or step.story.system]


def _is_retry(earlier: Step, step: Step) -> bool:
    unanswered = earlier.call.error or not (earlier.call.reply or earlier.call.pending)
    return bool(unanswered) and earlier is earlier.conversation[-1] and earlier.resembles(step)


def _is_example(story: _Story, source: Step) -> bool:
    """Whether the source was shown this very message, and only happened to reply in the same words."""
    shown = (part for part in source.story if part.size <= story.size)
    return story.key in source.said and next(shown, _Story()).digest == story.digest


def _was_aside(branched: Step, step: Step) -> bool:
    """Whether the one call after `branched` only asked something of its history, which `step` now carries on."""
    last = branched.conversation[-1]
    if len(branched.conversation) < 2 or branched.conversation[-2] is not branched:
        return False
    if not (last.follows_reply and last.story.spoken) or last.unfinished or last.story.digest == step.story.digest:
        return False
    added = {story.key for story in islice(step.story, step.story.size - branched.story.size)}
    return bool(added & branched.said) and not added & last.said


def _may_resume(last: Step, step: Step) -> bool:
    return step.story.compacted or step.story.begun or bool(last.call.tool_calls)
