"""Work that must not hold up a key press."""

import threading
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
        self.busy = False

    def run(self, job: Callable[[], T], done: Callable[[T], object]) -> None:
        self._wanted = job, done
        if not self.busy:
            self.busy = True
            threading.Thread(target=self._work, args=[self._wanted], daemon=True).start()

    def cancel(self) -> None:
        self._wanted = None

    def _work(self, wanted: tuple[Callable[[], Any], object]) -> None:
        try:
            self._owner.call_later(self._finish, wanted, wanted[0](), None)
        except Exception as error:
            self._owner.call_later(self._finish, wanted, None, error)

    def _finish(self, finished: object, result: Any, error: Exception | None) -> None:
        self.busy = False
        wanted, self._wanted = self._wanted, None
        if wanted and wanted is not finished:
            self.run(*wanted)
        elif wanted and error:
            self._owner.post_message(Failed(error))
        elif wanted:
            wanted[1](result)
