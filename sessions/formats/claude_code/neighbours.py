"""Finds Claude Code's logs, and the files in which a session's subagents and side calls wrote."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

SIDE_CALLS = Path("model-calls", "calls.jsonl.record")
NOT_LOGS = ("tool-results", ".meta.json")
"""The folders, and the endings of the files, that it keeps among its logs."""

_SESSION_ID = re.compile(rb'"sessionId":\s*"([^"]+)"')
_SUBAGENT_FILES = "agent-*.jsonl*"


def log_folders() -> list[Path]:
    chosen = [Path(name.strip()) for name in os.environ.get("CLAUDE_CONFIG_DIR", "").split(",") if name.strip()]
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return [base / "projects" for base in chosen or (Path.home() / ".claude", config / "claude")]


def subagent_files(paths: Sequence[Path]) -> list[Path]:
    """The files that belong to a session among these."""
    if not any(path.name.startswith("agent-") or path.name == SIDE_CALLS.name for path in paths):
        return []
    return [own for path in paths for own in session_files(path, {path.stem})]


def session_files(session: Path, ids: set[str]) -> list[Path]:
    """Newer versions keep them in a folder named after the session, older ones beside it."""
    folder = session.parent
    found: list[Path] = []
    for name in {session.name.partition(".")[0], *(name for name in ids if re.fullmatch(r"[\w-]+", name))}:
        if (subagents := folder / name / "subagents").is_dir():
            found += subagents.rglob(_SUBAGENT_FILES)
            found += [subagents / SIDE_CALLS] if (subagents / SIDE_CALLS).is_file() else []
    beside = _by_session(folder.absolute(), folder.stat().st_mtime_ns)
    found += [folder / name for session_id in ids for name in beside.get(session_id, ())]
    return sorted((path for path in found if path != session), key=lambda path: (path.match(str(SIDE_CALLS)), path))


def inherited_files(session: Path, agent_ids: Iterable[str]) -> list[Path]:
    """The files of these subagents in other sessions' folders, where a fork leaves those of the history it copied."""
    folder = session.parent
    known = _by_agent(folder.absolute(), folder.stat().st_mtime_ns)
    return [folder / known[agent_id] for agent_id in agent_ids if agent_id in known]


def agent_of(path: Path) -> str:
    """The id of the subagent whose file this is."""
    return path.name.partition(".")[0].removeprefix("agent-")


@lru_cache(maxsize=16)
def _by_agent(folder: Path, changed: int) -> dict[str, Path]:
    return {agent_of(path): path.relative_to(folder) for path in folder.glob(f"*/subagents/{_SUBAGENT_FILES}")}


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
