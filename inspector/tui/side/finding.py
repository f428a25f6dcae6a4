"""The bottom of the side panel: the top finding, or the one that the user has gone to, and its fix."""

from collections.abc import Callable
from functools import partial

from inspector.tui.calls.marks import MARKS, RELIEFS
from inspector.tui.state import State
from inspector.tui.widgets.page import Block, Page, Passage, prose
from sessions.words import dollars


def finding_page(state: State, open_evidence: Callable[..., object]) -> Page:
    if not state.details:
        return Page.saying("Looking for problems…" if state.thread else "")
    blocks, reliefs = [], state.reliefs
    for outcome, (sign, ink) in RELIEFS.items():
        if words := [relief.words for relief in reliefs if relief.outcome == outcome]:
            blocks.append(prose(f"{sign} {outcome.capitalize()} here: {'; '.join(words)}", ink))
    finding = state.finding
    if not finding:
        return Page([*blocks, prose("✓ Nothing else to report." if blocks else "✓ Nothing to report.", "good")])
    mark = MARKS[finding.severity]
    cost = f" ({dollars(finding.cost_usd)})" if finding.cost_usd else ""
    passages = [
        Passage(f"{mark.text} {finding.title}{cost}", f"bold {mark.ink}", ""),
        Passage(finding.explanation, "", ""),
        Passage(f"Fix: {finding.fix}", "good", ""),
    ]
    blocks += [Block(brief=[passage], action=partial(open_evidence, *finding.evidence)) for passage in passages]
    keys = {"x tries the fix": finding.changes, "f lists all": len(state.findings) > 1}
    return Page(blocks, legend=" · ".join(key for key, applies in keys.items() if applies))


def finding_title(state: State) -> str:
    number, count = state.finding_number + 1, len(state.findings)
    if count < 2:
        return "Finding"
    return f"Finding {number} of {count}" if 1 < number <= count else f"Top finding of {count}"
