"""Typing to a command that has a terminal of its own: lines from the app, or the user's keys. POSIX only."""

import os
import select
import signal
import socket
import termios
import threading
import time
import tty
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_LOCAL_MODES, _SPECIAL_KEYS = 3, 6
"""Places in a terminal's attributes."""
_END_OF_INPUT = b"\x04"
"""Ctrl-D. After some text, it hands that text over without ending the line."""
_LONGEST_PIECE = 1000
"""A terminal drops what does not fit its line, which on macOS is 1,024 bytes."""
_LOOK_EVERY = 0.1
"""Seconds between looks at the size of the window, and at whether the job is in the foreground."""


def same_file(descriptor: int, other: int | str) -> bool:
    try:
        return os.path.samestat(os.stat(descriptor), os.stat(other))
    except OSError:
        return False


def in_foreground(terminal: int) -> bool:
    try:
        return os.tcgetpgrp(terminal) == os.getpgrp()
    except OSError:  # it is not our controlling terminal, so there are no jobs on it
        return True


def may_take_terminal() -> bool:
    """Whether standard output is a terminal whose keys are meant for this job and no other."""
    if not os.isatty(1) or same_file(0, os.devnull) or not in_foreground(1):
        return False
    return bool(termios.tcgetattr(1)[_LOCAL_MODES] & termios.ICANON)


class _Typist:
    """Writes to the command's terminal, and holds what that has no room for yet."""

    def __init__(self, terminal: int) -> None:
        self.terminal = os.dup(terminal)
        os.set_blocking(self.terminal, False)
        self.waiting = bytearray()

    def type(self) -> None:
        try:
            del self.waiting[: os.write(self.terminal, self.waiting[:_LONGEST_PIECE])]
        except BlockingIOError:
            pass
        except OSError:  # nothing has the terminal open any more
            self.waiting.clear()


class LineInput:
    """Lines for a command that runs under the app. Sending never waits for the command to read."""

    def __init__(self, terminal: int) -> None:
        self._typist = _Typist(terminal)
        self._wanted = threading.Event()
        self._closed = False
        threading.Thread(target=self._deliver, daemon=True).start()

    def send(self, text: str) -> None:
        for line in text.encode(errors="replace").split(b"\n"):
            pieces = [line[start : start + _LONGEST_PIECE] for start in range(0, len(line), _LONGEST_PIECE)]
            self._queue(_END_OF_INPUT.join(pieces) + b"\n")

    def end(self) -> None:
        self._queue(_END_OF_INPUT)

    def close(self) -> None:
        self._closed = True
        self._wanted.set()

    def _queue(self, keys: bytes) -> None:
        self._typist.waiting += keys
        self._wanted.set()

    def _deliver(self) -> None:
        while self._wanted.wait() and not self._closed:
            self._wanted.clear()
            while self._typist.waiting and not self._closed:
                select.select([], [self._typist.terminal], [], _LOOK_EVERY)
                self._typist.type()
        os.close(self._typist.terminal)


class Keyboard:
    """Makes the command's terminal stand for the user's: it gets the same modes and size, and every key as it is."""

    def __init__(self, ours: int, theirs: int) -> None:
        self._typist = _Typist(ours)
        self._source = 0 if same_file(0, 1) else 1
        self._modes = termios.tcgetattr(1)
        self._taken = False
        self._thread: threading.Thread | None = None
        termios.tcsetattr(theirs, termios.TCSANOW, self._modes)
        termios.tcsetwinsize(theirs, termios.tcgetwinsize(1))

    def start(self, keeper: socket.socket, interrupted: Callable[[], None]) -> None:
        """Relay until the keeper ends. `interrupted` is told of each Ctrl-C outside a full-screen program."""
        self._take()
        self._thread = threading.Thread(target=self._relay, args=(keeper, interrupted), daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Call it when the keeper has ended, and all of the output has been passed on."""
        if self._thread:
            self._thread.join()
        self._release()
        os.close(self._typist.terminal)

    def _relay(self, keeper: socket.socket, interrupted: Callable[[], None]) -> None:
        typist = self._typist
        with suppress(OSError, termios.error):  # the user's terminal is gone
            while True:
                self._follow_terminal()
                sources: list[Any] = [keeper, self._source] if self._taken and not typist.waiting else [keeper]
                ready = select.select(sources, [typist.terminal] if typist.waiting else [], [], _LOOK_EVERY)[0]
                if keeper in ready:
                    if not keeper.recv(64):
                        return
                    self._suspend()
                    keeper.send(bytes([signal.SIGCONT]))
                elif self._source in ready:
                    keys = os.read(self._source, 4096)
                    if not keys:
                        return
                    typist.waiting += keys
                    for _ in range(self._interrupts_in(keys)):
                        interrupted()
                if typist.waiting:
                    typist.type()

    def _follow_terminal(self) -> None:
        if not in_foreground(1):
            self._taken = False
        elif not self._taken:
            self._take()
        size = termios.tcgetwinsize(1)
        if size != termios.tcgetwinsize(self._typist.terminal):
            termios.tcsetwinsize(self._typist.terminal, size)

    def _interrupts_in(self, keys: bytes) -> int:
        modes = termios.tcgetattr(self._typist.terminal)
        by_lines = modes[_LOCAL_MODES] & termios.ICANON and modes[_LOCAL_MODES] & termios.ISIG
        return keys.count(modes[_SPECIAL_KEYS][termios.VINTR]) if by_lines else 0

    def _suspend(self) -> None:
        """The command has been suspended, so suspend our job too. Returns when the shell resumes it."""
        self._release()
        os.killpg(0, signal.SIGTSTP)
        time.sleep(_LOOK_EVERY)  # another thread takes the signal, and this one must not run on meanwhile
        self._follow_terminal()

    def _take(self) -> None:
        tty.setraw(1, termios.TCSADRAIN)
        self._taken = True

    def _release(self) -> None:
        if self._taken:
            self._taken = False
            with suppress(termios.error):
                termios.tcsetattr(1, termios.TCSADRAIN, self._modes)
