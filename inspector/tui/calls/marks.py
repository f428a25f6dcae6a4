"""The marks that the strip and the list put on a call."""

from inspector.tui.state import State
from inspector.tui.widgets.spans import Span

WATCH_MARKS = {
    "seen": ("●", "good"),
    "cut": ("◐", "warn"),
    "gone": ("○", "bad"),
    "unsure": ("?", "warn"),
    "not yet": ("·", "faint"),
}
MARKS = {
    "problem": Span("✗", "bold bad"),
    "compaction": Span("◆", "made"),
    "cache miss": Span("$", "bold warn"),
    "hint": Span("!", "warn"),
}
"""Where there is room for only one, the first wins."""
RELIEFS = {"gone": ("✓", "bold good"), "smaller": ("↓", "good"), "still there": ("!", "warn")}
"""For a finding of the recording that a simulation does not list."""
SOURCES_LEGEND = "= counted ~ estimated"


def marked_calls(state: State) -> dict[str, list[int]]:
    """The calls that carry each mark. A finding marks the call of its evidence."""
    marked: dict[str, list[int]] = {name: [] for name in MARKS}
    if timeline := state.timeline:
        marked["compaction"] = timeline.compactions
        marked["cache miss"] = sorted(timeline.cache_misses)
    for finding in state.findings:
        marked[finding.severity].append(finding.evidence.call)
    return marked
