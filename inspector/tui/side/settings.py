"""The top of the side panel: the policy, and a line for each of its knobs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from inspector.tui.controller import Controller
from inspector.tui.side.controls import Control, called_tools, controls
from inspector.tui.side.editing import PolicyMenu, ask_value
from inspector.tui.side.policies import offered
from inspector.tui.widgets.page import Block, Page, Passage
from inspector.tui.widgets.spans import GAP, Line, Span
from inspector.tui.widgets.wrapping import boxed
from sessions.policies.description import Policy
from sessions.policies.own import RECORDED
from sessions.policies.settings import Settings
from sessions.simulation.choosing import function_pattern
from sessions.simulation.detection import Detection, has_no_lower_bound
from sessions.words import counted

_TOGGLE_WIDTH, _STEPPER_WIDTH = 6, 15
"""With the mark of a change."""
_SURELY_REACHED = 0.85
"""The share of a run's peak input that it reaches by any harness's own way of counting."""


class SettingsPage:
    """A block's subject is its `Control`. The first block is the policy's, and has none."""

    def __init__(self, controller: Controller, detected: Detection, settings: Settings, width: int) -> None:
        self._controller, self._detected, self._width = controller, detected, width
        self._is_nearest = settings.description is RECORDED and detected.closest is not None
        """No policy reproduces the run, so the knobs are those of the one that comes nearest."""
        self._chosen = settings
        self._settings = settings.under(detected.closest) if self._is_nearest and detected.closest else settings

    def page(self, is_unfolded: bool, fold: Callable[[], object], spells_out: bool) -> Page:
        """With `spells_out`, a name that is too long for its line gets a line of its own."""
        run = self._controller.state.inspection
        main, rest = controls(self._settings, called_tools(run) if run else ())
        if not is_unfolded:
            main += [control for control in rest if self._is_changed(control)]
        blocks = [self._policy_block(), *(self._block(control, spells_out) for control in main)]
        if rest:
            blocks.append(Block([Span("▾ fewer settings" if is_unfolded else "▸ more settings", "dim")], action=fold))
        if is_unfolded:
            blocks += [self._block(control, spells_out) for control in rest]
        return Page(blocks, legend=self._legend())

    def help(self, row: int, control: Control | None, is_roomy: bool) -> list[Line]:
        """About the line under the cursor. Without room for a long name beside its value, the name is given here."""
        text = "Finer settings, and a cap on each tool's results."
        if row == 0:
            about = self._chosen.description.help
            opens_with_code = "_" in about.partition(" ")[0]
            text = f"{about if opens_with_code else about[:1].upper() + about[1:]}. Enter lists all."
        elif control and self._bounds(control):
            text = f"It was {self._detected.bounded(control.knob)}. {control.help}"
        elif control:
            text = control.help
        if control and not is_roomy and not self._name_fits(control):
            text = f"{control.owners_name}: {text}"
        return [[Span(line, "dim")] for line in boxed(text, self._width, 3 if is_roomy else 2)]

    def step(self, control: Control, direction: int) -> None:
        run = self._controller.state.inspection
        is_idle = run and (control.value is None or not run.totals.compactions)
        idle_above = round(_SURELY_REACHED * run.totals.peak_input_tokens) if run and is_idle else None
        if (bounds := self._bounds(control)) and has_no_lower_bound(control.knob, bounds):  # go on from what is shown
            control = replace(control, settings=control.settings.having({control.knob: bounds[-1]}))
        self._controller.attempt(control.stepped(direction, idle_above))

    def step_policy(self, direction: int) -> None:
        _, names, here = self._offered()
        self._controller.attempt({"policy": names[(here + direction) % len(names)]})

    def _list_policies(self) -> None:
        groups, _, here = self._offered()
        self._controller.push(PolicyMenu(self._controller, groups, here))

    def _offered(self) -> tuple[dict[str, list[Policy]], list[str], int]:
        """The policies in their groups, all their names, and the place of the chosen one."""
        groups = offered(self._detected, list(self._controller.functions.values()))
        names = [policy.name for group in groups.values() for policy in group]
        return groups, names, names.index(self._chosen.policy) if self._chosen.policy in names else 0

    def _policy_block(self) -> Block:
        name, is_changed = self._chosen.policy, self._chosen.policy != self._detected.settings.policy
        room = self._width - 13
        value = self._stepper(name if len(name) <= room else f"…{name[1 - room :]}", is_changed, self.step_policy)
        notes = [Passage(f"nearest: {self._settings.policy}", "dim", "")] if self._is_nearest else []
        if self._chosen.description is RECORDED and not self._is_nearest:
            function = function_pattern(self._controller.state.snapshot.session)
            notes = [Passage(f"For your own knobs, press enter and f, then name {function}", "accent", "")]
        return Block([Span("policy"), _pencil(is_changed), GAP, *value], notes, action=self._list_policies)

    def _block(self, control: Control, spells_out: bool) -> Block:
        is_changed, step = self._is_changed(control), partial(self.step, control)
        ink = "" if control.settings.policy == self._chosen.policy else "dim"
        action: Callable[[], object] = partial(ask_value, self._controller, control)
        if control.toggles:
            action = partial(step, 1)
            value: Line = [Span("[x]" if control.value else "[ ]", "bold made" if is_changed else ink, action)]
        elif control.knob.steps:
            value = self._stepper(self._value_text(control), is_changed, step, ink)
        else:
            value = [Span(control.text[:14] or "–", "bold made" if is_changed else ink, action)]
        label = control.owners_name if self._name_fits(control) else control.label
        name = [Passage(control.owners_name, "dim", "")] if spells_out and label != control.owners_name else []
        return Block([Span(label, ink), _pencil(is_changed), GAP, *value], name, action=action, subject=control)

    def _value_text(self, control: Control) -> str:
        bounds = self._bounds(control)
        if not bounds:
            return control.text
        return f"≤{bounds[-1]:,}" if has_no_lower_bound(control.knob, bounds) else f"≈{control.text}"

    def _name_fits(self, control: Control) -> bool:
        return len(control.owners_name) + (_TOGGLE_WIDTH if control.toggles else _STEPPER_WIDTH) <= self._width

    def _stepper(self, text: str, is_changed: bool, step: Callable[[int], object], ink: str = "") -> Line:
        return [
            Span("◂ ", "accent", partial(step, -1)),
            Span(f"{text:^8}", "bold made" if is_changed else ink),
            Span(" ▸", "accent", partial(step, 1)),
        ]

    def _is_changed(self, control: Control) -> bool:
        return control.differs_from(self._detected.settings)

    def _bounds(self, control: Control) -> range | None:
        """Those of a value that is as recorded."""
        return None if self._is_changed(control) else self._detected.bounds.get(control.knob)

    def _legend(self) -> str:
        detected = self._detected
        if self._controller.state.changes:
            return "r resets"
        if not detected.closest:
            return "no known policy fits"
        return f"reproduces {detected.reproduced:,}/{counted(detected.calls, 'call')}"


def _pencil(is_changed: bool) -> Span:
    return Span(" ✎" if is_changed else "", "bold made")
