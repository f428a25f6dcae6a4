"""The errors that a user can cause and mend."""

from collections.abc import Iterable

MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
"""What code raises when data is not in the shape that it expects."""

RERUN_STOPPED = "ctxinspect stopped the rerun"
"""How the error begins that a script is given when the recording has no reply for it."""


class InputError(ValueError):
    """Something that the user supplied cannot be used. The message says what and why, and is fit to print alone."""


class TraceError(InputError):
    """A trace cannot be read. The message names the file, the line where there is one, and the cause."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, if any is near."""
    from difflib import get_close_matches

    return "".join(f"; did you mean {near}?" for near in get_close_matches(name, list(known), 1))
