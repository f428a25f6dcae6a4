"""The app in a terminal: its start, and the time from a key to its paint."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from statistics import median

from benchmarks.bench import CTXINSPECT, Bench, Row, figure
from benchmarks.terminal import Terminal
from inspector.tui.panes import PANES, TABS

_HEADER = ("Pane", "200-call ledger run: typical, worst", "2,000 calls: typical, worst")
_EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("Drawn")
Empty().run()
"""
_TAB, _ENTER, _RIGHT, _PAGE_DOWN = "\t", "\r", "\x1b[C", "\x1b[6~"
_ANY_CURSOR = r"▌ *[\d,]+ "


def _cursor(call: int) -> str:
    return rf"▌ *{call:,} "


def start(bench: Bench) -> Iterator[Row]:
    def seconds(pattern: str, *command: object) -> float:
        with Terminal(bench, *command) as terminal:
            return terminal.shows(pattern)

    path = bench.input("claude_code", 20_000)
    runs = [
        (seconds("Drawn", sys.executable, "-c", _EMPTY_APP), seconds(_cursor(1), CTXINSPECT, path)) for _ in range(5)
    ]
    empty, ours = map(median, zip(*runs, strict=True))
    yield figure("First rows on screen, 20,000 calls", f"{ours:.2f} s; an empty Textual app takes {empty:.2f} s")


def keys(bench: Bench) -> Iterator[Row]:
    usual, large = (dict(_panes(bench, bench.input("ledger", calls))) for calls in (200, 2000))
    for label in usual:
        yield Row(_HEADER, (label, _spread(usual[label]), _spread(large[label])))
    yield _key_figure("on a 5 MB message", list(_in_huge_message(bench)))

    with Terminal(bench, CTXINSPECT, bench.input("claude_code", 20_000)) as terminal:
        terminal.shows(_cursor(1))
        yield _key_figure("while the 20,000 calls load", list(_while_busy(terminal)))
    with _opened(bench, bench.input("native", 2000)) as terminal:
        terminal.press_and_settle("gs")
        terminal.press(_RIGHT * 2)
        yield _key_figure("while 2,000 calls are simulated", list(_while_busy(terminal)))


@contextmanager
def _opened(bench: Bench, path: Path) -> Iterator[Terminal]:
    with Terminal(bench, CTXINSPECT, path) as terminal:
        terminal.shows(_ANY_CURSOR)
        terminal.settle()
        yield terminal


def _panes(bench: Bench, path: Path) -> Iterator[tuple[str, list[float]]]:
    """From call to call at the end of the run, where views are largest."""
    with _opened(bench, path) as terminal:
        terminal.press_and_settle("Gi")
        for number, tab in enumerate(TABS[:-2], 1):  # the last two do not change with the call
            for opening, pane in zip((str(number), "v"), tab, strict=False):
                yield PANES[pane].label, [terminal.press_and_settle(key) for key in [opening, *"[[[]]]"]]


def _in_huge_message(bench: Bench) -> Iterator[float]:
    """Go to the call, open the result, and move through it."""
    with _opened(bench, bench.input("native", 2, chars=5_000_000)) as terminal:
        yield from map(terminal.press_and_settle, ["]", _ENTER, "g", "G", "k", _ENTER, *[_PAGE_DOWN] * 10, *"GkkkgG"])


def _while_busy(terminal: Terminal) -> Iterator[float]:
    """The list may still be short, so the cursor goes to and fro, ten times a second."""
    for key, call in cycle([("]", 2), ("[", 1)]):
        yield terminal.press(key, _cursor(call))
        if not any(terminal.busy() for _ in range(3)):
            return


def _spread(seconds: Sequence[float]) -> str:
    return f"{1000 * median(seconds):.0f} ms, {1000 * max(seconds):.0f} ms"


def _key_figure(where: str, seconds: Sequence[float]) -> Row:
    return figure(f"Key to paint {where}: typical, worst", _spread(seconds))
