"""An app in a pseudo-terminal, with the time from its start, or from a key, to a finished frame."""

import os
import pty
import re
import select
import subprocess
import termios
import time
from collections.abc import Iterator

import psutil

from benchmarks.bench import Bench

_ROWS, _COLUMNS = 45, 160
_ASKS_FOR_FRAMES, _HAS_FRAMES, _FRAME_END = b"\x1b[?2026$p", b"\x1b[?2026;2$y", b"\x1b[?2026l"
_ESCAPE = re.compile(r"\x1b\[[0-9;?<>=]*[$ ]?[A-Za-z]")
_PATIENCE_SECONDS = 20
_QUIET_SECONDS = 0.1


class Terminal:
    def __init__(self, bench: Bench, *command: object) -> None:
        self._screen, inner = pty.openpty()
        termios.tcsetwinsize(inner, (_ROWS, _COLUMNS))
        self._started = time.perf_counter()
        self._process = subprocess.Popen(
            list(map(str, command)), stdin=inner, stdout=inner, stderr=inner, env=bench.environment, cwd=bench.folder
        )
        os.close(inner)

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._screen)

    def shows(self, pattern: str) -> float:
        """The seconds from the app's start until it draws this."""
        return self._until(pattern, b"") - self._started

    def press(self, key: str, pattern: str = "") -> float:
        """The seconds until the end of the first frame that holds this."""
        pressed = time.perf_counter()
        os.write(self._screen, key.encode())
        return self._until(pattern, _FRAME_END) - pressed

    def press_and_settle(self, key: str) -> float:
        """The seconds until the last of the frames that follow, since a pane may be drawn after the list of calls."""
        seconds, drawn = self.press(key), time.perf_counter()
        return seconds + max((time.perf_counter() - drawn for _ in self._output(_QUIET_SECONDS)), default=0)

    def busy(self, seconds: float = _QUIET_SECONDS) -> bool:
        """Whether the app works for a good part of the next moment."""
        process, deadline = psutil.Process(self._process.pid), time.perf_counter() + seconds
        before = sum(process.cpu_times()[:2])
        while (left := deadline - time.perf_counter()) > 0:
            next(self._output(left), None)
        return sum(process.cpu_times()[:2]) - before > seconds / 4

    def settle(self) -> None:
        while self.busy(3 * _QUIET_SECONDS):
            pass

    def _until(self, pattern: str, ending: bytes) -> float:
        seen = b""
        for output in self._output(_PATIENCE_SECONDS):
            now, seen = time.perf_counter(), seen + output
            frames = seen[: seen.rfind(ending) + len(ending)] if ending in seen else None
            if frames is not None and re.search(pattern, _ESCAPE.sub("", frames.decode(errors="replace"))):
                return now
        raise RuntimeError(f"the app never drew {pattern or 'anything'!r}")

    def _output(self, quiet: float) -> Iterator[bytes]:
        while select.select([self._screen], [], [], quiet)[0]:
            output = os.read(self._screen, 1 << 20)
            if _ASKS_FOR_FRAMES in output:
                os.write(self._screen, _HAS_FRAMES)
            yield output
