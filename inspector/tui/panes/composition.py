"""How the kinds of context are drawn. Each has a pattern as well as a colour."""

from bisect import bisect_left
from collections.abc import Collection
from itertools import accumulate

from inspector.tui.widgets.spans import Line, Span, joined, merged, width_of
from sessions.metering.figures import Composition, Figures

KINDS = {
    "system": ("system", Span("▓", "dim")),
    "tools": ("tools", Span("▞", "accent")),
    "conversation": ("conversation", Span("▒", "good")),
    "tool_results": ("results", Span("█", "tool")),
    "ledger": ("ledger", Span("▚", "made")),
    "unrecorded": ("unrecorded", Span("░", "dim")),
}


def stacked(composition: Composition, cells: int) -> list[Span]:
    """One span for each of this many cells, shared out among the kinds."""
    ends = list(accumulate(getattr(composition, kind) for kind in KINDS))
    marks = [mark for _, mark in KINDS.values()]
    return [marks[bisect_left(ends, (cell + 0.5) * ends[-1] / cells)] for cell in range(cells if ends[-1] else 0)]


def key(composition: Composition, width: int, written: Collection[str]) -> Line:
    """The kinds that are present, largest first, with their tokens. `written` is what compaction wrote."""
    kinds = KINDS | {"ledger": ("summary", KINDS["ledger"][1])} if written == {"summary"} else KINDS
    sizes = sorted(((getattr(composition, kind), *kinds[kind]) for kind in kinds), key=lambda kind: -kind[0])
    parts = [[mark, Span(f" {label} {size:,}", "dim")] for size, label, mark in sizes if size]
    return joined(parts, width, Span("  "))


def composition_line(figures: Figures, width: int, written: Collection[str]) -> Line:
    legend = key(figures.composition, width, written)
    cells = min(30, width - width_of(legend) - 2)
    return [*merged(stacked(figures.composition, cells)), Span("  "), *legend] if cells >= 8 else legend
