"""Send a thread's history through a policy again, holding the model's actions fixed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from msgspec.structs import replace

from sessions.analysis.inspection import Inspection
from sessions.analysis.transcript import HistoryAtCall, ToolUse, Transcript
from sessions.chain import EMPTY, LEAST_SPLICED, Spliced
from sessions.metering.meter import Meter
from sessions.model import Call, Message, ToolResult, View
from sessions.policies.clues import Wordings
from sessions.policies.compactor import RequestBuilder, Setup, ViewEditor, with_results
from sessions.policies.mechanisms.caps import capped, earlier_cap
from sessions.policies.own import RECORDED
from sessions.policies.reuse import Reuse
from sessions.policies.settings import REUSE, TOOL_KNOBS, Settings
from sessions.policies.wording import Wording
from sessions.simulation.surroundings import RecordedSurroundings, named_harness


@dataclass(eq=False)
class Replay:
    """One thread under other settings. Positions count its calls."""

    calls: list[Call] = field(default_factory=list)
    reused: list[ToolUse] = field(default_factory=list)
    """Tool calls answered without a run."""
    stale: list[ToolUse] = field(default_factory=list)
    """Those of them that got an earlier result where the recording got a different one."""
    needless: set[int] = field(default_factory=set)
    """The positions of the calls that only fetched again what was in full view, if those were left out."""
    kept_summaries: set[int] = field(default_factory=set)
    """The positions at which the recording brought in a summary that is sent here too."""


class Simulator:
    def __init__(
        self,
        recorded: Inspection,
        thread: str,
        settings: Settings,
        meter: Meter,
        wordings: Wordings,
        straight: bool = False,
    ) -> None:
        """`straight`: leave each needless re-read out of the history, so that later calls cannot lean on it."""
        self.replay = Replay()
        self._recorded = recorded
        self._thread = thread
        self._settings = settings
        self._straight = straight
        self._as_recorded = settings.description is RECORDED
        self._wording = Wording(**wordings.sentences)
        self._arrivals = _Arrivals(settings, self._wording, wordings.cap)
        rewrites = straight or any(settings[knob] for knob in TOOL_KNOBS)
        self._rewritten = ViewEditor(self._arrivals) if rewrites else _same
        self._around = RecordedSurroundings(recorded, thread, settings, meter, self._rewritten)
        self._prompts: Mapping[Message, Message] = {}
        ceiling = named_harness(recorded).ceiling
        self._ceiling = ceiling and RequestBuilder(Setup(Settings(ceiling)))
        self._reworded = _same
        self._openings: dict[View, tuple[View, bool]] = {}

    def run(self) -> Replay:
        self.replay.calls = list(self.calls())
        self.replay.kept_summaries = self._around.kept_summaries
        return self.replay

    def calls(self) -> Iterator[Call]:
        transcript, around = self._recorded.transcript(self._thread), self._around
        builder = RequestBuilder(Setup(self._settings, around, self._wording))
        reuse = Reuse(self._settings, around.most_results)
        last = len(transcript.at_calls) - 1
        for position, (call, at_call) in enumerate(zip(transcript.thread.calls, transcript.at_calls, strict=True)):
            around.move_to(position)
            self._arrivals.skipping = position - 1 in self.replay.needless
            if call.view_missing:
                yield replace(call, usage=None, recorded=call)
                continue
            history = self._rewritten(call.view if self._as_recorded else at_call.history)
            if self._ceiling and not self._as_recorded:
                history = self._ceiling.view(history)
            view = builder.view(history)
            if self._straight and self._needless(at_call.asked, view):
                self.replay.needless.add(position)
            # The last call stays even if it is needless, since some call has to read the last results and answer.
            made = position not in self.replay.needless or position == last
            yield around.simulated(self._with_prompts(view, at_call), made)
            if self._settings[REUSE] and position not in self.replay.needless:
                if any(message.from_user for message in at_call.new):
                    reuse = Reuse(self._settings, around.most_results)
                compacted = len(call.view) < len(at_call.history) if self._as_recorded else builder.compacts(history)
                self._answer(at_call.asked, reuse, compacted)

    def _with_prompts(self, view: View, at_call: HistoryAtCall) -> View:
        """With each system prompt as it was worded at this call."""
        if self._as_recorded or not at_call.prompts:
            return view
        front, base = view.halves
        opening = view.fold(self._openings, (EMPTY, True), _opening_plus)[0]
        if front.size <= opening.size < view.size - LEAST_SPLICED and at_call.prompts.keys() <= set(opening):
            return Spliced(EMPTY.plus(at_call.prompts.get(message, message) for message in opening), base)
        if at_call.prompts is not self._prompts:
            prompts = self._prompts = at_call.prompts
            self._reworded = ViewEditor(lambda message: prompts.get(message, message))
        return self._reworded(view)

    def _needless(self, asked: Sequence[ToolUse], view: View) -> bool:
        wanted = [self._recorded.missed.get(use) for use in asked]
        return bool(wanted) and all(item and _holds(view, item.text) for item in wanted)

    def _answer(self, step: Sequence[ToolUse], reuse: Reuse, compacted: bool) -> None:
        earlier = [reuse.earlier(use.call) if compacted else None for use in step]
        for use, old in zip(step, earlier, strict=True):
            if old:
                reuse.remember(use.call, old)
                self.replay.reused.append(use)
                if use.result and use.result.text != old.text:
                    self.replay.stale.append(use)
                    self._arrivals.stale[use.result] = old.text
            elif use.result:
                reuse.remember(use.call, use.result)


class _Arrivals:
    """Gives each message as it joins a simulated history, or `None` if it is left out."""

    def __init__(self, settings: Settings, wording: Wording, recorded_cap: int | None) -> None:
        self._settings = settings
        self._wording = wording
        self._recorded_cap = recorded_cap
        self.stale: dict[ToolResult, str] = {}
        """The earlier text that a reused result has in place of its own."""
        self.skipping = False
        """The step that is joining the history was begun by a needless call."""

    def __call__(self, message: Message) -> Message | None:
        if self.skipping and message.role in ("assistant", "tool"):
            return None
        return with_results(message, self._arriving) if message.role == "tool" else message

    def _arriving(self, result: ToolResult) -> ToolResult:
        if result in self.stale:
            result = ToolResult(result.id, result.name, self.stale[result])
        if self._recorded_cap and len(result.text) > self._recorded_cap and not earlier_cap(result.text):
            return result  # the recording spared it, so it is a failure that the wire does not mark
        return capped(result, self._settings, self._wording)


def _opening_plus(state: tuple[View, bool], message: Message) -> tuple[View, bool]:
    """The system messages with which a view opens, and whether nothing else has come yet."""
    opening, is_open = state
    return (opening.plus([message]), True) if is_open and message.role == "system" else (opening, False)


def holes(transcript: Transcript) -> list[int]:
    """The positions of the calls that asked for a result which compaction took before any call was sent it."""
    partial = (
        position
        for position, (at_call, following) in enumerate(pairwise(transcript.at_calls if transcript.compacted else ()))
        if not following.branched and {use.result is None for use in at_call.asked} == {True, False}
    )
    return sorted({*transcript.gaps, *partial})


def _same(view: View) -> View:
    return view


def _holds(view: View, text: str) -> bool:
    """Whether a result stands whole in a view, as a result or inside what compaction wrote."""
    for message in reversed(view):
        if any(result.text == text for result in message.results) or (message.generated and text in message.text):
            return True
    return False
