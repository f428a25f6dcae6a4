"""Export the view on screen, or a picture of it. Secrets are always masked, and no file is ever replaced."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any

from textual.app import App

from inspector.reports.export import export
from inspector.tui.controller import Controller
from inspector.tui.dialogs.sheets import Menu, Question
from inspector.tui.state import State
from inspector.tui.widgets.page import Block, prose
from inspector.tui.widgets.spans import Span
from inspector.tui.workers.details import Details
from inspector.tui.workers.precompute import prepared
from inspector.tui.workers.snapshot import Snapshot
from sessions.analysis.inspection import Inspection
from sessions.analysis.reading import Reading
from sessions.errors import InputError
from sessions.masking import Masker
from sessions.simulation import simulate
from sessions.words import counted

KINDS = {
    "html": (".html", "a page in one file, with a link that opens it where you are"),
    "svg": (".svg", "a picture of this screen"),
    "csv": (".csv", "one row for each call"),
    "trace": (".jsonl", "a trace that ctxinspect replays"),
    "wire": (".wire.jsonl", "each request and response"),
}
_EXTENSIONS = re.compile(r"\.\w+(\.(gz|zst|xz))?$")


def offer_export(controller: Controller, run: Inspection) -> None:
    choices = [
        Block([Span(f"{kind:<7}", "bold"), Span(about, "dim")], action=partial(_ask_where, controller, kind))
        for kind, (_, about) in KINDS.items()
    ]
    view = "simulation" if run.simulated else "recording"
    controller.push(Menu(f"Export the {view}, with secrets masked", choices))


def _ask_where(controller: Controller, kind: str) -> None:
    stem = _EXTENSIONS.sub("", Path(controller.trace.path).name).strip("-.") or "trace"
    stem += "-simulated" if controller.state.simulated else "-masked"
    names = chain([f"{stem}{KINDS[kind][0]}"], (f"{stem}-{n}{KINDS[kind][0]}" for n in count(2)))

    def answer(text: str) -> None:
        path, run, masker = Path(os.path.expanduser(text.strip())), controller.state.inspection, Masker()
        if os.path.lexists(path):
            raise InputError(f"{path} already exists; choose another name")
        if not os.path.isdir(path.parent):
            raise InputError(f"there is no folder {path.parent}")
        if kind == "svg":
            masking = partial(_masked, controller.state.snapshot, controller.trace.reading, masker)
            save = partial(controller.host.call_after_refresh, _save_picture, controller, path, masker)
            controller.working.run(masking, save)
        elif run:
            place = _place(controller.state) if kind == "html" else ""
            saved = partial(_saved, controller, path, masker, place)
            controller.working.run(partial(export, run, kind, path, masker), lambda _: saved())

    suggested = next(name for name in names if not os.path.lexists(name))
    controller.push(Question(f"Export as {kind}", "The name of a new file.", answer, suggested))


def _place(state: State) -> str:
    """The end of a link that opens the page where the user is: at a finding's evidence, or else at the call."""
    finding = state.finding
    if finding and state.details and (state.pane == "findings" or finding.evidence.call == state.call):
        return f"#finding-{state.details.findings.index(finding) + 1}"
    return f"#call-{state.call + 1}"


def _saved(controller: Controller, path: Path, masker: Masker, place: str = "") -> None:
    saved = f"Saved {path}, with {counted(masker.count, 'secret')} masked."
    if not place:
        controller.tell(saved)
        return
    app, link = controller.host.app, path.resolve().as_uri() + place
    where = "the finding's evidence" if "finding" in place else "this call"
    lead = [prose(saved), prose(f"This link opens it at {where}:", "dim", [[]]), prose(link, "accent")]
    copy = Block([Span("Copy the link")], action=partial(app.copy_to_clipboard, link), above=[[]])
    controller.push(Menu("The page is ready", lead, [copy], start=len(lead)))


def _masked(snapshot: Snapshot, reading: Reading, masker: Masker) -> Snapshot:
    """The screen wraps and clips text, which would split a secret; so the picture is drawn from a masked trace."""
    assert snapshot.recorded
    recorded = reading.inspect(masker.session(snapshot.recorded.session), snapshot.recorded.meter)
    recorded.figures = snapshot.recorded.figures
    simulation = snapshot.simulation and simulate(recorded, snapshot.simulation.settings)
    if simulation and snapshot.simulation:
        simulation.figures = snapshot.simulation.figures
    watches, runs = tuple(map(masker.text, snapshot.watches)), [run for run in (recorded, simulation) if run]
    known = {run: Details(run) for run in runs}
    masked = replace(snapshot, session=recorded.session, recorded=recorded, simulation=simulation)
    return prepared(replace(masked, watches=watches, details=known))


def _save_picture(controller: Controller, path: Path, masker: Masker, masked: Snapshot) -> None:
    controller.host.app.clear_notifications()
    with controller.pretending(masked):
        svg = picture(controller.host.app)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(svg)
    except OSError as error:
        controller.fail(InputError(f"Cannot write {path}: {error.strerror}"))
    else:
        _saved(controller, path, masker)


def picture(app: App[Any]) -> str:
    """The screen as SVG that asks the network for no font."""
    svg = re.sub(
        r"@font-face \{.*?\}\s*", "", app.export_screenshot(title="ctxinspect", simplify=True), flags=re.DOTALL
    )
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    return svg.replace("Fira Code, monospace", "Menlo, DejaVu Sans Mono, Consolas, monospace")
