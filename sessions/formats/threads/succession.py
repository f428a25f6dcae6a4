"""Works out which earlier step of an agent a call follows.

A call *continues* one whose messages it repeats and adds to. Failing that it may *succeed* a conversation, with
fewer or other messages, as after a compaction, a rewind or a retry. That is provisional: if the conversation is later
continued from where it stood, the two ran side by side, and are parted.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Hashable, Iterator
from itertools import islice

from sessions.formats.threads.story import PlacedCall, Story, is_telling
from sessions.formats.threads.summaries import has_summary_heading
from sessions.providers.held import lacks_history

_HANDOFF = re.compile(r"transfer_?(back_?)?to|hand_?(off|over)|switch_?(to_?)?agent", re.I)
_RECENT = 8
_MOST_TWINS = 256
"""How many agents may wait at the same point of the same story and still be told apart."""


class Succession:
    """The steps that have joined so far, indexed by all that may lead a later one to them."""

    def __init__(self) -> None:
        self.last: PlacedCall | None = None
        """The latest that was an agent's step."""
        self._told: dict[int, PlacedCall] = {}
        """By digest, the last step with that story."""
        self._latest: dict[Hashable, PlacedCall] = {}
        """By opening message."""
        self._waiting: dict[int, deque[PlacedCall]] = {}
        """By digest, the steps that none has continued."""
        self._sources: dict[Hashable, PlacedCall] = {}
        """The step from which a reply or result came."""
        self._agents: dict[Hashable, list[PlacedCall]] = {}
        """By system prompt and by tools, the last steps of recent conversations."""

    def join(self, step: PlacedCall, before: PlacedCall | None) -> None:
        story = step.story
        if before:
            last = before.conversation[-1]
            step.conversation = before.conversation
            step.follows = last.story.digest
            step.later_turn = last.later_turn or (story.spoken and not last.unfinished)
            self.remember(step, list(self._news(step)))
        step.conversation.append(step)
        self.last = self._told[story.digest] = self._latest[story.opening] = step
        self._waiting.setdefault(story.digest, deque(maxlen=_MOST_TWINS)).append(step)
        for agent in _agent_keys(step):
            others = [other for other in self._agents.get(agent, ()) if other.conversation is not step.conversation]
            self._agents[agent] = [step, *others[:_RECENT]]

    def recent(self, step: PlacedCall) -> list[PlacedCall]:
        """The last steps of the same agent's recent conversations, latest first."""
        found = (other.conversation[-1] for agent in _agent_keys(step) for other in self._agents.get(agent, ()))
        return [other for other in dict.fromkeys(found) if other.purpose == "step"]

    def remember(self, step: PlacedCall, keys: list[Hashable]) -> None:
        for key in keys:
            self._sources[key] = self._sources[step.story.opening, key] = step

    def _news(self, step: PlacedCall) -> Iterator[Hashable]:
        """The keys of the replies at the end of its view, back to one that its conversation is known for."""
        shown = step.conversation[0].story.digest
        for story in step.story:
            source = self._sources.get((step.story.opening, story.key))
            if story.digest == shown or (source and source.conversation is step.conversation):
                return
            if not story.spoken:
                yield story.key

    def _is_known(self, story: Story, step: PlacedCall) -> bool:
        return (step.story.opening, story.key) in self._sources

    def predecessor(self, step: PlacedCall) -> PlacedCall | None:
        """The earlier step that this one follows, if any does."""
        if self.last and self.last.call.view_missing:
            return self.last
        twin = self._told.get(step.story.digest)
        if lacks_history(step.call):  # beside any earlier view, its own would look like a loss
            repeats = twin and twin.call.unrecorded == step.call.unrecorded and _is_retry(twin, step)
            return twin if repeats else None
        return self._after_twin(step, twin) if twin else self._by_any_sign(step, None)

    def _after_twin(self, step: PlacedCall, twin: PlacedCall) -> PlacedCall | None:
        """For a step whose story an earlier one had: a retry, a new start, or another run that goes the same way."""
        story = step.story
        rerun = self._rerun(twin)
        if twin.call.error and _is_retry(twin, step):
            return self._continue(twin)
        if twin is self._latest.get(story.opening) and not rerun and _is_retry(twin, step):
            return twin
        if not (story.begun or story.compacted):
            return self._handed_over(step) or self._trimmed(step)
        return self._continue(rerun) if rerun else self._by_any_sign(step, twin)

    def _by_any_sign(self, step: PlacedCall, twin: PlacedCall | None) -> PlacedCall | None:
        return self._by_history(step, twin) or self._handed_over(step) or self._summarised(step) or self._trimmed(step)

    def _by_history(self, step: PlacedCall, twin: PlacedCall | None) -> PlacedCall | None:
        """The step to which the messages in view lead."""
        continued, branched = self._beginnings(step)
        source = self.source(step, continued.story.size if continued else 0)
        if continued and step.follows_reply:
            # A whole history that comes back after a compaction also holds what the compacted calls replied.
            resumed = source and source is not continued and source.conversation is continued.conversation
            return source if resumed else self._continue(continued)
        if source:
            return self._continue(branched) if branched and _was_aside(branched, step) else source
        if continued and continued is continued.conversation[-1] and continued.said:
            return continued  # its reply is left out here, so the step that holds it may yet come
        if continued and (continued is continued.conversation[-1] or not step.story.compacted):
            return self._continue(continued)
        return self._resumed(step, twin, continued, branched)

    def _resumed(self, step: PlacedCall, *alike: PlacedCall | None) -> PlacedCall | None:
        """The same agent's step with which this one shares its beginning, as after a rewind or under a ledger."""
        for earlier in alike:
            if earlier and earlier.resembles(step) and _may_resume(earlier.conversation[-1], step):
                return earlier
        latest = self._latest.get(step.story.opening)
        return latest if latest and step.story.used_tools and latest.resembles(step) else None

    def _handed_over(self, step: PlacedCall) -> PlacedCall | None:
        """The step whose tool call passed the conversation to this agent, which is not shown that call."""
        for earlier in (self._latest.get(step.story.opening), self.last):
            if earlier and (calls := earlier.conversation[-1].call.tool_calls):
                last = earlier.conversation[-1]
                another = (last.story.system, last.tools) != (step.story.system, step.tools)
                if another and any(_HANDOFF.search(call.name) for call in calls):
                    return last
        return None

    def _trimmed(self, step: PlacedCall) -> PlacedCall | None:
        """The same agent's conversation, of which a trim has left at most the question."""
        story = step.story
        last = next(iter(self.recent(step)), None)
        if not last or story.begun:
            return None
        if not story.size:
            return last if last.story.size or last.follows is not None else None
        if last is self.last and last.call.tool_calls and last.story.digest == story.digest and not last.story.begun:
            return last  # nothing of the step before was kept
        if not last.later_turn or story.opening == last.conversation[0].story.opening:
            return None
        if last.unfinished:
            return last if story.question == last.story.question or not last.story.size else None
        return last if last.story.questions <= 1 else None  # it is known to leave out all earlier turns

    def _rerun(self, twin: PlacedCall) -> PlacedCall | None:
        """The last step of another run that has gone just as the twin's did, and is about to repeat it."""
        before = None if twin.follows is None else self._told[twin.follows]
        elsewhere = before and before.conversation is not twin.conversation and before is before.conversation[-1]
        return before if elsewhere else None

    def _beginnings(self, step: PlacedCall) -> tuple[PlacedCall | None, PlacedCall | None]:
        """The waiting step whose story this one extends, and the nearest step of any kind whose story it does."""
        nearest = None
        added = step.story
        old = 0
        for story in step.story.before or ():
            if (old := old + self._is_known(story, step)) > _RECENT:
                break
            if story.digest in self._told:
                waiting = self._waiting.get(story.digest, ())
                for earlier in reversed(waiting):
                    if added.key in earlier.said and _may_take_over(earlier, step):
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

    def source(self, step: PlacedCall, beyond: int) -> PlacedCall | None:
        """The step that the view's latest known reply or result came from."""
        for story in step.story:
            if story.size <= beyond:
                break
            if story.spoken:
                continue
            source = self._sources.get((step.story.opening, story.key))
            if not source and (source := self._sources.get(story.key)):
                slid = source.story.system == step.story.system and source.conversation[-1] is source
                source = source if slid or is_telling(story.key) else None
            if source and not _is_example(story, source):
                return source if _may_take_over(source, step) else None
        return None

    def _continue(self, earlier: PlacedCall) -> PlacedCall:
        """Make it the last step of its conversation, parting from it whatever was taken to succeed it."""
        self.stop_waiting(earlier)
        conversation = earlier.conversation
        if conversation[-1] is not earlier:
            parted: list[PlacedCall] = []
            while conversation[-1] is not earlier:
                parted.append(conversation.pop())
                parted[-1].conversation = parted
            parted.reverse()
        return earlier

    def _summarised(self, step: PlacedCall) -> PlacedCall | None:
        """The same agent's conversation for which this view's summary stands."""
        recent = self.recent(step)
        if not step.story.compacted:
            recent = [other for other in recent if other.story.begun and other.story.size >= step.story.size]
            if not recent or not has_summary_heading(step.call.view):
                return None
        return max(
            recent, key=lambda other: (other.story.opening == step.story.opening, other.unfinished), default=None
        )

    def stop_waiting(self, step: PlacedCall) -> None:
        """No later call is to be taken for its continuation."""
        waiting = self._waiting[step.story.digest]
        if step in waiting:
            waiting.remove(step)


