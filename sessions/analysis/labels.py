"""A tool call in a few words, as every list, finding and export shows it."""

import json
import re
from functools import lru_cache

from sessions.harnesses.actions import action_of
from sessions.harnesses.harness import FileRange
from sessions.model import ToolCall
from sessions.previews import preview
from sessions.tool_calls import arguments

_MOST = 60
_READ = 2000
"""How many characters of a value are looked at. A label holds far fewer."""
_DEEP_FOLDERS = re.compile(r"(?<![\w:/.~+])~?/(?:[\w.@-]+/){2,}(?=[\w.@-]+/[\w.@-]+(?![\w./@+=-]))")
_FIRST_CD = re.compile(r"\Acd \S+ (&&|;) *")
_PATH_KEY = re.compile(r"path|file(_?name)?$", re.IGNORECASE)


@lru_cache(maxsize=4096)
def describe(call: ToolCall) -> str:
    """As people say it: `read_log(auth)`, `Bash(git status)`, `Read(…/api/cart.py:10-60)`. It shows no secret."""
    return f"{call.name or 'unknown tool'}({preview(_without_secrets(_subject(call), call), _MOST)})"


def _subject(call: ToolCall) -> str:
    command, reads = action_of(call)
    if command:
        return _with_short_paths(_FIRST_CD.sub("", command) if len(command) > _MOST else command)
    if len(reads) == 1:
        return _file(reads[0])
    parsed = arguments(call)
    named = parsed if isinstance(parsed, dict) else {"": parsed}
    values = [named[key] for key in sorted(named, key=lambda key: not _PATH_KEY.search(key))]
    return ", ".join(_value(value) for value in values if not isinstance(value, bool) and value not in ("", None))


def _file(lines: FileRange) -> str:
    """A long path is told by its end, which names the file."""
    span = f":{lines.first}-{lines.last or ''}" if lines.first > 1 or lines.last else ""
    folders = re.split(r"(?<=[/\\])", _with_short_paths(lines.path))
    while len(folders) > 1 and len("".join(folders) + span) >= _MOST - 1:
        folders = ["…/" + folders[2], *folders[3:]] if len(folders) > 2 else folders[1:]
    return "".join(folders) + span


def _value(value: object) -> str:
    return _with_short_paths(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)[:_READ]


def _with_short_paths(text: str) -> str:
    return _DEEP_FOLDERS.sub("…/", text[:_READ]) if len(text) > 32 else text


def _without_secrets(subject: str, call: ToolCall) -> str:
    """The names of the arguments, which may be all that gives a secret away, are not in the subject."""
    from sessions.secrets.patterns import spot

    sent = call.arguments[: 2 * _READ]
    for spans in spot(sent):
        for start, end in spans:
            subject = subject.replace(_unescaped(sent[start:end]), "…")
    return subject


def _unescaped(text: str) -> str:
    try:
        return str(json.loads(f'"{text}"'))
    except ValueError:
        return text
