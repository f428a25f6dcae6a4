"""A lesson, and how it is read from its Markdown file. Nothing here opens a trace."""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import dropwhile, groupby
from pathlib import Path
from typing import Generic, Literal, NamedTuple, TypeVar

from inspector.text import printable
from inspector.workshop import formulas
from inspector.workshop.formulas import Measure, Test, WantedView
from sessions.errors import InputError

T = TypeVar("T")
StepKind = Literal["read", "guess", "find", "until"]

_KINDS: tuple[StepKind, ...] = ("guess", "find", "until")
_HEADER_KEYS = ("title", "trace", "about", "show", "mystery")
_STEP_KEYS = (*_KINDS, "choice", "hint", "solution", "code", "show", "trace", "bar", "claim")
_REPEATED = ("until", "choice", "bar", "claim")
_BRACES = re.compile(r"(\{\{|\}\}|\{[^{}]*\}|[{}])")
_DIVIDER = re.compile(r' \| (?=(?:[^"]*"[^"]*")*[^"]*$)')
"""What stands between a line's words and its formula: a bar outside the formula's quotations."""
MOST_CHOICES = 9
"""Each is picked with one digit."""
MOST_BARS = 3
"""They stand side by side in the presenter view."""


class LessonError(InputError):
    """The message names the file and the line."""