def _may_take_over(earlier: PlacedCall, step: PlacedCall) -> bool:
    """Whether a call that is shown the earlier one's reply carries on. One without tools may only ask about it."""
    if earlier.resembles(step) or not step.story.spoken or step.tools:
        return True
    return bool(earlier.call.tool_calls) and earlier is earlier.conversation[-1]


def _agent_keys(step: PlacedCall) -> list[Hashable]:
    return [(step.story.system, step.tools), step.tools or step.story.system]


def _is_retry(earlier: PlacedCall, step: PlacedCall) -> bool:
    unanswered = earlier.call.error or not (earlier.call.reply or earlier.call.pending)
    return bool(unanswered) and earlier is earlier.conversation[-1] and earlier.resembles(step)


def _is_example(story: Story, source: PlacedCall) -> bool:
    """Whether the source was shown this very message, and only happened to reply in the same words."""
    shown = (part for part in source.story if part.size <= story.size)
    return story.key in source.said and next(shown, Story()).digest == story.digest


def _was_aside(branched: PlacedCall, step: PlacedCall) -> bool:
    """Whether the one call after `branched` only asked something of its history, which `step` now carries on."""
    last = branched.conversation[-1]
    if len(branched.conversation) < 2 or branched.conversation[-2] is not branched:
        return False
    if not (last.follows_reply and last.story.spoken) or last.unfinished or last.story.digest == step.story.digest:
        return False
    added = {story.key for story in islice(step.story, step.story.size - branched.story.size)}
    return bool(added & branched.said) and not added & last.said


def _may_resume(last: PlacedCall, step: PlacedCall) -> bool:
    return step.story.compacted or step.story.begun or bool(last.call.tool_calls)
