"""A line on standard error that shows how far slow work has come."""

from __future__ import annotations

import os
import sys
import threading
import time

_PATIENCE_SECONDS = 0.7
"""Work that ends sooner shows nothing."""
_REDRAW_SECONDS = 0.2
_BAR_CELLS = 24
_ERASE_LINE = "\r\x1b[K"


class ProgressLine:
    """Use it in a `with` block, which erases it at the end. It is a `Progress`, and is drawn only at a terminal."""

    def __init__(self, label: str, unit: str = "") -> None:
        """With a unit, such as "traces", progress is shown as a count and not as a share."""
        self._label = label
        self._unit = unit
        self._amounts = 0, 0
        self._ended = threading.Event()
        self._drawing = threading.Thread(target=self._draw_until_ended, daemon=True)

    def __call__(self, done: int, total: int) -> None:
        self._amounts = done, total

    def __enter__(self) -> ProgressLine:
        if sys.stderr and sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            self._drawing.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        if self._drawing.is_alive():
            self._drawing.join()

    def _draw_until_ended(self) -> None:
        started = time.monotonic()
        if self._ended.wait(_PATIENCE_SECONDS):
            return
        while not self._ended.is_set():
            _write(f"{_ERASE_LINE}{self._label} {self._bar()}{time.monotonic() - started:.0f} s")
            self._ended.wait(_REDRAW_SECONDS)
        _write(_ERASE_LINE)

    def _bar(self) -> str:
        done, total = self._amounts
        if not total:
            return "… "
        cells = ("━" * (_BAR_CELLS * done // total)).ljust(_BAR_CELLS, "·")
        amount = f"{done:,} of {total:,} {self._unit}" if self._unit else f"{done / total:.0%}"
        return f"{cells} {amount}, "


def _write(text: str) -> None:
    """Past the stream's buffer, whose lock a worker process would inherit if it were forked meanwhile."""
    os.write(sys.stderr.fileno(), text.encode(sys.stderr.encoding, "replace"))
