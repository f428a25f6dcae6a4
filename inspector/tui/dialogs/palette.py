"""Every command by name: type a few letters of it, and choose."""

from collections.abc import Callable, Sequence
from functools import partial

from textual import events

from inspector.tui.dialogs.sheets import Sheet
from inspector.tui.keys import KEYS
from inspector.tui.panes import PANES
from inspector.tui.widgets.hints import Hint
from inspector.tui.widgets.page import Block, Page
from inspector.tui.widgets.spans import GAP, Span

_COMMANDS = [
    *((f"Show {pane.label}: {pane.about}", "", f"pane('{name}')") for name, pane in PANES.items()),
    *((key.help, key.shown, key.action) for keys in KEYS.values() for key in keys if "pane(" not in key.action),
    ("Quit", "q", "app.quit"),
]


class Palette(Sheet):
    heading, columns, rows = "Commands", 90, 20

    def __init__(self, run_action: Callable[[str], object]) -> None:
        super().__init__()
        self._run_action, self._typed = run_action, ""

    def page(self, width: int) -> Page:
        header = [[Span(f"› {self._typed}", "bold"), Span("▏", "accent")]]
        blocks = [
            Block([Span(text), GAP, Span(key, "bold accent")], action=partial(self._run_action, action))
            for text, key, action in _COMMANDS
            if all(word in text.lower() for word in self._typed.lower().split())
        ]
        return Page(blocks, header=header) if blocks else Page.saying("No command has these words.", header)

    def hints(self) -> Sequence[Hint]:
        return [("type", "to narrow", None), ("↑↓", "move", None), ("enter", "do it", None)]

    def on_key(self, event: events.Key) -> None:
        if event.key == "backspace":
            self._typed = self._typed[:-1]
        elif event.is_printable:
            self._typed += event.character or ""
        else:
            return
        event.stop().prevent_default()
        self.redraw(self._typed)
