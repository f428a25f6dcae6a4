"""The small language in which a lesson names a figure, a condition or a view of the inspector.

    figure     term [(- | / | of) term]...
    term       NUMBER | "word" | NAME ["phrase"] [(at | to) CALL] [in TRACE] [now | with FLAGS]
    condition  figure (= | != | < | <= | > | >=) figure [and condition]
    view       [call CALL] [pane NAME] [watch "phrase"]... [FLAGS]

Each is parsed into a function of the `Subject`. The only things that one can call are the entries of `FIGURES`.
"""

import operator
import re
from collections import deque
from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import click

from inspector.cli.options import settings_options
from inspector.tui.panes import PANES
from inspector.workshop.figures import FIGURES, Asked, Sighting, Unit, Value
from sessions.analysis.inspection import Inspection
from sessions.analysis.watch import matcher
from sessions.errors import InputError
from sessions.simulation.choosing import is_function

T = TypeVar("T")

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_OPERATORS = ("-", "/", "of")
_NUMBER = re.compile(r"\d[\d,]{0,15}(\.\d{1,9})?", re.ASCII)


class Subject(Protocol):
    """What a formula is about."""

    @property
    def screen(self) -> Sighting: ...

    def run(self, trace: str | None = None, changes: Mapping[str, Any] | None = None) -> Inspection:
        """The step's trace or another, as recorded or under other settings."""


Measure = Callable[[Subject], Value]
Test = Callable[[Subject], bool]


class WantedView(NamedTuple):
    """How the inspector is set. What is `None` or empty is left as it was."""

    call: Measure | None = None
    pane: str | None = None
    watches: tuple[str, ...] = ()
    changes: Mapping[str, Any] = {}


def unknown(kind: str, name: str, names: Collection[str]) -> InputError:
    near = get_close_matches(name, names, 1)
    advice = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(names)}"
    return InputError(f"there is no {kind} {name!r}; {advice}")


def figure(text: str) -> Measure:
    return _Words(text).whole(_figure)


def condition(text: str) -> Test:
    return _Words(text).whole(_condition)


def view(text: str) -> WantedView:
    return _Words(text).whole(_view)


def call_index(call: Measure, subject: Subject, run: Inspection) -> int:
    number, calls = call(subject).number, len(run.session.calls)
    if number != int(number) or not 1 <= number <= calls:
        raise InputError(f"there is no call {number:g}; the trace has {calls:,}")
    return int(number) - 1


class _Words:
    def __init__(self, text: str) -> None:
        self._words = deque[str](re.findall(r'"[^"]*"|[^\s"]+|"', text))
        if '"' in self._words:
            raise InputError('a quotation is not closed with "')

    @property
    def next(self) -> str:
        return self._words[0] if self._words else ""

    def take(self, wanted: str) -> str:
        if not self._words:
            raise InputError(f"{wanted} is missing at the end")
        return self._words.popleft()

    def accept(self, *choices: str) -> str:
        return self._words.popleft() if self.next in choices else ""

    def quoted(self, wanted: str) -> str:
        if not self.next.startswith('"') or self.next == '""':
            raise InputError(f"{wanted} must follow in double quotes")
        return self._words.popleft()[1:-1]

    def whole(self, parse: Callable[["_Words"], T]) -> T:
        parsed = parse(self)
        if self._words:
            raise InputError(f"{self.next!r} is out of place")
        return parsed


def _view(words: _Words) -> WantedView:
    made = WantedView()
    while keyword := words.accept("call", "pane", "watch"):
        if keyword == "call":
            made = made._replace(call=_call(words))
        elif keyword == "watch":
            matcher(phrase := words.quoted("the phrase to watch"))
            made = made._replace(watches=(*made.watches, phrase))
        elif (pane := words.take("the pane's name").lower()) in PANES:
            made = made._replace(pane=pane)
        else:
            raise unknown("pane", pane, PANES)
    if words.next.startswith("--"):
        made = made._replace(changes=_flags(words))
    return made


def _condition(words: _Words) -> Test:
    tests = [_comparison(words)]
    while words.accept("and"):
        tests.append(_comparison(words))

    def holds(subject: Subject) -> bool:
        results = [test(subject) for test in tests]  # every part is tried, so that a mistake in any of them shows
        return all(results)

    return holds


