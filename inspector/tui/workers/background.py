"""Work that must not hold up a key press."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from textual.message import Message
from textual.message_pump import MessagePump

T = TypeVar("T")


class Failed(Message):
    """Something done in the background raised an error."""

    def __init__(self, error: Exception) -> None:
        super().__init__()
        self.error = error


class Background:
    """Runs one job at a time; a newer job replaces any that is waiting, and only the newest one's result is used.

    Textual's thread workers would pile up under a held key, and quitting would have to wait for them.
    """

    def __init__(self, owner: MessagePump) -> None:
        self._owner = owner
        self._wanted: tuple[Callable[[], Any], Callable[[Any], object]] | None = None
        self._finished: tuple[object, Any, Exception | None] | None = None
        self.busy = False
        self._started = 0.0

    @property
    def seconds(self) -> float:
        """For how long the present job has been running."""
        return time.monotonic() - self._started if self.busy else 0

    def run(self, job: Callable[[], T], done: Callable[[T], object], patience: float = 0) -> None:
        """A job that ends within `patience` seconds is done at once, and so is drawn in the same frame."""
        self._wanted = job, done
        if not self.busy:
            self.busy, self._started = True, time.monotonic()
            thread = threading.Thread(target=self._work, args=[self._wanted], daemon=True)
            thread.start()
            if patience:
                thread.join(patience)
                self._finish()

    def cancel(self) -> None:
        self._wanted = None

    def _work(self, wanted: tuple[Callable[[], Any], object]) -> None:
        try:
            self._finished = wanted, wanted[0](), None
        except Exception as error:
            self._finished = wanted, None, error
        self._owner.call_later(self._finish)

    def _finish(self) -> None:
        if not self._finished:
            return
        (finished, result, error), wanted = self._finished, self._wanted
        self._finished, self._wanted, self.busy = None, None, False
        if wanted and wanted is not finished:
            self.run(*wanted)
        elif wanted and error:
            self._owner.post_message(Failed(error))
        elif wanted:
            wanted[1](result)
