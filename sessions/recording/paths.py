"""Where a new trace goes."""

import re
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from sessions.errors import InputError
from sessions.recording.portable import tracefile

FOLDER = Path(".ctxinspect")


def new_trace(path: str | Path | None, label: str = "run") -> Path:
    """Create a trace at this path, or else under an unused name in the default folder. No trace is ever replaced."""
    try:
        return _at(Path(path)) if path else _in_default_folder(label)
    except OSError as error:
        hint = "" if path else "; name another place with -o"
        raise InputError(f"cannot write a trace to {path or FOLDER}: {error.strerror}{hint}") from error


def _at(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_file() and not path.stat().st_size:  # as mktemp leaves it
        path.unlink()
    try:
        tracefile.create(path)
    except FileExistsError:
        raise InputError(f"{path} already exists; remove it or choose another name") from None
    return path


def _in_default_folder(label: str) -> Path:
    FOLDER.mkdir(mode=0o700, exist_ok=True)
    if not (FOLDER / ".gitignore").exists():
        (FOLDER / ".gitignore").write_bytes(b"*\n")
    stem = re.sub(r"[^\w.-]+", "-", label).strip(".-")[:60] + time.strftime("-%Y%m%d-%H%M%S")
    path = FOLDER / f"{stem}.jsonl"
    for number in count(2):
        with suppress(FileExistsError):
            tracefile.create(path)
            break
        path = FOLDER / f"{stem}-{number}.jsonl"
    return path
