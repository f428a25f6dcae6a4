"""The figures that a lesson can ask of a run. This table is all that a lesson file can make the program do."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple, TypeVar, cast, get_args

from inspector.tui.panes import PANES
from sessions.analysis.facts import in_view, needed
from sessions.analysis.inspection import Inspection
from sessions.analysis.totals import Totals, known_sum
from sessions.analysis.watch import Watched, matcher
from sessions.analysis.weights import Weight, by_result
from sessions.diagnosis.findings import KINDS, Finding, find
from sessions.diagnosis.findings.causes import Cause
from sessions.errors import InputError
from sessions.policies.knobs import OWN_KNOBS
from sessions.simulation import Simulation, settings_of
from sessions.simulation.choosing import policies
from sessions.words import dollars

T = TypeVar("T")
Unit = Literal["count", "call", "dollars", "times", "percent", "word"]
YES_NO = ("no", "yes")
_CAUSES = (*Cause, "none")


class Value(NamedTuple):
    amount: float | str
    unit: Unit = "count"
    floor: bool = False
    """It is a cost, and only a lower bound."""

    @property
    def number(self) -> float:
        if isinstance(self.amount, str):
            raise InputError(f"{self.amount!r} is a word, where a number is needed")
        return self.amount

    def __str__(self) -> str:
        if self.unit == "word":
            return str(self.amount)
        if self.unit == "dollars":
            amount = dollars(abs(self.number), self.floor)
            return f"-{amount}" if self.number < 0 else amount
        if self.unit == "times":
            return f"{self.number:,.{1 if abs(self.number) < 10 else 0}f}"
        return f"{self.number:,.0f}%" if self.unit == "percent" else f"{self.number:,.0f}"


class Sighting(NamedTuple):
    """What the learner has on screen."""

    run: Inspection
    call: int = 0
    pane: str = "messages"
    watches: tuple[str, ...] = ()


class Asked(NamedTuple):
    run: Inspection
    calls: range
    """Those that `at` or `to` names, or all of them."""
    phrase: str
    screen: Sighting

    @property
    def call(self) -> int:
        return self.calls[-1]


class Figure(NamedTuple):
    measure: Callable[[Asked], float | str | None]
    """`None` if the run has no such thing."""
    unit: Unit = "count"
    calls: Literal["none", "one", "any"] = "none"
    """Whether it needs `at`, or may have `at` or `to`."""
    quoted: str = ""
    """What must follow its name in quotes."""
    words: tuple[str, ...] = ()
    """The values that it can have, if it is a word."""


def _totals(run: Inspection) -> Totals:
    """Those of the title line and the side panel."""
    return run.totals_without_needless if isinstance(run, Simulation) else run.totals


def _sum(field: str, unit: Unit = "count") -> Figure:
    """For the whole run, it is the total that the inspector shows."""

    def measure(asked: Asked) -> float | None:
        figures = [asked.run.figures[n] for n in asked.calls]
        if len(figures) == len(asked.run.figures):
            return cast("float | None", getattr(_totals(asked.run), field))
        return known_sum(None if own.input_unknown else getattr(own, field) for own in figures)

    return Figure(measure, unit, "any")


def _first(test: Callable[[Asked, int], bool]) -> Figure:
    return Figure(lambda asked: next((n + 1 for n in asked.calls if test(asked, n)), None), "call")


def _named(things: Mapping[str, T], name: str, kind: str) -> T:
    if name not in things:
        raise InputError(f"there is no {kind} {name!r}; choose from {', '.join(list(things)[:20]) or 'none'}")
    return things[name]


def _result(asked: Asked) -> Weight:
    return _named({own.label: own for own in by_result(asked.run)}, asked.phrase, "result")


def _layer(field: str) -> Figure:
    def measure(asked: Asked) -> int:
        return int(_named({row["name"]: row for row in asked.run.session.script.layers}, asked.phrase, "layer")[field])

    return Figure(measure, quoted="layer")


def _setting(asked: Asked) -> int | None:
    settings = settings_of(asked.run)
    numbers = {knob.flag or knob.name: knob for knob in (*OWN_KNOBS.values(), *settings.knobs) if knob.kind == "number"}
    value: int | None = settings[_named(numbers, asked.phrase, "setting")]
    return value


def _findings(asked: Asked) -> list[Finding]:
    _named(KINDS, asked.phrase, "kind of finding")
    return [found for found in find(asked.run) if found.kind == asked.phrase]


def _first_finding(asked: Asked) -> int | None:
    return min((index + 1 for found in _findings(asked) for index in found.calls), default=None)


def _watching(asked: Asked) -> str:
    """A part of the phrase will do, or more than it, if that leaves the view at the same call."""

    def serves(watch: str) -> bool:
        overlaps = asked.phrase in watch or matcher(watch)(asked.phrase)
        return overlaps and _first_lost(asked._replace(phrase=watch)) == _first_lost(asked)

    return YES_NO[any(map(serves, asked.screen.watches))]


def _first_lost(asked: Asked) -> int | None:
    return next((index + 1 for index in asked.run.lost(asked.phrase)), None)


def _replied(asked: Asked) -> str:
    call = asked.run.session.calls[asked.call]
    texts = [*(message.text for message in call.reply), *(tool.arguments for tool in call.tool_calls)]
    return YES_NO[any(map(matcher(asked.phrase), texts))]


def _state(asked: Asked) -> str:
    states = asked.run.watch(asked.phrase)
    if set(asked.run.recorded.watch(asked.phrase)) == {"not yet"}:
        raise InputError(f"{asked.phrase!r} is nowhere in this trace")
    return states[asked.call]


FIGURES = {
    "calls": Figure(lambda asked: _totals(asked.run).calls),
    "input": _sum("input_tokens"),
    "cached": _sum("cache_read_tokens"),
    "cost": _sum("cost_usd", "dollars"),
    "cost*": _sum("modelled_cost_usd", "dollars"),
    "window": Figure(lambda asked: asked.run.figures[0].window),
    "peak": Figure(lambda asked: _totals(asked.run).peak_input_tokens),
    "tool-calls": Figure(lambda asked: sum(len(asked.run.asked(n)) for n in asked.calls), calls="any"),
    "tool-runs": Figure(lambda asked: _totals(asked.run).tool_runs),
    "rereads": Figure(lambda asked: len(set(asked.run.rereads.values()))),
    "needless": Figure(lambda asked: len(asked.run.needless) if isinstance(asked.run, Simulation) else 0),
    "stale": Figure(lambda asked: len(asked.run.stale) if isinstance(asked.run, Simulation) else 0),
    "facts": Figure(lambda asked: len(needed(asked.run))),
    "facts-kept": Figure(lambda asked: sum(in_view(asked.run, needed(asked.run)))),
    "answered": Figure(lambda asked: YES_NO[asked.run.answer is not None], "word", words=YES_NO),
    "messages": Figure(lambda asked: len(asked.run.session.calls[asked.call].view), calls="one"),
    "cut": Figure(lambda asked: asked.run.view_count(asked.call).cut, calls="one"),
    "gone": Figure(lambda asked: asked.run.view_count(asked.call).gone, calls="one"),
    "results": Figure(lambda asked: asked.run.figures[asked.call].composition.tool_results, calls="one"),
    "ledger": Figure(lambda asked: asked.run.figures[asked.call].composition.ledger, calls="one"),
    "state": Figure(_state, "word", "one", "phrase", get_args(Watched)),
    "replied": Figure(_replied, "word", "one", "phrase", YES_NO),
    "last": Figure(lambda asked: asked.run.session.threads[asked.run.main].indexes[-1] + 1, "call"),
    "first-compaction": _first(lambda asked, n: asked.run.view_count(n).compaction),
    "first-reread": _first(lambda asked, n: asked.run.fetches_again(n)),
    "first-lost": Figure(_first_lost, "call", quoted="phrase"),
    "first-finding": Figure(_first_finding, "call", quoted="kind"),
    "findings": Figure(lambda asked: len(_findings(asked)), quoted="kind"),
    "cause": Figure(lambda asked: next((found.cause for found in find(asked.run)), "none"), "word", words=_CAUSES),
    "chars": Figure(lambda asked: len(_result(asked).item.text), quoted="result"),
    "tokens": Figure(lambda asked: _result(asked).size, quoted="result"),
    "carried": Figure(lambda asked: _result(asked).calls, quoted="result"),
    "layer": _layer("tokens"),
    "priority": _layer("priority"),
    "policy": Figure(lambda asked: settings_of(asked.run).policy, "word", words=tuple(policies())),
    "setting": Figure(_setting, quoted="flag"),
    "call": Figure(lambda asked: asked.screen.call + 1, "call"),
    "pane": Figure(lambda asked: asked.screen.pane, "word", words=tuple(PANES)),
    "watching": Figure(_watching, "word", quoted="phrase", words=YES_NO),
}
