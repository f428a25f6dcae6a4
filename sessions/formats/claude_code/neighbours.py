"""Finds the files in which a session's subagents wrote."""

import re
from functools import lru_cache
from pathlib import Path

_SESSION_ID = re.compile(rb'"sessionId":\s*"([^"]+)"')


def subagent_files(session: Path, ids: set[str]) -> list[Path]:
    """Newer versions keep them in a folder named after the session, older ones beside it."""
    folder = session.parent
    names = {session.name.partition(".")[0], *(name for name in ids if re.fullmatch(r"[\w-]+", name))}
    found = [path for name in names for path in (folder / name / "subagents").rglob("agent-*.jsonl")]
    beside = _by_session(folder.absolute(), folder.stat().st_mtime_ns)
    found += [folder / name for session_id in ids for name in beside.get(session_id, ())]
    return sorted(path for path in found if path != session)


@lru_cache(maxsize=16)
def _by_session(folder: Path, changed: int) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for path in folder.glob("agent-*.jsonl"):
        try:
            with path.open("rb") as file:
                found = _SESSION_ID.search(file.readline(2**20))
        except OSError:
            continue  # with no telling whose it is, it is not this session's
        if found:
            names.setdefault(found[1].decode(errors="replace"), []).append(path.name)
    return names
