"""One thing that went wrong."""

from typing import Literal, NamedTuple

from msgspec import Struct

from sessions.analysis.items import TrackedItem

_BEHAVIOUR = {
    "orphan_tool_message": "tool message without its partner",
    "lost_task": "task out of view",
    "stale_reuse": "stale result reused",
    "reread": "fetched again after a cut",
    "loop": "same call again and again",
    "lost_fact": "needed fact out of view",
    "near_window": "near the context window",
    "no_answer": "no answer",
}
_WASTE = {
    "cache_break": "prompt cache broken",
    "compaction_cost_more": "compaction cost more",
    "oversized_result": "oversized result",
    "duplicate": "same text sent twice",
    "unused_tools": "tools never called",
}
KINDS = _BEHAVIOUR | _WASTE
"""Each kind with a few words to head it, the most harmful first."""


class Evidence(NamedTuple):
    """Where to look. It is not meant for export: the phrase is recorded text, cut anywhere."""

    call: int
    item: TrackedItem | None = None
    phrase: str | None = None


class Finding(Struct, frozen=True, kw_only=True):
    kind: str
    severity: Literal["problem", "hint"]
    calls: tuple[int, ...]
    """Indexes, in order."""
    cause: str
    """What happened and why. Like `cost` and `fix`, it is one or two whole sentences."""
    cost: str
    fix: str
    evidence: Evidence
    tokens: int | None = None
    cost_usd: float | None = None
    """What it wasted, where that can be measured."""

    @property
    def title(self) -> str:
        return KINDS[self.kind]

    @property
    def text(self) -> str:
        return f"{self.cause} {self.cost} {self.fix}"

    @property
    def rank(self) -> tuple[bool, int, float, int]:
        order = list(_BEHAVIOUR).index(self.kind) if self.kind in _BEHAVIOUR else len(_BEHAVIOUR)
        return self.severity != "problem", order, -(self.cost_usd or 0), -(self.tokens or 0)
