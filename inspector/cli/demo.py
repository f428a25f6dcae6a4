"""`ctxinspect demo`."""

import os
import shlex
import shutil
from pathlib import Path
from typing import Any

import click

import sample_runs
from inspector.cli.options import settings_options
from inspector.cli.recording import no_tui_option, output_option, record, say, uses_app
from sessions.errors import InputError
from sessions.interpreter import OWN, own_search_path

SCRIPT = "investigate.py"
PACE = "0.4"
"""Seconds that the stand-in takes to reply while someone is watching."""


@click.command()
@click.argument("mode", type=click.Choice(list(sample_runs.MODES)), default="default")
@click.option("--model", metavar="openai:NAME", help="A real model in place of the stand-in. Needs its API key.")
@click.option("--copy", type=click.Path(path_type=Path), metavar="DIR", help="Write the samples there, for editing.")
@output_option
@no_tui_option
@settings_options
def command(
    mode: str, model: str | None, copy: Path | None, output: str | None, no_tui: bool, changes: dict[str, Any]
) -> None:
    """Run and record the sample agent. It needs no API key and no network."""
    if copy:
        _copy_samples(copy)
        again = ["ctxinspect", "run", "--python", OWN.path, str(copy / SCRIPT), mode]
        say(f"The samples are in {copy}. Edit them, then:\n  {shlex.join(again)}")
        return
    words = [str(sample_runs.FOLDER / SCRIPT), mode]
    if model:
        words += ["--model", model]
    elif uses_app(no_tui):
        words += ["--pace", PACE]
    environment = {"PYTHONPATH": own_search_path()} if os.environ.get("PYTHONPATH") else {}
    record(words, OWN, output, no_tui, changes=changes, environment=environment)


def _copy_samples(folder: Path) -> None:
    if taken := [source.name for source in sample_runs.SCRIPTS if (folder / source.name).exists()]:
        raise InputError(f"{folder} already has {', '.join(taken)}; choose another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for source in sample_runs.SCRIPTS:
            shutil.copyfile(source, folder / source.name)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error
