"""Keys as a terminal sends them."""

import os
import pty
import select
import subprocess
import sys
import termios

import pytest

from sample_runs import TRACES

_PATIENT_APP = """
import textual.constants
from inspector.__main__ import run
textual.constants.ESCAPE_DELAY = 1000  # so an escape that was left to Textual would never arrive
run()
"""


@pytest.fixture
def started(tmp_path):
    """The app, and the far end of its terminal. That is not its controlling one, so closing it sends no signal."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (45, 140))
    command = [sys.executable, "-c", _PATIENT_APP, str(TRACES["parallel"].path)]
    environment = {name: value for name, value in os.environ.items() if name not in ("ESCDELAY", "COLUMNS", "LINES")}
    environment |= {"TERM": "xterm-256color", "XDG_CONFIG_HOME": str(tmp_path)}
    app = subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal, env=environment)
    os.close(terminal)
    with open(screen, "r+b", buffering=0) as far_end:
        yield app, far_end
    app.kill()
    app.wait()


@pytest.fixture
def press(started):
    """Sends keys to the app, and waits until it draws a text."""
    _, screen = started

    def press(keys, until):
        screen.write(keys.encode())
        drawn = b""
        while until.encode() not in drawn:
            assert select.select([screen], [], [], 60)[0], f"{until!r} was never drawn"
            drawn += screen.read(1 << 16)

    press("", "reproduces")
    return press


def test_escape_arrives_without_a_wait_and_other_keys_arrive_whole(press):
    press("\x10", "Commands")
    press("éü", "› éü")
    press("\x7f\x7fshow map", "› show map")
    press("\x1b", "RECORDED")
    press("\x1b[B", "Call 2")


def test_the_app_leaves_when_its_terminal_closes(started, press):
    app, screen = started
    screen.close()
    assert app.wait(30) >= 0, "by itself, and not by a signal"
