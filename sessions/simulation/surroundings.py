"""What a policy learns from the recording while it is simulated, and what it leaves on each simulated call."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from sessions.analysis.inspection import Inspection
from sessions.chain import EMPTY
from sessions.harnesses import UNKNOWN, Harness
from sessions.metering.figures import Figures
from sessions.metering.meter import Meter
from sessions.model import Call, Envelope, Message, Pass, Usage, View
from sessions.policies import knobs
from sessions.policies.compactor import Surroundings
from sessions.policies.own import RECORDED, ContextCompaction
from sessions.policies.settings import Settings
from sessions.providers import APIS
from sessions.words import counted

PLACEHOLDER = "Placeholder: no model wrote this summary, so it holds no facts. Filler stands for its size."
SUMMARY_SHARE = 1 / 40
"""In a run that has no summary to go by, a summary's size as a share of what it replaces."""
_FILLER = " and so on"


def noted_settings(run: Inspection) -> Settings | None:
    """The settings that our own agent wrote into the trace, if this version understands them."""
    try:
        return ContextCompaction(**run.session.script.settings) if run.session.script.settings else None
    except (TypeError, ValueError):
        return None


def named_harness(run: Inspection) -> Harness:
    """The run's harness if the trace or the user names it. Its markers alone may have been copied by another."""
    return run.harness if run.session.harness else UNKNOWN


def _summaries(run: Inspection) -> dict[Message, tuple[Call, int]]:
    """Each recorded summary, with the first call that was sent it and that call's position in its thread."""
    found: dict[Message, tuple[Call, int]] = {}
    for name, thread in run.step_threads.items():
        before: View = EMPTY
        for position, call in enumerate(thread.calls if run.transcript(name).compacted else ()):
            for message in call.view.diff(before).added:
                if message.origin == "summary":
                    found.setdefault(message, (call, position))
            before = call.view
    return found


def _summary_size(run: Inspection) -> int | None:
    """The usual size of this run's summaries, without their first line, which is the harness's."""
    texts = [(call, message.text.partition("\n")[2]) for message, (call, _) in run.kept(_summaries).items()]
    sizes = sorted(run.meter.text_tokens(call, text) for call, text in texts[:20])
    return sizes[len(sizes) // 2] if sizes else None


class RecordedSurroundings(Surroundings):
    call: Call

    def __init__(
        self, recorded: Inspection, thread: str, settings: Settings, meter: Meter, rewritten: Callable[[View], View]
    ) -> None:
        self._recorded = recorded
        self._thread = recorded.session.threads[thread]
        self._meter = meter
        self._settings, self._rewritten = settings, rewritten
        self.own_policy = settings.description in recorded.harness.policies
        self.most_results = named_harness(recorded).most_results or math.inf
        self._envelopes: dict[Envelope, Envelope] = {}
        self.noted = recorded.kept(noted_settings)
        self.kept_summaries: set[int] = set()
        self._written: dict[tuple[str, Message | View, int], str] = {}
        self._passes: list[Pass] = []
        self._compaction = ""
        self._clears_as_recorded = settings.description is RECORDED or settings.description.always_on
        self._cleared: tuple[int, tuple[str, ...]] = (0, ())
        self.move_to(0)

    def move_to(self, position: int) -> None:
        self._position, self.call = position, self._thread.calls[position]
        self.envelope = self._with_policys_tools(self.call.envelope)
        if self._clears_as_recorded:
            self._cleared = self.call.cleared_results, self.call.spared_tools
        self.place = f"at call {self._thread.indexes[position] + 1}"

    def _with_policys_tools(self, envelope: Envelope) -> Envelope:
        wanted = self._settings.description.tools
        if wanted and envelope not in self._envelopes:
            api, present = APIS[envelope.api], {tool.name for tool in envelope.tools}
            added = api.decode_tools(api.define_tool(dict(tool)) for tool in wanted if tool["name"] not in present)
            self._envelopes[envelope] = replace(envelope, tools=(*envelope.tools, *added)) if added else envelope
        return self._envelopes.get(envelope, envelope)

    def simulated(self, view: View, made: bool) -> Call:
        """This call as it is with that view. What a call that is not made would have paid for passes to the next."""
        call = self.call
        passes = call.passes
        compaction = ""
        if made:
            passes += tuple(self._passes)
            compaction = call.compaction if self._settings.description is RECORDED else self._compaction
            self._passes, self._compaction = [], ""
        return replace(
            call,
            envelope=self.envelope,
            view=view,
            usage=None,
            passes=passes,
            compaction=compaction,
            held=0,
            cleared_results=self._cleared[0],
            spared_tools=self._cleared[1],
            recorded=call,
            not_made=not made,
            cache_seconds=self.cache_seconds,
        )

    @property
    def _figures(self) -> Figures:
        return self._recorded.figures[self._thread.indexes[self._position]]

    @property
    def window(self) -> int | None:
        return self._figures.window

    def input_tokens(self, view: View) -> int:
        call = self.call
        if view is call.view and call.cleared_results == self._cleared[0]:
            return self._figures.input_tokens
        return self._meter.input_tokens(
            replace(call, view=view, usage=None, held=0, cleared_results=self._cleared[0], recorded=call)
        )

    def output_tokens(self) -> int:
        return self._figures.output_tokens or 0

    def text_tokens(self, text: str) -> int:
        return self._meter.text_tokens(self.call, text)

    def recorded_view(self) -> View:
        return self._rewritten(self.call.view)

    def keep_recorded_summary(self, summary: Message | None = None) -> None:
        self.kept_summaries.add(self._position)
        if summary:
            self.kept_summaries.add(self._recorded.kept(_summaries)[summary][1])

    def clear_at_provider(self, count: int, spared_tools: tuple[str, ...]) -> None:
        if count > self._cleared[0]:
            self.note_compaction(f"The provider would clear {counted(count, 'tool result')}.")
        self._cleared = count, spared_tools

    def note_compaction(self, words: str) -> None:
        self._compaction = words or self._compaction

    def summary(self, earlier: str, messages: Sequence[Message], size: int | None = None, cached: int = 0) -> str:
        """Filler of a summary's size, with its writing priced. One that a rewound history needs again is free."""
        key = (earlier, messages[-1] if messages else self.call.view, len(messages))
        if key not in self._written:
            read = cached or self.text_tokens(earlier) + sum(self._meter.message_tokens(self.call, m) for m in messages)
            size = size or self._recorded.kept(_summary_size) or round(read * SUMMARY_SHARE)
            usage = Usage(read, cache_read_tokens=cached or None, output_tokens=size)
            self._passes.append(Pass("summary", self._settings[knobs.SUMMARY_MODEL], usage))
            # Each summary differs from its first word on, as a real one would, so that the cache does not carry over.
            opening = f"[{len(self._written) + 1}. {PLACEHOLDER}]"
            room = max(0, size - self.text_tokens(opening))
            self._written[key] = opening + _FILLER * round(100 * room / self.text_tokens(_FILLER * 100))
        return self._written[key]
