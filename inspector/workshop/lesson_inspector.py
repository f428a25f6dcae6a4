"""The inspector, as a lesson has it."""

from collections.abc import Callable

from inspector.tui.inspector import Inspector


class LessonInspector(Inspector):
    """While the findings are hidden, so are the dialogs that would name them."""

    def _unless_hidden(self, action: Callable[[], None]) -> None:
        if self.state.hides_findings:
            self.change(remark="That would give the mystery away. It opens once you have fixed this run.")
        else:
            action()

    def action_tune(self) -> None:
        self._unless_hidden(super().action_tune)

    def action_compare(self) -> None:
        self._unless_hidden(super().action_compare)

    def action_try_fix(self) -> None:
        self._unless_hidden(super().action_try_fix)
