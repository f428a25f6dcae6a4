"""Every tool result and user message so far, as the chosen call saw it."""

from bisect import bisect_right

from inspector.tui.panes.blocks import row_block
from inspector.tui.panes.scene import Scene
from inspector.tui.widgets.page import Block, Page
from inspector.tui.widgets.spans import Span
from sessions.diagnosis.descriptions import NOT_RECORDED


def page(scene: Scene) -> Page:
    visibility, position, counts = scene.visibility, scene.position, scene.run.view_count(scene.state.call)
    size = bisect_right(visibility.items, position, key=lambda item: item.arrived)
    if scene.call.view_missing or not size:
        return Page.saying(
            NOT_RECORDED if scene.call.view_missing else "No result has arrived yet.", [scene.headline()]
        )

    def block(index: int) -> Block:
        item = visibility.items[index]
        return row_block(scene, item, visibility.at(item, position))

    losses = [
        Span(f"{counts.cut:,} cut" if counts.cut else "", "warn"),
        Span(f"{counts.gone:,} gone" if counts.gone else "", "bad"),
    ]
    header = scene.headline(
        f"{size:,} results and messages so far",
        *losses,
        "" if counts.cut or counts.gone else "every tool result is whole",
    )
    return Page(
        size, block, [header], size - 1 if size > scene.height else 0, legend="tool results and the user's messages"
    )
