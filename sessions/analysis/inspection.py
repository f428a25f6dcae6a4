"""A session with everything that can be worked out about it. Each result is computed when first asked for, and kept.

Indexes count the session's calls, from 0. Positions count the calls of one thread.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, TypeVarTuple

from msgspec.structs import replace

from sessions.analysis.items import TrackedItem, TrackedItems
from sessions.analysis.totals import Totals, add_up
from sessions.analysis.transcript import ToolUse, Transcript
from sessions.analysis.unseen import UnseenLoss, unseen_losses
from sessions.analysis.visibility import ViewCounts, Visibility
from sessions.analysis.watch import Watched, watch
from sessions.formats.threads.naming import MAIN
from sessions.harnesses import Harness
from sessions.harnesses.recognition import harness_of
from sessions.metering.figures import Figures
from sessions.metering.meter import Meter
from sessions.model import Session, Thread

if TYPE_CHECKING:
    from sessions.analysis.outcomes import Outcomes

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


def once(compute: Callable[[Inspection, *Arguments], T]) -> Callable[[Inspection, *Arguments], T]:
    """Has the inspection keep what a method or function gives for it, such as for each thread or each phrase."""
    return lambda inspection, *arguments: inspection.kept(compute, *arguments)


class Inspection:
    """A recording. A `Simulation` of it answers all the same questions."""

    def __init__(self, session: Session, meter: Meter | None = None) -> None:
        self.session = session
        meter = meter or Meter()
        self.meter = meter.for_simulation() if self.simulated else meter.for_recording(session)
        self._kept: dict[Hashable, Any] = {}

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
        return MAIN if MAIN in threads else max(threads, key=lambda name: len(threads[name].calls), default="")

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
    def _positions(self) -> list[int]:
        return self.by_index(lambda thread: range(len(thread.calls)))

    def by_index(self, by_position: Callable[[Thread], Iterable[T]]) -> list[T]:
        """What a function gives for the calls of each thread, in the order of the session's calls."""
        threads = {name: iter(by_position(thread)) for name, thread in self.session.threads.items()}
        return [next(threads[call.thread]) for call in self.session.calls]

    @once
    def transcript(self, thread: str) -> Transcript:
        """Always the recording's."""
        if self.simulated:
            return self.recorded.transcript(thread)
        return Transcript(self.session.threads[thread], self._failed_calls)

    @cached_property
    def _failed_calls(self) -> set[str]:
        return {id for id, run in self.session.script.tool_runs.items() if run.failed}

    @once
    def items(self, thread: str) -> TrackedItems:
        """The same objects for a recording and its simulations."""
        return self.recorded.items(thread) if self.simulated else TrackedItems(self.transcript(thread))

    @once
    def visibility(self, thread: str) -> Visibility:
        return Visibility(self.transcript(thread), self.items(thread), self.session.threads[thread].calls)

    def view_count(self, index: int) -> ViewCounts:
        return self._view_counts[index]

    @cached_property
    def _view_counts(self) -> list[ViewCounts]:
        """Where the file marks every compaction, no other loss is one."""
        counts = self.by_index(lambda thread: self.visibility(thread.name).view_counts)
        for index, call in enumerate(self.session.calls if self.session.compactions is not None else ()):
            if counts[index].compaction and not call.compaction:
                counts[index] = replace(counts[index], compaction=False)
        return counts

    def asked(self, index: int) -> list[ToolUse]:
        """The tool calls of this call's reply."""
        return self.recorded._asked[index]

    @cached_property
    def _asked(self) -> list[list[ToolUse]]:
        return self.by_index(lambda thread: [at_call.asked for at_call in self.transcript(thread.name).at_calls])

    @cached_property
    def tools_called(self) -> Counter[str]:
        """How often the model called each tool."""
        if self.simulated:
            return self.recorded.tools_called
        return Counter(use.call.name for name in self.step_threads for use in self.transcript(name).tool_uses)

    @cached_property
    def outcomes(self) -> Outcomes:
        from sessions.analysis.outcomes import Outcomes  # only now, since its patterns are slow to compile

        return self.recorded.outcomes if self.simulated else Outcomes(self.harness)

    @cached_property
    def missed(self) -> dict[ToolUse, TrackedItem]:
        """For each tool call that fetched again what the recording had cut or dropped, that earlier result."""
        from sessions.analysis.rereads import RereadSearch

        if self.simulated:
            return self.recorded.missed
        return {use: earlier for name in self.step_threads for use, earlier in RereadSearch(self, name)}

    @cached_property
    def rereads(self) -> dict[ToolUse, int]:
        """For each tool call of `missed`, the index of the call that asked for it."""
        if self.simulated:
            return self.recorded.rereads
        return {use: index for index, asked in enumerate(self._asked) for use in asked if use in self.missed}

    def fetches_again(self, index: int) -> bool:
        """Whether this call's reply asks for one of the `rereads`."""
        return any(use in self.rereads for use in self.asked(index))

    @cached_property
    def unseen_losses(self) -> dict[int, UnseenLoss]:
        """By index, the calls whose reported input shows that the model got less than the trace holds."""
        threads = self.step_threads.values()
        return {thread.indexes[at]: loss for thread in threads for at, loss in self._losses(thread.name).items()}

    @once
    def _losses(self, thread: str) -> dict[int, UnseenLoss]:
        calls = self.session.threads[thread].calls
        return unseen_losses(calls, self.visibility(thread).changes, self.meter, self.session.exact)

    @once
    def watch(self, phrase: str) -> list[Watched]:
        """The state of a phrase, or of "re:PATTERN", at every call."""
        return self.by_index(lambda own: watch(phrase, self.visibility(own.name), own.calls, self._losses(own.name)))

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
        tool_calls = sum(map(len, self.recorded._asked))
        return replace(
            add_up(self.session, self.figures),
            compactions=self.compactions,
            tool_calls=tool_calls,
            tool_runs=tool_calls - len(self.reused),
        )

    @property
    def compactions(self) -> int:
        if self.session.compactions is not None:
            return self.session.compactions
        return sum(counts.compaction for counts in self._view_counts)

    @cached_property
    def reused(self) -> list[ToolUse]:
        """The tool calls that were answered without running the tool."""
        runs = self.session.script.tool_runs
        return [use for asked in self._asked for use in asked if use.call.id in runs and runs[use.call.id].reused]

    def kept(self, compute: Callable[[Inspection, *Arguments], T], *arguments: *Arguments) -> T:
        """What `compute` gives for this inspection, worked out once. The layers above keep their results so."""
        key = compute, arguments
        if key not in self._kept:
            self._kept[key] = compute(self, *arguments)
        result: T = self._kept[key]
        return result


def _is_subagent(thread: Thread) -> bool:
    return bool(thread.calls[0].parent) or thread.name.startswith("subagent")
