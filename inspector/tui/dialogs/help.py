"""The help sheet."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import ClassVar

from inspector.tui.dialogs.sheets import Sheet
from inspector.tui.keys import KEYS, MOVING
from inspector.tui.panes import PANES
from inspector.tui.widgets.page import Block, Page, Section, heading
from inspector.tui.widgets.spans import Span
from inspector.tui.widgets.wrapping import wrapped

MARKS = (
    ("▲", "In the strip of the whole run: where you are; a click goes elsewhere"),
    ("✗ !", "The evidence for a problem, and for a hint"),
    ("◆ $", "A compaction starts; the prompt cache missed"),
    ("⟲", "The call was answered from a recording"),
    ("█ ▒", "In a call's bar: fresh input, and input read from the cache"),
    ("█ ▒ ·", "For a result: whole, cut, or gone from that call"),
    ("↺", "Fetched again what had been cut or dropped"),
    ("░", "Text that the model did not see"),
    ("✂", "Cut by the tool, before any compaction"),
    ("● ◐ ○ ?", "A watched phrase: seen, cut from its result, gone, or the trace cannot tell"),
    ("= ~", "Tokens counted, or estimated; unmarked ones were reported"),
    ("✎ ≈", "A setting that differs from the recording; a value that the trace only bounds"),
    ("≥", "A cost that is only a lower bound"),
    ("cost*", "With the best-case cache: one that hits wherever it could, as a simulation's does"),
    ("facts", "Of the user's words, the failures and the values that the run needed, how many were in view"),
)


class Help(Sheet):
    heading, columns = "Help", 100
    first_groups: ClassVar[Mapping[str, Sequence[tuple[str, str]]]] = {"Moving": MOVING}

    def page(self, width: int) -> Page:
        groups: dict[str, Sequence[tuple[str, str]]] = {
            **self.first_groups,
            **{title: [(key.shown, key.help) for key in keys] for title, keys in KEYS.items()},
            "What the panes show": [(pane.label, pane.about) for pane in PANES.values()],
            "Marks": MARKS,
        }
        return Page(*(Section(rows, partial(_row, width), heading(title)) for title, rows in groups.items()))


def _row(width: int, row: tuple[str, str]) -> Block:
    key, text = row
    first, *rest = wrapped(text, max(10, width - 12))
    return Block([Span(f"{key:>10}  ", "bold accent"), Span(first)], [[Span(" " * 12 + line)] for line in rest])
