"""A session with everything that can be worked out about it. Each result is computed when first asked for, and kept.

Indexes count the session's calls, from 0. Positions count the calls of one thread.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar, cast

from sessions.analysis.items import TrackedItem, TrackedItems
from sessions.analysis.outcomes import Outcomes
from sessions.analysis.rereads import RereadSearch
from sessions.analysis.totals import Totals, add_up
from sessions.analysis.transcript import ToolUse, Transcript
from sessions.analysis.unseen import UnseenLoss, unseen_losses
from sessions.analysis.visibility import ViewCounts, Visibility
from sessions.analysis.watch import Watched, watch
from sessions.harnesses import Harness
from sessions.harnesses.recognition import harness_of
from sessions.metering.figures import Figures, FigureSource
from sessions.metering.meter import Meter
from sessions.model import Session, Thread

T = TypeVar("T")


class Inspection:
    """A recording. A `Simulation` of it answers all the same questions."""

    def __init__(self, session: Session, meter: Meter | None = None) -> None:
        self.session = session
        meter = meter or Meter()
        self.meter = meter.for_simulation() if self.simulated else meter.for_recording(session)
        self._transcripts: dict[str, Transcript] = {}
        self._items: dict[str, TrackedItems] = {}
        self._visibilities: dict[str, Visibility] = {}
        self._watches: dict[str, list[Watched]] = {}
        self._unseen: dict[str, dict[int, UnseenLoss]] = {}
        self._kept: dict[object, object] = {}

    @property
    def recorded(self) -> Inspection:
        """Not an attribute, which would be a cycle and leave a discarded inspection to the collector."""
        return self

    @property
    def simulated(self) -> bool:
        return self.recorded is not self

    @cached_property
    def harness(self) -> Harness:
        return self.recorded.harness if self.simulated else harness_of(self.session)

    @cached_property
    def figures(self) -> list[Figures]:
        return self.meter.measure(self.session.calls)

    @cached_property
    def main(self) -> str:
        """The name of the principal thread."""
        threads = self.session.threads
        return "main" if "main" in threads else max(threads, key=lambda name: len(threads[name].calls), default="")

    @cached_property
    def step_threads(self) -> dict[str, Thread]:
        """The threads of agents and subagents. A summary or side call may hold a copy of their history."""
        return {name: thread for name, thread in self.session.threads.items() if thread.calls[0].purpose == "step"}

    @cached_property
    def last_step(self) -> int | None:
        """The index of the call that ended the run: the last that is no summary, side call or subagent's."""
        ends = [thread.indexes[-1] for thread in self.step_threads.values() if not _is_subagent(thread)]
        if not ends and self.session.calls:
            return self.session.threads[self.main].indexes[-1]
        return max(ends, default=None)

    def label(self, source: FigureSource) -> FigureSource:
        """What to call a figure. What the stand-in model reports, it has only counted."""
        return "counted" if self.session.script.stand_in and source == "reported" else source

    def input_tokens(self, index: int) -> int | None:
        """A call's input; `None` if the trace has neither its messages nor its usage."""
        figures = self.figures[index]
        return None if figures.input_unknown else figures.input_tokens

    def cached_tokens(self, index: int) -> int | None:
        """A call's cache reads; `None` where it reported usage without them, or nothing is known of its input."""
        usage, figures = self.session.calls[index].usage, self.figures[index]
        unreported = usage and usage.cache_read_tokens is None and not figures.cache_read_tokens
        return None if unreported or figures.input_unknown else figures.cache_read_tokens

    def locate(self, index: int) -> tuple[Thread, int]:
        """A call's thread, and its position there."""
        return self.session.threads[self.session.calls[index].thread], self._positions[index]

    @cached_property
    def _positions(self) -> dict[int, int]:
        return {index: n for thread in self.session.threads.values() for n, index in enumerate(thread.indexes)}

    def transcript(self, thread: str) -> Transcript:
        """Always the recording's."""
        kept = self.recorded._transcripts
        if thread not in kept:
            kept[thread] = Transcript(self.recorded.session.threads[thread], self.session.script.tool_runs)
        return kept[thread]

    def items(self, thread: str) -> TrackedItems:
        """The same objects for a recording and its simulations."""
        kept = self.recorded._items
        if thread not in kept:
            kept[thread] = TrackedItems(self.transcript(thread))
        return kept[thread]

    def visibility(self, thread: str) -> Visibility:
        if thread not in self._visibilities:
            calls = self.session.threads[thread].calls
            self._visibilities[thread] = Visibility(self.transcript(thread), self.items(thread), calls)
        return self._visibilities[thread]

    def view_count(self, index: int) -> ViewCounts:
        thread, position = self.locate(index)
        counts = self.visibility(thread.name).view_counts[position]
        if self._marks_compactions and counts.compaction and not self.session.calls[index].compaction:
            return counts._replace(compaction=False)
        return counts

    @property
    def _marks_compactions(self) -> bool:
        return self.session.compactions is not None

    def asked(self, index: int) -> list[ToolUse]:
        """The tool calls of this call's reply."""
        thread, position = self.locate(index)
        return self.transcript(thread.name).at_calls[position].asked

    @cached_property
    def tools_called(self) -> Counter[str]:
        """How often the model called each tool."""
        if self.simulated:
            return self.recorded.tools_called
        return Counter(use.call.name for name in self.step_threads for use in self.transcript(name).tool_uses)

    @cached_property
    def outcomes(self) -> Outcomes:
        return self.recorded.outcomes if self.simulated else Outcomes(self.harness)

    @cached_property
    def missed(self) -> dict[ToolUse, TrackedItem]:
        """For each tool call that fetched again what the recording had cut or dropped, that earlier result."""
        if self.simulated:
            return self.recorded.missed
        return {
            use: earlier
            for name in self.step_threads
            for use, earlier in RereadSearch(
                self.transcript(name), self.items(name), self.visibility(name), self.outcomes
            )
        }

    @cached_property
    def rereads(self) -> dict[ToolUse, int]:
        """For each tool call of `missed`, the index of the call that asked for it."""
        if self.simulated:
            return self.recorded.rereads
        indexes = range(len(self.session.calls)) if self.missed else ()
        return {use: index for index in indexes for use in self.asked(index) if use in self.missed}

    def fetches_again(self, index: int) -> bool:
        """Whether this call's reply asks for one of the `rereads`."""
        return any(use in self.rereads for use in self.asked(index))

    @cached_property
    def unseen_losses(self) -> dict[int, UnseenLoss]:
        """By index, the calls whose reported input shows that the model got less than the trace holds."""
        threads = self.step_threads.values()
        return {thread.indexes[at]: loss for thread in threads for at, loss in self._losses(thread).items()}

    def _losses(self, thread: Thread) -> dict[int, UnseenLoss]:
        if thread.name not in self._unseen:
            changes = self.visibility(thread.name).changes
            self._unseen[thread.name] = unseen_losses(thread.calls, changes, self.meter, self.session.exact)
        return self._unseen[thread.name]

    def watch(self, phrase: str) -> list[Watched]:
        """The state of a phrase, or of "re:PATTERN", at every call."""
        if phrase not in self._watches:
            states: list[Watched] = ["not yet"] * len(self.session.calls)
            for thread in self.session.threads.values():
                own = watch(phrase, self.visibility(thread.name), thread.calls, self._losses(thread))
                for index, state in zip(thread.indexes, own, strict=True):
                    states[index] = state
            self._watches[phrase] = states
        return self._watches[phrase]

    def lost(self, phrase: str) -> list[int]:
        """The calls at which a watched phrase was cut or gone, or cannot be shown to have reached the model."""
        return [index for index, state in enumerate(self.watch(phrase)) if state in ("unsure", "cut", "gone")]

    @cached_property
    def answer(self) -> str | None:
        """The final reply's text; `None` if the run ended without one."""
        if self.last_step is None or self.session.stopped_by:
            return None
        last = self.session.calls[self.last_step]
        if last.tool_calls or last.error or last.stop:
            return None
        return "\n".join(message.text for message in last.reply if message.text) or None

    @cached_property
    def totals(self) -> Totals:
        session, indexes = self.session, range(len(self.session.calls))
        compactions = session.compactions
        if compactions is None:
            compactions = sum(self.view_count(index).compaction for index in indexes)
        tool_calls = sum(len(self.asked(index)) for index in indexes)
        return add_up(session, self.figures, compactions, tool_calls, tool_calls - len(self.reused))

    @cached_property
    def reused(self) -> list[ToolUse]:
        """The tool calls that were answered without running the tool."""
        runs = self.session.script.tool_runs
        tool_uses = (use for index in range(len(self.session.calls)) for use in self.asked(index)) if runs else ()
        return [use for use in tool_uses if use.call.id in runs and runs[use.call.id].reused]

    def kept(self, compute: Callable[[Inspection], T]) -> T:
        """What `compute` gives for this inspection, worked out once. The layers above keep their results so."""
        if compute not in self._kept:
            self._kept[compute] = compute(self)
        return cast("T", self._kept[compute])


def _is_subagent(thread: Thread) -> bool:
    return bool(thread.calls[0].parent) or thread.name.startswith("subagent")