class LessonPlace(NamedTuple):
    path: Path
    line: int

    def error(self, cause: object) -> LessonError:
        return LessonError(f"{self.path}, line {self.line}: {cause}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise error if isinstance(error, LessonError) else self.error(error) from None


class Written(NamedTuple, Generic[T]):
    """Something, and where the lesson says it."""

    it: T
    place: LessonPlace


Prose = Sequence[str | Written[Measure]]
"""Markdown, with a figure wherever it had braces."""


@dataclass(frozen=True, kw_only=True)
class LessonStep:
    title: str
    place: LessonPlace
    trace: Written[str]
    text: Prose
    show: Written[WantedView]
    opens: bool = False
    """It is the text before the first heading, and has the lesson's title."""
    kind: StepKind = "read"
    answer: Written[Measure] | None = None
    """The figure to guess or find, unless there are choices."""
    choices: Sequence[tuple[Prose, Written[Test]]] = ()
    goals: Sequence[tuple[Prose, Written[Test]]] = ()
    """What must all hold, each with the words that say it is missing."""
    solution: Written[WantedView] | None = None
    code: str = ""
    """The line of Python for which the solution's settings stand. It is shown, and never run."""
    hint: Prose = ()
    explanation: Prose = ()
    bars: Sequence[tuple[Prose, Written[Measure]]] = ()
    claims: Sequence[Written[Test]] = ()


@dataclass(frozen=True)
class Lesson:
    path: Path
    title: str
    about: str
    steps: Sequence[LessonStep]
    is_mystery: bool = False
    """A trace's findings are hidden until its steps are done, and the traces come in a seeded order."""

    @property
    def tasks(self) -> list[LessonStep]:
        return [step for step in self.steps if step.kind != "read"]


SourceLine = Written[str]
Fields = dict[str, list[SourceLine]]


def read(path: Path, seed: int = 0) -> Lesson:
    try:
        return parse(path.read_text(encoding="utf-8-sig"), path, seed)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise LessonPlace(path, error.object[: error.start].count(b"\n") + 1).error("this is not UTF-8 text") from None


def parse(text: str, path: Path, seed: int = 0) -> Lesson:
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # as text pasted from a web page has
    lines = [Written(printable(line.rstrip()), LessonPlace(path, n)) for n, line in enumerate(text.split("\n"), 1)]
    top, *lines = list(dropwhile(lambda line: not line.it, lines)) or [Written("", LessonPlace(path, 1))]
    header, body = _header(top, lines)
    title, trace = header["title"][0], header["trace"][0]
    opening, *sections = _sections(title, body)
    if opening.block is not None:
        raise opening.fence.error("a step needs a heading above it, such as ## Predict")
    steps = [_step(section, trace) for section in sections]
    if any(line.it for line in opening.before):
        first = _step(opening, trace, {"show": header["show"]} if "show" in header else {})
        steps.insert(0, replace(first, opens=True))
    for n, step in enumerate(steps):
        if step.kind != "read" and any(step.title == earlier.title for earlier in steps[:n]):
            raise step.place.error("an earlier step has this heading, and progress is remembered by heading")
    if all(step.kind == "read" for step in steps):
        raise top.place.error("the lesson has no ```step block with guess:, find: or until:")
    about = header["about"][0].it if "about" in header else ""
    is_mystery = "mystery" in header and header["mystery"][0].it == "yes"
    return Lesson(path, title.it, about, _shuffled(steps, seed) if is_mystery else steps, is_mystery)


def _header(top: SourceLine, lines: Sequence[SourceLine]) -> tuple[Fields, Sequence[SourceLine]]:
    """The header's fields, and the lines after it."""
    if top.it != "---":
        raise top.place.error("a lesson begins with a header: a line of ---, then title: and trace:, then --- again")
    end = next((n for n, line in enumerate(lines) if line.it == "---"), None)
    if end is None:
        raise top.place.error("the header is not closed with ---")
    header = _fields(lines[:end], _HEADER_KEYS)
    for key in ("title", "trace"):
        if not header.get(key) or not header[key][0].it:
            raise top.place.error(f"the header needs a {key}:")
    if "mystery" in header and header["mystery"][0].it not in ("yes", "no"):
        raise header["mystery"][0].place.error("mystery: is yes or no")
    return header, lines[end + 1 :]


def _shuffled(steps: Sequence[LessonStep], seed: int) -> list[LessonStep]:
    """The pages before the first task and after the last stay in place, and one trace's steps stay together."""
    tasks = [number for number, step in enumerate(steps) if step.kind != "read"]
    start, stop = tasks[0], tasks[-1] + 1
    groups = [list(group) for _, group in groupby(steps[start:stop], key=lambda step: step.trace.it)]
    random.Random(seed).shuffle(groups)
    return [*steps[:start], *(step for group in groups for step in group), *steps[stop:]]


@dataclass
class _Section:
    heading: SourceLine
    fence: LessonPlace
    before: list[SourceLine]
    after: list[SourceLine]
    block: list[SourceLine] | None = None


def _sections(title: SourceLine, lines: Sequence[SourceLine]) -> list[_Section]:
    sections, fence = [_Section(title, title.place, [], [])], None
    for line in lines:
        section = sections[-1]
        if fence and fence.it == "```step" and section.block is not None:
            if line.it == "```":
                fence = None
            elif line.it.startswith(("## ", "```")):
                break
            else:
                section.block.append(line)
        elif not fence and line.it == "```step":
            if section.block is not None:
                raise line.place.error("a second step needs a ## heading of its own")
            fence, section.fence, section.block = line, line.place, []
        elif not fence and line.it.startswith("## "):
            sections.append(_Section(Written(line.it[3:].strip(), line.place), line.place, [], []))
        else:
            if not fence and re.fullmatch(r"\s*(```|~~~)+\s*steps?", line.it, re.IGNORECASE):
                raise line.place.error("a step opens with exactly ```step, at the start of its line")
            if line.it.startswith("```"):
                fence = None if fence else line
            (section.before if section.block is None else section.after).append(line)
    if fence:
        raise fence.place.error("this block is not closed with ```")
    return sections


def _fields(lines: Sequence[SourceLine], keys: Sequence[str]) -> Fields:
    """Lines of `key: value`. An indented line continues the one before."""
    fields: Fields = {}
    last: list[SourceLine] = []
    for text, place in (line for line in lines if line.it):
        if text[0].isspace() and last:
            last[-1] = Written(f"{last[-1].it} {text.strip()}".strip(), last[-1].place)
            continue
        key, colon, value = (part.strip() for part in text.partition(":"))
        if not colon:
            raise place.error("this line should read key: value")
        if key not in keys:
            raise place.error(formulas.unknown("key", key, keys))
        if key in fields and key not in _REPEATED:
            raise place.error(f"{key}: is given twice")
        last = fields.setdefault(key, [])
        last.append(Written(value, place))
    return fields


def _kind(fields: Fields, fence: LessonPlace) -> StepKind:
    """The step's kind. Raises `LessonError` unless its keys suit that."""
    kinds = [kind for kind in _KINDS if kind in fields]
    kind = kinds[0] if kinds else "read"
    if len(kinds) > 1:
        raise fields[kinds[1]][0].place.error(f"a step has only one of {', '.join(_KINDS)}")
    needs = {"read": (), "until": ("hint", "solution")}.get(kind, ("hint",))
    refuses = {"read": ("choice", "hint", "solution", "bar"), "until": ("choice",)}.get(kind, ())
    for key in needs:
        if key not in fields or not fields[key][0].it:
            raise fence.error(f"a step with {kind}: needs a {key}:")
    if "code" in fields and kind != "until":
        raise fields["code"][0].place.error("code: belongs in a step with until:")
    for key in refuses:
        if key in fields:
            owners = "guess: or find:" if key == "choice" else "guess:, find: or until:"
            raise fields[key][0].place.error(f"{key}: belongs in a step with {owners}")
    return kind


def _step(section: _Section, trace: SourceLine, given: Fields | None = None) -> LessonStep:
    fields = given or _fields(section.block or (), _STEP_KEYS)
    kind = _kind(fields, section.fence)
    choices = fields.get("choice", [])
    if kind in ("guess", "find") and (fields[kind][0].it == "choice") != bool(choices):
        raise fields[kind][0].place.error(f"write '{kind}: choice' with choice: lines, or else a figure without them")
    if choices and not 2 <= len(choices) <= MOST_CHOICES:
        raise choices[-1].place.error(f"a step has from 2 to {MOST_CHOICES} choices")
    if extra := fields.get("bar", [])[MOST_BARS:]:
        raise extra[0].place.error(f"a step has at most {MOST_BARS} bars")

    def one(key: str, parser: Callable[[str], T]) -> Written[T] | None:
        return _parsed(fields[key][0], parser) if key in fields else None

    reading = kind == "read"
    return LessonStep(
        title=section.heading.it,
        place=section.heading.place,
        trace=fields.get("trace", [trace])[0],
        text=_prose(section.before + section.after if reading else section.before),
        show=one("show", formulas.view) or Written(WantedView(), section.fence),
        kind=kind,
        answer=None if choices or kind == "until" else one(kind, formulas.figure),
        choices=[_labelled(line, formulas.condition) for line in choices],
        goals=[_goal(line) for line in fields.get("until", ())],
        solution=one("solution", formulas.view),
        code=fields["code"][0].it if "code" in fields else "",
        hint=_prose(fields.get("hint", ())),
        explanation=() if reading else _prose(section.after),
        bars=[_labelled(line, formulas.figure) for line in fields.get("bar", ())],
        claims=[_parsed(line, formulas.condition) for line in fields.get("claim", ())],
    )


def _parsed(line: SourceLine, parser: Callable[[str], T]) -> Written[T]:
    with line.place.blamed():
        return Written(parser(line.it), line.place)


def _labelled(line: SourceLine, parser: Callable[[str], T]) -> tuple[Prose, Written[T]]:
    label, *formula = _DIVIDER.split(line.it, maxsplit=1)
    if not formula:
        raise line.place.error("this line needs some words, then ' | ', then what to work out")
    return _prose([Written(label, line.place)]), _parsed(Written(formula[0], line.place), parser)


def _goal(line: SourceLine) -> tuple[Prose, Written[Test]]:
    """A goal without words of its own is told by its condition."""
    if _DIVIDER.search(line.it):
        return _labelled(line, formulas.condition)
    return [f"the goal is `{line.it}`."], _parsed(line, formulas.condition)


def _prose(lines: Sequence[SourceLine]) -> Prose:
    parts: list[str | Written[Measure]] = []
    for text, place in lines:
        for n, piece in enumerate(_BRACES.split(text + "\n")):
            if n % 2 == 0 or piece in ("{{", "}}"):
                parts.append(piece[0] if n % 2 else piece)
            elif len(piece) == 1:
                raise place.error(f"a figure opens and closes its braces on one line; write {piece * 2} for a brace")
            else:
                parts.append(_parsed(Written(piece[1:-1], place), formulas.figure))
    return parts
