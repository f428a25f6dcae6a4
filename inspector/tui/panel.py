"""The side panel: a control for each setting, and the totals that they give beside the recording's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from inspector.tui.page import Block, Page, prose
from inspector.tui.spans import GAP, Line, Span
from inspector.tui.state import State
from sessions.analysis.compare import change
from sessions.analysis.inspection import Inspection, Simulation
from sessions.analysis.totals import Totals
from sessions.errors import InputError
from sessions.policies.settings import KNOBS, POLICIES, Knob, Settings
from sessions.words import counted, dollars

_FINE = ("keep_repeats", "history_messages", "history_chars", "max_tokens", "summary_model", "keep_facts")
_ALWAYS = ("after_tool_results", "keep_result_chars")
_FEW_TOOLS = 4


@dataclass(frozen=True)
class Control:
    """One setting, or one tool's share of it."""

    knob: Knob
    settings: Settings
    tools: tuple[str, ...] = ()
    tool: str = ""

    @property
    def value(self) -> Any:
        if self.knob.kind == "patterns":
            return self.settings.reuses(self.tool)
        if self.knob.kind == "caps":
            return dict(self.settings.tool_caps).get(self.tool)
        return getattr(self.settings, self.knob.field)

    @property
    def label(self) -> str:
        return f"{self.knob.label} {self.tool}".strip()

    @property
    def help(self) -> str:
        if self.knob.kind == "policy":
            return f"{self.value}: {POLICIES[self.value]}."
        if self.knob.kind == "patterns":
            return "Once compaction is on, a repeat gets the earlier result and the tool does not run."
        return "Cut this tool's results to so many characters." if self.knob.kind == "caps" else self.knob.help

    @property
    def toggles(self) -> bool:
        return self.knob.kind in ("switch", "patterns")

    @property
    def optional(self) -> bool:
        return self.knob.kind in ("limit", "caps")

    def stepped(self, direction: int) -> dict[str, Any]:
        """The change that an arrow key makes. "Off" lies above the highest number."""
        value = self.value
        if self.toggles:
            return self.given(not value)
        if self.knob.kind == "policy":
            names = list(POLICIES)
            return self.given(names[(names.index(value) + direction) % len(names)])
        if not self.knob.stops:
            return {}
        if direction > 0:
            higher = (stop for stop in self.knob.stops if value is not None and stop > value)
            return self.given(next(higher, None if self.optional else value))
        return self.given(max((stop for stop in self.knob.stops if value is None or stop < value), default=value))

    def typed(self, text: str) -> dict[str, Any]:
        digits = text.strip().replace(",", "").replace("_", "")
        if self.knob.kind == "text":
            return self.given(text.strip())
        if self.optional and digits in ("", "off"):
            return self.given(None)
        if not digits.isdecimal() or len(digits) > 12:
            raise InputError(f"{self.label} is a whole number{', or off' * self.optional}")
        return self.given(int(digits))

    def given(self, value: Any) -> dict[str, Any]:
        if self.knob.kind == "patterns":
            value = tuple(tool for tool in self.tools if (value if tool == self.tool else self.settings.reuses(tool)))
        elif self.knob.kind == "caps":
            caps = {**dict(self.settings.tool_caps), self.tool: value}
            value = tuple((tool, chars) for tool, chars in caps.items() if chars is not None)
        return {self.knob.field: value}


def controls(settings: Settings, tools: tuple[str, ...], more: bool) -> list[Control | None]:
    """The main ones, `None` for the line that shows or hides the rest, and then those."""
    own = [knob for knob in KNOBS if knob.policies and settings.uses(knob) and knob.field not in _FINE]
    in_ledger_family = all(knob.field in _ALWAYS for knob in own)
    main: list[Control] = []
    rest: list[Control] = []
    for knob in KNOBS:
        if knob.kind in ("patterns", "caps"):
            each = [Control(knob, settings, tools, tool) for tool in tools]
            few = _FEW_TOOLS if knob.kind == "patterns" else 0
            main, rest = main + each[:few], rest + each[few:]
        elif knob.kind == "policy" or knob in own or (in_ledger_family and knob.field in _ALWAYS):
            main.append(Control(knob, settings))
        elif settings.uses(knob):
            rest.append(Control(knob, settings))
    main.sort(key=lambda control: bool(control.tool))
    rest.sort(key=lambda control: bool(control.tool))
    return [*main, None, *(rest if more else [])]


