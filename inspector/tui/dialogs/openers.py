"""What the inspector's keys open. Each function is named by a `dialog` action in the table of keys."""

from __future__ import annotations

import shlex
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

import sample_runs
from inspector.text import one_line
from inspector.tui.dialogs.sheets import Menu, Question
from inspector.tui.searching import find_next, search_pattern
from inspector.tui.widgets.page import Block, Passage
from inspector.tui.widgets.spans import GAP, Line, Span
from inspector.tui.workers.analyst import Trace
from inspector.tui.workers.background import Failed
from sessions.analysis.inspection import Inspection
from sessions.analysis.watch import pattern
from sessions.errors import InputError
from sessions.model import ScriptInfo, Thread
from sessions.policies.settings import POLICIES
from sessions.words import counted, dollars

if TYPE_CHECKING:
    from inspector.tui.inspector import Inspector
    from inspector.tui.side.controls import Control

_REGEX = "Begin with re: for a regular expression."


def help(inspector: Inspector) -> None:
    from inspector.tui.dialogs.help import Help

    inspector.app.push_screen(Help())


def search(inspector: Inspector) -> None:
    def answer(phrase: str) -> None:
        inspector.seek(sought := search_pattern(phrase) if phrase else None)
        if sought:
            find_next(inspector, sought, True, onward=False)

    text = f"Search this pane, folded text too. In Messages, n goes on through the calls. {_REGEX}"
    inspector.app.push_screen(Question("Search", text, answer))


def watch(inspector: Inspector) -> None:
    watches = inspector.state.watches

    def answer(phrase: str) -> None:
        pattern(phrase)
        inspector.change(watches=tuple(w for w in watches if w != phrase) if phrase in watches else (*watches, phrase))

    text = f"Each call will show whether this phrase is ● seen, ◐ cut or ○ gone. {_REGEX}"
    question = Question("Watch a phrase", text, answer)
    if not watches:
        inspector.app.push_screen(question)
        return
    stops = [([Span("Stop watching ", "dim"), Span(one_line(phrase))], partial(answer, phrase)) for phrase in watches]
    another = [Span("Watch another phrase…")], partial(inspector.app.push_screen, question)
    inspector.app.push_screen(Menu("Watch", [another, *stops]))


def edit_setting(inspector: Inspector, control: Control) -> None:
    if control.knob.kind == "policy":
        choices = [
            ([Span(f"{name:<11}", "bold"), Span(about, "dim")], partial(inspector.adjust, control.given(name)))
            for name, about in POLICIES.items()
        ]
        inspector.app.push_screen(Menu("Policy", choices, list(POLICIES).index(control.value)))
    else:
        value = "off" if control.value is None else str(control.value)
        inspector.app.push_screen(
            Question(control.label, control.help, lambda text: inspector.adjust(control.typed(text)), value)
        )


def _with_calls(inspector: Inspector) -> Inspection | None:
    if (run := inspector.state.inspection) and run.session.calls:
        return run
    inspector.notify("There are no calls yet.")
    return None


def threads(inspector: Inspector) -> None:
    if not (run := _with_calls(inspector)):
        return
    every = list(run.session.threads.values())
    if len(every) == 1:
        return inspector.notify("This trace has only one thread.")

    def line(thread: Thread) -> Line:
        figures, first = [run.figures[index] for index in thread.indexes], thread.calls[0]
        task = next((message.text for message in reversed(first.view) if message.from_user), "")
        sizes = f"{counted(len(figures), 'call'):>11}{sum(each.input_tokens for each in figures):>13,} in"
        return [Span(one_line(thread.name, 30), "bold"), Span(f"  {one_line(task)}", "dim"), GAP, Span(sizes)]

    choices = [(line(thread), partial(inspector.change, call=thread.indexes[0])) for thread in every]
    inspector.app.push_screen(Menu("Threads", choices, every.index(run.locate(inspector.state.call)[0])))


