"""What a tool call does, for any harness: the command that it runs, and the lines of files that it reads."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple

from sessions.harnesses.harness import FileRange
from sessions.harnesses.registry import harnesses
from sessions.harnesses.shell import command_line, files_printed
from sessions.model import ToolCall
from sessions.tool_calls import arguments

_SHELL_TOOL = re.compile(r"bash|shell|terminal|command|cmd|exec|^(sh|run)$", re.IGNORECASE)
_READ_TOOL = re.compile(r"(^|[_.-])(read|view|open|cat|get_?file)", re.IGNORECASE)
_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "filename", "file_name", "file", "target_file")
_FOLDER_KEYS = ("workdir", "cwd", "dir_path", "directory")
_FIRST_KEYS = ("start_line", "startLine", "line_start", "from_line", "offset")
_LAST_KEYS = ("end_line", "endLine", "line_end", "to_line")
_COUNT_KEYS = ("limit", "num_lines", "max_lines")
_COSMETIC_KEYS = ("description", "explanation", "encoding", "command")
_READ_KEYS = {*_PATH_KEYS, *_FIRST_KEYS, *_LAST_KEYS, *_COUNT_KEYS, *_COSMETIC_KEYS, "view_range"}


class Action(NamedTuple):
    command: str | None = None
    """The shell command that it runs, without any wrapper."""
    reads: tuple[FileRange, ...] = ()
    """One shell command can print several files, or several parts of one."""


@lru_cache(maxsize=2**15)
def action_of(call: ToolCall) -> Action:
    """Going by a harness's own tools, and else by the names that most harnesses give their tools and arguments."""
    for command_of in _own_shells():
        if line := command_of(call):
            return _running(line, "")
    if _SHELL_TOOL.search(call.name):
        given = _named_arguments(call)
        command = _first(given, ("command", "cmd"))
        folder = _first(given, _FOLDER_KEYS)
        if isinstance(command, list) and all(isinstance(word, str) for word in command):
            command = tuple(command)
        if command and isinstance(command, (str, tuple)):
            return _running(command, folder if isinstance(folder, str) else "")
    if _READ_TOOL.search(call.name) or '"view"' in call.arguments[:2000]:
        return Action(reads=_read_by_tool(call))
    return Action()


@cache
def _own_shells() -> list[Callable[[ToolCall], str | None]]:
    return [harness.shell_command for harness in harnesses().values() if harness.shell_command]


@lru_cache(maxsize=4096)
def _running(command: str | tuple[str, ...], folder: str) -> Action:
    line = command_line(command)
    return Action(line, tuple(files_printed(line, folder)))


def _read_by_tool(call: ToolCall) -> tuple[FileRange, ...]:
    """An argument that is not understood, such as a page, may choose another part, so then nothing is claimed."""
    given = {key: value for key, value in _named_arguments(call).items() if value is not None}
    path = _first(given, _PATH_KEYS)
    if not isinstance(path, str) or given.get("command", "view") != "view" or not given.keys() <= _READ_KEYS:
        return ()
    if len(given) == 1:
        return (FileRange(path),)
    first, last, count = (_line_number(_first(given, keys)) for keys in (_FIRST_KEYS, _LAST_KEYS, _COUNT_KEYS))
    if isinstance(span := given.get("view_range"), list) and len(span) == 2:
        first, last = map(_line_number, span)
    first = first or 1
    return (FileRange(path, first, first + count - 1 if count else last),)


def _named_arguments(call: ToolCall) -> dict[str, Any]:
    parsed = arguments(call)
    return parsed if isinstance(parsed, dict) else {}


def _first(given: dict[str, Any], keys: tuple[str, ...]) -> Any:
    for key in keys:
        if (value := given.get(key)) is not None:
            return value
    return None


def _line_number(value: Any) -> int | None:
    """Models write a number as text now and then, and -1 for the end of a file."""
    return int(value) or None if re.fullmatch("[0-9]{1,9}", str(value)) else None
