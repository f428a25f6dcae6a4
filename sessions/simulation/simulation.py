"""A run under other settings."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from sessions.analysis.inspection import Inspection, once
from sessions.analysis.totals import Totals
from sessions.analysis.transcript import ToolUse
from sessions.errors import InputError
from sessions.model import Call, Thread
from sessions.policies.description import Policy
from sessions.policies.knobs import KEEP_FACTS
from sessions.policies.own import RECORDED
from sessions.policies.settings import MAX_RESULT_CHARS, REUSE, TOOL_CAPS, Settings
from sessions.remedy import Remedy
from sessions.simulation.agreement import first_disagreement
from sessions.simulation.detection import detected, recorded_settings
from sessions.simulation.recorded_wording import recorded_wording
from sessions.simulation.simulator import Replay, Simulator, holes
from sessions.words import call_numbers, counted


def settings_of(run: Inspection) -> Settings:
    """A simulation's settings, or those detected in a recording."""
    return run.settings if isinstance(run, Simulation) else recorded_settings(run)


def simulate(run: Inspection, settings: Settings | Mapping[str, Any]) -> Simulation:
    """The run under these settings, or under the recorded ones with these changes."""
    if isinstance(settings, Settings):
        return Simulation(run.recorded, settings)
    simulation = Simulation(run.recorded, detected(run).changed(settings))
    simulation.implied = "policy" not in settings and simulation.settings.policy != detected(run).settings.policy
    return simulation


