"""Ask for a setting's value."""

from functools import partial

from inspector.tui.controller import Controller
from inspector.tui.dialogs.sheets import Menu, Question
from inspector.tui.side.controls import POLICY, Control
from inspector.tui.widgets.spans import Span
from sessions.simulation.choosing import policies


def edit_setting(controller: Controller, control: Control) -> None:
    if control.knob is POLICY:
        known = {name: policy.help for name, policy in policies().items()}
        known[control.value] = control.settings.description.help
        choices = [
            ([Span(f"{name:<27}", "bold"), Span(about, "dim")], partial(controller.adjust, control.given(name)))
            for name, about in known.items()
        ]
        controller.push(Menu("Policy", choices, list(known).index(control.value)))
    else:
        value = "off" if control.value is None else str(control.value)
        controller.push(
            Question(control.label, control.help, lambda text: controller.adjust(control.typed(text)), value)
        )
