"""The watched phrases and the facts that the run needed, and whether each stayed in view."""

from functools import partial
from itertools import groupby, islice

from inspector.text import one_line
from inspector.tui.calls.marks import WATCH_MARKS
from inspector.tui.panes.scene import WORKING, Scene
from inspector.tui.widgets.page import Block, Page, Passage, Section, heading, prose
from inspector.tui.widgets.spans import GAP, Span
from sessions.analysis.facts import Fact, Fate
from sessions.words import call_numbers

_FATES = {"in view": ("●", "good"), "at risk": ("◐", "warn"), "lost": ("○", "bad")}


def page(scene: Scene) -> Page:
    details, watches = scene.state.details, scene.state.snapshot.watches
    if not details:
        return Page.saying(WORKING)
    advice = prose("Press w to follow any phrase from call to call.", "dim")
    nothing = [] if details.facts else [prose("No task, failure or reused value was found in this trace.", "dim")]
    needed = heading("Needed by the run", f"{details.facts_kept:,} of {len(details.facts):,} in view when needed")
    return Page(
        Section([_watched(scene, phrase) for phrase in watches] or [advice], heading=heading("Watched")),
        Section(details.facts, lambda fact: _fact(scene, *fact), needed),
        Section(nothing, heading=needed),
        legend="● in view ◐ cut or at risk ○ gone · enter shows it",
    )


def _watched(scene: Scene, phrase: str) -> Block:
    states = scene.run.watch(phrase)
    stretches = ((state, list(own)) for state, own in islice(groupby(scene.thread.indexes, states.__getitem__), 9))
    story = [(state, own) for state, own in stretches if state != "not yet"]
    words = [f"{state} at {call_numbers(own, 2)}" for state, own in story[:6]]
    text = "; ".join([*words, "…"] if len(story) > 6 else words) or "It is nowhere in this thread."
    here = states[scene.state.call]
    mark, ink = WATCH_MARKS[here]
    head = [Span(f"{mark} ", ink), Span(one_line(phrase, 80)), GAP, Span(f"{here} at call {scene.state.call + 1}", ink)]
    starts = [own[0] for state, own in story if state != "seen"] or [own[0] for _, own in story]
    action = partial(scene.open, starts[0], None, phrase) if starts else None
    return Block(head, [Passage(text, "dim")], action=action)


def _fact(scene: Scene, fact: Fact, fate: Fate) -> Block:
    mark, ink = _FATES[fate.state]
    spans, indexes = fate.lost or fate.at_risk or fact.spans, scene.run.session.threads[fact.thread].indexes
    when = f"{sum(map(len, spans)):,} calls from {indexes[spans[0].start] + 1}"
    if sum(map(len, spans)) < 50:
        when = call_numbers((indexes[position] for span in spans for position in span), 2)
    text, phrase = (f"all of {fact.item.label}", None) if fact.kind == "result" else (fact.text, fact.text)
    head = [Span(f"{mark} ", ink), Span(f"{fact.kind:<12}", "dim"), Span(one_line(text, scene.width))]
    head += [GAP, Span(f"{fate.state} at {when}", ink)]
    return Block(head, action=partial(scene.open, indexes[spans[0].start], fact.item, phrase))
