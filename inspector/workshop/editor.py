"""The learner's own trimming function. It runs only after they have seen its text here and saved it."""

from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Static, TextArea

from inspector.text import printable
from inspector.tui.controller import Controller
from inspector.tui.dialogs.sheets import Dialog
from inspector.tui.widgets.hints import Hint, key_line
from inspector.tui.widgets.outline import Bar
from inspector.workshop.drawing import Words, accent, without_keys
from sessions.errors import InputError

FILE, FUNCTION = "my_trim.py", "trim"
STARTER = f'''\
def {FUNCTION}(messages):
    """Choose what one call is sent."""
    # `messages` is the whole history, oldest first. Each is a dict
    # with a "role": "system", "user", "assistant" or "tool".
    return messages
'''


def edit_function(controller: Controller, task: str) -> None:
    """Open the file in the current folder, or else the starter. `task` stays in sight above it."""
    path = Path(FILE).absolute()
    try:
        text = path.read_text(encoding="utf-8-sig") if path.exists() else STARTER
    except (OSError, UnicodeDecodeError) as error:
        controller.fail(InputError(f"cannot read {path}: {error}"))
    else:
        controller.push(Editor(controller, path, text, task))


class Editor(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "save", priority=True),
        Binding("escape", "close", priority=True),
    ]
    DEFAULT_CSS = """
    Editor {
        & > Vertical { max-width: 100; border: round $primary; }
        Static { padding: 0 1; }
        TextArea, TextArea:focus { height: 9; border: none; margin: 1 0; background: $surface; }
    }
    """

    def __init__(self, controller: Controller, path: Path, text: str, task: str) -> None:
        super().__init__()
        self._controller, self._path, self._task_text = controller, path, task
        self._area = TextArea.code_editor(text, soft_wrap=True, theme="css")
        self._refusal = Static(id="refusal")

    def compose(self) -> ComposeResult:
        hints: list[Hint] = [("ctrl+s", f"save {FILE} and run it", self.action_save)]
        with Vertical():
            yield Static(Words(without_keys(self._task_text), accent(self.app)))
            yield self._area
            yield Static(Content.styled(printable(str(self._path)), "dim"))
            yield self._refusal
            yield Bar(lambda width: key_line(hints, [("esc", "cancel", self.action_close)], width), "keys", "band")

    def on_mount(self) -> None:
        lines = self._area.text.rstrip().split("\n")
        self._area.move_cursor((len(lines) - 1, len(lines[-1])))

    def action_save(self) -> None:
        try:
            self._path.write_text(self._area.text, encoding="utf-8")
            self._controller.adjust({"policy": f"{FILE}:{FUNCTION}"})
        except OSError as error:
            self._refusal.update(Content(f"Cannot save here: {error.strerror}. Start in a folder of your own."))
        except InputError as error:
            self._refusal.update(Content(printable(str(error))))
        else:
            self.action_close()