class Simulation(Inspection):
    """The same calls and replies, with each request built again under other settings."""

    implied = False
    """The user named no policy, and this one is not the recorded one: their knobs belong to it."""

    def __init__(self, recorded: Inspection, settings: Settings, straight: bool = False) -> None:
        """`straight`: the needless re-reads are not made, and are in no later call's history."""
        self._recorded, self.settings, self._straight = recorded, settings, straight
        meter = recorded.meter.for_simulation()
        wordings = recorded.kept(recorded_wording)
        self.replays: dict[str, Replay] = {
            name: Simulator(recorded, name, settings, meter, wordings, straight).run() for name in recorded.step_threads
        }
        calls: dict[int, Call] = {}
        for name, thread in recorded.session.threads.items():
            calls.update(zip(thread.indexes, self._calls(name, thread), strict=True))
        session = replace(
            recorded.session,
            calls=tuple(calls[index] for index in range(len(calls))),
            usage=None,
            compactions=recorded.session.compactions if settings.description is RECORDED else None,
        )
        super().__init__(session, meter)

    def _calls(self, name: str, thread: Thread) -> Iterator[Call]:
        """The writing of a recorded summary gives way, unless the simulation sends that summary too."""
        if name not in self.replays:
            for index, call in zip(thread.indexes, thread.calls, strict=True):
                gives_way = call.purpose == "summary" and not self._keeps_summary(call.parent, index)
                yield replace(call, usage=None, recorded=call, not_made=gives_way)
            return
        for index, recorded, call in zip(thread.indexes, thread.calls, self.replays[name].calls, strict=True):
            if recorded.passes and not (self._keeps_summary(name, index) or self._keeps_summary(name, index + 1)):
                own = [each for each in recorded.passes if each.label != "summary"]
                call = replace(call, passes=(*own, *call.passes[len(recorded.passes) :]))
            yield call

    def _keeps_summary(self, thread: str, index: int) -> bool:
        """Whether the thread's first step from this call on is sent the summary that it was in the recording."""
        thread = thread if thread in self.replays else self.recorded.main
        if self.settings.description is RECORDED or thread not in self.replays:
            return True
        indexes = self.recorded.session.threads[thread].indexes
        position = bisect_left(indexes, index)
        if position == len(indexes):  # no call was sent it
            return self.settings.description in self.recorded.harness.policies
        return position in self.replays[thread].kept_summaries

    @property
    def recorded(self) -> Inspection:
        return self._recorded

    @property
    def flags(self) -> list[str]:
        """The command-line words that ask for this simulation."""
        return self.settings.flags(settings_of(self.recorded))

    @cached_property
    def reused(self) -> list[ToolUse]:
        return [use for replay in self.replays.values() for use in replay.reused]

    @cached_property
    def stale(self) -> list[ToolUse]:
        """Reused results that differ from what the tool really returned."""
        return [use for replay in self.replays.values() for use in replay.stale]

    @cached_property
    def _without_needless(self) -> Simulation | None:
        if self._straight or not self.recorded.rereads:
            return None
        return Simulation(self.recorded, self.settings, straight=True)

    @cached_property
    def needless(self) -> frozenset[int]:
        """Calls that only fetched again what these settings would have kept in full view without them."""
        threads, replays = self.session.threads, (self._without_needless or self).replays
        return frozenset(threads[name].indexes[n] for name, replay in replays.items() for n in replay.needless)

    @cached_property
    def totals_without_needless(self) -> Totals:
        """The totals if the needless calls, and the results that they fetched, had never been."""
        if not self.needless:
            return self.totals
        straight = self._without_needless or self
        tool_calls = sum(
            len(self.asked(index)) for index in range(len(self.session.calls)) if index not in self.needless
        )
        return replace(straight.totals, tool_calls=tool_calls, tool_runs=tool_calls - len(straight.reused))

    @cached_property
    def caveats(self) -> list[str]:
        """Where this simulation falls short of its settings, as when the trace never held some text."""
        caveats = []
        if warning := unlike_recording(self.recorded, self.settings.description):
            caveats.append(warning)
        if self.implied:
            recorded = settings_of(self.recorded).policy
            caveats.append(
                f"These settings belong to {self.settings.policy}, so it is simulated in place of {recorded}."
            )
        if self.settings.description is not RECORDED:
            caveats += self._missing_history()
        caveats += self._tool_caveats()
        if self.settings[KEEP_FACTS] and KEEP_FACTS not in self.settings.knobs and self.settings.policy != "facts":
            caveats.append(f"{self.settings.policy} has no list of facts, so --keep-facts changes nothing.")
        if self._is_barely_enough():
            caveats.append("The run never finished, so it may need more than these settings keep. `tune` leaves room.")
        if any(map(_writes_new_summary, self.session.calls)):
            caveats.append(
                "No model wrote the new summaries: each is a placeholder, and whatever it covers is at risk."
            )
        return caveats

    def _is_barely_enough(self) -> bool:
        """Whether it cures the re-reads of a run that ended in them, and yet cuts or drops results by that end."""
        last = self.recorded.last_step
        if last is None or not self.recorded.fetches_again(last) or not self.needless:
            return False
        counts = self.view_count(last)
        thread, position = self.locate(last)
        history = self.transcript(thread.name).at_calls[position].history
        return bool(counts.cut or counts.gone or len(self.session.calls[last].view) < len(history))

    def _missing_history(self) -> Iterator[str]:
        transcripts = [self.transcript(name) for name in self.replays]
        gaps = [
            each.thread.indexes[position]
            for each in transcripts
            for position in holes(each)
            if position + 1 not in self.replays[each.thread.name].kept_summaries
        ]
        if gaps:
            yield f"The trace never held some results asked for at {call_numbers(gaps)}; they are left out."
        if any(message.generated for each in transcripts for message in each.at_calls[0].history):
            yield "The trace begins already compacted, so what came before stays as the recording has it."

    def _tool_caveats(self) -> Iterator[str]:
        settings, cap = self.settings, self.recorded.kept(recorded_wording).cap
        if cap is not None and (settings[MAX_RESULT_CHARS] or cap + 1) > cap:
            yield f"Results were cut to {cap:,} characters on arrival; the trace never held the rest."
        start = settings_of(self.recorded)
        limits = [knob for knob in settings.description.knobs if Remedy.RAISE_RESULT_LIMIT in knob.remedies]
        if raised := [knob.name for knob in limits if (settings[knob] or 0) > (start[knob] or math.inf)]:
            yield f"A higher {raised[0]} cannot bring back what was cut on arrival: the trace never held it."
        if unrun := len(set(self.recorded.reused) - set(self.reused)):
            yield f"{counted(unrun, 'tool call')} reused an earlier result; what a run would give is unknown."
        for pattern in (*settings[REUSE], *dict(settings[TOOL_CAPS])):
            if not any(fnmatchcase(tool, pattern) for tool in self.tools_called):
                yield f"The run called no tool named {pattern}, so that setting changes nothing."


@once
def unlike_recording(recorded: Inspection, policy: Policy) -> str:
    """A warning, if a function may be meant as the rule that compacted the run, and is not that rule."""
    if not policy.source or not detected(recorded).compacted or detected(recorded).closest in recorded.harness.policies:
        return ""
    thread, meter = recorded.session.threads[recorded.main], recorded.meter.for_simulation()
    simulator = Simulator(recorded, thread.name, Settings(policy), meter, recorded.kept(recorded_wording))
    try:
        position = first_disagreement(thread.calls, simulator.calls())
    except InputError:  # it has a parameter without a default
        return ""
    if position is None:
        return ""
    return (
        f"With its defaults, {policy.name} does not send what the run sent at call {thread.indexes[position] + 1}, so "
        "it is not the run's own rule. It is given Chat Completions dicts, system prompt included, and not a "
        "framework's objects."
    )


def _writes_new_summary(call: Call) -> bool:
    recorded = (call.recorded or call).passes
    return any(each.label == "summary" and each not in recorded for each in call.passes)
