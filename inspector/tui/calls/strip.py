"""The whole run in a few lines: a bar for each call's input, its marks, and where the user is."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from typing import NamedTuple

from textual import events
from textual.strip import Strip
from textual.widget import Widget

from inspector.tui.calls.marks import MARKS, marked_calls
from inspector.tui.calls.wording import brief_count
from inspector.tui.controller import Controller
from inspector.tui.state import State
from inspector.tui.widgets.spans import Line, Span, fit, merged, strip

_GUTTER = 7
_WIDEST_CELL = 8
_EIGHTHS = " ▁▂▃▄▅▆▇█"


class _Column(NamedTuple):
    """One call or, in a long run, several neighbours."""

    start: int
    width: int
    """In cells of the screen."""
    call: int
    """The one that a click goes to: the one with the mark, or else the largest."""
    tokens: int
    recorded_tokens: int
    """Drawn as a shadow behind a simulation's bar."""
    ink: str
    mark: Span | None
    has_gap: bool

    @property
    def bar_width(self) -> int:
        return self.width - 1 if self.has_gap else self.width


class RunStrip(Widget):
    ALLOW_SELECT = False

    def __init__(self, controller: Controller) -> None:
        super().__init__(id="strip")
        self._controller = controller
        self._columns: list[_Column] = []
        self._bars: list[list[Span]] = []
        """For each line, a span for each column."""
        self._lines: list[Line] = []

    def redraw(self) -> None:
        state, room = self._controller.state, max(1, self.size.width - _GUTTER - 1)
        self._columns = _columns(state, room)
        height = max(1, self.size.height - 1)
        self._bars = [
            [self._bar(column, level, height) for column in self._columns] for level in reversed(range(height))
        ]
        self.point_at_call()

    def point_at_call(self) -> None:
        state, lines = self._controller.state, list[Line]()
        if self._columns:
            here = bisect_right(self._columns, state.call, key=lambda column: column.start) - 1
            labels = [brief_count(state.snapshot.largest), *[""] * len(self._bars)]
            for label, bars in zip(labels, self._bars, strict=False):
                cells = [*bars[:here], bars[here]._replace(ink="text on cursor"), *bars[here + 1 :]]
                lines.append([Span(f"{label:>{_GUTTER - 1}} ", "dim"), *merged(cells)])
            marks = [_under(column, column.mark) for column in self._columns]
            marks[here] = _under(self._columns[here], Span("▲", "bold text"))
            lines.append([Span(f"{'input':>{_GUTTER - 1}} ", "dim"), *merged(marks)])
        if lines != self._lines:
            self._lines = lines
            self.refresh()

    def _bar(self, column: _Column, level: int, height: int) -> Span:
        scale = 8 * height / max(1, self._controller.state.snapshot.largest)
        eighths = max(1, round(column.tokens * scale)) - 8 * level
        shadow = round(column.recorded_tokens * scale) - 8 * level
        ink = column.ink
        if eighths <= 0 < shadow:
            eighths, ink = shadow, "faint"
        elif eighths < 8 < shadow and not column.has_gap:
            ink += " on faint"
        return Span((_EIGHTHS[max(0, min(8, eighths))] * column.bar_width).ljust(column.width), ink)

    def render_line(self, y: int) -> Strip:
        line = self._lines[y] if y < len(self._lines) else []
        return strip(fit(line, self.size.width), "paper", self.app.current_theme.dark)

    def on_resize(self) -> None:
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        calls = [column.call for column in self._columns for _ in range(column.width)]
        if 0 <= event.x - _GUTTER < len(calls):
            self._controller.change(call=calls[event.x - _GUTTER])


def _under(column: _Column, mark: Span | None) -> Span:
    if not mark:
        return Span(" " * column.width)
    return Span(mark.text.center(column.bar_width).ljust(column.width), mark.ink)


def _columns(state: State, room: int) -> list[_Column]:
    """A column shows the listed thread where it has a call there, and other threads in a fainter ink."""
    timeline, thread, recorded = state.timeline, state.thread, state.snapshot.recorded
    if not (timeline and thread and recorded):
        return []
    inputs, before = timeline.inputs, state.snapshot.timelines[recorded].inputs
    count = min(room, len(inputs))
    starts = [number * len(inputs) // count for number in range(count)]
    marks: dict[int, tuple[int, Span]] = {}
    for name, calls in marked_calls(state).items():
        for call in calls:
            marks.setdefault(bisect_right(starts, call) - 1, (call, MARKS[name]))
    cell = min(_WIDEST_CELL, room // count)
    has_gaps = cell > 2  # bars that stand apart are equally wide; those that touch fill the line
    columns = []
    for number, (start, end) in enumerate(zip(starts, [*starts[1:], len(inputs)], strict=True)):
        own = thread.indexes[bisect_left(thread.indexes, start) : bisect_left(thread.indexes, end)]
        largest = max(own or range(start, end), key=inputs.__getitem__)
        call, mark = marks.get(number, (largest, None))
        ink = "made" if state.simulated else "cached"
        width = cell if has_gaps else (number + 1) * room // count - number * room // count
        tokens = inputs[largest], before[largest]
        columns.append(_Column(start, width, call, *tokens, ink if own else "faint", mark, has_gaps))
    return columns
