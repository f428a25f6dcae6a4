"""FILE.py:FUNCTION as a policy. Its knobs are read from the file's text; nothing runs until it is simulated."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from sessions.errors import InputError, suggestion
from sessions.policies.description import COUNTS, TOKENS, Knob, Policy, call_code
from sessions.simulation.function.compactor import CallingFunction
from sessions.simulation.function.process import process_for

_NUMBERS = tuple(sorted({0, *COUNTS, *TOKENS}))
_FRACTIONS = tuple(twentieths / 20 for twentieths in range(1, 21))


def function_policy(name: str) -> Policy:
    """Another policy each time that the file is saved."""
    file, _, function = name.rpartition(":")
    path = Path(file).expanduser().absolute()
    try:
        return _described(name, path, function, path.read_bytes())
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    except SyntaxError as error:
        place = f"{file}, line {error.lineno}" if error.lineno else file
        raise InputError(f"{place}: {error.msg}") from None


@lru_cache(maxsize=16)
def _described(name: str, path: Path, function: str, source: bytes) -> Policy:
    module = ast.parse(source)
    defined = {node.name: node for node in module.body if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))}
    if function not in defined:
        hint = suggestion(function, defined) or f"; it has {', '.join(defined) or 'none'}"
        raise InputError(f"{path.name} has no function {function!r}{hint}")
    about = (ast.get_docstring(defined[function]) or "your own function").partition("\n")[0].rstrip(".")
    knobs = tuple(_knobs(defined[function], _constants(module)))
    return Policy(
        name=name,
        help=about,
        build=partial(CallingFunction, process_for(path, function), hash(source)),
        knobs=knobs,
        tuned=tuple(knob for knob in knobs if knob.kind == "number")[:1],
        code=lambda settings: call_code(function, settings, "messages"),
        source=path,
    )


def _constants(module: ast.Module) -> dict[str, ast.expr]:
    assignments = (node for node in module.body if isinstance(node, ast.Assign))
    return {target.id: node.value for node in assignments for target in node.targets if isinstance(target, ast.Name)}


def _knobs(function: ast.FunctionDef | ast.AsyncFunctionDef, constants: dict[str, ast.expr]) -> Iterator[Knob]:
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [*[None] * (len(positional) - len(arguments.defaults)), *arguments.defaults, *arguments.kw_defaults]
    for parameter, default in list(zip([*positional, *arguments.kwonlyargs], defaults, strict=True))[1:]:
        if isinstance(default, ast.Name):
            default = constants.get(default.id)
        yield _knob(parameter.arg, _literal(default), f"A parameter of {function.name}.")


def _literal(node: ast.expr | None) -> Any:
    try:
        return ast.literal_eval(node) if node else None
    except (ValueError, TypeError):
        return None


def _knob(name: str, default: Any, help: str) -> Knob:
    """The default tells the kind."""
    if isinstance(default, bool):
        return Knob(name, default, help, "switch")
    if isinstance(default, int) and default >= 0:
        return Knob(name, default, help, steps=_NUMBERS)
    if isinstance(default, float) and 0 < default < 1:
        return Knob(name, default, help, "fraction", _FRACTIONS)
    return Knob(name, default, help, "text" if isinstance(default, str) else "json")
