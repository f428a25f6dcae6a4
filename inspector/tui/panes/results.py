"""Every tool result and user message so far, as the chosen call saw it."""

from bisect import bisect_right

from inspector.reports.wording import NOT_RECORDED
from inspector.tui.page import Block, Page
from inspector.tui.panes.blocks import row_block
from inspector.tui.panes.scene import Scene
from inspector.tui.spans import Span


def page(scene: Scene) -> Page:
    visibility, position, tally = scene.visibility, scene.position, scene.run.tally(scene.state.call)
    size = bisect_right(visibility.rows, position, key=lambda row: row.arrived)
    if scene.call.view_missing or not size:
        return Page.saying(
            NOT_RECORDED if scene.call.view_missing else "No result has arrived yet.", [scene.headline()]
        )

    def block(index: int) -> Block:
        row = visibility.rows[index]
        return row_block(scene, row, visibility.at(row, position))

    losses = [
        Span(f"{tally.cut:,} cut" * bool(tally.cut), "warn"),
        Span(f"{tally.gone:,} gone" * bool(tally.gone), "bad"),
    ]
    header = scene.headline(
        f"{size:,} so far", *losses, "" if tally.cut or tally.gone else "every tool result is whole"
    )
    return Page(
        size, block, [header], size - 1 if size > scene.height else 0, legend="tool results and the user's messages"
    )
