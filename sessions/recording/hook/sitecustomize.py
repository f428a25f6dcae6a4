"""Starts the recording in every Python process of a run, which finds this file through PYTHONPATH.

It takes its folder off `sys.path` again, runs the `sitecustomize` that it hid, and loads nothing more until the script
imports an HTTP client.
"""

import io
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))
_PACKAGE = "_ctxinspect"
_CLIENTS = ("httpx", "httpx2", "requests", "aiohttp")
_NO_INPUT = "ctxinspect: the script reads standard input, which it does not get in the app. Run it with --no-tui.\n"


def _tap(library: "Any", trace: str) -> None:
    import importlib.machinery
    import importlib.util

    spec = importlib.machinery.ModuleSpec(_PACKAGE, None, is_package=True)
    spec.submodule_search_locations = [os.path.join(os.path.dirname(_HERE), "portable")]
    sys.modules.setdefault(_PACKAGE, importlib.util.module_from_spec(spec))
    importlib.import_module(_PACKAGE + ".clients").tap(library, trace)


class _Finder:
    """Lets the other finders find an HTTP client, and has it tapped once it has been imported."""

    def __init__(self, trace: str) -> None:
        self._trace = trace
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
            spec.loader = _Loader(spec.loader, self._trace)
        return spec


class _Loader:
    def __init__(self, loader: "Any", trace: str) -> None:
        self._loader = loader
        self._trace = trace

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "Any") -> None:
        if module.__spec__.loader is self:
            module.__spec__.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        try:  # noqa: SIM105 - importing contextlib would slow every start
            _tap(module, self._trace)
        except Exception:
            pass  # our failure is never the script's; a run that records no call says so


class _NoInput(io.FileIO):
    """Standard input under the app: empty, and saying so when it is first read."""

    _said = False

    def _say(self) -> None:
        if not self._said:
            self._said = True
            sys.stderr.write("\n" + _NO_INPUT)

    def readinto(self, buffer: "Any") -> int:
        self._say()
        return super().readinto(buffer) or 0

    def readall(self) -> bytes:
        self._say()
        return super().readall()


def _start(trace: str) -> None:
    if os.environ.pop("CTXINSPECT_NO_INPUT", None) and sys.stdin and os.path.samestat(os.fstat(0), os.stat(os.devnull)):
        sys.stdin = io.TextIOWrapper(io.BufferedReader(_NoInput(0, closefd=False)), sys.stdin.encoding)
    sys.meta_path.insert(0, _Finder(trace))
    for name in _CLIENTS:
        if name in sys.modules:  # imported by a .pth file
            _tap(sys.modules[name], trace)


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
    if os.environ.get("CTXINSPECT_TRACE"):
        _start(os.environ["CTXINSPECT_TRACE"])
finally:
    _run_hidden_sitecustomize()
