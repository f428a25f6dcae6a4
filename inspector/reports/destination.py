"""Where an export goes: whole or not at all, and never over its own source or a recording."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from inspector.text import printable_json
from sessions.errors import InputError
from sessions.formats import Loader
from sessions.model import Session
from sessions.recording.drafts import write_whole


def write(pieces: Iterable[bytes], path: str | Path, source: Session, private: bool) -> None:
    """A stream may be a terminal. Every format holds its recorded text as JSON, or has made it printable."""
    given = Path(os.path.expanduser(path))
    try:
        if path == "-":
            sys.stdout.buffer.writelines(map(printable_json, pieces))
            sys.stdout.buffer.flush()
        elif str(path).endswith(("/", os.sep)) or given.is_dir():
            raise InputError(f"cannot write {path}: it is a folder; name a file")
        elif given.exists() and _is_input(given, source):
            raise InputError(f"cannot write {path}: it is part of the trace being exported; choose another name")
        elif _is_recording(given):
            raise InputError(f"cannot write {path}: it is a recording, which cannot be made again; choose another name")
        elif given.exists() and not given.is_file():
            with given.open("wb") as device:
                device.writelines(map(printable_json, pieces))
        elif (target := Path(os.path.realpath(given))).parent.is_dir():
            write_whole(target, pieces, private)
        else:
            raise InputError(f"cannot write {path}: there is no folder {given.parent}")
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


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
