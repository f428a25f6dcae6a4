"""The upper half of the side panel: a control for each setting."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from inspector.tui.widgets.spans import GAP, Line, Span
from sessions.errors import InputError
from sessions.policies.settings import KNOBS, POLICIES, Knob, Settings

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
