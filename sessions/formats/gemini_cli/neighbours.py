"""Finds Gemini CLI's chat files, and those of a session's subagents."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

NOT_LOGS = ("tool-outputs",)


def log_folders() -> list[Path]:
    """One for each project."""
    home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
    return sorted(home.glob(".gemini/tmp/*/chats"))


def subagent_chats(session: Path, session_id: str) -> list[Path]:
    """They are in a folder that is named after the session, beside its file."""
    if not re.fullmatch(r"[\w-]+", session_id):
        return []
    return sorted(session.parent.glob(f"{session_id}/*.jsonl*"))


def subagent_files(paths: Sequence[Path]) -> list[Path]:
    """Those of these files that belong to a session among them. A session's name ends as its id begins."""
    folders: dict[str, list[Path]] = {}
    for path in (path for path in paths if path.name.startswith("session-")):
        folders.setdefault(path.name.partition(".")[0][-8:], []).append(path.parent)
    if not folders:
        return []
    return [path for path in paths if any(map(path.parent.parent.samefile, folders.get(path.parent.name[:8], ())))]
