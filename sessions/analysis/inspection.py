"""A session with everything that can be worked out about it. Each result is computed when first asked for, and kept.

Indexes count the session's calls, from 0. Positions count the calls of one thread.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from sessions.analysis.items import TrackedItems
from sessions.analysis.totals import Totals, add_up
from sessions.analysis.transcript import ToolUse, Transcript
from sessions.analysis.visibility import ViewCounts, Visibility
from sessions.analysis.watch import Watched, watch
from sessions.metering.figures import Figures, Source
from sessions.metering.meter import Meter
from sessions.model import Call, Session, Thread
from sessions.policies import Settings
from sessions.simulation.agreement import agreement
from sessions.simulation.detection import Detection, detect, guesses
from sessions.simulation.recorded_wording import RecordedWording
from sessions.simulation.simulator import Replay, Simulator
from sessions.words import call_numbers, counted


class Inspection:
    """A recording. `simulate` gives a `Simulation`, which answers all the same questions."""

    def __init__(self, session: Session, meter: Meter | None = None) -> None:
        self.session = session
        self.meter = meter or Meter()
        self._transcripts: dict[str, Transcript] = {}
        self._items: dict[str, TrackedItems] = {}
        self._visibilities: dict[str, Visibility] = {}
        self._watches: dict[str, list[Watched]] = {}

    @property
    def recorded(self) -> Inspection:
        """Not an attribute, which would be a cycle and leave a discarded inspection to the collector."""
        return self

    @property
    def simulated(self) -> bool:
        return self.recorded is not self

    @property
    def settings(self) -> Settings:
        return self.detected.settings

    @cached_property
    def figures(self) -> list[Figures]:
        return self.meter.measure(self.session.calls)

    @cached_property
    def main(self) -> str:
        """The name of the principal thread."""
        threads = self.session.threads
        return "main" if "main" in threads else max(threads, key=lambda name: len(threads[name].calls), default="")

    def label(self, source: Source) -> Source:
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
        return Counter(use.call.name for name in self.session.threads for use in self.transcript(name).tool_uses)

    @cached_property
    def rereads(self) -> dict[ToolUse, int]:
        """Tool calls that fetched again, unchanged, what the recording had cut or dropped; with the call that asked."""
        if self.simulated:
            return self.recorded.rereads
        return {
            use: thread.indexes[use.asked]
            for name, thread in self.session.threads.items()
            for use in self.transcript(name).tool_uses
            if use.asked is not None
            and (item := self.items(name).wanted(use))
            and self.visibility(name).at(item, use.asked).state in ("cut", "gone")
        }

    def fetches_again(self, index: int) -> bool:
        """Whether this call's reply asks for one of the `rereads`."""
        return any(use in self.rereads for use in self.asked(index))

    def watch(self, phrase: str) -> list[Watched]:
        """The state of a phrase, or of "re:PATTERN", at every call."""
        if phrase not in self._watches:
            states: list[Watched] = ["not yet"] * len(self.session.calls)
            for thread in self.session.threads.values():
                own = watch(phrase, self.visibility(thread.name), thread.calls)
                for index, state in zip(thread.indexes, own, strict=True):
                    states[index] = state
            self._watches[phrase] = states
        return self._watches[phrase]

    def lost(self, phrase: str) -> list[int]:
        """The calls at which a watched phrase was cut or gone."""
        return [index for index, state in enumerate(self.watch(phrase)) if state in ("cut", "gone")]

    @cached_property
    def answer(self) -> str | None:
        """The final reply's text; `None` if the run ended without one."""
        if not self.session.calls:
            return None
        last = self.session.threads[self.main].calls[-1]
        return None if last.tool_calls or last.error else "\n".join(filter(None, (m.text for m in last.reply))) or None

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

    @cached_property
    def learned(self) -> RecordedWording:
        learned = RecordedWording()
        for name in self.session.threads:
            learned.study(self.recorded.visibility(name), self.items(name))
        return learned

    @cached_property
    def detected(self) -> Detection:
        """The settings of the recording."""
        if self.simulated:
            return self.recorded.detected
        return detect(self._guesses(), self._matching, len(self.session.calls))

    @cached_property
    def noted(self) -> Settings | None:
        """The settings that our own agent wrote into the trace, if this version understands them."""
        try:
            return Settings(**self.session.script.settings) if self.session.script.settings else None
        except (TypeError, ValueError):
            return None

    def _guesses(self) -> Iterator[Settings]:
        if self.noted:
            yield self.noted
        compacted = [name for name in self.session.threads if self.transcript(name).compacted]
        if self.session.calls:
            name = self.main if self.main in compacted or not compacted else compacted[0]
            yield from guesses(self.transcript(name), self.visibility(name), self.learned)
        else:
            yield Settings()

    def _matching(self, settings: Settings) -> int:
        replays = Simulation(self, settings).replays
        threads = self.session.threads.items()
        return sum(n is None for name, thread in threads for n in agreement(thread.calls, replays[name].calls))

    def simulate(self, settings: Settings | Mapping[str, Any]) -> Simulation:
        """The run under these settings, or under the recorded ones with these changes."""
        recorded = self.recorded
        return Simulation(recorded, settings if isinstance(settings, Settings) else recorded.settings.changed(settings))


