"""Draws the pictures of the manual from the samples: `python -m docs.pictures`."""

import asyncio
from pathlib import Path
from typing import Any

from inspector.tui.app import InspectorApp
from inspector.tui.dialogs.sharing import picture
from inspector.tui.dialogs.sheets import Sheet
from inspector.tui.workers.analyst import Trace
from sample_runs import TRACES

FOLDER = Path(__file__).with_name("pictures")

PICTURES: dict[str, tuple[dict[str, Any], str]] = {  # the state, and keys to press then
    "main": ({"call": 8, "pane": "map", "changes": {"policy": "full"}, "wants_simulation": False}, ""),
    "ledger": ({"call": 6, "pane": "ledger"}, "enter j j d"),
    "simulation": ({"call": 8, "pane": "cost", "changes": {"keep_result_chars": 20_000}}, "s j j"),
    "tune": ({}, "T"),
}


async def draw(state: dict[str, Any], keys: str) -> str:
    app = InspectorApp(Trace(str(TRACES["default"].path)), watch=["db pool exhausted"])
    async with app.run_test(size=(136, 45)) as pilot:

        async def settle() -> None:
            await pilot.pause()
            while not (app.inspector and app.inspector.settled) or (
                isinstance(app.screen, Sheet) and app.screen.background.busy
            ):
                await pilot.pause(0.01)
            await pilot.pause()

        await settle()
        assert app.inspector
        app.inspector.change(**state)
        await settle()
        for key in keys.split():
            await pilot.press(key)
            await settle()
        return picture(app)


def main(folder: Path = FOLDER) -> None:
    folder.mkdir(exist_ok=True)
    for name, (state, keys) in PICTURES.items():
        (folder / f"{name}.svg").write_text(asyncio.run(draw(state, keys)), encoding="utf-8")


if __name__ == "__main__":
    main()
