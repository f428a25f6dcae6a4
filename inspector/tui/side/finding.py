"""The bottom of the side panel: the top finding, or the one that the user has gone to, and its fix."""

from collections.abc import Callable, Iterator

from inspector.tui.calls.marks import MARKS
from inspector.tui.state import State
from inspector.tui.widgets.page import Block, Page, Passage
from sessions.words import dollars


def finding_page(state: State, open_evidence: Callable[[], object]) -> Page:
    if not state.details:
        return Page.saying("Looking for problems…" if state.thread else "")
    blocks = [Block(brief=[Passage(text, "bold good", "")]) for text in _cured(state)]
    finding = state.finding
    if not finding:
        return Page.of([*blocks, Block(brief=[Passage("✓ Nothing to report.", "good", "")])])
    mark = MARKS[finding.severity]
    cost = f" ({dollars(finding.cost_usd)})" if finding.cost_usd else ""
    passages = [
        Passage(f"{mark.text} {finding.title}{cost}", f"bold {mark.ink}", ""),
        Passage(finding.explanation, "", ""),
        Passage(f"Fix: {finding.fix}", "good", ""),
    ]
    blocks += [Block(brief=[passage], action=open_evidence) for passage in passages]
    keys = {"x tries the fix": finding.changes, "f lists all": len(state.findings) > 1}
    return Page.of(blocks, legend=" · ".join(key for key, applies in keys.items() if applies))


def finding_title(state: State) -> str:
    number, count = state.finding_number + 1, len(state.findings)
    if count < 2:
        return "Finding"
    return f"Finding {number} of {count}" if 1 < number <= count else f"Top finding of {count}"


def _cured(state: State) -> Iterator[str]:
    """What the recording had and the simulation on screen has not."""
    recorded = state.snapshot.recorded
    before = state.snapshot.details.get(recorded) if recorded and state.simulated else None
    left = {finding.title for finding in state.findings}
    titles = dict.fromkeys(finding.title for finding in before.findings) if before else {}
    if gone := [title for title in titles if title not in left]:
        yield f"✓ Gone here: {'; '.join(gone)}"
