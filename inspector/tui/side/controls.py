"""The upper half of the side panel: a control for each setting."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from inspector.tui.widgets.spans import GAP, Line, Span
from sessions.errors import InputError
from sessions.policies.description import Knob
from sessions.policies.settings import REUSE, Settings
from sessions.simulation.choosing import policies

POLICY = Knob("policy", "", "", "choice")
"""Stands for the choice of a policy among the controls."""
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
        if self.knob is POLICY:
            return self.settings.policy
        if self.knob.kind == "names":
            return self._has(self.tool)
        if self.knob.kind == "caps":
            return dict(self.settings[self.knob]).get(self.tool)
        return self.settings[self.knob]

    def _has(self, tool: str) -> bool:
        return any(fnmatchcase(tool, pattern) for pattern in self.settings[self.knob])

    @property
    def label(self) -> str:
        return f"{self.knob.title} {self.tool}".strip()

    @property
    def help(self) -> str:
        if self.knob is POLICY:
            return f"{self.value}: {self.settings.description.help}."
        if self.knob is REUSE:
            return "Once compaction is on, a repeat gets the earlier result and the tool does not run."
        return "Cut this tool's results to so many characters." if self.knob.kind == "caps" else self.knob.help

    @property
    def toggles(self) -> bool:
        return self.knob.kind in ("switch", "names")

    @property
    def optional(self) -> bool:
        return self.knob.optional or self.knob.kind == "caps"

    def stepped(self, direction: int) -> dict[str, Any]:
        """The change that an arrow key makes. "Off" lies above the highest number."""
        value, steps = self.value, self.knob.steps
        if self.toggles:
            return self.given(not value)
        if self.knob.kind == "choice":
            choices = list(dict.fromkeys([*policies(), value]) if self.knob is POLICY else steps)
            return self.given(choices[(choices.index(value) + direction) % len(choices)])
        if not steps:
            return {}
        if direction > 0:
            higher = (step for step in steps if value is not None and step > value)
            return self.given(next(higher, None if self.optional else value))
        return self.given(max((step for step in steps if value is None or step < value), default=value))

    def typed(self, text: str) -> dict[str, Any]:
        digits = text.strip().replace(",", "").replace("_", "")
        if self.knob.kind == "text":
            return self.given(text.strip())
        if self.optional and digits in ("", "off"):
            return self.given(None)
        if self.knob.kind not in ("number", "caps"):
            with suppress(ValueError):
                return self.given(json.loads(text))
            return self.given(text.strip())
        if not digits.isdecimal() or len(digits) > 12:
            raise InputError(f"{self.label} is a whole number{', or off' if self.optional else ''}")
        return self.given(int(digits))

    def given(self, value: Any) -> dict[str, Any]:
        if self.knob.kind == "names":
            value = tuple(tool for tool in self.tools if (value if tool == self.tool else self._has(tool)))
        elif self.knob.kind == "caps":
            caps = {**dict(self.settings[self.knob]), self.tool: value}
            value = tuple((tool, chars) for tool, chars in caps.items() if chars is not None)
        return {self.knob.name: value}


def controls(settings: Settings, tools: tuple[str, ...], more: bool) -> list[Control | None]:
    """The main ones, `None` for the line that shows or hides the rest, and then those."""
    main: list[Control] = [Control(POLICY, settings)]
    rest: list[Control] = []
    for knob in settings.knobs:
        if knob is REUSE and knob not in settings.description.knobs:
            continue
        if knob.kind in ("names", "caps"):
            each = [Control(knob, settings, tools, tool) for tool in tools]
            few = 0 if knob.fine else _FEW_TOOLS
            main, rest = main + each[:few], rest + each[few:]
        else:
            (rest if knob.fine else main).append(Control(knob, settings))
    main.sort(key=lambda control: bool(control.tool))
    rest.sort(key=lambda control: bool(control.tool))
    return [*main, None, *(rest if more else [])]


def control_line(control: Control, recorded: Settings, step: Callable[[int], object]) -> Line:
    value = control.value
    changed = value != Control(control.knob, recorded, control.tools, control.tool).value
    ink = "bold made" if changed else ""
    label = [Span(control.label), Span(" ✎" * changed, "bold made"), GAP]
    if control.toggles:
        return [*label, Span("[x]" if value else "[ ]", ink, partial(step, 1))]
    if control.knob.kind == "text":
        return [*label, Span(value[:14] or "the agent's", ink)]
    text = "off" if value is None else f"{value:,}" if type(value) is int else str(value)
    return [
        *label,
        Span("◂ ", "accent", partial(step, -1)),
        Span(f"{text:^9}", ink),
        Span(" ▸", "accent", partial(step, 1)),
    ]
