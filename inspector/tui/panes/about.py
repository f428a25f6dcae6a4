"""What the trace is, what it lacks, and where each figure comes from."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator

from inspector.tui.panes.scene import Scene
from inspector.tui.widgets.page import Block, Page, Passage, Section, heading
from sessions.diagnosis.descriptions import REBUILT, STAND_IN, summary
from sessions.simulation import Simulation
from sessions.words import call_numbers, counted, dollars, listed

_SOURCES = {
    "reported": "reported by the provider",
    "counted": "counted with the model's own tokenizer (marked =)",
    "estimated": "estimated, since the tokenizer is not public or the file lacks part of the request (marked ~)",
}


def page(scene: Scene) -> Page:
    run = scene.run
    return Page(
        _section("Your function failed", "bad", filter(None, [scene.state.refusal])),
        _section("Warnings", "warn", run.session.warnings),
        _section("This simulation", "made", _simulation(run) if isinstance(run, Simulation) else ()),
        _section("This trace", "", _trace(scene)),
        _section("Not recorded", "warn", run.session.limits),
        _section("Figures", "", _figures(scene) if run.session.calls else ()),
    )


def _section(title: str, ink: str, texts: Iterable[str]) -> Section:
    return Section(list(texts), lambda text: Block(brief=[Passage(text, ink)]), heading(title))


def _trace(scene: Scene) -> Iterator[str]:
    session, detected = scene.run.session, scene.state.snapshot.detected
    yield f"{session.path}, in the {session.format} format." if session.format else f"{session.path} is still empty."
    yield ("The messages are as they were sent." if session.exact else REBUILT)
    if session.script.stand_in:
        yield STAND_IN
    if len(session.threads) > 1:
        yield f"It has {len(session.threads):,} threads; h switches between them. Totals cover them all."
    if detected:
        yield f"Recorded settings: {shlex.join(detected.settings.flags())} ({detected.summary})."
        yield from detected.bound_notes


def _simulation(run: Simulation) -> Iterator[str]:
    yield shlex.join(run.flags)
    yield (
        "Each request is built again under these settings while the model's actions are held as recorded. "
        "The cache is assumed to work at its best, and the panel prices the recording the same way."
    )
    if run.needless:
        yield f"These settings keep in view what {call_numbers(run.needless)} fetched again, so those are needless."
    if run.stale:
        yield f"{counted(len(run.stale), 'reused result')} would differ from what the tool really returned."
    yield from run.caveats


def _figures(scene: Scene) -> Iterator[str]:
    run, recorded = scene.run, scene.run.recorded
    yield f"In all: {summary(run)}."
    for source, calls in Counter(figures.source for figures in run.figures).items():
        yield f"The input of {counted(calls, 'call')} is {_SOURCES[source]}."
    yield "Single messages and the kinds of context are always counted or estimated here; no provider reports them."
    unpriced = {
        call.model or "a model with no name"
        for call, own in zip(run.session.calls, run.figures, strict=True)
        if own.cost_usd is None
    }
    if unpriced:
        yield f"No price is known for {listed(sorted(unpriced))}. Give one with --price MODEL=INPUT,OUTPUT."
    if run.totals.unpriced:
        yield f"A cost marked ≥ is a lower bound. It leaves out: {'; '.join(run.totals.unpriced)}."
    details = scene.state.snapshot.details.get(recorded)
    if details and (fit := details.cache_fit):
        yield (
            f"The cache model predicts {fit.modelled_tokens:,} cached tokens where {fit.reported_tokens:,} were "
            f"reported, and is within 5% of the input on {fit.close:,} of {counted(fit.calls, 'call')}."
        )
    elif details:
        yield "No cache reads were reported, so the cached share is the best case under the provider's rules."
    if dollars(recorded.totals.modelled_cost_usd) != dollars(recorded.totals.cost_usd):
        yield f"With the best-case cache, the recording costs {dollars(recorded.totals.modelled_cost_usd)}."
