"""The command starts here, because a project on PYTHONPATH may have an `inspector` or a `sessions` of its own."""

import os
import sys


def run() -> None:
    """Look for modules in the user's folders last, and then run the command line."""
    users = {os.path.abspath(folder) for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep)}
    users.discard(os.path.dirname(os.path.abspath(__file__)))
    sys.path.sort(key=lambda folder: os.path.abspath(folder) in users)

    from inspector import __main__

    __main__.run()


if __name__ == "__main__":
    run()
