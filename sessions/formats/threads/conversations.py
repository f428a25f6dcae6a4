"""Groups calls into conversations from their content alone, and sets aside those that write a summary."""

from __future__ import annotations

from msgspec.structs import replace

from sessions.formats.threads.purposes import asks_for_summary, stated_purpose
from sessions.formats.threads.story import PlacedCall, Story, keys_of
from sessions.formats.threads.succession import Succession
from sessions.formats.threads.summaries import Summaries, results_shown
from sessions.model import Call, View


class Conversations:
    """`add` calls in order; each step's `conversation` is the best grouping so far."""

    def __init__(self) -> None:
        self.steps: list[PlacedCall] = []
        self._succession = Succession()
        self._summaries = Summaries()
        self._stories: dict[View, Story] = {}
        self._tools: dict[object, frozenset[str]] = {}

    def add(self, call: Call) -> PlacedCall:
        if call.view_missing and self._succession.last:
            return self._succession.last
        step = self._step(call)
        step.purpose = "summary" if self._summaries.is_asked_for(step) else stated_purpose(step)
        if step.purpose == "step":
            before = self._after_summary(step)
            step = self._step(call, marked=True)
            self._succession.join(step, before or self._succession.predecessor(step))
            self.answer(step, step.call)
        else:
            step.conversation.append(step)
        if step.purpose == "summary":
            source = self._succession.source(step, 0) or self._succession.last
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
            self._succession.remember(step, [*step.said])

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

    def _after_summary(self, step: PlacedCall) -> PlacedCall | None:
        """The step from which this one carries on with a summary. The calls that wrote that are set aside."""
        source = self._succession.source(step, 0)
        if source and (source.tools or len(source.conversation) > 1):
            lasts = [source.conversation[-1]]  # what is left of the history shows which conversation it is
        else:
            lasts = self._succession.recent(step)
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
            self._succession.stop_waiting(writer)
            if len(writer.conversation) > 1:
                writer.conversation.pop()

    def _serve(self, writer: PlacedCall, last: PlacedCall | None) -> None:
        if writer.serves:
            writer.serves.unsent = ()
        writer.serves = last
        if last:
            last.unsent = results_shown(writer, last) or last.unsent


def _may_be_summary_call(step: PlacedCall) -> bool:
    """Whether it stands alone, with no tools but one that gives a summary its form."""
    alone = step.purpose == "step" and len(step.conversation) == 1
    return alone and (not step.tools or (len(step.tools) == 1 and asks_for_summary(step)))


def _same_agent(last: PlacedCall, step: PlacedCall) -> bool:
    """The last step may be a summary call that is not yet known as one."""
    return any(earlier.resembles(step) for earlier in last.conversation[-2:])
