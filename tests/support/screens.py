"""Drive the app with Textual's pilot, and read its screen as text."""

import asyncio
import json
from contextlib import asynccontextmanager

import sample_runs
from inspector.tui.app import InspectorApp
from inspector.tui.inspector import Inspector
from inspector.tui.workers.analyst import Trace
from sessions.errors import InputError


class StrictApp(InspectorApp):
    """Keeps what the real app only tells the user."""

    def __init__(self, *args):
        super().__init__(*args)
        self.faults, self.told = [], []

    def on_failed(self, message):
        if not isinstance(message.error, InputError):
            self.faults.append(message.error)

    def notify(self, message, **options):
        self.told.append(message)
        super().notify(message, **options)


async def settle(pilot):
    """Wait until nothing is being worked out in the background, and the screen has caught up."""
    app, calm = pilot.app, 0
    async with asyncio.timeout(120):
        while calm < 2 and app.is_running and not app._exit:
            await pilot.pause(0.002)
            busy = any(not inspector.settled for screen in app.screen_stack for inspector in screen.query(Inspector))
            busy |= getattr(getattr(app.screen, "background", None), "busy", False)
            busy |= bool(app.screen._callbacks)  # work that begins once the frame is painted
            # One layout can ask for another, as when a panel opens and then takes the height of its content.
            nodes = [app.screen, *app.screen.query("*")]
            busy |= any(node._layout_required or node.message_queue_size for node in nodes)
            calm = 0 if busy or app.message_queue_size else calm + 1
            for fault in getattr(app, "faults", ()):
                raise fault


def screen_text(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def state(self):
        return self.app.inspector.state

    @property
    def subject(self):
        """What the line under the pane's cursor stands for."""
        return self.app.inspector.detail.block.subject

    @property
    def screen(self):
        return screen_text(self.app)

    @property
    def words(self):
        """The pane's text with its lines joined, for finding a sentence that may have been wrapped."""
        detail = self.app.inspector.detail
        return " ".join(
            " ".join(detail.render_line(y).text for y in range(detail.size.height))
            .replace("▌", "")
            .replace("▐", "")
            .split()
        )

    async def press(self, *keys):
        for key in keys:
            self.app.simulate_key(key)
            await settle(self.pilot)

    async def type(self, text):
        """Answer the open question."""
        self.app.screen.query_one("Input").value = text
        await self.press("enter")

    async def set(self, **fields):
        self.app.inspector.change(**fields)
        await settle(self.pilot)

    async def click(self, text, shift=0):
        y, line = next((y, line) for y, line in enumerate(self.screen.split("\n")) if text in line)
        await self.pilot.click(offset=(line.index(text) + shift, y))
        await settle(self.pilot)


@asynccontextmanager
async def opened(trace, size=(140, 45), changes=None, watch=(), **options):
    """`trace` is a sample's name or a path."""
    path = sample_runs.TRACES[trace].path if trace in sample_runs.TRACES else trace
    app = StrictApp(Trace(str(path), **options), changes, watch)
    async with app.run_test(size=size) as pilot:
        await settle(pilot)
        yield User(pilot)


def requests_trace(path, results, task="Find the fault.", model="gpt-5-mini"):
    """A log of bare requests in which the agent reads one file at each call and gets these results."""
    messages, lines = [{"role": "user", "content": task}], []
    for n, result in enumerate([*results, None]):
        lines.append(json.dumps({"model": model, "messages": messages}))
        call = {
            "id": f"c{n}",
            "type": "function",
            "function": {"name": "read", "arguments": json.dumps({"file": f"f{n}"})},
        }
        messages = [
            *messages,
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"c{n}", "content": result},
        ]
    path.write_text("\n".join(lines) + "\n")
    return path


async def until(user, happened):
    for _ in range(600):
        if happened():
            return await settle(user.pilot)
        await user.pilot.pause(0.05)
    raise AssertionError(user.screen)
