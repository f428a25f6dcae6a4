"""A run under other settings."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from sessions.analysis.inspection import Inspection
from sessions.analysis.totals import Totals, add_up
from sessions.analysis.transcript import ToolUse
from sessions.model import Call
from sessions.policies import Settings
from sessions.simulation.agreement import agreement
from sessions.simulation.detection import Detection, detect, guesses
from sessions.simulation.recorded_wording import RecordedWording
from sessions.simulation.simulator import Replay, Simulator
from sessions.words import call_numbers, counted


def recorded_wording(run: Inspection) -> RecordedWording:
    learned = RecordedWording()
    for name in run.session.threads:
        learned.study(run.visibility(name), run.items(name))
    return learned


def detected(run: Inspection) -> Detection:
    return run.recorded.kept(_detect)


def _detect(run: Inspection) -> Detection:
    def matching(settings: Settings) -> int:
        replays = Simulation(run, settings).replays
        threads = run.session.threads.items()
        return sum(n is None for name, thread in threads for n in agreement(thread.calls, replays[name].calls))

    return detect(_guesses(run), matching, len(run.session.calls))


def noted_settings(run: Inspection) -> Settings | None:
    try:
        return Settings(**run.session.script.settings) if run.session.script.settings else None
    except (TypeError, ValueError):
        return None


def _guesses(run: Inspection) -> Iterator[Settings]:
    if noted := noted_settings(run):
        yield noted
    compacted = [name for name in run.session.threads if run.transcript(name).compacted]
    if run.session.calls:
        name = run.main if run.main in compacted or not compacted else compacted[0]
        yield from guesses(run.transcript(name), run.visibility(name), run.kept(recorded_wording))
    else:
        yield Settings()


def settings_of(run: Inspection) -> Settings:
    return run.settings if isinstance(run, Simulation) else detected(run).settings


def simulate(run: Inspection, settings: Settings | Mapping[str, Any]) -> Simulation:
    """The run under these settings, or under the recorded ones with these changes."""
    recorded = run.recorded
    return Simulation(recorded, settings if isinstance(settings, Settings) else settings_of(recorded).changed(settings))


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
        as_noted = settings == noted_settings(recorded)
        return Simulator(
            recorded.transcript(thread), settings, recorded.kept(recorded_wording), self.meter, as_noted
        ).run(skip)

    @property
    def settings(self) -> Settings:
        return self._settings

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
        caveats, settings, learned = [], self.settings, self.recorded.kept(recorded_wording)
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
        if settings.policy == "summarize" and settings != noted_settings(self.recorded):
            caveats.append("No model runs offline: each summary is a placeholder, and whatever it covers is at risk.")
        return caveats
