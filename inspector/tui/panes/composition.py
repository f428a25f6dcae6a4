"""How the kinds of context are drawn. Each has a pattern as well as a colour."""

from bisect import bisect_left
from itertools import accumulate

from inspector.tui.panes.scene import Scene
from inspector.tui.widgets.spans import Line, Span, joined, merged, width_of
from sessions.metering.figures import Composition

KINDS = {
    "system": Span("▓", "dim"),
    "tools": Span("▞", "accent"),
    "conversation": Span("▒", "good"),
    "tool_results": Span("█", "tool"),
    "ledger": Span("▚", "made"),
    "unrecorded": Span("░", "dim"),
}


def stacked(composition: Composition, cells: int) -> list[Span]:
    """One span for each of this many cells, shared out among the kinds."""
    ends = list(accumulate(getattr(composition, kind) for kind in KINDS))
    marks = list(KINDS.values())
    return [marks[bisect_left(ends, (cell + 0.5) * ends[-1] / cells)] for cell in range(cells if ends[-1] else 0)]


def key(scene: Scene, width: int) -> Line:
    """The kinds that the call has, largest first, with their tokens."""
    labels = {"tool_results": "results", "ledger": scene.state.snapshot.written_label}
    sizes = {kind: getattr(scene.figures.composition, kind) for kind in KINDS}
    present = sorted(filter(sizes.get, KINDS), key=lambda kind: -sizes[kind])
    parts = [[KINDS[kind], Span(f" {labels.get(kind, kind)} {sizes[kind]:,}", "dim")] for kind in present]
    return joined(parts, width, Span("  "))


def composition_line(scene: Scene) -> Line:
    legend = key(scene, scene.width)
    cells = min(30, scene.width - width_of(legend) - 2)
    return [*merged(stacked(scene.figures.composition, cells)), Span("  "), *legend] if cells >= 8 else legend
