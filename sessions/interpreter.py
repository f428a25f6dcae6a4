"""Choosing the Python that runs a script."""

import os
import shutil
import sys
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from sessions.errors import InputError


class Interpreter(NamedTuple):
    path: str
    reason: str
    """Why this one, in words for the user."""


OWN = Interpreter(sys.executable, "ctxinspect's own")


def can_run() -> bool:
    """Whether this system has the terminals and signals that recording a command needs. Windows has not."""
    try:
        import_module("termios")
    except ImportError:
        return False
    return sys.platform != "win32"


def require_posix() -> None:
    if not can_run():
        raise InputError(
            "recording a script needs Linux, macOS or WSL. Here, `ctxinspect proxy` records an agent, "
            "and `ctxinspect` opens traces and the samples"
        )


def choose(given: str | None = None) -> Interpreter:
    """The one given (a program or an environment's folder), else the user's environment, else our own."""
    if given:
        found = _in_environment(given) or shutil.which(given)
        if not found:
            raise InputError(f"--python {given}: there is no such interpreter")
        return Interpreter(os.path.abspath(found), "--python")
    for folder, reason in (
        (os.environ.get("VIRTUAL_ENV"), "the active virtual environment"),
        (os.environ.get("CONDA_PREFIX"), "the active conda environment"),
        (".venv", "the .venv in this folder"),
    ):
        if folder and (found := _in_environment(folder)):
            return Interpreter(os.path.abspath(found), reason)
    return OWN


def _in_environment(folder: str) -> str | None:
    return shutil.which(str(Path(folder, "bin", "python")))


def own_search_path() -> str:
    """A PYTHONPATH on which our own Python finds what we find, whatever modules the user's project has."""
    return os.pathsep.join(filter(None, sys.path))
