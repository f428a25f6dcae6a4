"""The lessons that come with the program."""

import os
from pathlib import Path

from sessions.errors import InputError

FOLDER = Path(__file__).with_name("lessons")


def built_in() -> dict[str, Path]:
    """By name, in order. `03-reread.md` is lesson 3, and is named "reread"."""
    return {path.stem.partition("-")[2]: path for path in sorted(FOLDER.glob("*.md"))}


def locate(wanted: str) -> Path:
    """A lesson by its number, its name or the path of its file."""
    lessons = built_in()
    for number, (name, path) in enumerate(lessons.items(), 1):
        if wanted.lower() in (str(number), f"{number:02}", name, path.stem):
            return path
    if os.path.exists(wanted) or os.sep in wanted or wanted.endswith(".md"):
        return Path(wanted)
    raise InputError(f"there is no lesson {wanted!r}; give 1 to {len(lessons)}, a file, or one of {', '.join(lessons)}")
