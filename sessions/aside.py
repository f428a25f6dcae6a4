"""Work that another core does while this process goes on with something else."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")


class Aside(Generic[T]):
    """Starts the work in a fork of this process, which has all its data without a copy. The result must pickle."""

    allowed = False
    """Set by a program that knows its process to be safe to fork. No library can know that of its caller's."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._receiver: Connection | None = None
        if not (self.allowed and hasattr(os, "fork") and (os.cpu_count() or 1) > 1):
            return
        import multiprocessing

        if multiprocessing.parent_process():  # the other cores are taken already
            return
        receiver, sender = multiprocessing.Pipe(duplex=False)
        worker = multiprocessing.get_context("fork").Process(target=_send, args=(work, receiver, sender), daemon=True)
        with sender, suppress(OSError):  # there is no room for another process
            worker.start()
            self._receiver = receiver

    def result(self) -> T | None:
        """Waits for it. `None` if no fork was made or the work failed there, which leaves it to the caller."""
        if self._receiver is None:
            return None
        with self._receiver, suppress(EOFError, OSError):
            result: T = self._receiver.recv()
            return result
        return None


def _send(work: Callable[[], object], receiver: Connection, sender: Connection) -> None:
    receiver.close()  # so that sending fails, and does not wait, if the parent has gone
    with suppress(BaseException):  # the parent meets the same error or interrupt, and reports it
        sender.send(work())
