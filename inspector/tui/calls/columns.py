"""The columns of the list of calls. They import no analysis, so that the first rows need not wait for it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from inspector.tui.widgets.page import Block
from inspector.tui.widgets.spans import GAP, Line, Span, width_of
from inspector.tui.workers.snapshot import Snapshot

if TYPE_CHECKING:
    from sessions.model import Call, Thread


_KEY = [Span("█", "accent"), Span("fresh ", "dim"), Span("▒", "cached"), Span("cached", "dim")]


class Columns:
    """How the width is shared out."""

    def __init__(self, snapshot: Snapshot, thread: Thread, width: int) -> None:
        watches, has_prices = len(snapshot.watches), snapshot.dearest is not None
        self.width, self.watches = width, watches
        self.digits = max(2, len(str(thread.indexes[-1] + 1)))
        spare = max(0, width - self.digits - 30 - (max(5, 2 * watches) if watches else 0))
        self.bar = min(30, spare // 4)
        if self.bar + 2 >= width_of(_KEY):  # worth two more cells
            self.bar = max(self.bar, width_of(_KEY))
        self.cost = 9 if has_prices else 0
        self.cost_bar = min(8, spare // 12) if has_prices else 0

    def header(self) -> Line:
        key = _KEY if width_of(_KEY) <= self.bar else []
        return [
            Span(f"{'#':>{self.digits}}  msgs    input ", "dim"),
            *key,
            Span(" " * (self.bar - width_of(key))),
            Span("cost".rjust(self.cost) if self.cost else "", "dim"),
            Span(f" {' ' * self.cost_bar}   next", "dim"),
            GAP,
            Span("watch" if self.watches else "", "dim"),
        ]

    def lead(self, index: int, call: Call) -> list[Span]:
        messages = "?" if call.view_missing else len(call.view)
        return [Span(f"{index + 1:>{self.digits}} ", "bold"), Span(f"{messages:>5} ")]

    def uncounted(self, thread: Thread, position: int) -> Block:
        """A call's line while its tokens are still being counted."""
        index, call = thread.indexes[position], thread.calls[position]
        size = f"{call.usage.input_tokens:,}" if call.usage and call.usage.input_tokens else "…"
        figures = Span(f"{size:>8}{'…':>{self.bar + self.cost + 1}}    {' ' * self.cost_bar}")
        tools = Span(", ".join(asked.name for asked in call.tool_calls[:4]), "dim")
        return Block([*self.lead(index, call), figures, tools], subject=index)
