"""Works out from content alone which earlier call each call follows.

A call *continues* one whose messages it repeats and adds to. Failing that it may *succeed* a conversation, with
fewer or other messages, as after a compaction, a rewind or a retry. That is provisional: if the conversation is later
continued from where it stood, the two ran side by side, and are parted.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Hashable, Iterator
from itertools import islice

from msgspec.structs import replace

from sessions.formats.threads.purposes import asks_for_summary, stated_purpose
from sessions.formats.threads.story import PlacedCall, Story, is_telling, keys_of
from sessions.formats.threads.summaries import Summaries, has_summary_heading, results_shown
from sessions.model import Call, View
from sessions.providers.held import lacks_history

_HANDOFF = re.compile(r"transfer_?(back_?)?to|hand_?(off|over)|switch_?(to_?)?agent", re.I)
_RECENT = 8
_MOST_TWINS = 256
"""How many agents may wait at the same point of the same story and still be told apart."""


class Conversations:
    """`add` calls in order; each step's `conversation` is the best grouping so far."""

    def __init__(self) -> None:
        self.steps: list[PlacedCall] = []
        self._last: PlacedCall | None = None
        """The latest that was an agent's step."""
        self._summaries = Summaries()
        self._stories: dict[View, Story] = {}
        self._tools: dict[object, frozenset[str]] = {}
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

    def add(self, call: Call) -> PlacedCall:
        if call.view_missing and self._last:
            return self._last
        step = self._step(call)
        step.purpose = "summary" if self._summaries.is_asked_for(step) else stated_purpose(step)
        if step.purpose == "step":
            before = self._after_summary(step)
            step = self._step(call, marked=True)
            self._join(step, before or self._predecessor(step))
        else:
            step.conversation.append(step)
        if step.purpose == "summary":
            source = self._source(step, 0) or self._last
            self._serve(step, source.conversation[-1] if source else None)
        if step.purpose == "summary" or _may_be_summary_call(step):
            self._summaries.consider(step)
        self.steps.append(step)
        return step

    def answer(self, step: PlacedCall, call: Call) -> None:
        """Take in the step's reply, which may come after later calls were added."""
        step.call = call if call.view is step.call.view else replace(call, view=step.call.view)
        if step.purpose == "step":
            step.said = frozenset(key for message in call.reply for key in keys_of(message))
            self._remember(step, [*step.said])

    def _step(self, call: Call, marked: bool = False) -> PlacedCall:
        if call.envelope not in self._tools:
            self._tools[call.envelope] = frozenset(tool.name for tool in call.envelope.tools)
        if marked and (view := self._summaries.marked(call.view)) is not call.view:
            call = replace(call, view=view)
        story = Story() if call.view_missing else self._story(call.view)
        return PlacedCall(call, story, self._tools[call.envelope])

    def _story(self, view: View) -> Story:
        front, base = view.halves
        if not front or any(message.role != "system" for message in front):
            return view.fold(self._stories, Story(), Story.plus)
        opening, story = (half.fold(self._stories, Story(), Story.plus) for half in (front, base))
        return replace(story, system=opening.system, compacted=story.compacted or opening.compacted)

    def _join(self, step: PlacedCall, before: PlacedCall | None) -> None:
        story = step.story
        if before:
            last = before.conversation[-1]
            step.conversation = before.conversation
            step.follows = last.story.digest
            step.later_turn = last.later_turn or (story.spoken and not last.unfinished)
            self._remember(step, list(self._news(step)))
        step.conversation.append(step)
        self._last = self._told[story.digest] = self._latest[story.opening] = step
        self._waiting.setdefault(story.digest, deque(maxlen=_MOST_TWINS)).append(step)
        for agent in _agent_keys(step):
            others = [other for other in self._agents.get(agent, ()) if other.conversation is not step.conversation]
            self._agents[agent] = [step, *others[:_RECENT]]
        self.answer(step, step.call)

    def _recent(self, step: PlacedCall) -> list[PlacedCall]:
        """The last steps of the same agent's recent conversations, latest first."""
        found = (other.conversation[-1] for agent in _agent_keys(step) for other in self._agents.get(agent, ()))
        return [other for other in dict.fromkeys(found) if other.purpose == "step"]

    def _after_summary(self, step: PlacedCall) -> PlacedCall | None:
        """The step from which this one carries on with a summary. The calls that wrote that are set aside."""
        source = self._source(step, 0)
        if source and (source.tools or len(source.conversation) > 1):
            lasts = [source.conversation[-1]]  # what is left of the history shows which conversation it is
        else:
            lasts = self._recent(step)
            lasts += [last for last in self._summarised_lately() if last not in lasts and _same_agent(last, step)]
        for last in lasts:
            if last.story.size and (summary := self._summaries.find(last, step)):
                self._summaries.accept(summary, step.call.view)
                conversation = last.conversation
                for writer in summary.writers:
                    self._set_aside(writer)
                for writer in summary.writers:
                    self._serve(writer, conversation[-1])
                return conversation[-1]
        return None

    def _summarised_lately(self) -> list[PlacedCall]:
        """The conversations that the calls just made have to do with. A summary may take the system prompt's place."""
        return [(step.serves or step).conversation[-1] for step in self.steps[-2:] if step.serves or step.story.begun]

    def _set_aside(self, writer: PlacedCall) -> None:
        """It keeps its `conversation`, so that whatever is traced to it leads to the steps before."""
        if writer.purpose == "step":
            writer.purpose = "summary"
            if writer in (waiting := self._waiting[writer.story.digest]):
                waiting.remove(writer)
            if len(writer.conversation) > 1:
                writer.conversation.pop()

    def _serve(self, writer: PlacedCall, last: PlacedCall | None) -> None:
        if writer.serves:
            writer.serves.unsent = ()
        writer.serves = last
        if last:
            last.unsent = results_shown(writer, last) or last.unsent

    def _remember(self, step: PlacedCall, keys: list[Hashable]) -> None:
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

    def _predecessor(self, step: PlacedCall) -> PlacedCall | None:
        story = step.story
        if self._last and self._last.call.view_missing:
            return self._last
        twin = self._told.get(story.digest)
        if lacks_history(step.call):  # beside any earlier view, its own would look like a loss
            repeats = twin and twin.call.unrecorded == step.call.unrecorded and _is_retry(twin, step)
            return twin if repeats else None
        latest = self._latest.get(story.opening)
        rerun = twin and self._rerun(twin)
        if twin and (twin.call.error or (twin is latest and not rerun)) and _is_retry(twin, step):
            return self._continue(twin) if twin.call.error else twin
        if twin and not (story.begun or story.compacted):
            return self._handed_over(step) or self._trimmed(step)
        if rerun:
            return self._continue(rerun)
        return self._by_history(step, twin) or self._handed_over(step) or self._summarised(step) or self._trimmed(step)

    def _by_history(self, step: PlacedCall, twin: PlacedCall | None) -> PlacedCall | None:
        """The step to which the messages in view lead."""
        continued, branched = self._beginnings(step)
        source = self._source(step, continued.story.size if continued else 0)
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
        for earlier in (self._latest.get(step.story.opening), self._last):
            if earlier and (calls := earlier.conversation[-1].call.tool_calls):
                last = earlier.conversation[-1]
                another = (last.story.system, last.tools) != (step.story.system, step.tools)
                if another and any(_HANDOFF.search(call.name) for call in calls):
                    return last
        return None

    def _trimmed(self, step: PlacedCall) -> PlacedCall | None:
        """The same agent's conversation, of which a trim has left at most the question."""
        story = step.story
        last = next(iter(self._recent(step)), None)
        if not last or story.begun:
            return None
        if not story.size:
            return last if last.story.size or last.follows is not None else None
        if last is self._last and last.call.tool_calls and last.story.digest == story.digest and not last.story.begun:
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

    def _source(self, step: PlacedCall, beyond: int) -> PlacedCall | None:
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
        waiting = self._waiting[earlier.story.digest]
        if earlier in waiting:
            waiting.remove(earlier)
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
        recent = self._recent(step)
        if not step.story.compacted:
            recent = [other for other in recent if other.story.begun and other.story.size >= step.story.size]
            if not recent or not has_summary_heading(step.call.view):
                return None
        return max(
            recent, key=lambda other: (other.story.opening == step.story.opening, other.unfinished), default=None
        )


def _may_be_summary_call(step: PlacedCall) -> bool:
    """Whether it stands alone, with no tools but one that gives a summary its form."""
    alone = step.purpose == "step" and len(step.conversation) == 1
    return alone and (not step.tools or (len(step.tools) == 1 and asks_for_summary(step)))


def _same_agent(last: PlacedCall, step: PlacedCall) -> bool:
    """The last step may be a summary call that is not yet known as one."""
    return any(earlier.resembles(step) for earlier in last.conversation[-2:])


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
