"""The function that makes each pane's page. It stands apart from `PANES` because it imports the analysis."""

from collections.abc import Callable

from inspector.tui.panes import about, changes, cost, facts, findings, ledger, map, messages, output, raw, results
from inspector.tui.panes.scene import Scene
from inspector.tui.widgets.page import Page

PAGES: dict[str, Callable[[Scene], Page]] = {
    "messages": messages.page,
    "raw": raw.page,
    "changes": changes.page,
    "results": results.page,
    "map": map.page,
    "findings": findings.page,
    "facts": facts.page,
    "cost": cost.page,
    "ledger": ledger.page,
    "output": output.page,
    "about": about.page,
}
