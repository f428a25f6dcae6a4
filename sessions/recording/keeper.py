"""The process between ctxinspect and the recorded command. It passes signals on, and lets no process outlive the run.

It is a process of its own so that it can do so even when ctxinspect is killed. Run as: keeper.py COMMAND...
Its `Orders` are JSON in the variable CTXINSPECT_KEEPER, where other users cannot see them.
"""

import contextlib
import ctypes
import fcntl
import json
import os
import select
import signal
import socket
import subprocess
import sys
import termios
import time
from typing import Any, NamedTuple

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_GRACE = 2.0
"""Seconds that processes get to end before the next, firmer, request."""
_GRACE_AFTER_SIGTERM = 10.0
_SAME_MOMENT = 0.1
"""Seconds within which two signals of one kind are the same one, sent to several processes."""
_SURVIVED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)


class Orders(NamedTuple):
    lifeline: int
    """A socket on which ctxinspect sends the numbers of signals. It closes when the run is to stop."""
    alive: int
    """A pipe that is held open for as long as the keeper lives."""
    environment: dict[str, str | None]
    """What the command gets beside the keeper's own variables; `None` takes one away."""
    terminal: int | None
    """The command's own terminal. Without one, it stays in ctxinspect's process group."""
    interactive: bool
    """The command has the user's terminal, so when it is suspended the shell must get that back."""


class Family:
    """The command's descendants, whatever session or group they have moved to."""

    def __init__(self, child: subprocess.Popen[bytes]) -> None:
        import psutil  # only now, so that the command does not wait for it

        self._psutil = psutil
        self.child = child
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

    def reap(self) -> bool:
        """Collect the processes that have ended, and say whether the command has just been suspended."""
        suspended = False
        with contextlib.suppress(ChildProcessError):
            while True:
                pid, status = os.waitpid(-1, os.WNOHANG | os.WUNTRACED)
                if not pid:
                    break
                if pid == self.child.pid and os.WIFSTOPPED(status):
                    suspended = True
                elif pid == self.child.pid:
                    self.child.returncode = os.waitstatus_to_exitcode(status)
        return suspended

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


class Witness:
    """A process beside the command, which tells when a signal went to their whole group, as Ctrl-C does.

    The command has then had the signal already, and must not get it a second time through ctxinspect.
    """

    def __init__(self) -> None:
        self.alive = True
        self._reports, theirs = socket.socketpair()
        self._reports.setblocking(False)
        self._seen_at: dict[int, float] = {}
        self._pid = os.fork()
        if not self._pid:
            self._reports.close()
            theirs.setblocking(False)
            signal.set_wakeup_fd(theirs.fileno())
            select.select([theirs], [], [])
            os._exit(0)
        theirs.close()

    def fileno(self) -> int:
        return self._reports.fileno()

    def listen(self) -> None:
        with contextlib.suppress(BlockingIOError):
            numbers = self._reports.recv(1024)
            self.alive = bool(numbers)
            self._seen_at.update(dict.fromkeys(numbers, time.monotonic()))

    def saw(self, number: int) -> bool:
        self.listen()
        return number in self._seen_at and time.monotonic() - self._seen_at[number] < 5 * _SAME_MOMENT

    def dismiss(self) -> None:
        if self.alive:
            with contextlib.suppress(OSError):
                os.kill(self._pid, signal.SIGKILL)
                os.waitpid(self._pid, 0)


class Keeper:
    def __init__(self, orders: Orders, command: list[str]) -> None:
        """Starts the command. Raises `OSError` if it cannot."""
        self._orders = orders
        self._lifeline = socket.socket(fileno=orders.lifeline)
        self._group = os.getpgrp()
        self._terminated = False
        self._woken, waker = os.pipe()
        os.set_blocking(waker, False)
        signal.set_wakeup_fd(waker)
        for number in (signal.SIGCHLD, *_SURVIVED):
            if number == signal.SIGCHLD or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, lambda *_: None)
        _ask_linux(_PR_SET_CHILD_SUBREAPER, 1)
        if orders.terminal is not None:
            os.setsid()
            fcntl.ioctl(orders.terminal, termios.TIOCSCTTY, 0)
        self._witness = Witness()
        for descriptor in (orders.lifeline, orders.alive):
            os.set_inheritable(descriptor, False)
        environment = {name: value for name, value in (os.environ | orders.environment).items() if value is not None}
        child = subprocess.Popen(command, env=environment, close_fds=False, preexec_fn=self._prepare_command)
        if orders.terminal is None:
            os.setsid()  # the command stays in ctxinspect's group; a signal to that group must not take us with it
        self._family = Family(child)

    def _prepare_command(self) -> None:
        _ask_linux(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if self._orders.terminal is not None:  # a job in the foreground, as a shell would make it
            os.setpgid(0, 0)
            before = signal.signal(signal.SIGTTOU, signal.SIG_IGN)
            os.tcsetpgrp(self._orders.terminal, os.getpid())
            signal.signal(signal.SIGTTOU, before)

    def attend(self) -> int:
        """Stay with the command to its end, end what it leaves behind, and return its exit status."""
        family = self._family
        child = family.child
        while child.returncode is None and self._wanted():
            if family.reap() and self._orders.interactive:
                self._suspend_job()
        self._witness.dismiss()
        if child.returncode is None:
            family.living()
            if not self._terminated:
                child.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(_GRACE_AFTER_SIGTERM if self._terminated else _GRACE)
        elif child.returncode >= 0 and not family.gone_within(_GRACE):
            with contextlib.suppress(OSError):
                print("ctxinspect: ending the processes that the command left running", file=sys.stderr, flush=True)
        family.end()
        status = child.wait()
        return 128 - status if status < 0 else status

    def _wanted(self) -> bool:
        """Wait for something to happen, and say whether the run is to go on."""
        sources: list[Any] = [self._lifeline, self._woken]
        if self._witness.alive:
            sources.append(self._witness)
        ready = select.select(sources, [], [], None if sys.platform == "linux" else 0.25)[0]
        if not ready:
            self._family.living()
        if self._woken in ready:
            os.read(self._woken, 1024)
        self._witness.listen()
        if self._lifeline not in ready:
            return True
        time.sleep(_SAME_MOMENT)
        try:
            numbers = self._lifeline.recv(1024)
        except OSError:
            return False
        for number in dict.fromkeys(numbers):
            self._pass_on(number)
        return bool(numbers)

    def _pass_on(self, number: int) -> None:
        self._terminated |= number == signal.SIGTERM
        with contextlib.suppress(OSError):
            if number == signal.SIGCONT:
                os.killpg(self._family.child.pid, number)
            elif not self._witness.saw(number):
                os.kill(self._family.child.pid, number)

    def _suspend_job(self) -> None:
        with contextlib.suppress(OSError):
            if self._orders.terminal is None:
                os.killpg(self._group, signal.SIGTSTP)
            else:
                self._lifeline.send(b"z")  # ctxinspect must first put the user's terminal back as it was


def _ask_linux(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def main(command: list[str]) -> int:
    try:
        keeper = Keeper(Orders(**json.loads(os.environ.pop("CTXINSPECT_KEEPER"))), command)
    except OSError as error:
        print(f"ctxinspect: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return 126
    return keeper.attend()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