def tune(inspector: Inspector) -> None:
    from inspector.tui.dialogs.tuning import Tuner

    if run := _with_calls(inspector):
        inspector.app.push_screen(Tuner(inspector, run.recorded))


def rerun(inspector: Inspector) -> None:
    """A trace can name any command, so the user always sees it first."""
    from sessions.recording.launcher import Recording

    recorded, settings = inspector.state.snapshot.recorded, inspector.state.settings
    if not (recorded and settings and recorded.session.script.settings and recorded.session.script.command):
        return inspector.notify("Only a recorded script that uses sessions.build_agent can be rerun with new settings.")
    if inspector.state.snapshot.following:
        return inspector.notify("The script is still running.")
    run = _runnable(recorded.session.script)

    def start() -> None:
        try:
            recording = Recording.rerun(run, settings.fields())
        except InputError as error:
            inspector.post_message(Failed(error))
        else:
            inspector.post_message(
                inspector.Switch(Trace(str(recording.path), live=recording, pricing=inspector.trace.pricing))
            )

    cost = Passage(
        f"This calls a real model and costs money. The recorded run cost {dollars(recorded.totals.cost_usd)}.",
        "bold warn",
        "",
    )
    lead = [
        Passage(f"$ {shlex.join(filter(None, [run.python, *run.command]))}", "bold", ""),
        Passage(f"in {run.directory or 'this folder'}, with {' '.join(settings.flags())}", "made", ""),
        Passage("The stand-in model costs nothing.", "good", "") if run.stand_in else cost,
    ]
    harmless = run.stand_in and run.python == sys.executable and Path(run.command[0]) in sample_runs.SCRIPTS
    choices = [([Span("Run it")], start), ([Span("Cancel")], lambda: None)]
    inspector.app.push_screen(
        Menu("Rerun the script?", choices, int(not harmless), [Block(brief=[each]) for each in lead])
    )


def _runnable(run: ScriptInfo) -> ScriptInfo:
    """The samples' traces name their scripts without a folder or an interpreter."""
    if run.python or not any(run.command == sample.command for sample in sample_runs.TRACES.values()):
        return run
    return replace(run, python=sys.executable, command=(str(sample_runs.FOLDER / run.command[0]), *run.command[1:]))


def compare(inspector: Inspector) -> None:
    from inspector.tui.dialogs.comparing import Comparer
    from inspector.tui.dialogs.picker import Picker
    from sessions.formats import load
    from sessions.metering.meter import Meter

    if not (run := _with_calls(inspector)):
        return
    state, push, pricing = inspector.state, inspector.app.push_screen, inspector.trace.pricing
    name = Path(inspector.trace.path).name

    def with_trace(path: str) -> None:
        names = f"{name}{', simulated' * run.simulated}", Path(path).name
        push(Comparer(inspector, run, lambda: Inspection(load(path), Meter(pricing)), names))

    picker = Picker("Compare with", with_trace, pricing, without=inspector.trace.path)
    if simulation := state.snapshot.simulation:
        comparer = Comparer(inspector, run.recorded, lambda: simulation, ("recorded", "simulated"))
        choices = [([Span("The recording with the simulation")], partial(push, comparer))]
        push(Menu("Compare", [*choices, ([Span("This view with another trace…")], partial(push, picker))]))
    else:
        push(picker)


def open_trace(inspector: Inspector) -> None:
    from inspector.tui.dialogs.picker import Picker

    def switch(path: str) -> None:
        inspector.post_message(inspector.Switch(Trace(path, pricing=inspector.trace.pricing)))

    if (live := inspector.trace.live) and live.running:
        return inspector.notify("This run is still being recorded.")
    inspector.app.push_screen(Picker("Open a trace", switch, inspector.trace.pricing))


def export(inspector: Inspector) -> None:
    from inspector.tui.dialogs.sharing import offer

    if _with_calls(inspector):
        offer(inspector)
