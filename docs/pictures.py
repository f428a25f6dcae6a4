"""Draws the pictures of the manual from the samples: `python -m docs.pictures`."""

import asyncio
import os
from pathlib import Path
from typing import NamedTuple

from inspector.tui.app import InspectorApp
from inspector.tui.dialogs.sharing import picture
from inspector.tui.dialogs.sheets import Report
from inspector.tui.workers.analyst import Trace
from sample_runs import TRACES

FOLDER = Path(__file__).with_name("pictures")


class Picture(NamedTuple):
    sample: str
    keys: str
    """Those to press once the run is open."""
    watch: tuple[str, ...] = ()


PICTURES = {
    "main": Picture("middleware", "m escape"),
    "ledger": Picture("default", "3 enter j j j d", ("db pool exhausted",)),
    "simulation": Picture("middleware", "x 5 s j"),
    "tune": Picture("middleware", "T"),
}


async def draw(wanted: Picture) -> str:
    app = InspectorApp(Trace(os.path.relpath(TRACES[wanted.sample].path)), watch=wanted.watch)
    async with app.run_test(size=(136, 42)) as pilot:

        async def settle() -> None:
            await pilot.pause()
            while not (app.inspector and app.inspector.settled) or (
                isinstance(app.screen, Report) and app.screen.result is None
            ):
                await pilot.pause(0.01)
            await pilot.pause()

        await settle()
        for key in wanted.keys.split():
            await pilot.press(key)
            await settle()
        return picture(app)


def main(folder: Path = FOLDER) -> None:
    folder.mkdir(exist_ok=True)
    for name, wanted in PICTURES.items():
        (folder / f"{name}.svg").write_text(asyncio.run(draw(wanted)), encoding="utf-8")


if __name__ == "__main__":
    main()
