"""The single lines around the panes: what the run is, what to know about it, and which keys apply."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.text import one_line
from inspector.tui.keys import KEYS
from inspector.tui.panes import PANES
from inspector.tui.state import Actions, State
from inspector.tui.widgets.hints import key_line
from inspector.tui.widgets.spans import GAP, Line, Span, joined, width_of
from sessions.words import counted, dollars

if TYPE_CHECKING:
    from sessions.analysis.inspection import Inspection


def title(state: State, path: str, width: int) -> Line:
    session, run = state.snapshot.session, state.inspection
    badge = [GAP, *_activity(state), Span(" SIMULATED ", "bold paper on made")]
    if not state.simulated:
        badge[-1] = Span(" RECORDED ", "bold paper on accent")
    command = [Path(word).name or word for word in session.script.command] if session else []
    command[1:] = takewhile(lambda word: not word.startswith("--"), command[1:])
    name = " ".join(command) or ("standard input" if path == "-" else Path(path).name)
    parts: list[Line] = [[Span(f" {one_line(name, max(22, width // 4))}", "bold")]]
    if run and run.session.calls:
        totals, call = run.totals, run.session.calls[state.call]
        cost = dollars(totals.cost_usd, totals.cost_is_floor)
        parts += [
            [Span(counted(totals.calls, "call"))],
            [Span(f"{totals.input_tokens:,} in"), Span(f" ({run.label(totals.source)})", "dim")],
            [Span("cost unknown", "warn") if totals.cost_usd is None else Span(cost)],
            [Span(f"priced as {one_line(model, 40)}", "warn")] if (model := run.meter.pricing.as_model) else [],
            [Span(one_line(call.model, 40), "dim")] if call.model else [],
        ]
    return [*joined(parts, width - width_of(badge)), *badge]


def _activity(state: State) -> Line:
    snapshot = state.snapshot
    if snapshot.progress < 1 and not (snapshot.following and not snapshot.progress):
        return [Span(f"loading {snapshot.progress:.0%} ", "warn")]
    if state.changes and state.changes != snapshot.changes and state.thread:
        return [Span("simulating… ", "made")]
    if state.playing:
        return [Span("▶ playing ", "good")]
    return [Span("● live ", "bold good")] if snapshot.following else []


def notices(state: State, actions: Actions, width: int) -> Line:
    """The most important first, since those that do not fit are left to the About pane."""
    run, parts = state.inspection, list[Line]()
    if not run:
        return []
    session = run.session

    def add(text: str, ink: str, pane: str = "about") -> None:
        parts.append([Span(text, ink, partial(actions.change, pane=pane))])

    if session.warnings:
        add(f"! {counted(len(session.warnings), 'warning')} (i)", "bold warn")
    if state.simulated:
        add("the model's actions are held as recorded", "made")
    elif not state.snapshot.following and state.snapshot.progress == 1 and session.calls:
        add(*_outcome(run))
    if session.script.exit_status and not session.script.stopped:
        add(f"exit status {session.script.exit_status} (o)", "warn", "output")
    if session.script.stand_in:
        add("stand-in model: counted, not billed", "dim")
    if not session.exact:
        add("rebuilt from a log, not exact (i)", "warn")
    if problems := state.details and sum(finding.severity == "problem" for finding in state.details.findings):
        add(f"{counted(problems, 'problem')} (f)", "bad", "findings")
    if state.snapshot.watches:
        add("watching " + ", ".join(f"“{one_line(phrase, 30)}”" for phrase in state.snapshot.watches), "dim", "facts")
    return [Span(" "), *joined(parts, width - 2)]


def _outcome(run: Inspection) -> tuple[str, str]:
    if run.answer is not None:
        return "✓ answered", "good"
    if run.session.script.stopped:
        return "stopped before its answer", "warn"
    return f"✗ no answer: {run.session.script.outcome}".removesuffix(": "), "bad"


def absence(state: State) -> str:
    """Why there are no calls to list."""
    snapshot = state.snapshot
    if snapshot.following:
        return "Waiting for the first model call…"
    if not snapshot.recorded:
        return "Reading…"
    if snapshot.recorded.session.script.command:
        return "NO MODEL CALL WAS RECORDED. The script's output is below; quit to see the likely causes."
    return "This trace holds no model call."


def tabs(state: State, actions: Actions, width: int) -> Line:
    """If they do not all fit, those around the current one are shown."""
    pad = " " * (sum(len(pane.label) + 2 for pane in PANES.values()) < width)
    line = []
    for name, pane in PANES.items():
        ink = "bold paper on accent" if name == state.pane else "dim"
        line += [Span(f"{pad}{pane.label}{pad}", ink, partial(actions.change, pane=name)), Span(" " * (not pad))]
    here, start = 2 * list(PANES).index(state.pane), 0
    while start < here and width_of(line[start : here + 3]) > width - 2:
        start += 2
    return [Span("…" if start else " ", "dim"), *line[start:]]


def footer(state: State, focus: str, run_action: Callable[[str], object], width: int) -> Line:
    """The keys that matter most where the user is."""
    hints = [("↑↓", "call"), ("tab", "pane"), ("enter", "go in")]
    if focus == "controls":
        hints = [("←→", "change"), ("enter", "edit"), ("esc", "back"), ("t", "flip"), ("r", "reset"), ("T", "tune")]
    elif focus == "detail":
        hints = [("enter", "open"), ("←→", "call"), ("tab", "pane"), ("esc", "back")]
        hints += [("-", "zoom out"), ("+", "in")] * (state.pane == "map") + [("z", "enlarge"), ("y", "copy")]
    if state.sought:
        hints.insert(1, ("n", "next match"))
    hints += [("s", "settings")] * (focus != "controls")
    hints += [("t", "recorded" if state.simulated else "simulated"), ("r", "reset")] * bool(state.changes)
    hints += [("f", "findings"), ("m", "map"), ("/", "search"), ("w", "watch"), ("T", "tune")]
    hints += [("space", "play")] * (focus != "controls") + [("c", "compare"), ("e", "export")]
    actions = {key.shown: partial(run_action, key.action) for group in KEYS.values() for key in group}
    unique = dict(reversed(hints))
    line = [(key, unique[key], actions.get(key)) for key in dict(hints)]
    return key_line(line, [("?", "help", actions["?"]), ("q", "quit", partial(run_action, "app.quit"))], width)
