"""A policy and its knobs, described once for the flags, the side panel, detection, the tuner and the advice."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from sessions.errors import InputError
from sessions.remedy import Remedy

if TYPE_CHECKING:
    from pathlib import Path

    from sessions.model import Envelope, Message
    from sessions.policies.clues import Clues
    from sessions.policies.compactor import Compactor, Setup
    from sessions.policies.settings import Settings

COUNTS = (*range(1, 21), 25, 30, 40, 50, 75, 100, 150, 200, 500, 1000)
CHARS = (50, 100, 200, 400, 500, 1000, 2000, 3000, 4000, 6000, 8000, 12000, 16000, 20000, 30000, 50000, 100000)
TOKENS = (
    *(100, 250, 500, 1000, 1500, 2000, 3000, 4000, 5000, 6000, 8000, 10000, 12000, 16000, 20000, 24000, 32000, 40000),
    *(50000, 60000, 75000, 100000, 125000, 150000, 200000, 250000, 300000, 400000, 500000, 750000, 1000000),
)
HISTORY_REMEDIES = (
    *(Remedy.KEEP_MORE_HISTORY, Remedy.KEEP_TASK, Remedy.KEEP_INSTRUCTIONS),
    *(Remedy.COMPACT_LESS, Remedy.COMPACT_EARLIER),
)
"""Those of a knob that alone says how much of the history stays."""
_MOST = 10**15

Kind = Literal["number", "fraction", "switch", "choice", "names", "caps", "text", "json"]
"""A "number" is whole. "names" are tools or patterns of them, and "caps" give each of those a number."""


class Knob(Struct, frozen=True, eq=False):
    """One setting of a policy, under the name that its owner gives it."""

    name: str
    default: Any
    help: str
    kind: Kind = "number"
    steps: tuple[Any, ...] = ()
    """The values that an arrow key or the tuner steps through. For a number, the first is the least allowed."""
    label: str = ""
    """A shorter name for the side panel than its flag or its name."""
    unit: str = ""
    """What it counts, where its owner takes several units."""
    flag: str = ""
    """A flag of its own, beside `--set`."""
    fine: bool = False
    """The side panel folds it away."""
    remedies: tuple[Remedy, ...] = ()
    """The remedies that a change of this knob carries out."""
    counts: Callable[[Message], int] | None = None
    """For a knob that says how much history stays: how much of it one message uses up."""
    billed: bool = False
    """In place of `counts`: it is a request's whole input, as the provider reports it."""
    share: float = 1
    """How much of the room in a call advice gives to what it keeps."""
    beside: Literal["", "stubs", "turn"] = ""
    """What a call is sent beside that: what is left of the older steps, or the turn under way."""
    characters: int = 0
    """For a knob that limits the size of a result: how many characters one of its units is."""
    tools: tuple[str, ...] = ()
    """The tools that such a limit is for, if not all."""
    least_advised: int = 0
    """A model reads more than it quotes, so no run is evidence for less than this."""

    @property
    def title(self) -> str:
        return self.label or self.flag.removeprefix("--").replace("-", " ") or self.name

    @property
    def optional(self) -> bool:
        """Whether it is a number that can be unset, as `None`."""
        return self.kind == "number" and self.default is None

    def checked(self, value: Any) -> Any:
        """The value in the form in which settings hold it. Raises `InputError` if this knob cannot take it."""
        if (value is None and self.optional) or self.kind == "json":
            return value
        if self.kind == "names":
            return self._names(value)
        if self.kind == "caps":
            caps = self._pairs(value)
            return tuple(zip(self._names(list(caps)), map(self._number, caps.values()), strict=True))
        if self.kind == "number":
            return self._number(value)
        if self.kind == "fraction" and not (type(value) in (int, float) and 0 < value <= 1):
            raise self._refusal("a number above 0 and at most 1", value)
        if self.kind == "switch" and value not in (True, False):
            raise self._refusal("True or False", value)
        if self.kind == "choice" and value not in self.steps:
            raise self._refusal(f"one of {', '.join(map(str, self.steps))}", value)
        if self.kind == "text" and not isinstance(value, str):
            raise self._refusal("a string", value)
        return value

    def _number(self, value: Any) -> int:
        least = self.steps[0] if self.steps else 0
        if type(value) is not int or value < least:
            raise self._refusal(f"a whole number from {least:,} up", value)
        if value > _MOST:
            raise self._refusal(f"{_MOST:,} at most", value)
        return value

    def _names(self, value: Any) -> tuple[str, ...]:
        if value is True:
            return ("*",)
        if isinstance(value, str):
            return (value,)
        if not value:
            return ()
        if not isinstance(value, Iterable) or not all(isinstance(name, str) for name in value):
            raise self._refusal("given as strings that name tools", value)
        return tuple(value)

    def _pairs(self, value: Any) -> dict[str, Any]:
        try:
            return dict(value)
        except (TypeError, ValueError):
            raise self._refusal("a mapping from tools to numbers", value) from None

    def _refusal(self, wanted: str, value: Any) -> InputError:
        flag = f" ({self.flag})" if self.flag else ""
        return InputError(f"{self.name}{flag} must be {wanted}, not {value!r}")


