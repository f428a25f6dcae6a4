"""The inspector, as a lesson has it."""

from collections.abc import Callable
from typing import ClassVar

from inspector.tui.dialogs.help import Help
from inspector.tui.inspector import Inspector
from inspector.tui.keys import MOVING

_LESSON_KEYS = (
    ("a b", "Go on, done or not; go back"),
    ("0 … 9", "Answer or choose"),
    ("H", "A hint; again for the answer"),
    ("l J K", "Fold the text; scroll it"),
    ("W", "Write a trimming function"),
    ("p L", "The slides; the list of lessons"),
)


class LessonHelp(Help):
    """In a lesson, the digits answer the question and do not choose a tab."""

    first_groups: ClassVar = {
        "Moving": [(key, text) for key, text in MOVING if not key[0].isdigit()],
        "The lesson": _LESSON_KEYS,
    }


class LessonInspector(Inspector):
    """While the findings are hidden, so are the dialogs that would name them."""

    def _unless_hidden(self, action: Callable[[], None]) -> None:
        if self.state.hides_findings:
            self.change(remark="That would give the mystery away. It opens once you have fixed this run.")
        else:
            action()

    def action_help(self) -> None:
        self.controller.push(LessonHelp())

    def action_export(self) -> None:
        self._unless_hidden(super().action_export)

    def action_rerun(self) -> None:
        self._unless_hidden(super().action_rerun)

    def action_tune(self) -> None:
        self._unless_hidden(super().action_tune)

    def action_compare(self) -> None:
        self._unless_hidden(super().action_compare)

    def action_try_fix(self) -> None:
        self._unless_hidden(super().action_try_fix)
