"""Ask for a policy, or for a knob's value."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from inspector.tui.controller import Controller
from inspector.tui.dialogs.sheets import Menu, Question
from inspector.tui.side.controls import Control, value_text
from inspector.tui.widgets.page import heading
from inspector.tui.widgets.spans import Line, Span
from sessions.errors import InputError
from sessions.policies.description import Policy
from sessions.simulation.choosing import is_function

_FUNCTION = (
    "As FILE.py:FUNCTION. It gets one call's uncut history as Chat Completions messages, and returns those to send. "
    "Its keyword parameters become knobs, and saving the file simulates again. The file is run."
)


def ask_policy(controller: Controller, groups: Mapping[str, Sequence[Policy]], present: str) -> None:
    names = [policy.name for group in groups.values() for policy in group]
    choices: list[tuple[Line, Callable[[], object]]] = []
    headings = {}
    for title, group in groups.items():
        headings[len(choices)] = heading(title, first=not choices)
        width = max(len(policy.name) for policy in group) + 2
        for policy in group:
            line = [Span(f"  {policy.name:<{width}}", "bold accent"), Span(policy.help, "dim")]
            choices.append((line, partial(controller.attempt, {"policy": policy.name})))
    start = names.index(present) if present in names else 0
    function = ("f", "a function of your own", partial(_ask_function, controller))
    controller.push(Menu("Policy", choices, start, headings=headings, others=[function]))


def _ask_function(controller: Controller) -> None:
    def answer(text: str) -> None:
        if not is_function(text.strip()):
            raise InputError("give a file and a function, such as trim.py:newest")
        controller.adjust({"policy": text.strip()})

    controller.push(Question("A function of your own", _FUNCTION, answer))


def ask_value(controller: Controller, control: Control) -> None:
    def answer(text: str) -> None:
        controller.adjust(control.typed(text))

    if control.knob.kind == "choice":
        steps = control.knob.steps
        choices = [([Span(value_text(step))], partial(controller.attempt, control.given(step))) for step in steps]
        controller.push(Menu(control.owners_name, choices, steps.index(control.value)))
    else:
        controller.push(Question(control.owners_name, control.help, answer, control.text))
