"""The turns, tools and results that cost most, and what the context was made of at each call."""

from collections.abc import Sequence
from functools import partial

from inspector.tui.panes.composition import key, stacked
from inspector.tui.panes.scene import Scene
from inspector.tui.panes.turns import costly_turns
from inspector.tui.widgets.page import Block, Page, Section
from inspector.tui.widgets.spans import GAP, Line, Span, bar, merged, width_of
from sessions.analysis.weights import Weight
from sessions.metering.figures import Figures
from sessions.words import counted, dollars

_AXIS = 10
_EIGHTHS = " ▁▂▃▄▅▆▇"


def page(scene: Scene) -> Page:
    details, lead = scene.state.details, [*scene.headline(), Span("  ")]
    turns, chart = costly_turns(scene), _chart(scene)
    chart.above = [[]] if turns.items else ()
    return Page(
        turns,
        [chart],
        _weights(scene, "Most costly tools", details.heavy_tools if details else ()),
        _weights(scene, "Most costly results", details.heavy_results if details else ()),
        header=[[*lead, *key(scene, scene.width - width_of(lead))]],
        legend="sent: what each call held of it, added up, in counted tokens",
    )


def _chart(scene: Scene) -> Block:
    """A column for each call or, if they do not fit, for an even sample of them that includes the chosen one."""
    indexes, figures, room = scene.thread.indexes, scene.run.figures, max(1, scene.width - _AXIS)
    step = -(-len(indexes) // room)
    shown, here = list(indexes[::step]), scene.position // step
    shown[here] = scene.state.call
    cell, height = max(1, min(5, room // len(shown))), max(4, min(10, scene.height // 2 - 1))
    top = max(1, scene.state.snapshot.largest)
    columns = [_column(figures[i], height, top) for i in shown]

    def point(x: int) -> None:
        if 0 <= (column := (x - _AXIS) // cell) < len(shown):
            scene.change(call=shown[column])

    def row(level: int) -> Line:
        marks = (column[level] if level < len(column) else Span(" ") for column in columns)
        cells = [Span((mark.text * max(1, cell - 1)).ljust(cell), mark.ink) for mark in marks]
        label = f"{top:,} ┤" if level == height - 1 else "│"
        return [Span(f"{label:>{_AXIS}}", "dim"), *merged(cells)]

    ends = f"call {indexes[0] + 1}", f"{indexes[-1] + 1}" + (f", one in {step} shown" if step > 1 else "")
    base = [
        Span(f"{'0 └':>{_AXIS}}{'─' * (here * cell)}", "dim"),
        Span("▲", "bold accent"),
        Span("─" * ((len(shown) - here) * cell - 1), "dim"),
    ]
    labels = [Span(f"{'':{_AXIS}}{ends[0]}{ends[1]:>{max(len(ends[1]) + 1, len(shown) * cell - len(ends[0]))}}", "dim")]
    title = [Span("What each call's input was made of", "bold")]
    return Block(title, [*map(row, reversed(range(height))), base, labels], point=point)


def _column(figures: Figures, height: int, top: int) -> list[Span]:
    """From the bottom up. The last cell is filled in eighths, since a short chart has few."""
    eighths = -(-figures.input_tokens * height * 8 // top)
    cells = stacked(figures.composition, -(-eighths // 8))
    if cells and eighths % 8:
        cells[-1] = Span(_EIGHTHS[eighths % 8], cells[-1].ink)
    return cells


def _weights(scene: Scene, title: str, weights: Sequence[Weight]) -> Section:
    room = max(4, scene.width // 8)

    def block(weight: Weight) -> Block:
        note = Span(f"  {counted(weight.results, 'result')}" if weight.results > 1 else "", "dim")
        figures = f"{weight.size:>9,}{weight.calls:>7,}{weight.tokens:>14,} "
        share = bar(weight.tokens / (weights[0].tokens or 1), room, "tool")
        head = [Span(weight.label, "tool"), note, GAP, Span(figures), share, Span(f"{dollars(weight.cost_usd):>10}")]
        return Block(head, action=partial(scene.open, weight.index, weight.item))

    columns = Span(f"{'size':>9}{'calls':>7}{'sent':>14} {'cost':>{room + 10}}", "dim")
    return Section(weights, block, [Span(title, "bold"), GAP, columns])
