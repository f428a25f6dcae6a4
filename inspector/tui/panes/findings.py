"""What went wrong, the most harmful first."""

from functools import partial

from inspector.tui.calls.marks import MARKS, RELIEFS
from inspector.tui.panes.scene import WORKING, Scene
from inspector.tui.widgets.page import Block, Page, Passage, Section
from inspector.tui.widgets.spans import GAP, Span
from sessions.words import call_numbers, dollars


def page(scene: Scene) -> Page:
    state = scene.state
    if state.hides_findings:
        return Page.saying("The findings are hidden for now.")
    if not state.details:
        return Page.saying(WORKING)
    header = []
    for outcome, words in state.reliefs[:2]:
        sign, ink = RELIEFS[outcome]
        header.append([Span(f"{sign} {outcome.capitalize()} with these settings: {words}", ink)])
    if state.simulated and scene.run.answer is None:
        header.append([Span("The ending stays as recorded. Only a rerun shows whether it now answers.", "dim")])
    if not state.findings and any(relief.outcome != "gone" for relief in state.reliefs):
        return Page.saying("What is left is too small to act on.", header)
    if not state.findings:
        return Page.saying("✓ Nothing to report: no re-reads, loops, lost facts, cache breaks or waste.", header)

    def block(index: int) -> Block:
        finding = state.findings[index]
        mark = MARKS[finding.severity]
        head = [
            Span(f"{mark.text} {finding.severity}  ", f"bold {mark.ink}"),
            Span(finding.title, "bold"),
            Span(f"  {call_numbers(finding.calls, 3)}" if finding.calls else "", "dim"),
            GAP,
            Span(dollars(finding.cost_usd) if finding.cost_usd else "", "warn"),
        ]
        fix = f"Fix: {finding.fix}" + ("  (x tries it)" if finding.changes else "")
        brief = [Passage(f"{finding.explanation} {finding.cost}"), Passage(fix, "good")]
        return Block(head, brief, action=partial(scene.open, *finding.evidence), above=[[]] if index else ())

    blocks = Section(range(len(state.findings)), block)
    return Page(blocks, header=header, start=state.finding_number, legend="enter goes to the evidence")
