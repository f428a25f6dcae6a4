"""The main screen as plain text. After a wanted change, run these tests with UPDATE_SNAPSHOTS=1 and read the diff."""

import os
from pathlib import Path

import pytest

from tests.support.screens import opened

FOLDER = Path(__file__).with_name("snapshots")


@pytest.mark.parametrize(("columns", "rows"), [(140, 45), (80, 24)])
async def test_the_main_screen(columns, rows):
    path = FOLDER / f"main-{columns}x{rows}.txt"
    async with opened("default", (columns, rows)) as user:
        screen = "".join(f"{line.rstrip()}\n" for line in user.screen.split("\n"))
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(screen, encoding="utf-8")
    assert screen == path.read_text(encoding="utf-8"), "If the change is wanted, run again with UPDATE_SNAPSHOTS=1."
