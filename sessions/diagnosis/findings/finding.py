"""One thing that went wrong."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from sessions.analysis.items import TrackedItem
from sessions.diagnosis.findings.causes import Cause
from sessions.remedy import Remedy

Severity = Literal["problem", "hint"]


class Evidence(NamedTuple):
    """Where to look. It is not meant for export: the phrase is recorded text, cut anywhere."""

    call: int
    item: TrackedItem | None = None
    phrase: str | None = None


class Finding(Struct, frozen=True, kw_only=True):
    cause: Cause
    severity: Severity
    calls: tuple[int, ...]
    """The indexes of the calls concerned, in order."""
    explanation: str
    """What happened and why. Like `cost` and `fix`, it is one or two whole sentences."""
    cost: str
    remedy: Remedy | None = None
    """What would put it right, where a harness may have a setting or words for that."""
    fix: str = ""
    """A search gives general advice or none. `find` puts the harness's own words for the remedy in its place."""
    changes: Mapping[str, Any] = {}
    """The settings that try the fix in a simulation; empty if it is no matter of settings."""
    evidence: Evidence
    tokens: int | None = None
    cost_usd: float | None = None
    """What it wasted, where that can be measured."""
    minor: bool = False
    """It is too small to act on, or another finding gives its cause, so only `all_findings` has it."""

    @property
    def kind(self) -> str:
        return self.cause.kind

    @property
    def title(self) -> str:
        return self.cause.heading

    @property
    def text(self) -> str:
        return f"{self.explanation} {self.cost} {self.fix}"
