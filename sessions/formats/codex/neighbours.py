"""Finds Codex's rollouts, those of a session's subagents, and the one that a fork goes on from."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from functools import lru_cache
from pathlib import Path

from sessions.errors import TraceError
from sessions.formats.loading.source import TraceFile

ROLLOUTS = "rollout-*.jsonl*"
NOT_LOGS: tuple[str, ...] = ()

_THREAD_ID = re.compile(rb'"id":\s*"([\w-]+)"')
_PARENT_ID = re.compile(rb'"parent_thread_id":\s*"([\w-]+)"')
_SETTLED_SECONDS = 5
"""A folder that changed more lately may hold a file whose first line is yet to be written."""


def log_folders() -> list[Path]:
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    return [home / "sessions", home / "archived_sessions"]


def subagent_files(paths: Sequence[Path]) -> list[Path]:
    """The files that belong to a session among these."""
    return [own for path in paths if path.match(ROLLOUTS) for own in subagent_rollouts(path)]


def subagent_rollouts(session: Path) -> list[Path]:
    """Those of its subagents and of theirs, each after its parent's."""
    if not session.is_file() or not (own := _lineage(session)[0]):
        return []
    indexes = [_children_in(folder) for folder in _folders_during(session)]
    found: dict[str, Path] = {}
    parents = [own]
    for parent in parents:
        for thread_id, path in (child for index in indexes for child in index.get(parent, ())):
            if thread_id != own and thread_id not in found:
                found[thread_id] = path
                parents.append(thread_id)
    return list(found.values())


def rollout_of(thread_id: str, near: Path) -> Path | None:
    """A thread's file: beside this one, or anywhere in the same Codex home."""
    if not re.fullmatch(r"[\w-]+", thread_id):
        return None
    name = f"rollout-*{thread_id}.jsonl*"
    folder = near.absolute().parent
    found = list(folder.glob(name))
    if not found:
        home = folder.parents[3] if _day_of(folder) and len(folder.parents) > 3 else folder.parent
        found = [*home.glob(f"sessions/*/*/*/{name}"), *home.glob(f"archived_sessions/{name}")]
    return min(found, default=None)


def _folders_during(session: Path) -> Iterator[Path]:
    """Codex keeps a folder for each day, as YEAR/MONTH/DAY, and a subagent may start days after its parent."""
    yield session.parent
    folder = session.absolute().parent
    if day := _day_of(folder):
        last = date.fromtimestamp(session.stat().st_mtime)
        while day <= last:
            day += timedelta(days=1)
            if (later := folder.parents[2] / f"{day:%Y/%m/%d}").is_dir():
                yield later


def _day_of(folder: Path) -> date | None:
    try:
        return date.fromisoformat("-".join(folder.parts[-3:]))
    except ValueError:
        return None


def _children_in(folder: Path) -> dict[str, list[tuple[str, Path]]]:
    """By the parent's id: the id and file of each of its subagents in this folder."""
    changed = folder.stat().st_mtime
    return _index(folder, folder.absolute(), changed if abs(time.time() - changed) > _SETTLED_SECONDS else time.time())


@lru_cache(maxsize=64)
def _index(folder: Path, absolute: Path, version: float) -> dict[str, list[tuple[str, Path]]]:
    children: dict[str, list[tuple[str, Path]]] = {}
    for path in sorted(folder.glob(ROLLOUTS)):
        thread_id, parent_id = _lineage(path)
        if parent_id:
            children.setdefault(parent_id, []).append((thread_id, path))
    return children


def _lineage(path: Path) -> tuple[str, str]:
    """The ids of its thread and of the parent of that."""
    try:
        status = path.stat()
        return _read_lineage(path.absolute(), status.st_ino, status.st_mtime_ns)
    except (OSError, TraceError):
        return "", ""  # with no telling whose it is, it is not this session's


@lru_cache(maxsize=8192)
def _read_lineage(path: Path, inode: int, changed: int) -> tuple[str, str]:
    first = next(iter(TraceFile(path)), None)
    record = first[0] if isinstance(first, tuple) else b""
    return _found(_THREAD_ID, record), _found(_PARENT_ID, record)


def _found(pattern: re.Pattern[bytes], record: bytes) -> str:
    return match[1].decode() if (match := pattern.search(record)) else ""
