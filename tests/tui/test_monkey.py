"""Random keys, clicks and resizes never crash the app."""

import random

import pytest

from inspector.tui.keys import KEYS
from sample_runs import TRACES
from tests.support.screens import opened, settle

STEPS = 25
MOVES = [
    "up",
    "down",
    "left",
    "right",
    "enter",
    "enter",
    "escape",
    "escape",
    "tab",
    "tab",
    "g",
    "G",
    "pagedown",
    "pageup",
]
COMMANDS = [key.keys.split(",")[0] for group in KEYS.values() for key in group if key.keys != "R"]  # R starts a process


@pytest.mark.parametrize("sample", TRACES)
async def test_monkey(sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("inspector.tui.dialogs.tuning.offer_rerun", lambda _: None)
    chance = random.Random(sample)
    async with opened(sample, (120, 30)) as user:
        app, pilot = user.app, user.pilot
        for _ in range(STEPS):
            roll = chance.random()
            if roll < 0.05:
                await pilot.resize_terminal(chance.randint(10, 170), chance.randint(4, 50))
            elif roll < 0.2:  # not on "quit", in the last line
                await pilot.click(offset=(chance.randrange(app.size.width), chance.randrange(app.size.height - 1)))
            else:
                app.simulate_key(chance.choice(MOVES if roll < 0.7 else COMMANDS))
                await pilot.pause(0)
        await settle(pilot)
        assert app.is_running
        assert user.screen.strip()
