"""An unexpected error gives one line, and details that hold no recorded text."""

import os
import tempfile
from pathlib import Path

import pytest

from inspector.crashes import crash_notice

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
