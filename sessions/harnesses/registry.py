"""The harnesses that are built in, and those that other packages add."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from sessions.errors import InputError
from sessions.harnesses import known
from sessions.harnesses.harness import Backend, Harness
from sessions.plugins import installed

ENTRY_POINT_GROUP = "ctxinspect.harnesses"


@cache
def harnesses() -> dict[str, Harness]:
    """Every harness, by name."""
    built_in = [import_module(f"{known.__name__}.{module.name}").HARNESS for module in iter_modules(known.__path__)]
    return {harness.name: harness for harness in (*built_in, *installed(ENTRY_POINT_GROUP))}


def backends() -> list[Backend]:
    return [harness.backend for harness in harnesses().values() if harness.backend]


def harness_named(name: str) -> Harness:
    if name not in harnesses():
        raise InputError(f"there is no harness {name!r}; choose from {', '.join(sorted(harnesses()))}")
    return harnesses()[name]