def _comparison(words: _Words) -> Test:
    known = FIGURES[words.next].words if words.next in FIGURES else ()
    left = _figure(words)
    if not (sign := words.accept(*_COMPARISONS)):
        where = f"before {words.next!r}" if words.next else "at the end"
        raise InputError(f"one of {' '.join(_COMPARISONS)} is needed {where}")
    if known and words.next not in FIGURES:
        if (word := words.quoted(f"one of {', '.join(known)}")) not in known:
            raise unknown("value", word, known)
        right = _constant(Value(word, "word"))
    else:
        right = _figure(words)

    def test(subject: Subject) -> bool:
        one, other = left(subject), right(subject)
        if one.unit == other.unit == "word" and sign in ("=", "!="):
            return _COMPARISONS[sign](one.amount, other.amount)
        return _COMPARISONS[sign](one.number, other.number)

    return test


def _figure(words: _Words) -> Measure:
    first, rest = _term(words), []
    while sign := words.accept(*_OPERATORS):
        rest.append((sign, _term(words)))

    def measure(subject: Subject) -> Value:
        value = first(subject)
        for sign, term in rest:
            value = _combined(value, sign, term(subject))
        return value

    return measure


def _combined(left: Value, sign: str, right: Value) -> Value:
    if sign == "-":
        return Value(left.number - right.number, left.unit)
    if not right.number:
        raise InputError("this divides by zero")
    unit: Unit = "times" if sign == "/" else "percent"
    return Value(left.number / right.number * (100 if sign == "of" else 1), unit)


def _constant(value: Value) -> Measure:
    return lambda _: value


def _term(words: _Words) -> Measure:
    name = words.take("a figure")
    if _NUMBER.fullmatch(name):
        return _constant(Value(float(name.replace(",", ""))))
    if name not in FIGURES:
        raise unknown("figure", name, FIGURES)
    own = FIGURES[name]
    phrase = words.quoted(f"the {own.quoted} that {name!r} is about") if own.quoted else ""
    span = words.accept("at", "to")
    if span not in {"none": ("",), "one": ("at",), "any": ("", "at", "to")}[own.calls]:
        raise InputError(f"{name!r} needs 'at' and a call" if own.calls == "one" else f"{name!r} takes no {span!r}")
    call = _call(words) if span else None
    trace = words.take("a trace").strip('"') if words.accept("in") else None
    now = not trace and words.accept("now")
    changes = _flags(words) if not now and words.accept("with") else None

    def measure(subject: Subject) -> Value:
        run = subject.screen.run if now else subject.run(trace, changes)
        calls = range(len(run.session.calls))
        if call:
            index = call_index(partial(call, trace=trace), subject, run)
            calls = calls[index if span == "at" else 0 : index + 1]
        return _measured(name, Asked(run, calls, phrase, subject.screen))

    return measure


def _measured(name: str, asked: Asked) -> Value:
    if (amount := FIGURES[name].measure(asked)) is None:
        raise InputError(f"{name!r} has no value in this run")
    unit, figures = FIGURES[name].unit, (asked.run.figures[n] for n in asked.calls)
    return Value(amount, unit, unit == "dollars" and any(own.cost_is_floor or own.cost_usd is None for own in figures))


def _call(words: _Words) -> Callable[..., Value]:
    """A number, or a figure that is a call of the recording."""
    name = words.take("a call")
    if _NUMBER.fullmatch(name):
        return lambda subject, trace=None: Value(float(name.replace(",", "")))
    names = [key for key, own in FIGURES.items() if own.unit == "call"]
    if name not in names:
        raise unknown("call", name, ["a number", *names])
    phrase = words.quoted(f"the {FIGURES[name].quoted} that {name!r} is about") if FIGURES[name].quoted else ""

    def measure(subject: Subject, trace: str | None = None) -> Value:
        run = subject.run(trace)
        return _measured(name, Asked(run, range(len(run.session.calls)), phrase, subject.screen))

    return measure


@click.command(add_help_option=False)
@settings_options
def _settings(changes: dict[str, Any]) -> dict[str, Any]:
    return changes


def _flags(words: _Words) -> dict[str, Any]:
    """Settings, as the command line takes them."""
    flags = []
    while words.next and words.next not in (*_OPERATORS, *_COMPARISONS, "and"):
        flags.append(words.take("a flag").strip('"'))
    try:
        with _settings.make_context("settings", flags) as context:
            changes: dict[str, Any] = _settings.invoke(context)
    except click.ClickException as error:
        raise InputError(error.format_message()) from None
    if is_function(changes.get("policy", "")):
        raise InputError("a lesson cannot name a function as its policy, since a lesson never runs code")
    if not changes:
        raise InputError("a setting such as --policy clear is missing")
    return changes
