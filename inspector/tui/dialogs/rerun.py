"""Run the recorded script again. A trace can name any command, so the user always sees it first."""

import os
import sys
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from inspector.tui.controller import Controller
from inspector.tui.dialogs.sheets import Menu
from inspector.tui.state import State
from inspector.tui.widgets.page import Block, Passage, prose
from inspector.tui.widgets.spans import Span
from inspector.tui.workers.analyst import Trace
from sessions.analysis.inspection import Inspection
from sessions.errors import InputError
from sessions.interpreter import choose
from sessions.model import ScriptInfo
from sessions.recording.launcher import Recording
from sessions.recording.replay.offer import TOOLS_RUN_AGAIN, command_line, live_cost
from sessions.recording.replay.player import Player


def offer_rerun(controller: Controller, first_change: int | None = None) -> None:
    """`first_change` is the index of the first call that the panel's settings change, if that is known."""
    state, recorded = controller.state, controller.state.snapshot.recorded
    if not (recorded and recorded.session.script.command):
        controller.tell("This trace does not say which command made it. `ctxinspect run SCRIPT` records one that does.")
        return
    if state.snapshot.following:
        controller.tell("The script is still running.")
        return
    script = _located(recorded.session.script, Path(controller.trace.path))
    lead = [
        prose(f"$ {command_line(script)}", "bold"),
        prose(f"in {script.directory or 'this folder'}", "dim"),
        prose(_settings_note(state, script), "made"),
        prose(TOOLS_RUN_AGAIN, "warn"),
    ]
    ways = [
        Block(
            [Span(label, "bold")], [_cost(recorded, live_from)], action=partial(_start, controller, script, live_from)
        )
        for live_from, label in _ways(state, recorded, first_change).items()
    ]
    cancel = Block([Span("Cancel")], action=lambda: None, above=[[]])
    controller.push(Menu("Rerun the script?", lead, [cancel], ways, start=len(lead)))


def _ways(state: State, recorded: Inspection, first_change: int | None) -> dict[int | None, str]:
    """By the number of the first call that the model itself answers; `None` if the recording answers all."""
    ways: dict[int | None, str] = {None: "On the recorded replies"}
    for number, why in _turning_points(state, recorded, first_change).items():
        ways[number] = f"On those, and on the model from call {number}, {why}"
    return ways | {1: "On the model"}


def _turning_points(state: State, recorded: Inspection, first_change: int | None) -> dict[int, str]:
    """The numbers of the calls from which the model could take over, each with why that one."""
    points = {state.call + 1: "the chosen one"} if state.call + 1 < len(recorded.session.calls) else {}
    if first_change is not None:
        points[first_change + 1] = "the first that changes"
    details = None if state.hides_findings else state.snapshot.details.get(recorded)
    problems = [finding for finding in details.findings if finding.severity == "problem"] if details else []
    if starts := [finding.calls[0] for finding in problems if finding.calls]:
        points[min(starts) + 1] = "the first problem"
    return {number: why for number, why in sorted(points.items()) if number > 1}


def _cost(recorded: Inspection, live_from: int | None) -> Passage:
    if live_from is None:
        return Passage("Free, and needs no key. Shows what each call is now sent, not what the model would do.", "good")
    if recorded.session.script.stand_in:
        return Passage("The stand-in model costs nothing.", "good")
    return Passage(f"This costs money. {live_cost(recorded, live_from)}", "warn")


def _settings_note(state: State, script: ScriptInfo) -> str:
    if script.settings and state.settings:
        return f"with {' '.join(state.settings.flags())}"
    if state.code:
        return f"as its code now stands. For the panel's settings, first put this in it: {state.code}"
    return "as its code now stands" + (": the panel's settings do not reach it" if state.changes else "")


def _start(controller: Controller, script: ScriptInfo, live_from: int | None) -> None:
    path, settings = controller.trace.path, controller.state.settings
    changes = settings.fields() if script.settings and settings else {}

    def begin(player: Player | None) -> None:
        try:
            recording = Recording.rerun(script, changes, player)
        except InputError as error:
            controller.fail(error)
        else:
            controller.switch(Trace(str(recording.path), live=recording, earlier=path))

    if live_from == 1:
        begin(None)
    else:
        controller.working.run(partial(Player, path, live_from), begin)


def _located(script: ScriptInfo, trace: Path) -> ScriptInfo:
    """A trace that travels with its project may name a folder or a Python that this machine lacks.

    The script is then looked for in the folders that hold the trace, and its Python is chosen as for `run`. A trace
    that names no Python at all needs no environment of its own.
    """
    name, *arguments = script.command
    if not name.endswith(".py"):
        return script
    if not os.path.isfile(script.python):
        script = replace(script, python=choose().path if script.python else sys.executable)
    if os.path.isdir(script.directory):
        return script
    path = next((folder / name for folder in trace.absolute().parents if os.path.isfile(folder / name)), name)
    return replace(script, command=(str(path), *arguments), directory="")