class Policy(Struct, frozen=True, kw_only=True, eq=False):
    """One rule for building requests from a history."""

    name: str
    help: str
    """What a call is sent."""
    build: Callable[[Setup], Compactor]
    knobs: tuple[Knob, ...] = ()
    guess: Callable[[Clues], Iterable[Mapping[str, Any]]] = lambda _: ()
    """Values that could have produced a recording, the likeliest first. Detection simulates each.

    A value may be a `range` within which the recording only bounds it, or `SEARCH` for a number that detection is to
    find by trial.
    """
    tuned: tuple[Knob, ...] = ()
    """The knobs that the tuner turns, the main one first. More of a number keeps more; of a choice, each is tried."""
    safeguards: Mapping[Knob, Any] = {}
    """Values of other knobs that advice adds for a run that went wrong."""
    risky: bool = False
    """It can lose the question or split a tool call from its result, so it is advised only to those who have it."""
    variant: bool = False
    """It is a rarer form of another policy, so it is taken for a run's only if it reproduces all of it."""
    last_resort: Mapping[Knob, Any] = {}
    """Values of other knobs that advice adds where the tuned ones cannot keep every fact."""
    tools: tuple[Mapping[str, Any], ...] = ()
    """The functions that it gives the agent, each with a name, a description and parameters."""
    source: Path | None = None
    """The user's file that defines it. A simulation is out of date once that is saved again."""
    code: Callable[[Settings], str] | None = None
    """The settings as code or configuration to paste."""
    off: str = ""
    """How its user turns it off; empty if they cannot."""
    always_on: bool = False
    """Its harness always runs it, even in a run that never grows enough to be compacted."""
    serves: Callable[[Envelope], bool] | None = None
    """For a provider's own policy: whether a request could use it, whatever the harness."""

    @property
    def tuned_numbers(self) -> list[Knob]:
        """The tuned knobs of which more keeps more."""
        return [knob for knob in self.tuned if knob.kind != "choice"]

    @property
    def is_offered(self) -> bool:
        """Whether advice may propose it for a run that does not have it."""
        return not (self.risky or self.variant)


def chosen_values(settings: Settings) -> dict[str, Any]:
    """The knobs that are not at their default, by name."""
    return {knob.name: settings[knob] for knob in settings.description.knobs if settings[knob] != knob.default}


def call_code(function: str, settings: Settings, *leading: str) -> str:
    """A call that passes the tuned knobs, and the others that are not at their default, as keywords."""
    policy = settings.description
    passed = [knob for knob in policy.knobs if settings[knob] != knob.default or knob in policy.tuned]
    return f"{function}({', '.join([*leading, *keywords(settings, passed)])})"


def keywords(settings: Settings, knobs: Iterable[Knob]) -> list[str]:
    """Each of these knobs as a keyword argument in Python."""
    values = {knob.name: settings[knob] for knob in knobs}
    return [f"{name}={list(value) if isinstance(value, tuple) else value!r}" for name, value in values.items()]
