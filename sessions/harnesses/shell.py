"""Reads shell commands: what a wrapper runs, and which lines of which files a command prints."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby

from sessions.harnesses.harness import FileRange

_SHELLS = ("bash", "sh", "zsh", "dash")
_WRAPPED = re.compile(rf"\s*(\S*/)?({'|'.join(_SHELLS)})\s+-l?c\s")
_PRINTER = re.compile(r"\b(cat|nl|head|tail|sed)\s")
_SED_RANGE = re.compile(r"(\d{1,9})(?:,(\d{1,9}|\$))?p")
_LINE_COUNT = re.compile(r"(?:-n ?|--lines[= ]|-)(\+?\d{1,9})(?: |$)")
_PLAIN_WORDS = re.compile(r"[\w ./,:=+*~@%-]*")
"""A command with no quotation or operator, which needs no lexer."""
_SEPARATORS = (";", "&&", "||")
_LONGEST_READ = 2000
"""A longer command is a script, and slow to split."""


def command_line(command: str | Sequence[str]) -> str:
    """A command, given as text or as its words, without a wrapper such as `bash -lc`."""
    if isinstance(command, str):
        words = _words(command) if _WRAPPED.match(command) else []
        return words[2] if len(words) == 3 else command
    line = shlex.join(command)
    return command[2] if len(command) == 3 and _WRAPPED.match(line) else line


def files_printed(command: str, folder: str = "") -> list[FileRange]:
    """The lines that `cat`, `nl`, `head`, `tail -n +N` and `sed -n` print unchanged, alone or piped to one another."""
    if len(command) > _LONGEST_READ or "<<" in command or not _PRINTER.search(command):
        return []
    found: list[FileRange] = []
    for line in command.replace("\\\n", " ").splitlines():
        for pipeline in _split(_words(re.sub(r"\s2>\s?(&1|/dev/null)", "", line)), _SEPARATORS):
            if pipeline[0] == "cd" and len(pipeline) == 2:
                folder = posixpath.join(folder, pipeline[1])
            else:
                found += (read._replace(path=_resolved(read.path, folder)) for read in _printed(pipeline))
    return found


def _words(command: str) -> list[str]:
    if _PLAIN_WORDS.fullmatch(command):
        return command.split()
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:  # an open quotation
        return []


def _split(words: list[str], separators: Sequence[str]) -> Iterator[list[str]]:
    return (list(group) for is_separator, group in groupby(words, separators.__contains__) if not is_separator)


def _resolved(path: str, folder: str) -> str:
    return path if path.startswith(("~", "$")) else posixpath.normpath(posixpath.join(folder, path))


def _printed(pipeline: list[str]) -> list[FileRange]:
    if any(word.startswith((">", "<", "&")) for word in pipeline):
        return []
    reads: list[FileRange] = []
    for position, (program, *arguments) in enumerate(_split(pipeline, ("|",))):
        spans, paths = _selection(program, arguments)
        if position == 0:
            reads = [span._replace(path=path) for path in paths for span in spans]
        elif len(reads) == 1 and not paths:
            reads = [_within(reads[0], span) for span in spans]
        else:
            return []
    return [read for read in reads if read.last is None or read.first <= read.last]


def _selection(program: str, arguments: list[str]) -> tuple[list[FileRange], list[str]]:
    """The lines of its input that a program prints, and the files that it names."""
    operands = [word for word in arguments if not word.startswith("-")]
    if program in ("cat", "nl"):
        return [FileRange("")], operands
    if program == "sed" and operands and "-n" in arguments and not any(word.startswith("-i") for word in arguments):
        return _sed_ranges(operands[0]), operands[1:]
    if program in ("head", "tail"):
        return _end_ranges(program, arguments), [word for word in operands if not word.lstrip("+").isdigit()]
    return [], []


def _sed_ranges(script: str) -> list[FileRange]:
    ranges = []
    for piece in script.rstrip("; ").split(";"):
        if not (match := _SED_RANGE.fullmatch(piece.strip())):
            return []
        first, last = match[1], match[2] or match[1]
        ranges.append(FileRange("", int(first), None if last == "$" else int(last)))
    return ranges


def _end_ranges(program: str, arguments: list[str]) -> list[FileRange]:
    """Which lines a plain `tail` prints depends on the file's length, so it has no range."""
    if not any(word.startswith("-") for word in arguments):
        return [FileRange("", 1, 10)] if program == "head" else []
    if not (count := _LINE_COUNT.match(" ".join(arguments))):
        return []
    if program == "head":
        return [FileRange("", 1, int(count[1]))]
    return [FileRange("", int(count[1]))] if count[1].startswith("+") else []


def _within(outer: FileRange, inner: FileRange) -> FileRange:
    """The lines that `inner` selects from those of `outer`."""
    skipped = outer.first - 1
    ends = [end for end in (outer.last, inner.last and inner.last + skipped) if end is not None]
    return FileRange(outer.path, inner.first + skipped, min(ends, default=None))
