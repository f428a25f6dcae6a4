"""Work that other cores do while this process goes on with something else."""

import os
import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import IO, Generic, NoReturn, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Aside(Generic[T]):
    """Starts the work in a fork of this process, which has all its data without a copy. The result must pickle."""

    allowed = False
    """Set by a program that knows its process to be safe to fork. No library can know that of its caller's."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._worker: tuple[int, IO[bytes]] | None = None
        if cores() < 2:
            return
        with suppress(OSError):  # there is no room for another process
            reading, writing = os.pipe()
            receiver = open(reading, "rb")  # noqa: SIM115 - `result` closes it
            with open(writing, "wb") as sender:
                if (process := os.fork()) == 0:
                    _send(work, receiver, sender)
            self._worker = process, receiver

    def result(self) -> T | None:
        """Waits for it. `None` if no fork was made or the work failed there, which leaves it to the caller."""
        if self._worker is None:
            return None
        process, receiver = self._worker
        with receiver:
            sent = receiver.read()
        with suppress(ChildProcessError):  # whatever started us may have children reaped unasked
            os.waitpid(process, 0)
        with suppress(EOFError, pickle.UnpicklingError):
            result: T = pickle.loads(sent)
            return result
        return None


def cores() -> int:
    """How many cores forks may use."""
    return (os.cpu_count() or 1) if Aside.allowed and hasattr(os, "fork") else 1


def shared_out(work: Callable[[Sequence[T]], list[R]], items: Sequence[T], most_shares: int) -> list[R]:
    """What the work gives for all the items, in order, with a share of them on each core."""
    count = max(1, min(cores(), most_shares))
    own, *others = (items[len(items) * n // count : len(items) * (n + 1) // count] for n in range(count))
    asides = [Aside(partial(work, share)) for share in others]
    results = work(own)
    for aside, share in zip(asides, others, strict=True):
        result = aside.result()
        results += work(share) if result is None else result
    return results


def _send(work: Callable[[], object], receiver: IO[bytes], sender: IO[bytes]) -> NoReturn:
    """The parent meets the same error or interrupt as the work does, and reports it."""
    try:
        receiver.close()  # so that sending fails, and does not wait, if the parent has gone
        nowhere = os.open(os.devnull, os.O_WRONLY)
        for output in (1, 2):  # so that whoever reads the parent's output does not wait for this process
            os.dup2(nowhere, output)
        with sender:
            pickle.dump(work(), sender)
    finally:
        os._exit(0)
