"""What the user is told of an error that nobody expected."""

import platform
import re
import tempfile
import traceback
from importlib.metadata import version

from inspector.text import printable
from sessions.masking import Masker
from sessions.previews import shortened

EXIT_STATUS = 70
"""EX_SOFTWARE of sysexits.h, so that a fault of ours is not taken for a failed check or for bad input."""

_QUOTED = re.compile(r"""(?<!\w)b?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
_NAME = re.compile(r"""['"][A-Za-z_.]{1,40}['"]""")
_NAMING_ERRORS = (AttributeError, ImportError, NameError, TypeError)
"""Those whose messages quote names from the code. Any other may quote a value."""


def crash_notice(error: BaseException) -> str:
    """Write the details to a file that only the user can read, and return one line that says where it is."""
    fault = f"an unexpected {type(error).__name__}, which is a fault in ctxinspect"
    heading = f"ctxinspect {version('ctxinspect')}, Python {platform.python_version()}, {platform.platform()}\n\n"
    try:
        descriptor, path = tempfile.mkstemp(prefix="ctxinspect-error-", suffix=".txt")
        with open(descriptor, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(heading + printable("\n".join(map(_described, _with_causes(error)))))
    except OSError as failure:
        return f"{fault}; its details could not be saved: {failure.strerror}"
    return printable(f"{fault}; the details are in {path}")


def _with_causes(error: BaseException) -> list[BaseException]:
    errors = [error]
    for each in errors:
        grouped = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        errors += [cause for cause in (each.__cause__ or each.__context__, *grouped) if cause and cause not in errors]
    return errors


def _described(error: BaseException) -> str:
    """The frames without their variables, and the message without its values: a secret alone cannot be recognised."""

    def without_value(quoted: re.Match[str]) -> str:
        return quoted[0] if isinstance(error, _NAMING_ERRORS) and _NAME.fullmatch(quoted[0]) else "'…'"

    message = _QUOTED.sub(without_value, Masker().text(shortened(str(error), 2000)))
    frames = "".join(traceback.format_tb(error.__traceback__))
    return f"Traceback (most recent call last):\n{frames}{type(error).__name__}: {message}\n"