class Simulation(Inspection):
    """The same calls and replies, with each request built again under other settings."""

    def __init__(self, recorded: Inspection, settings: Settings) -> None:
        self._recorded, self._settings, self.meter = recorded, settings, recorded.meter
        self.replays: dict[str, Replay] = {name: self._replay(name) for name in recorded.session.threads}
        calls: dict[int, Call] = {}
        for name, thread in recorded.session.threads.items():
            calls.update(zip(thread.indexes, self.replays[name].calls, strict=True))
        session = replace(
            recorded.session,
            calls=tuple(calls[index] for index in range(len(calls))),
            usage=None,
            compactions=recorded.session.compactions if settings.policy == "recorded" else None,
        )
        super().__init__(session, recorded.meter)

    @property
    def recorded(self) -> Inspection:
        return self._recorded

    def _replay(self, thread: str, skip: frozenset[int] = frozenset()) -> Replay:
        recorded, settings = self.recorded, self._settings
        as_noted = settings == recorded.noted
        return Simulator(recorded.transcript(thread), settings, recorded.learned, self.meter, as_noted).run(skip)

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def flags(self) -> list[str]:
        """The command-line words that ask for this simulation."""
        return self.settings.flags(self.recorded.settings)

    @cached_property
    def reused(self) -> list[ToolUse]:
        return [use for replay in self.replays.values() for use in replay.reused]

    @cached_property
    def stale(self) -> list[ToolUse]:
        """Reused results that differ from what the tool really returned."""
        return [use for replay in self.replays.values() for use in replay.stale]

    @cached_property
    def needless(self) -> frozenset[int]:
        """Calls that only fetched again what these settings would have kept in full view."""

        def in_view(use: ToolUse, index: int) -> bool:
            thread, position = self.locate(index)
            item = self.items(thread.name).wanted(use) if use in self.rereads else None
            return item is not None and self.visibility(thread.name).at(item, position).state == "whole"

        return frozenset(i for i in set(self.rereads.values()) if all(in_view(use, i) for use in self.asked(i)))

    @cached_property
    def totals_without_needless(self) -> Totals:
        """The totals if the needless calls, and the results that they fetched, had never been.

        A thread's last call stays even so, since some call has to read the last results and answer.
        """
        if not self.needless:
            return self.totals
        calls: dict[int, Call] = {}
        reused = 0
        for name, thread in self.session.threads.items():
            skip = frozenset(n for n, index in enumerate(thread.indexes[:-1]) if index in self.needless)
            replay = self._replay(name, skip) if skip else self.replays[name]
            calls.update(zip((i for n, i in enumerate(thread.indexes) if n not in skip), replay.calls, strict=True))
            reused += sum(thread.indexes[use.asked or 0] not in self.needless for use in replay.reused)
        session = replace(self.session, calls=tuple(calls[index] for index in sorted(calls)))
        tool_calls = sum(len(self.asked(index)) for index in calls if index not in self.needless)
        return add_up(
            session, self.meter.measure(session.calls), self.totals.compactions, tool_calls, tool_calls - reused
        )

    @cached_property
    def caveats(self) -> list[str]:
        """Where this simulation falls short of its settings, as when the trace never held some text."""
        caveats, settings, learned = [], self.settings, self.recorded.learned
        threads = self.session.threads.values() if settings.policy != "recorded" else ()
        if gaps := [thread.indexes[position] for thread in threads for position in self.transcript(thread.name).gaps]:
            caveats.append(f"The trace never held the results asked for at {call_numbers(gaps)}; they are left out.")
        if any(message.generated for thread in threads for message in self.transcript(thread.name).at_calls[0].history):
            caveats.append("The trace begins already compacted, so what came before stays as the recording has it.")
        if learned.cap is not None and (settings.max_result_chars or learned.cap + 1) > learned.cap:
            caveats.append(f"Results were cut to {learned.cap:,} characters on arrival; the trace never held the rest.")
        if unrun := len(set(self.recorded.reused) - set(self.reused)):
            caveats.append(f"{counted(unrun, 'tool call')} reused an earlier result; what a run would give is unknown.")
        for pattern in (*settings.reused, *dict(settings.tool_caps)):
            if not any(fnmatchcase(tool, pattern) for tool in self.tools_called):
                caveats.append(f"This run called no tool named {pattern}, so that setting does nothing.")
        if settings.policy == "summarize" and settings != self.recorded.noted:
            caveats.append("No model runs offline: each summary is a placeholder, and whatever it covers is at risk.")
        return caveats
