"""Viewing and the workshop need nothing that only POSIX has, and `run` says that it does."""

import subprocess
import sys
from pathlib import Path

import pytest

from sample_runs import TRACES

SAMPLE = str(TRACES["default"].path)

HIDE_POSIX = """
import os, signal, sys
os.supports_dir_fd.clear()
# These come first, since they go by the platform's name.
import aiohttp.web, asyncio, concurrent.futures.process, psutil, textual.app, textual.drivers.linux_driver
sys.modules.update(dict.fromkeys(["curses", "fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"]))
for name in ("fork", "getuid", "getpgrp", "killpg", "openpty", "register_at_fork", "setsid", "O_NONBLOCK"):
    delattr(os, name)
for name in ("SIGALRM", "SIGCHLD", "SIGHUP", "SIGKILL", "SIGPIPE", "SIGQUIT", "SIGTSTP", "SIGUSR1", "SIGWINCH"):
    delattr(signal, name)
"""
COMMAND = "import ctxinspect; ctxinspect.run()"
IMPORT_ALL = """
import importlib, pathlib, inspector
root = pathlib.Path(inspector.__file__).parents[1]
run_only = ("hook.", "keeper", "streams", "terminal")
others = ("sessions.agent.", "sessions.recording.callback", *(f"sessions.recording.{name}" for name in run_only))
for path in [*root.glob("inspector/**/[a-z]*.py"), *root.glob("sessions/**/[a-z]*.py")]:
    name = ".".join(path.relative_to(root).with_suffix("").parts)
    if not name.startswith(others):
        importlib.import_module(name)
"""
OPEN_THE_APP = """
from tests.support.screens import opened, screen_text

async def look():
    async with opened(sys.argv[1]) as user:
        print(screen_text(user.app))

asyncio.run(look())
"""


@pytest.fixture
def without_posix(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))

    def run(code, *words):
        command = [sys.executable, "-c", HIDE_POSIX + code, *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run


def test_all_but_the_launchers_own_modules_import(without_posix):
    assert without_posix(IMPORT_ALL).stderr == ""


@pytest.mark.parametrize(
    "words", [["report", SAMPLE], ["export", SAMPLE, "--to", "trace", "-o", "-"], ["workshop", "1"]]
)
def test_commands_that_view_work(without_posix, words):
    done = without_posix(COMMAND, *words)
    assert done.returncode == 0, done.stderr
    assert done.stdout


def test_the_app_opens_a_trace(without_posix):
    done = without_posix(OPEN_THE_APP, SAMPLE)
    assert "gpt-5-mini" in done.stdout, done.stderr


@pytest.mark.parametrize("words", [["demo"], ["run", "--", "claude"]])
def test_a_run_is_refused_in_one_line(without_posix, tmp_path, words):
    done = without_posix(COMMAND, *words)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "needs Linux, macOS or WSL" in done.stderr
    assert not list(tmp_path.iterdir())
