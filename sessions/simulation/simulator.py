"""Send a thread's history through a policy again, holding the model's actions fixed."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice

from msgspec.structs import replace

from sessions.analysis.transcript import ToolUse, Transcript
from sessions.chain import EMPTY
from sessions.metering.meter import Meter
from sessions.model import Call, Message, Pass, ToolResult, Usage, View
from sessions.policies import Policy, Settings
from sessions.policies.caps import capped, earlier_cap
from sessions.policies.compactor import with_results
from sessions.policies.reuse import Reuse
from sessions.simulation.recorded_wording import RecordedWording

PLACEHOLDER = "Placeholder: no model wrote this summary, so it holds no facts. Filler stands for its size."


@dataclass(eq=False)
class Replay:
    """One thread under other settings."""

    calls: list[Call] = field(default_factory=list)
    reused: list[ToolUse] = field(default_factory=list)
    """Tool calls answered without a run."""
    stale: list[ToolUse] = field(default_factory=list)
    """Those of them that got an earlier result where the recording got a different one."""


class _Rewriter:
    """Changes or drops the messages of a growing view, each one once."""

    def __init__(self, change: Callable[[Message], Message | None]) -> None:
        self._change = change
        self._memo: dict[View, View] = {}

    def __call__(self, view: View) -> View:
        return view.fold(self._memo, EMPTY, self._step)

    def _step(self, view: View, message: Message) -> View:
        changed = self._change(message)
        return view.plus([changed]) if changed else view


class Simulator:
    def __init__(
        self, transcript: Transcript, settings: Settings, learned: RecordedWording, meter: Meter, as_noted: bool
    ) -> None:
        """`as_noted`: these are the settings that the agent itself noted in the trace."""
        self._as_noted = as_noted
        self._transcript, self._settings, self._wording, self._meter = transcript, settings, learned.wording, meter
        self._recorded_cap = learned.cap
        self._stale: dict[ToolResult, str] = {}
        self._skipping = False  # the step that is joining the history was begun by a skipped call
        self._passes: list[Pass] = []
        self._summaries = 0
        self._call = transcript.thread.calls[0]

    def run(self, skip: Collection[int] = ()) -> Replay:
        """`skip` names calls to leave out, together with the steps that they began."""
        settings, at_calls, replay = self._settings, self._transcript.at_calls, Replay()
        as_recorded = settings.policy == "recorded"
        policy, reuse = Policy(settings, self._summarise, self._wording, self._call.envelope), Reuse(settings)
        rewrites = skip or settings.reused or settings.tool_caps or settings.max_result_chars is not None
        rewritten = _Rewriter(self._rewrite) if rewrites else None
        prompts: Mapping[Message, Message] = {}
        reworded = None

        for position, (call, at_call) in enumerate(zip(self._transcript.thread.calls, at_calls, strict=True)):
            self._call, self._passes, self._skipping = call, [], position - 1 in skip
            history = call.view if as_recorded or call.view_missing else at_call.history
            if rewritten and not call.view_missing:
                history = rewritten(history)
            if position in skip:
                continue
            view = history if call.view_missing else policy.view(history)
            if at_call.prompts is not prompts:
                prompts = at_call.prompts
                reworded = _Rewriter(lambda message, now=prompts: now.get(message, message))  # type: ignore[misc]
            if reworded and prompts and not as_recorded and not call.view_missing:
                view = reworded(view)
            replay.calls.append(
                replace(
                    call,
                    view=view,
                    usage=None,
                    passes=(*call.passes, *self._passes),
                    compaction=call.compaction if as_recorded else "",
                    held=0,
                    recorded=call,
                )
            )
            if settings.reused and not call.view_missing:
                if any(message.from_user for message in at_call.new):
                    reuse = Reuse(settings)
                compacted = len(call.view) < len(at_call.history) if as_recorded else policy.compacts(history)
                self._answer(at_call.asked, reuse, compacted, replay)
        return replay

    def _answer(self, step: Sequence[ToolUse], reuse: Reuse, compacted: bool, replay: Replay) -> None:
        earlier = [reuse.earlier(use.call) if compacted else None for use in step]
        for use, old in zip(step, earlier, strict=True):
            if old:
                replay.reused.append(use)
                if use.result and use.result.text != old.text:
                    replay.stale.append(use)
                    self._stale[use.result] = old.text
            elif use.result:
                reuse.remember(use.call, use.result)

    def _rewrite(self, message: Message) -> Message | None:
        if self._skipping and message.role in ("assistant", "tool"):
            return None
        return with_results(message, self._arriving) if message.role == "tool" else message

    def _arriving(self, result: ToolResult) -> ToolResult:
        if result in self._stale:
            result = ToolResult(result.id, result.name, self._stale[result])
        if self._recorded_cap and len(result.text) > self._recorded_cap and not earlier_cap(result.text):
            return result  # the recording spared it, so it is a failure that the wire does not mark
        return capped(result, self._settings, self._wording)

    def _summarise(self, summary: str, messages: Sequence[Message]) -> str:
        """The recorded summary if it covers the same steps; else filler of the chosen size, with its writing priced."""
        if self._as_noted:
            for message in self._call.view:
                if message.origin == "summary":
                    return message.text.partition("\n")[2]
        call, size, meter = self._call, self._settings.summary_tokens, self._meter
        read = meter.text_tokens(call, summary) + sum(meter.message_tokens(call, message) for message in messages)
        self._passes.append(Pass("summary", self._settings.summary_model, Usage(read, output_tokens=size)))
        # Each summary differs from its first word on, as a real one would, so that the cache does not carry over.
        self._summaries += 1
        opening = f"[{self._summaries}. {PLACEHOLDER}]"
        return opening + "".join(islice(cycle([" and", " so", " on"]), max(0, size - meter.text_tokens(call, opening))))
