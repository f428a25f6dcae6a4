"""Run the recorded script again. A trace can name any command, so the user always sees it first."""

import os
import shlex
import sys
from pathlib import Path

from msgspec.structs import replace

from inspector.tui.controller import Controller
from inspector.tui.dialogs.sheets import Menu
from inspector.tui.widgets.page import Block, Passage
from inspector.tui.widgets.spans import Span
from inspector.tui.workers.analyst import Trace
from sessions.errors import InputError
from sessions.model import ScriptInfo
from sessions.recording.launcher import Recording
from sessions.words import dollars


def offer_rerun(controller: Controller) -> None:
    recorded, settings = controller.state.snapshot.recorded, controller.state.settings
    if not (recorded and settings and recorded.session.script.settings and recorded.session.script.command):
        return controller.tell("Only a recorded script that uses sessions.build_agent can be rerun with new settings.")
    if controller.state.snapshot.following:
        return controller.tell("The script is still running.")
    run = _located(recorded.session.script, Path(controller.trace.path))

    def start() -> None:
        try:
            recording = Recording.rerun(run, settings.fields())
        except InputError as error:
            controller.fail(error)
        else:
            controller.switch(Trace(str(recording.path), live=recording))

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
    choices = [([Span("Run it")], start), ([Span("Cancel")], lambda: None)]
    return controller.push(Menu("Rerun the script?", choices, 1, [Block(brief=[each]) for each in lead]))


def _located(script: ScriptInfo, trace: Path) -> ScriptInfo:
    """A trace that travels with its project may name a folder or a Python that this machine lacks.

    The script is then looked for in the folders that hold the trace, and runs in our own Python.
    """
    name, *arguments = script.command
    if not name.endswith(".py"):
        return script
    if not os.path.isfile(script.python):
        script = replace(script, python=sys.executable)
    if os.path.isdir(script.directory):
        return script
    path = next((folder / name for folder in trace.absolute().parents if os.path.isfile(folder / name)), name)
    return replace(script, command=(str(path), *arguments), directory="")
