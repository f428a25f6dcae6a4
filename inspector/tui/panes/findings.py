"""What went wrong, the most harmful first."""

from functools import partial

from inspector.tui.panes.scene import WORKING, Scene
from inspector.tui.widgets.page import Block, Page, Passage
from inspector.tui.widgets.spans import GAP, Span
from sessions.words import call_numbers, dollars


def page(scene: Scene) -> Page:
    if not scene.state.details:
        return Page.saying(WORKING)
    findings = scene.state.details.findings
    if not findings:
        return Page.saying("✓ Nothing to report: no re-reads, loops, lost facts, cache breaks or waste.")

    def block(index: int) -> Block:
        finding = findings[index]
        mark = Span("✗ problem  ", "bold bad") if finding.severity == "problem" else Span("! hint  ", "bold warn")
        head = [
            mark,
            Span(finding.title, "bold"),
            Span(f"  {call_numbers(finding.calls, 3)}" * bool(finding.calls), "dim"),
        ]
        head += [GAP, Span(dollars(finding.cost_usd) if finding.cost_usd else "", "warn")]
        brief = [Passage(f"{finding.explanation} {finding.cost}"), Passage(f"Fix: {finding.fix}", "good")]
        return Block(head, brief, action=partial(scene.actions.open, *finding.evidence), above=[[]] * bool(index))

    return Page(len(findings), block, legend="enter goes to the evidence")
