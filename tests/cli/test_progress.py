import os
import pty
import sys

from inspector.cli import progress
from inspector.cli.progress import ProgressLine


def test_slow_work_shows_progress_at_a_terminal_and_erases_it(monkeypatch):
    screen, terminal = pty.openpty()
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    shown = b""
    with open(terminal, "w", encoding="utf-8") as stream:
        monkeypatch.setattr(sys, "stderr", stream)
        with ProgressLine("Analysing", "traces") as line:
            line(3, 12)
            while b"3 of 12 traces" not in shown:
                shown += os.read(screen, 1000)
        while not shown.endswith(b"\r\x1b[K"):
            shown += os.read(screen, 1000)
    os.close(screen)
    assert "Analysing ━━━━━━··" in shown.decode()
