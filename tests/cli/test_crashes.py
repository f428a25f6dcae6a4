"""An unexpected error gives one line, and details that hold no recorded text."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from inspector.crashes import crash_notice
from sample_runs import TRACES

KEY = "sk-proj-Zx81Qw7Lm2Kd93Ht65Vb04Nc"


@pytest.fixture(autouse=True)
def own_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_the_details_hold_the_frames_and_causes_but_no_value():
    password = "".join(["plain", "words"])
    try:
        try:
            {}[password]
        except KeyError as cause:
            raise RuntimeError(f"cannot place {KEY}") from cause
    except RuntimeError as error:
        notice = crash_notice(error)
    path = Path(notice.rpartition(" are in ")[2])
    details = path.read_text()
    assert "\n" not in notice
    assert all(word in details for word in ("KeyError", "RuntimeError: cannot place", "test_crashes.py"))
    assert not any(secret in notice + details for secret in (password, KEY[:12]))
    assert os.name != "posix" or path.stat().st_mode & 0o777 == 0o600


def test_a_command_that_meets_one_prints_a_single_line(tmp_path):
    code = f"import sessions.api, ctxinspect; sessions.api.report = lambda *_, **__: int({KEY!r}); ctxinspect.run()"
    command = [sys.executable, "-c", code, "report", TRACES["default"].path]
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    [details] = tmp_path.iterdir()
    assert (done.returncode, done.stderr.count("\n")) == (70, 1)
    assert done.stderr.endswith(f"the details are in {details}\n")
    assert "ValueError: invalid literal for int() with base 10: '…'" in details.read_text()
