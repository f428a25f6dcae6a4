"""What other packages add through entry points."""

from collections.abc import Iterator
from typing import Any

from sessions.errors import InputError


def installed(group: str) -> Iterator[Any]:
    """The objects that installed packages name in this group of entry points."""
    from importlib.metadata import entry_points

    for entry in entry_points(group=group):
        try:
            plugin = entry.load()
        except Exception as error:
            raise InputError(f"the installed plugin {entry.value} cannot be loaded: {error}") from error
        yield plugin
