"""Ask for a setting's value."""

from functools import partial

from inspector.tui.controller import Controller
from inspector.tui.dialogs.sheets import Menu, Question
from inspector.tui.side.controls import Control
from inspector.tui.widgets.spans import Span
from sessions.policies.settings import POLICIES


def edit_setting(controller: Controller, control: Control) -> None:
    if control.knob.kind == "policy":
        choices = [
            ([Span(f"{name:<11}", "bold"), Span(about, "dim")], partial(controller.adjust, control.given(name)))
            for name, about in POLICIES.items()
        ]
        controller.push(Menu("Policy", choices, list(POLICIES).index(control.value)))
    else:
        value = "off" if control.value is None else str(control.value)
        controller.push(
            Question(control.label, control.help, lambda text: controller.adjust(control.typed(text)), value)
        )