def control_line(control: Control, recorded: Settings, step: Callable[[int], object]) -> Line:
    value, used = control.value, control.settings.uses(control.knob)
    changed = value != Control(control.knob, recorded, control.tools, control.tool).value
    ink = "bold made" if changed else "" if used else "dim"
    label = [Span(control.label, "" if used else "dim"), Span(" ✎" * changed, "bold made"), GAP]
    if control.toggles:
        return [*label, Span("[x]" if value else "[ ]", ink, partial(step, 1))]
    if control.knob.kind == "text":
        return [*label, Span(value[:14] or "the agent's", ink)]
    text = "off" if value is None else value if isinstance(value, str) else f"{value:,}"
    return [
        *label,
        Span("◂ ", "accent", partial(step, -1)),
        Span(f"{text:^9}", ink),
        Span(" ▸", "accent", partial(step, 1)),
    ]


def outcome(state: State) -> Page:
    snapshot = state.snapshot
    recorded, simulation, detected = (
        snapshot.recorded,
        snapshot.simulation if state.changes else None,
        snapshot.detected,
    )
    if not recorded or not recorded.session.calls:
        return Page.saying("")
    blocks = [Block(brief=list(_totals(state, recorded, simulation)))]
    notes = _notes(simulation) if simulation else [("Change a setting to simulate it. No model is called.", "dim")]
    blocks += [prose(text, ink, above=[[]]) for text, ink in notes]
    legend = detected.summary if detected else ""
    return Page.of(blocks, legend=legend if len(legend) <= 32 else legend.partition(" ")[2])


def _row(label: str, old: str, new: str, ink: str = "") -> Line:
    return [Span(label, "dim"), GAP, Span(old, "dim" if ink == "dim" else ""), Span(f"{new:>12}", ink)]


def _figures(totals: Totals) -> dict[str, tuple[str, float | None]]:
    counts = {"calls": totals.calls, "input": totals.input_tokens, "peak": totals.peak_input_tokens}
    return {
        **{label: (f"{count:,}", count) for label, count in counts.items()},
        "cost*": (dollars(totals.modelled_cost_usd, totals.cost_is_floor), totals.modelled_cost_usd),
        "tool runs": (f"{totals.tool_runs:,}", totals.tool_runs),
    }


def _beside(old: Totals, new: Totals | None) -> Iterator[Line]:
    for label, (text, before) in _figures(old).items():
        now, after = _figures(new)[label] if new else ("–", before)
        ink = "" if before is None or after is None or after == before else "good" if after < before else "warn"
        yield _row(label, text, now, ink)
        if label == "cost*" and (difference := change(before, after)):
            yield _row("", "", difference, ink)


def _totals(state: State, recorded: Inspection, simulation: Simulation | None) -> Iterator[Line]:
    details = state.snapshot.details

    def facts(run: Inspection | None) -> str:
        return "–" if not run else f"{details[run].facts_kept:,}/{len(details[run].facts):,}" if run in details else "…"

    shown = "bold underline"
    yield [
        GAP,
        Span("recorded", "dim" if state.simulated else shown),
        Span("   "),
        Span("simulated", shown if state.simulated else "dim"),
    ]
    yield from _beside(recorded.totals, simulation.totals if simulation else None)
    yield _row("facts kept", facts(recorded), facts(simulation))
    if simulation and simulation.needless and simulation in details:
        yield []
        yield [Span(f"without {counted(len(simulation.needless), 'needless call')} ↺", "bold")]
        yield from _beside(recorded.totals, simulation.totals_without_needless)
    yield [Span("* both with the best-case cache", "dim")]


def _notes(simulation: Simulation) -> Iterator[tuple[str, str]]:
    if simulation.stale:
        yield f"! Stale: {counted(len(simulation.stale), 'reused result')} would differ from a real run.", "bad"
    yield from ((f"! {caveat}", "warn") for caveat in simulation.caveats)
    yield "The model's actions are held as recorded; a real run may act otherwise.", "dim"
