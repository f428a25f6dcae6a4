"""Starts the recording in every Python process of a run, which finds this file through PYTHONPATH.

It takes its folder off `sys.path` again, runs the `sitecustomize` that it hid, and loads nothing more until the script
imports an HTTP client.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))
_PACKAGE = "_ctxinspect"
_SETTINGS = {name: value for name, value in os.environ.items() if name.startswith("CTXINSPECT_")}
"""As they were at the start, since a script may clear its environment."""
_CLIENTS = ("httpx", "httpx2", "requests", "aiohttp", "botocore.httpsession", "urllib.request", "websockets.uri")


def _portable(name: str) -> "Any":
    import importlib.machinery
    import importlib.util

    spec = importlib.machinery.ModuleSpec(_PACKAGE, None, is_package=True)
    spec.submodule_search_locations = [os.path.join(os.path.dirname(_HERE), "portable")]
    sys.modules.setdefault(_PACKAGE, importlib.util.module_from_spec(spec))
    return importlib.import_module(f"{_PACKAGE}.{name}")


def _tap(library: "Any") -> None:
    try:
        _portable("taps").tap(library, _SETTINGS)
    except Exception as error:  # our failure is never the script's
        _note_loss(f"calls through {library.__name__} could not be recorded: {error!r}")


def _note_loss(text: str) -> None:
    """Write the trace's warning by hand, since the package that would write it may be what failed."""
    import json

    try:
        with open(_SETTINGS["CTXINSPECT_TRACE"], "a", encoding="ascii") as trace:
            trace.write(json.dumps({"type": "warning", "text": text, "missing": True}) + "\n")
    except OSError:
        print(f"ctxinspect: THE TRACE IS INCOMPLETE: {text}", file=sys.__stderr__)


class _Finder:
    """Lets the other finders find an HTTP client, and has it tapped once it has been imported."""

    def __init__(self) -> None:
        self._asking: set[str] = set()

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in _CLIENTS or name in self._asking:
            return None
        self._asking.add(name)  # another import hook may ask all the finders in its turn
        try:
            specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec: Any = next(filter(None, specs), None)
        finally:
            self._asking.discard(name)
        if spec and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec.loader)
        return spec


class _Loader:
    def __init__(self, loader: "Any") -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "Any") -> None:
        if module.__spec__.loader is self:
            module.__spec__.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        _tap(module)


def _start() -> None:
    sys.meta_path.insert(0, _Finder())
    for name in _CLIENTS:
        if name in sys.modules:  # imported by a .pth file
            _tap(sys.modules[name])
    if _SETTINGS.get("CTXINSPECT_RERUN"):
        _portable("recorder").recorder_for(_SETTINGS).guard_sockets()


def _run_hidden_sitecustomize() -> None:
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]
try:
    if _SETTINGS.get("CTXINSPECT_TRACE"):
        _start()
finally:
    _run_hidden_sitecustomize()
