"""The line under the output in which the user types to a running script."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widgets import Input

from inspector.tui.controller import Controller
from inspector.tui.workers.analyst import Chat


class TypingLine(Input):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+d", "end_input", "End of input")]
    DEFAULT_CSS = """
    TypingLine, TypingLine:focus { display: none; border: none; height: 1; padding: 0 2; background: $surface; }
    """

    def __init__(self, controller: Controller) -> None:
        super().__init__(placeholder="A line for the script (o to type)", id="typing", select_on_focus=False)
        self._controller = controller

    @property
    def chat(self) -> Chat | None:
        """The script, for as long as it can be typed to."""
        live = self._controller.trace.live
        return live if isinstance(live, Chat) and live.takes_input else None

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        if self.chat:
            self.chat.send(event.value)
        self.clear()

    def action_end_input(self) -> None:
        if self.chat:
            self.chat.end_input()
