"""Every result and user message against every call."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from rich.cells import set_cell_size

from inspector.text import one_line
from inspector.tui.panes.blocks import SIGHTS
from inspector.tui.panes.scene import Scene
from inspector.tui.widgets.page import Block, Page, Section
from inspector.tui.widgets.spans import Line, Span, fit, merged
from sessions.analysis.items import TrackedItem
from sessions.words import counted

MANY_ROWS = 100
"""With more, zooming out also thins the rows."""


def page(scene: Scene) -> Page:
    grid, rows = _Grid(scene), scene.visibility.items
    if not rows:
        return Page.saying("This thread has no tool results or user messages to follow.")
    step = min(grid.zoom, -(-len(rows) // MANY_ROWS))

    def block(first: int) -> Block:
        row = max(rows[first : first + step], key=lambda row: len(row.tool_uses))
        return Block(grid.line(row), action=partial(grid.open, row), subject=row, point=grid.point)

    legend = "█ whole ▒ cut · gone ↺ fetched again ✂ cut by the tool"
    scale = f"{counted(grid.zoom, 'call')} a cell" if grid.zoom > 1 else ""
    if step > 1:
        scale += f", 1 row in {step}"
    arrived = max(0, bisect_right(rows, scene.position, key=lambda row: row.arrived) - 1)
    start = 0 if len(rows) < 3 * scene.height else arrived // step  # a loop is best read from where it begins
    return Page(Section(range(0, len(rows), step), block), header=grid.axis(scale), start=start, legend=legend)


class _Grid:
    def __init__(self, scene: Scene) -> None:
        self._scene, self.zoom = scene, scene.state.zoom
        self._calls, room = len(scene.thread.calls), max(1, scene.width - min(30, scene.width // 3) - 1)
        columns = -(-self._calls // self.zoom)
        self._cell = max(1, min(4, room // columns))
        room = max(min(room, columns * self._cell), scene.width - 61)  # labels get what the cells do not need
        self._label = scene.width - room - 1
        self._column, shown = scene.position // self.zoom, room // self._cell
        # The view moves by half its width at a time, so that most steps move only the cursor.
        half = max(1, shown // 2)
        first = max(0, min((self._column - half // 2) // half * half, columns - shown))
        self.starts = range(first * self.zoom, min(self._calls, (first + shown) * self.zoom), self.zoom)

    def axis(self, scale: str) -> Sequence[Line]:
        scene, numbers = self._scene, ""
        indexes, cell = scene.thread.indexes, self._cell
        every = next(n for n in (1, 2, 5, 10) if n * cell > len(str(indexes[-1] + 1)) or n == 10)
        for n, start in enumerate(self.starts):
            if start // self.zoom % every == (every - 1 if self.zoom == 1 else 0):
                longer = numbers.ljust(n * cell) + str(indexes[start] + 1)
                numbers = longer if len(longer) < scene.width - self._label else numbers  # half a number misleads
        marks = []
        for start in self.starts:
            if start // self.zoom == self._column:
                marks.append(Span("▼".ljust(cell), "bold accent"))
            else:
                compacts = any(scene.run.view_count(index).compaction for index in indexes[start : start + self.zoom])
                marks.append(Span(("◆" if compacts else " ").ljust(cell), "made"))
        return [
            [*fit([Span(f"Call {scene.state.call + 1}", "bold")], self._label + 1), Span(numbers, "dim")],
            [*fit([Span(scale or "◆ compaction", "dim")], self._label + 1), *merged(marks)],
        ]

    def line(self, row: TrackedItem) -> Line:
        visibility, cells = self._scene.visibility, []
        again = {position // self.zoom for position in visibility.repeats(row)}
        first, end = self.starts[0] // self.zoom, self.starts[-1] // self.zoom + 1
        # Cells are alike between these columns and their neighbours, so each stretch is looked up once.
        special = {self._column, *again, *(position // self.zoom for position, _ in visibility.tracks[row])}
        edges = sorted({first, end, *(n for column in special for n in (column, column + 1) if first < n < end)})
        for column, following in pairwise(edges):
            start = column * self.zoom
            mark, ink = SIGHTS[visibility.at(row, self._shown(row, start)).state]
            text = mark.ljust(self._cell) if mark == "·" else (mark * max(1, self._cell - 1)).ljust(self._cell)
            if column in again:
                text, ink = "↺".ljust(self._cell), "bold bad"
            if column == self._column:
                text, ink = "│".ljust(self._cell) if text.isspace() else text, f"{ink} on cursor"
            cells.append(Span(text * (following - column), ink))
        name = one_line(f"✂ {row.label}" if row.cut else row.label, self._label)
        label = Span(set_cell_size(name, self._label) + " ", "" if row.kind == "result" else "good")
        return [label, *cells]

    def _shown(self, row: TrackedItem, start: int) -> int:
        """The call that a cell shows: its last, unless the row arrived within it."""
        return row.arrived if start <= row.arrived < start + self.zoom else min(start + self.zoom, self._calls) - 1

    def point(self, x: int) -> None:
        if 0 <= (column := (x - self._label - 1) // self._cell) < len(self.starts):
            self._scene.change(call=self._scene.thread.indexes[self.starts[column]])

    def open(self, row: TrackedItem) -> None:
        scene = self._scene
        scene.open(scene.thread.indexes[max(scene.position, row.arrived)], row)
