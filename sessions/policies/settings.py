"""Settings: a policy and the values of its knobs."""

from __future__ import annotations

import json
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from sessions.policies.description import CHARS, Knob, Policy
from sessions.remedy import Remedy

REUSE = Knob(
    "reuse_results",
    (),
    "Tools whose repeated calls get the earlier result once compaction is on; '*' is every tool.",
    "names",
    flag="--reuse",
    remedies=(Remedy.STOP_REUSE,),
)
MAX_RESULT_CHARS = Knob(
    "max_result_chars",
    None,
    "Cut every successful result to this many characters as it arrives.",
    steps=(1, *CHARS),
    label="max result",
    flag="--max-result-chars",
    remedies=(Remedy.CAP_RESULTS,),
    characters=1,
    fine=True,
)
TOOL_CAPS = Knob(
    "tool_caps",
    (),
    "Cut one tool's results as they arrive, as TOOL=CHARS.",
    "caps",
    (1, *CHARS),
    flag="--cap",
    fine=True,
)
TOOL_KNOBS = (REUSE, MAX_RESULT_CHARS, TOOL_CAPS)
"""They change what tools return and not how requests are built, so they go with any policy."""


class Settings:
    """Immutable. A knob is read as `settings[knob]`, or by its name as an attribute.

    A value outlives a change of policy, so policies that share a knob share its value.
    """

    def __init__(self, description: Policy, chosen: Mapping[Knob, Any] | None = None) -> None:
        self.description = description
        self.chosen = {knob: knob.checked(value) for knob, value in (chosen or {}).items()}

    @property
    def policy(self) -> str:
        return self.description.name

    @property
    def knobs(self) -> tuple[Knob, ...]:
        """Those that have an effect."""
        own = self.description.knobs
        return (*own, *(knob for knob in TOOL_KNOBS if knob not in own))

    def knob(self, name: str) -> Knob | None:
        return next((knob for knob in self.knobs if knob.name == name), None)

    def __getitem__(self, knob: Knob) -> Any:
        return self.chosen.get(knob, knob.default)

    def __getattr__(self, name: str) -> Any:
        knob = None if name.startswith("_") or name == "description" else self.knob(name)
        if knob is None:
            raise AttributeError(name)
        return self[knob]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self.description is other.description and self.fields() == other.fields()

    def __hash__(self) -> int:
        return hash((self.policy, repr(self.fields())))

    def __repr__(self) -> str:
        return f"Settings({self.fields()})"

    def under(self, policy: Policy) -> Settings:
        return Settings(policy, self.chosen)

    def having(self, values: Mapping[Knob, Any]) -> Settings:
        return Settings(self.description, {**self.chosen, **values})

    def values(self) -> dict[str, Any]:
        """Every knob of the policy, as its owner's constructor takes them."""
        values = {knob.name: self[knob] for knob in self.description.knobs}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}

    def fields(self) -> dict[str, Any]:
        """The changes that turn any settings into these."""
        return {"policy": self.policy} | {knob.name: self[knob] for knob in self.knobs}

    def reuses(self, tool: str) -> bool:
        return any(fnmatchcase(tool, pattern) for pattern in self[REUSE])

    def cap(self, tool: str) -> int | None:
        """The most characters that a successful result of this tool keeps on arrival."""
        own = (chars for pattern, chars in self[TOOL_CAPS] if fnmatchcase(tool, pattern))
        cap: int | None = next(own, self[MAX_RESULT_CHARS])
        return cap

    def flags(self, base: Settings | None = None) -> list[str]:
        """Command-line words that turn `base` into these settings. The policy and its main numbers always appear."""
        words = ["--policy", self.policy]
        for knob in self.knobs:
            value = self[knob]
            main = (knob.flag and not knob.fine) or knob in self.description.tuned
            main = main and knob.kind in ("number", "fraction") and value is not None
            if main or value != (base[knob] if base else knob.default):
                words += _flag_words(knob, value)
        return words


def _flag_words(knob: Knob, value: Any) -> list[str]:
    if not knob.flag:
        return ["--set", f"{knob.name}={value if knob.kind == 'choice' and value else json.dumps(value)}"]
    if knob.kind in ("switch", "names", "caps") and not value:
        return [f"--no-{knob.flag[2:]}"]
    if knob.kind == "switch":
        return [knob.flag]
    if knob.kind == "names":
        return [word for name in value for word in (knob.flag, name)]
    if knob.kind == "caps":
        return [word for tool, chars in value for word in (knob.flag, f"{tool}={chars}")]
    return [knob.flag, "off" if value is None else str(value)]
