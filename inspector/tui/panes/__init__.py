"""The panes below the list of calls, and the tabs that group them. `pages.py` has the function that makes each."""

from typing import Literal, NamedTuple


class Pane(NamedTuple):
    label: str
    about: str
    scope: Literal["call", "rows", "marked", "run"]
    """What another call does to it. A "call" pane starts afresh; "rows" does too, unless the user is inside it;
    "marked" keeps its place and marks the call; and "run" stays as it is."""
    slow: bool = False
    """Making its page takes time in proportion to the run or the request, so it is made in the background."""


PANES = {
    "messages": Pane("Messages", "What this call was sent, in order, and its reply", "call"),
    "raw": Pane("Raw", "The request and response bodies", "call", slow=True),
    "changes": Pane("Changes", "What left and entered since the call before", "call", slow=True),
    "results": Pane("Results", "Each tool result at this call: whole, cut or gone", "rows"),
    "map": Pane("Map", "Every result against every call", "rows"),
    "findings": Pane("Findings", "What went wrong, why, and how to fix it", "run"),
    "facts": Pane("Facts", "What the run needed, and whether it was in view", "marked"),
    "cost": Pane("Cost", "The turns, tools and results that cost most", "marked"),
    "ledger": Pane("Ledger", "What compaction wrote: a ledger, a summary, a budget's layers", "call", slow=True),
    "output": Pane("Output", "What the script printed", "run", slow=True),
    "about": Pane("About", "Warnings, limits, and where the figures come from", "run", slow=True),
}

TABS = (
    ("messages", "raw"),
    ("changes",),
    ("results", "map"),
    ("findings", "facts"),
    ("cost",),
    ("ledger",),
    ("output",),
    ("about",),
)
"""A tab holds the panes that answer one question, and is named after the first. Its key is its place here, from 1."""


def tab_of(pane: str) -> tuple[str, ...]:
    return next(tab for tab in TABS if pane in tab)
