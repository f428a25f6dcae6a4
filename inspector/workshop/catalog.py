"""The lessons that come with the program."""

import os
import re
from pathlib import Path

from sessions.errors import InputError

FOLDER = Path(__file__).with_name("lessons")
OPTIONAL = ("reuse", "budget")
"""The lessons that lie outside the 90-minute plan."""
_MERGED = {"ledger": "reread"}
"""Names that a teacher's notes may still use, and the lesson that covers each."""


def name_of(path: Path) -> str:
    """The name of `02-reread.md` is "reread"."""
    return re.sub(r"^\d+-", "", path.stem)


def built_in() -> dict[str, Path]:
    """The lessons' files by name, in order."""
    return {name_of(path): path for path in sorted(FOLDER.glob("*.md"))}


def number_of(path: Path) -> int | None:
    """`None` for a teacher's own lesson."""
    return next((number for number, own in enumerate(built_in().values(), 1) if own == path), None)


def is_optional(path: Path) -> bool:
    return path.parent == FOLDER and name_of(path) in OPTIONAL


def locate(wanted: str) -> Path:
    """The file of a lesson, from its number, its name or a path."""
    lessons = built_in()
    name = re.sub(r"^\d+-", "", wanted.lower())
    for number, (own, path) in enumerate(lessons.items(), 1):
        if _MERGED.get(name, name) in (str(number), f"{number:02}", own):
            return path
    if os.path.exists(wanted) or os.sep in wanted or wanted.endswith(".md"):
        return Path(wanted)
    raise InputError(f"there is no lesson {wanted!r}; give 1 to {len(lessons)}, a file, or one of {', '.join(lessons)}")
