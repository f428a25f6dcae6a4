"""The panes below the list of calls. Each is a function from a `Scene` to a `Page`, imported when first shown."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from inspector.tui.page import Page
    from inspector.tui.panes.scene import Scene


class Pane(NamedTuple):
    label: str
    about: str
    of_call: bool = False
    """It starts afresh at each call."""
    tracks_call: bool = False
    """It starts afresh at each call unless the user is inside it."""
    slow: bool = False
    """Making its page takes time in proportion to the run or the request, so it is made in the background."""


PANES = {
    "messages": Pane("Messages", "What this call was sent, in order, and its reply", of_call=True),
    "ledger": Pane("Ledger", "What compaction wrote, and a budget's layers", of_call=True, slow=True),
    "results": Pane("Results", "Each tool result at this call: whole, cut or gone", tracks_call=True),
    "changes": Pane("Changes", "What left and entered since the call before", of_call=True, slow=True),
    "raw": Pane("Raw", "The request and response bodies", of_call=True, slow=True),
    "map": Pane("Map", "Every result against every call", tracks_call=True),
    "findings": Pane("Findings", "What went wrong, why, and how to fix it"),
    "facts": Pane("Facts", "What the run needed, and whether it was in view"),
    "cost": Pane("Cost", "What the context was made of, and what cost most"),
    "output": Pane("Output", "What the script printed", slow=True),
    "about": Pane("About", "Warnings, limits, and where the figures come from", slow=True),
}


def page(name: str, scene: Scene) -> Page:
    made: Page = import_module(f"{__name__}.{name}").page(scene)
    return made
