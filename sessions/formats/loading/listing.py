"""Finds the files that may be traces, without loading any."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sessions.formats.claude_code import neighbours as claude_code
from sessions.formats.codex import neighbours as codex
from sessions.formats.gemini_cli import neighbours as gemini_cli
from sessions.formats.loading.packing import PACKINGS
from sessions.formats.loading.source import PADDING

OWN_FOLDER = Path(".ctxinspect")

_AGENTS = (claude_code, codex, gemini_cli)
"""For each program that keeps logs of its own: its `log_folders`, `subagent_files` and `NOT_LOGS`."""
_NOT_LOGS = (".gitignore", *(ending for agent in _AGENTS for ending in agent.NOT_LOGS))
_NOT_SEARCHED = {".git", ".hg", ".venv", "venv", "node_modules", "site-packages", "__pycache__", ".mypy_cache"}
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".har", ".traj")
_UTF16_MARKS = b"\xff\xfe"


class Found(NamedTuple):
    path: Path
    modified: float
    """Seconds since the epoch."""
    named: bool = False
    """The user gave this very file, and not a folder that holds it."""


class FoundRuns(NamedTuple):
    runs: list[Found]
    """Newest first. Only loading one shows whether it is a trace."""
    skipped: int
    """How many files in the folders are plainly not traces."""


def usual_folders() -> list[Path]:
    """Where ctxinspect and the coding agents keep runs; only those that exist."""
    folders = [OWN_FOLDER, *(folder for agent in _AGENTS for folder in agent.log_folders())]
    return [folder for folder in folders if folder.is_dir()]


def find_runs(paths: Sequence[str | Path] = ()) -> FoundRuns:
    """In these files and folders, or else in the usual folders. A subagent's file is left to its session."""
    found: dict[object, Found] = {}
    skipped = 0
    for given in map(Path, paths) if paths else usual_folders():
        named = not given.is_dir()
        for path in [given] if named else _files_under(given):
            if named or _may_be_trace(path):
                identity, modified = _identify(path)
                if named or identity not in found:
                    found[identity] = Found(path, modified, named)
            elif paths:  # the usual folders are expected to hold other things too
                skipped += 1
    present = [run.path for run in found.values() if run.modified]
    for agent in _AGENTS:
        for path in agent.subagent_files(present):
            found.pop(_identify(path)[0], None)
    return FoundRuns(sorted(found.values(), key=lambda run: (-run.modified, run.path)), skipped)


def _files_under(folder: Path) -> Iterator[Path]:
    closed: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=closed.append):
        folders[:] = [name for name in folders if name not in _NOT_SEARCHED and name not in _NOT_LOGS]
        yield from (Path(parent, name) for name in names if not name.endswith(_NOT_LOGS))
    yield from (Path(error.filename) for error in closed)


def _may_be_trace(path: Path) -> bool:
    try:
        if not path.is_file():
            return path.is_dir()  # one that could not be searched
        if path.suffix in _SUFFIXES:
            return True
        with path.open("rb") as file:
            return file.read(256).lstrip(PADDING + _UTF16_MARKS).startswith((b"{", b"[", *PACKINGS))
    except OSError:
        return True  # loading it will say what is wrong


def _identify(path: Path) -> tuple[object, float]:
    """What is the same for every name of a file, and when it last changed."""
    try:
        status = path.stat()
    except OSError:
        return path, 0
    return (status.st_dev, status.st_ino), status.st_mtime
