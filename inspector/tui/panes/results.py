"""Every tool result and user message so far, as the chosen call saw it."""

from bisect import bisect_right
from functools import partial

from inspector.tui.panes.blocks import row_block
from inspector.tui.panes.scene import Scene
from inspector.tui.widgets.page import Page, Section
from inspector.tui.widgets.spans import Span
from sessions.diagnosis.descriptions import NOT_RECORDED


def page(scene: Scene) -> Page:
    items, counts = scene.visibility.items, scene.run.view_count(scene.state.call)
    size = bisect_right(items, scene.position, key=lambda item: item.arrived)
    if scene.call.view_missing or not size:
        absence = NOT_RECORDED if scene.call.view_missing else "No result has arrived yet."
        return Page.saying(absence, [scene.headline()])
    header = scene.headline(
        f"{size:,} results and messages so far" if size > 1 else "1 result or message so far",
        Span(f"{counts.cut:,} cut" if counts.cut else "", "warn"),
        Span(f"{counts.gone:,} gone" if counts.gone else "", "bad"),
        "" if counts.cut or counts.gone else "every tool result is whole",
    )
    rows, start = Section(items[:size], partial(row_block, scene)), size - 1 if size > scene.height else 0
    return Page(rows, header=[header], start=start, legend="tool results and the user's messages")
