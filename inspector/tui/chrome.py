"""The single lines around the panes: what the run is, what to know about it, and which keys apply."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.reports.wording import trace_name
from inspector.text import one_line
from inspector.tui.calls.marks import MARKS, RELIEFS
from inspector.tui.calls.wording import brief_count
from inspector.tui.keys import KEYS
from inspector.tui.state import Change, State
from inspector.tui.widgets.hints import Hint, key_line, working
from inspector.tui.widgets.spans import DOT, GAP, Line, Span, joined, width_of
from sessions.words import counted, dollars

if TYPE_CHECKING:
    from sessions.analysis.inspection import Inspection
    from sessions.simulation import Simulation

_ACTIONS = {key.shown: key.action for group in KEYS.values() for key in group}
_CALM_INKS = ("good", "made", "dim")
"""Notices in these give way to the others."""


def title(state: State, path: str, width: int, waited: float) -> Line:
    """`waited` is for how many seconds something has been worked out."""
    badge = Span(" SIMULATED ", "bold paper on made") if state.simulated else Span(" RECORDED ", "bold paper on accent")
    right = [GAP, *_activity(state, waited), badge]
    name = [Span(f" {one_line(_name(state, path), max(16, width // 5))}", "bold")]
    run, room = state.inspection, width - width_of(right)
    figures = _figures(run, state.call, room - width_of(name)) if run and run.session.calls else []
    return [*joined([name, *figures], room), *right]


def _name(state: State, path: str) -> str:
    """The script with its leading arguments, or else the file."""
    session = state.snapshot.session
    command = [Path(word).name or word for word in session.script.command] if session else []
    command[1:] = takewhile(lambda word: not word.startswith("--"), command[1:])
    return " ".join(command) or trace_name(path)


def _figures(run: Inspection, call: int, room: int) -> list[Line]:
    """Where room is short, the input is rounded and goes before the harness, so that its source is still told.

    A simulation's figures leave out the re-reads that it makes needless, as a real run would.
    """
    from sessions.diagnosis.descriptions import harness_title
    from sessions.simulation import Simulation

    totals = run.totals_without_needless if isinstance(run, Simulation) else run.totals
    harness, calls = [Span(one_line(harness_title(run), 30), "accent")], [Span(counted(totals.calls, "call"))]
    if totals.calls < run.totals.calls:
        calls = [Span(f"{totals.calls:,} of {counted(run.totals.calls, 'call')}")]
    cost: Line = [Span(dollars(totals.cost_usd, totals.cost_is_floor))]
    if totals.cost_usd is None:
        cost = [Span("cost unknown", "warn")]
    elif isinstance(run, Simulation):
        cost = _simulated_cost(run)
    as_model = run.meter.pricing.as_model
    pricing = [Span(f"priced as {one_line(as_model, 40)}" if as_model else "", "warn")]
    source, model = Span(f" ({totals.source})", "dim"), [Span(one_line(run.session.calls[call].model, 40), "dim")]
    whole = [harness, calls, cost, pricing, [Span(f"{totals.input_tokens:,} in"), source]]
    if sum(width_of([DOT, *part]) for part in whole if width_of(part)) <= room:
        return [*whole, model]
    return [cost, pricing, [Span(f"{brief_count(totals.input_tokens)} in"), source], calls, harness, model]


def _simulated_cost(run: Simulation) -> Line:
    """A change is against the recording with the best-case cache, so that is named unless it is what was paid."""
    from sessions.diagnosis.side_by_side import side_by_side

    recorded = run.recorded.totals
    cost = side_by_side(recorded, run.totals_without_needless, modelled=True)["cost"]
    if run.needless:
        return [Span(cost.after), Span(" without re-reads", "made")]
    change = Span(f" {cost.change}".rstrip(), "made")
    if cost.before == dollars(recorded.cost_usd, recorded.cost_is_floor):
        return [Span(cost.after), change]
    return [Span("best-case cache ", "dim"), Span(f"{cost.before} → {cost.after}"), change]


def _activity(state: State, waited: float) -> Line:
    snapshot = state.snapshot
    if snapshot.progress < 1 and (snapshot.progress or not snapshot.following):
        return [Span(f"loading {snapshot.progress:.0%} ", "warn")]
    if state.changes and state.changes is not snapshot.changes and state.thread:
        return [working("simulating", waited)]
    if state.playing:
        return [Span("▶ playing ", "good")]
    if snapshot.following:
        return [Span("● live ", "bold good")]
    if waited >= 0.5:
        return [working("working" if state.details else "analysing", waited)]
    return []


def notices(state: State, change: Change, width: int) -> Line:
    """The most important first, since those that do not fit are left to the About pane."""
    if state.remark:
        return [Span(f" {state.remark}", "bold")]
    run = state.inspection
    if not run:
        return []
    each = list(_about_run(state, run, width))
    room = width - sum(len(text) + 3 for text, ink, _ in each if ink not in _CALM_INKS)
    each += [*_about_findings(state, room), *_about_trace(state, run)]
    each.sort(key=lambda notice: notice[1] in _CALM_INKS)
    parts = [[Span(text, ink, partial(change, pane=pane))] for text, ink, pane in each]
    return [Span(" "), *joined(parts, width - 2)]


_Notice = tuple[str, str, str]
"""Its text, its ink, and the pane that a click opens."""


def _about_run(state: State, run: Inspection, width: int) -> Iterator[_Notice]:
    session = run.session
    if state.awaits_input:
        yield "the script is waiting for a line (o)", "bold good", "output"
    if session.warnings:
        yield f"! {counted(len(session.warnings), 'warning')} (i)", "bold warn", "about"
    if state.refusal:
        yield f"✗ {one_line(state.refusal, 200)}", "bold bad", "about"
    if state.simulated:
        from sessions.simulation import Simulation

        for outcome, words in state.reliefs[:1]:
            mark, ink = RELIEFS[outcome]
            yield f"{mark} {outcome}: {words}", ink, "findings"
        yield "the model's actions are held as recorded", "made", "about"
        if isinstance(run, Simulation) and run.needless and run.answer is None:
            yield "unfinished: a real run does more", "made", "about"
    elif not state.snapshot.following and state.snapshot.progress == 1 and session.calls:
        yield *_outcome(run, max(0, width - 80)), "about"


def _about_findings(state: State, room: int) -> Iterator[_Notice]:
    """The top finding by name, since a narrow terminal has no side panel to show it."""
    if state.findings:
        top = state.findings[0]
        alike = sum(finding.severity == top.severity for finding in state.findings)
        names = one_line(top.title if alike == 1 else f"{top.title}, …", max(12, room - 19))
        yield f"{counted(alike, top.severity)}: {names} (f)", MARKS[top.severity].ink, "findings"


def _about_trace(state: State, run: Inspection) -> Iterator[_Notice]:
    script = run.session.script
    if script.exit_status and not (script.stopped or state.simulated):
        yield f"exit status {script.exit_status} (o)", "warn", "output"
    if script.stand_in:
        yield "stand-in model: counted, not billed", "dim", "about"
    if not run.session.exact:
        yield "rebuilt from a log, not exact (i)", "dim", "about"
    if watches := state.snapshot.watches:
        yield "watching " + ", ".join(f"“{one_line(phrase, 30)}”" for phrase in watches), "dim", "facts"


def _outcome(run: Inspection, room: int) -> tuple[str, str]:
    """`room` is for the reason, which gives way to the top finding."""
    if run.answer is not None:
        return "✓ answered", "good"
    if run.session.script.stopped:
        return "stopped before its answer", "warn"
    reason = one_line(run.session.script.outcome or run.session.stopped_by, max(12, min(40, room)))
    last = None if run.last_step is None else run.session.calls[run.last_step]
    if last and not (reason or run.session.exact or last.error or last.stop):  # its user may just have left
        return "the log ends in mid-turn", "dim"
    return f"✗ no answer: {reason}" if reason else "✗ no answer", "bad"


def footer(state: State, focus: str, run_action: Callable[[str], object], width: int) -> Line:
    """The keys that matter most where the user is. `focus` is the id of the widget that has the focus."""
    if focus == "typing":
        return key_line([("enter", "send", None), ("ctrl+d", "end of input", None), ("esc", "back", None)], [], width)
    hints: dict[str, Hint] = {}
    further = [] if focus == "controls" else _keys_anywhere(state)
    for key, meaning in [*_keys_here(state, focus), *_keys_to_simulate(state), *further]:
        action = _ACTIONS.get(key.split()[-1])
        hints.setdefault(key, (key, meaning, partial(run_action, action) if action else None))
    last = [("?", "help", partial(run_action, _ACTIONS["?"])), ("q", "quit", partial(run_action, "app.quit"))]
    return key_line(list(hints.values()), last, width)


def _keys_here(state: State, focus: str) -> Iterator[tuple[str, str]]:
    if focus == "controls":
        yield from (("←→", "change"), ("enter", "edit"), ("esc", "back"))
        if state.code:
            yield "y", "code"
        if not state.changes:
            yield "T", "tune"
        elif state.snapshot.session and state.snapshot.session.script.command:
            yield "R", "rerun"
    elif focus == "detail":
        yield from (("enter", "open"), ("←→", "call"), ("esc", "back"))
        if state.pane == "map":
            yield from (("-", "zoom out"), ("+", "in"))
        yield "z", "enlarge"
    else:
        yield "enter", "go in"
    if state.sought:
        yield "n", "next match"


def _keys_to_simulate(state: State) -> Iterator[tuple[str, str]]:
    if state.changes:
        yield "t", "recorded" if state.simulated else "simulated"
        yield "r", "reset"
    if state.finding and state.finding.changes:
        yield "x", "try the fix"


def _keys_anywhere(state: State) -> Iterator[tuple[str, str]]:
    if len(state.turns) > 1:
        yield "{ }", "turn"
    if state.findings:
        yield ".", "finding"
    yield from (("$", "costliest"), ("s", "settings"), ("tab", "pane"), ("/", "search"), ("m", "map"), ("T", "tune"))
    yield from (("w", "watch"), ("e", "export"), ("c", "compare"), ("R", "rerun"), ("space", "play"))
