"""The inspector, as a lesson has it."""

from typing import ClassVar

from inspector.tui.dialogs.help import Help
from inspector.tui.inspector import Inspector
from inspector.tui.keys import MOVING

_NOT_YET = "That would give the mystery away. It opens once you have fixed this run."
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

    def action_dialog(self, name: str) -> None:
        if name == "help":
            self.controller.push(LessonHelp())
        elif name in ("export", "rerun", "tune", "compare") and self.state.hides_findings:
            self.change(remark=_NOT_YET)
        else:
            super().action_dialog(name)

    def action_try_fix(self) -> None:
        if self.state.hides_findings:
            self.change(remark=_NOT_YET)
        else:
            super().action_try_fix()
