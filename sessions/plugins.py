"""What other packages add through entry points."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from sessions.errors import InputError


def installed(group: str) -> Iterator[Any]:
    """The objects that installed packages name in this group of entry points."""
    if group not in _declarations(tuple(sys.path)):
        return
    from importlib.metadata import entry_points

    for entry in entry_points(group=group):
        try:
            plugin = entry.load()
        except Exception as error:
            raise InputError(f"the installed plugin {entry.value} cannot be loaded: {error}") from error
        yield plugin


@lru_cache(maxsize=1)
def _declarations(folders: tuple[str, ...]) -> str:
    """The text of every package's entry points. Asking `importlib.metadata` would slow each command by a tenth."""
    texts = []
    for folder in folders:
        with suppress(OSError):
            for name in (name for name in os.listdir(folder or ".") if name.endswith("-info")):
                with suppress(OSError), open(os.path.join(folder, name, "entry_points.txt"), "rb") as file:
                    texts.append(file.read())
    return b"\n".join(texts).decode(errors="replace")
