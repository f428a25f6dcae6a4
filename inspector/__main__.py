"""The `ctxinspect` process. It has the interpreter to itself, so only this module sets anything for all of it."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from io import TextIOWrapper

from sessions.aside import Aside

_BATCH_COMMANDS = {"report", "show", "list", "tune", "compare", "check", "export"}
"""They make millions of objects and no cycles to discard, so the collector would take a third of their time in vain."""
_LONG_LINE_BYTES = 2**24
"""glibc maps fresh pages for any block larger than all that it has freed, which is every line of a growing request log.
Freeing one block of this size first makes such a log three times as quick to read."""
_opened: list[object] = []
"""The command puts its runs here, so that they are not freed when it returns."""


def run() -> None:
    status = 1

    @atexit.register  # the first to be registered, so the last to be called
    def leave() -> None:
        """Freeing a large trace object by object would take a tenth of the time."""
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(status)

    _prepare_streams()
    _tune_interpreter()
    try:
        from inspector.cli import main

        main(prog_name="ctxinspect", obj=_opened)
    except SystemExit as exit:
        status = int(exit.code or 0)
    except Exception as error:
        from inspector.crashes import EXIT_STATUS, crash_notice

        status = EXIT_STATUS
        print(f"ctxinspect: {crash_notice(error)}", file=sys.stderr)


def _prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by whatever started us
            stream = open(os.devnull, mode)  # noqa: SIM115 - open for as long as the process lives
            os.set_inheritable(stream.fileno(), True)
            setattr(sys, name, stream)
    if isinstance(sys.stdout, TextIOWrapper):  # a pipe on Windows, for one, is not UTF-8
        sys.stdout.reconfigure(errors="backslashreplace")


def _tune_interpreter() -> None:
    bytes(_LONG_LINE_BYTES)
    if _BATCH_COMMANDS.intersection(sys.argv[1:2]):
        gc.disable()
        Aside.allowed = True
    else:
        # The screen takes the interpreter from the analysis at once. An analysis holds no cycles, so it is freed
        # without a full collection, which would stall a large run for 0.3 s. Small young generations keep pauses short.
        sys.setswitchinterval(0.0005)
        gc.set_threshold(3_000, 1, 30_000)


if __name__ == "__main__":
    run()
