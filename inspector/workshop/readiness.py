"""The check to run before a class: whether this machine can take every lesson."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import sample_runs
from inspector.workshop.catalog import built_in
from inspector.workshop.checking import prepare
from inspector.workshop.editor import FILE, FUNCTION, STARTER
from inspector.workshop.lesson import read
from inspector.workshop.progress import progress_folder
from sessions.analysis.reading import Reading
from sessions.errors import InputError
from sessions.interpreter import can_run
from sessions.simulation import simulate


class Readiness(NamedTuple):
    mark: str
    """One of "ok", "note" if the lessons work all the same; or "FAIL"."""
    text: str


def check_machine() -> Iterator[Readiness]:
    yield _tried(f"all {len(built_in())} lessons open, and their figures work out", _open_lessons)
    yield _tried("progress can be saved", _write_progress)
    yield _tried("a trimming function of your own can run", _run_starter)
    if not os.access(os.curdir, os.W_OK):
        yield Readiness("note", f"one lesson saves {FILE} where you start, so start in a folder of your own")
    columns, rows = shutil.get_terminal_size()
    if columns < 80 or rows < 24:
        yield Readiness("note", f"this terminal is {columns}x{rows}; make it at least 80x24")
    if not can_run():
        yield Readiness("note", "scripts cannot be rerun on this system, so the lessons use their recordings")
    elif not find_spec("langchain"):
        yield Readiness("note", "langchain is not installed, so its sample cannot be rerun; no lesson needs that")
    else:
        yield Readiness("ok", "the samples can be rerun, LangChain's included")


def _tried(subject: str, attempt: Callable[[], None]) -> Readiness:
    try:
        attempt()
    except (InputError, OSError) as error:
        return Readiness("FAIL", f"{subject}: {error}")
    return Readiness("ok", subject)


def _open_lessons() -> None:
    for path in built_in().values():
        prepare(read(path))


def _write_progress() -> None:
    progress_folder().mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=progress_folder()).close()


def _run_starter() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, FILE)
        path.write_text(STARTER, encoding="utf-8")
        simulate(Reading().load(sample_runs.TRACES["polling"].path), {"policy": f"{path}:{FUNCTION}"})
