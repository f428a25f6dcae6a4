"""The process between ctxinspect and the recorded command, which sees to it that no process outlives the run.

It is a process of its own so that it can do so even when ctxinspect is killed. Run as: keeper.py ORDERS COMMAND...
"""

import contextlib
import ctypes
import json
import os
import select
import signal
import subprocess
import sys
import time
from typing import Any

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_GRACE = 2.0
"""Seconds that processes get to end before the next, firmer, request."""


class Family:
    """The command's descendants, whatever session or group they have moved to."""

    def __init__(self, child: subprocess.Popen[bytes]) -> None:
        import psutil  # only now, so that the command does not wait for it

        self._psutil = psutil
        self._child = child
        self._seen: set[psutil.Process] = set()

    def living(self) -> list[Any]:
        """Linux hands orphans to us. Elsewhere they are known only by having been seen here before."""
        with contextlib.suppress(self._psutil.Error):
            self._seen.update(self._psutil.Process().children(recursive=True))
        for process in list(self._seen):
            with contextlib.suppress(self._psutil.Error):
                if process.is_running() and process.status() != self._psutil.STATUS_ZOMBIE:
                    continue
            self._seen.discard(process)
        return list(self._seen)

    def reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._child.pid:
                    self._child.returncode = os.waitstatus_to_exitcode(ended[1])

    def gone_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while (living := self.living()) and time.monotonic() < deadline:
            time.sleep(0.02)
        self.reap()
        return not living

    def end(self) -> None:
        for request, patience in [(signal.SIGTERM, _GRACE), *[(signal.SIGKILL, 0.2)] * 10]:
            for process in self.living():
                with contextlib.suppress(self._psutil.Error):
                    process.send_signal(request)
            if self.gone_within(patience):
                return


def _ask_linux(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def main(orders: dict[str, Any], command: list[str]) -> int:
    """`orders["lifeline"]` is a pipe that closes when ctxinspect wants the run stopped, or dies."""
    _ask_linux(_PR_SET_CHILD_SUBREAPER, 1)
    woken, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.set_wakeup_fd(waker)
    for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number == signal.SIGCHLD or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: None)
    try:
        child = subprocess.Popen(
            command,
            env=os.environ | orders["environment"],
            start_new_session=orders["detached"],
            preexec_fn=lambda: _ask_linux(_PR_SET_PDEATHSIG, signal.SIGKILL),
        )
    except OSError as error:
        print(f"ctxinspect: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return 126
    os.setsid()  # the command stays in the terminal's group; a signal to that group must not take us with it

    family, stopped = Family(child), False
    while child.returncode is None and not stopped:
        ready = select.select([orders["lifeline"], woken], [], [], None if sys.platform == "linux" else 0.25)[0]
        stopped = orders["lifeline"] in ready or (woken in ready and signal.SIGTERM in os.read(woken, 1024))
        if not ready:
            family.living()
        family.reap()
    if child.returncode is None:
        family.living()
        child.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE)
    elif child.returncode >= 0 and not family.gone_within(_GRACE):
        with contextlib.suppress(OSError):
            print("ctxinspect: ending the processes that the command left running", file=sys.stderr, flush=True)
    family.end()
    status = child.wait()
    return 128 - status if status < 0 else status


if __name__ == "__main__":
    sys.exit(main(json.loads(sys.argv[1]), sys.argv[2:]))
