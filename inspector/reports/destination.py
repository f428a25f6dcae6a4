"""Where an export goes: whole or not at all, and never over its own source or a recording."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from inspector.text import printable_json
from sessions.errors import InputError
from sessions.formats import Loader
from sessions.model import Session


@contextmanager
def draft_for(path: str | Path, source: Session, private: bool) -> Iterator[Path]:
    """A file to write, which takes the place of `path` once it is whole."""
    given = Path(os.path.expanduser(path))
    try:
        if str(path).endswith(("/", os.sep)) or given.is_dir():
            raise InputError(f"cannot write {path}: it is a folder; name a file")
        if path != "-" and given.exists() and _is_input(given, source):
            raise InputError(f"cannot write {path}: it is part of the trace being exported; choose another name")
        if path != "-" and _is_recording(given):
            raise InputError(f"cannot write {path}: it is a recording, which cannot be made again; choose another name")
        stream = path == "-" or (given.exists() and not given.is_file())
        target = Path(os.path.realpath(given))
        if not stream and not target.parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {given.parent}")
        with tempfile.TemporaryDirectory(prefix=".export-", dir=None if stream else target.parent) as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600 if private else 0o666)
            yield draft
            if stream:
                _pour(draft, path)
            else:
                draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    except InputError as error:
        if isinstance(cause := error.__cause__, OSError):  # it would name the draft
            raise InputError(f"cannot write {path}: {cause.strerror}") from cause
        raise


def _pour(draft: Path, path: str | Path) -> None:
    """The stream may be a terminal. Every format holds its recorded text as JSON, or has made it printable."""
    with draft.open("rb") as file:
        lines = map(printable_json, file)
        if path == "-":
            sys.stdout.buffer.writelines(lines)
        else:
            with open(path, "wb") as device:
                device.writelines(lines)


def _is_recording(path: Path) -> bool:
    """A native trace that no export wrote. An export has a "session" record next after its first, and no "request"."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        first = file.readline(200)
        second = file.readline(200)
        if not first.startswith(b'{"type":"trace"'):
            return False
        return not second.startswith(b'{"type":"session"') or any(
            line.startswith(b'{"type":"request"') for line in file
        )


def _is_input(path: Path, source: Session) -> bool:
    if not source.path or source.path == "-":
        with suppress(OSError, ValueError):
            return path.is_file() and os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()))
        return False
    trace = Path(source.path)
    if not trace.is_file():
        return False
    if path.samefile(trace):
        return True
    if path.resolve().suffix != trace.resolve().suffix:
        return False
    loader = Loader(trace, follow=False, skim=True)  # only its reader knows which other files a trace takes in
    loader.poll()
    return any(map(path.samefile, loader.joined))
