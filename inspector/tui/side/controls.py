"""Which controls the side panel has, and what an arrow key or a typed value does to each."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from inspector.tui.calls.wording import whole_number
from sessions.analysis.inspection import Inspection
from sessions.errors import InputError
from sessions.policies.description import Knob
from sessions.policies.knobs import THRESHOLD
from sessions.policies.own import GENERAL
from sessions.policies.settings import REUSE, TOOL_KNOBS, Settings

_FEW_TOOLS = 3
_UNSET = ("", "off", "unset", "none")


@dataclass(frozen=True)
class Control:
    """One knob, or one tool's share of it."""

    knob: Knob
    settings: Settings
    tools: tuple[str, ...] = ()
    tool: str = ""

    @property
    def value(self) -> Any:
        return self.value_in(self.settings)

    def value_in(self, settings: Settings) -> Any:
        if self.knob.kind == "names":
            return self._has(self.tool, settings)
        if self.knob.kind == "caps":
            return dict(settings[self.knob]).get(self.tool)
        return settings[self.knob]

    def differs_from(self, settings: Settings) -> bool:
        return bool(self.value != self.value_in(settings))

    def _has(self, tool: str, settings: Settings) -> bool:
        return any(fnmatchcase(tool, pattern) for pattern in settings[self.knob])

    @property
    def label(self) -> str:
        return f"{self.knob.title} {self.tool}".strip()

    @property
    def owners_name(self) -> str:
        """As the user's code or configuration spells it. Our own knobs go by their labels."""
        return self.label if self.knob.flag or self.tool else self.knob.name

    @property
    def help(self) -> str:
        if self.knob is REUSE:
            return "Once compaction is on, a repeat gets the earlier result and the tool does not run."
        return "Cut this tool's results to so many characters." if self.knob.kind == "caps" else self.knob.help

    @property
    def toggles(self) -> bool:
        return self.knob.kind in ("switch", "names")

    @property
    def optional(self) -> bool:
        return self.knob.optional or self.knob.kind == "caps"

    @property
    def text(self) -> str:
        if self.value is None:
            return "off" if self.knob.flag else "unset"
        return value_text(self.value)

    def stepped(self, direction: int, idle_above: int | None = None) -> dict[str, Any]:
        """The change that an arrow key makes. Unset lies above the highest number.

        On the way down, a limit in tokens skips the values above `idle_above`, which would change nothing.
        """
        value, steps = self.value, self.knob.steps
        if self.toggles:
            return self.given(not value)
        if not steps:
            return {}
        if self.knob.kind == "choice":
            return self.given(steps[(steps.index(value) + direction) % len(steps)])
        if direction > 0:
            higher = (step for step in steps if value is not None and step > value)
            return self.given(next(higher, None if self.optional else value))
        lower = [step for step in steps if value is None or step < value]
        if idle_above and (self.knob.counts or self.knob.billed):
            lower = [step for step in lower if step <= idle_above] or lower[:1]
        return self.given(max(lower, default=value))

    def typed(self, text: str) -> dict[str, Any]:
        text = text.strip()
        if self.knob.kind == "text":
            return self.given(text)
        if self.optional and text.lower() in _UNSET:
            return self.given(None)
        if self.knob.kind not in ("number", "caps"):
            with suppress(ValueError):
                return self.given(json.loads(text))
            return self.given(text)
        if (number := whole_number(text)) is None:
            raise InputError(f"{self.label} is a whole number{', or off' if self.optional else ''}")
        return self.given(number)

    def given(self, value: Any) -> dict[str, Any]:
        if self.knob.kind == "names":
            others = [tool for tool in self.tools if tool != self.tool and self._has(tool, self.settings)]
            value = tuple(tool for tool in self.tools if tool in others or (tool == self.tool and value))
        elif self.knob.kind == "caps":
            caps = {**dict(self.settings[self.knob]), self.tool: value}
            value = tuple((tool, chars) for tool, chars in caps.items() if chars is not None)
        return {"policy": self.settings.policy, self.knob.name: value}


def value_text(value: Any) -> str:
    if value is None:
        return "unset"
    return f"{value:,}" if type(value) is int else str(value)


def called_tools(run: Inspection) -> tuple[str, ...]:
    """The most used first."""
    return tuple(name for name, _ in run.tools_called.most_common() if name)


def controls(settings: Settings, tools: tuple[str, ...]) -> tuple[list[Control], list[Control]]:
    """The main controls, and those that are folded away. `tools` are those that the run called."""
    main: list[Control] = []
    rest: list[Control] = []
    if settings.policy == "ledger":  # it is `auto` with no threshold
        main.append(Control(THRESHOLD, settings.under(GENERAL["auto"])))
    for knob in _effective(settings, tools):
        if knob.kind in ("names", "caps"):
            each = [Control(knob, settings, tools, tool) for tool in tools]
            few = 0 if knob.fine else _FEW_TOOLS
            main += each[:few]
            rest += each[few:]
        else:
            (rest if knob.fine else main).append(Control(knob, settings))
    return sorted(main, key=_is_for_a_tool), sorted(rest, key=_is_for_a_tool)


def _effective(settings: Settings, tools: tuple[str, ...]) -> Iterator[Knob]:
    """The knobs that can change something in a run that called these tools."""
    for knob in settings.knobs:
        is_idle_reuse = knob is REUSE and knob not in settings.description.knobs
        needs_results = knob in TOOL_KNOBS or knob.characters
        lacks_its_tools = knob.tools and not set(knob.tools) & set(tools)
        if not (is_idle_reuse or lacks_its_tools or (needs_results and not tools)):
            yield knob


def _is_for_a_tool(control: Control) -> bool:
    return bool(control.tool)
