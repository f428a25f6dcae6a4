"""Write a lesson, and take one as a learner does."""

from contextlib import asynccontextmanager

from inspector.workshop.app import WorkshopApp
from inspector.workshop.catalog import locate
from inspector.workshop.checking import prepare
from inspector.workshop.lesson import read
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
        """Keys as a terminal sends them; "right*3" is three."""
        for word in keys.split():
            key, _, times = word.partition("*")
            for _ in range(int(times or 1)):
                await self.app._press_keys([key])
                await settle(self.pilot)


@asynccontextmanager
async def taking(name=None, size=(80, 24), presenting=False):
    lesson = None if name is None else read(locate(str(name)))
    app = StrictWorkshop(lesson, prepare(lesson) if lesson else (), presenting)
    async with app.run_test(size=size) as pilot:
        await settle(pilot)
        yield Learner(pilot)
