"""The `ctxinspect` process, which has the interpreter to itself and so can spare it some work."""

import atexit
import gc
import os
import sys
from contextlib import suppress

_BATCH_COMMANDS = {"report", "show", "tune", "compare", "check", "export"}
"""They make millions of objects and no cycles to discard, so the collector would take a third of their time in vain."""
_LONG_LINE_BYTES = 2**24
"""glibc maps fresh pages for any block larger than all that it has freed, which is every line of a growing request log.
Freeing one block of this size first makes such a log three times as quick to read."""


def run() -> None:
    status = 1

    @atexit.register  # the first to be registered, so the last to be called
    def leave() -> None:
        """Freeing a large trace object by object would take a tenth of the time."""
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(status)

    if _BATCH_COMMANDS.intersection(sys.argv[1:2]):
        gc.disable()
    bytes(_LONG_LINE_BYTES)
    from inspector.cli import main

    try:
        main(prog_name="ctxinspect")
    except SystemExit as exit:
        status = int(exit.code or 0)


if __name__ == "__main__":
    run()
