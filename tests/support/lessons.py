"""Write a lesson, and take one as a learner does."""

import re
from contextlib import asynccontextmanager

from inspector.workshop.app import WorkshopApp
from inspector.workshop.catalog import locate
from tests.support.screens import User, settle

SMALL = """\
---
title: My lesson
trace: default
---

It has {calls} calls.

## Count

How many tokens?

```step
find: input
hint: Look at the top.
```

So many.

## Change

Turn compaction off.

```step
until: policy now = "full"
solution: --policy full
hint: Press s.
```

The peak is {peak now}.
"""


def written(folder, text=SMALL):
    path = folder / "mine.md"
    path.write_text(text, encoding="utf-8")
    return path


class StrictWorkshop(WorkshopApp):
    def __init__(self, *args):
        super().__init__(*args)
        self.faults = []

    def on_failed(self, message):
        self.faults.append(message.error)


class Learner(User):
    @property
    def room(self):
        return self.app.screen

    @property
    def state(self):
        return self.room.inspector.state

    @property
    def text(self):
        """The screen on one line. It suits a card that is as wide as the screen."""
        return " ".join(self.screen.split())

    async def keys(self, keys):
        """Keys as a terminal sends them; "right*3" is three, and "@keep_chars" goes down to that setting."""
        for word in keys.split():
            if word.startswith("@"):
                await self._go_down_to(word[1:].replace("_", "."))
                continue
            key, _, times = word.partition("*")
            for _ in range(int(times or 1)):
                self.app.simulate_key(key)
                await self.pilot.pause(0)
            await settle(self.pilot)

    async def _go_down_to(self, label):
        for _ in range(20):
            if re.search(f"▌[▸ ]*{label}", self.screen):
                return
            await self.keys("down")
        raise AssertionError(self.screen)

    async def write(self, line):
        """Put a line in place of the last one of the trimming function, and save it."""
        await self.keys("W")
        area = self.room.query_one("TextArea")
        area.text = area.text.rstrip().rpartition("\n")[0] + f"\n    {line}\n"
        await self.keys("ctrl+s")


@asynccontextmanager
async def taking(name=None, size=(80, 24), presenting=False, seed=0):
    app = StrictWorkshop(None if name is None else locate(str(name)), presenting, seed)
    async with app.run_test(size=size) as pilot:
        await settle(pilot)
        yield Learner(pilot)
