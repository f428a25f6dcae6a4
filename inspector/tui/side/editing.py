"""Ask for a policy, or for a knob's value."""

from collections.abc import Mapping, Sequence
from functools import partial

from inspector.tui.controller import Controller
from inspector.tui.dialogs.sheets import Menu, Question, choice
from inspector.tui.side.controls import Control, value_text
from inspector.tui.widgets.hints import Hint
from inspector.tui.widgets.page import Block, Section, heading
from inspector.tui.widgets.spans import Span
from sessions.errors import InputError
from sessions.policies.description import Policy
from sessions.simulation.choosing import function_pattern, is_function

_FUNCTION = (
    "It gets one call's uncut history as Chat Completions messages, and returns those to send. "
    "Its keyword parameters become knobs, and saving the file simulates again. The file is run."
)


class PolicyMenu(Menu):
    def __init__(self, controller: Controller, groups: Mapping[str, Sequence[Policy]], start: int) -> None:
        super().__init__("Policy", *(self._group(*group) for group in groups.items()), start=start)
        self._controller = controller

    def _group(self, title: str, group: Sequence[Policy]) -> Section:
        width = max(len(policy.name) for policy in group) + 2

        def block(policy: Policy) -> Block:
            line = [Span(f"  {policy.name:<{width}}", "bold accent"), Span(policy.help, "dim")]
            return Block(line, action=partial(self._controller.attempt, {"policy": policy.name}))

        return Section(group, block, heading(title))

    def hints(self) -> Sequence[Hint]:
        return [*super().hints(), ("f", "a function of your own", self._ask_function)]

    def _ask_function(self) -> None:
        def answer(text: str) -> None:
            if not is_function(text.strip()):
                raise InputError("give a file and a function, such as trim.py:newest")
            self._controller.adjust({"policy": text.strip()})

        about = f"As {function_pattern(self._controller.state.snapshot.session)}. {_FUNCTION}"
        self.app.switch_screen(Question("A function of your own", about, answer))


def ask_value(controller: Controller, control: Control) -> None:
    def answer(text: str) -> None:
        controller.adjust(control.typed(text))

    if control.knob.kind == "choice":
        steps = control.knob.steps
        choices = [choice(value_text(step), partial(controller.attempt, control.given(step))) for step in steps]
        controller.push(Menu(control.owners_name, choices, start=steps.index(control.value)))
    else:
        controller.push(Question(control.owners_name, control.help, answer, control.text))
