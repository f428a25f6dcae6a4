"""Compaction settings, and the one table that describes them to the command line and the side panel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import InitVar, asdict, dataclass, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any, Literal, NamedTuple

from sessions.errors import InputError

POLICIES = {
    "recorded": "whatever the run itself sent",
    "full": "the whole transcript at every call",
    "auto": "the whole transcript until the threshold, then the ledger",
    "ledger": "the newest step, and a ledger of earlier results",
    "scoped": "this question's steps, and a short note of earlier turns",
    "clear": "older results are replaced by [cleared]",
    "window": "the task and the newest messages",
    "offload": "large results become an id that the agent can fetch",
    "summarize": "older steps become a summary",
    "facts": "the newest steps, and a verbatim list of the task, decisions and failures",
    "budget": "layers trimmed by priority to fit a token budget",
}


class Knob(NamedTuple):
    """One setting as a user meets it."""

    field: str
    flag: str
    label: str
    kind: Literal["policy", "number", "limit", "switch", "patterns", "caps", "text"]
    """A "limit" is a number that can also be off (`None`)."""
    help: str
    policies: tuple[str, ...] = ()
    """The policies that it affects, its usual one first. Empty: all of them."""
    stops: tuple[int, ...] = ()
    """Values to step through. The first is the least allowed."""


_LEDGER = ("auto", "ledger", "budget")
_NOTE = ("auto", "ledger", "scoped", "budget")
_LOSSY = ("summarize", "clear", "window", "offload", "auto", "ledger")
_MOST = 10**15
_COUNTS = (*range(1, 21), 25, 30, 40, 50, 75, 100, 150, 200, 500, 1000)
_CHARS = (50, 100, 200, 400, 500, 1000, 2000, 3000, 4000, 6000, 8000, 12000, 16000, 20000, 30000, 50000, 100000)
_TOKENS = (100, 250, 500, 1000, 2000, 4000, 8000, 12000, 16000, 24000, 32000, 50000, 75000, 100000, 150000, 250000)

# fmt: off
KNOBS = (
    Knob("policy", "--policy", "policy", "policy", "What each call is sent."),
    Knob("after_tool_results", "--threshold", "threshold", "number",
         "The number of tool results at which the ledger starts.", ("auto", "budget"), _COUNTS),
    Knob("keep_result_chars", "--keep-result-chars", "keep chars", "number",
         "The longest older result that is shown whole.", (*_LEDGER, "offload"), (0, *_CHARS)),
    Knob("reuse_results", "--reuse", "reuse", "patterns",
         "Tools whose repeated calls get the earlier result once compaction is on; '*' is every tool."),
    Knob("keep_repeats", "--keep-repeats", "keep repeats", "switch",
         "The ledger does not cut a result that the model has asked for again.", _LEDGER),
    Knob("history_messages", "--history-messages", "history msgs", "number",
         "How many messages of earlier turns the history note quotes.", _NOTE, (0, *_COUNTS)),
    Knob("history_chars", "--history-chars", "history chars", "number",
         "How much of each message the history note quotes.", _NOTE, (0, *_CHARS)),
    Knob("max_tokens", "--max-tokens", "max tokens", "limit",
         "A size that also starts the ledger, and that the ledger shrinks to fit.", _LEDGER, (1, *_TOKENS)),
    Knob("max_result_chars", "--max-result-chars", "max result", "limit",
         "Cut every successful result to this many characters as it arrives.", (), (1, *_CHARS)),
    Knob("tool_caps", "--cap", "cap", "caps",
         "Cut one tool's results as they arrive, as TOOL=CHARS.", (), (1, *_CHARS)),
    Knob("keep_results", "--keep-results", "keep results", "number",
         "How many of the newest results stay whole.", ("clear", "offload", "summarize", "facts"), (0, *_COUNTS)),
    Knob("trigger_tokens", "--trigger-tokens", "trigger", "number",
         "The size above which older results go.", ("clear", "offload", "summarize", "facts"), (0, *_TOKENS)),
    Knob("window_messages", "--window-messages", "window", "number",
         "How many of the newest messages are sent.", ("window",), _COUNTS),
    Knob("summary_tokens", "--summary-tokens", "summary size", "number",
         "The size of a summary.", ("summarize",), (1, *_TOKENS)),
    Knob("summary_model", "--summary-model", "summary model", "text",
         "The model that writes summaries, if not the agent's own.", ("summarize",)),
    Knob("keep_facts", "--keep-facts", "keep facts", "switch",
         "Add a verbatim list of the task, the user's words, decisions and failures.", _LOSSY),
    Knob("budget_tokens", "--budget-tokens", "budget", "limit",
         "The budget for all layers, if not the model's window less a reserve.", ("budget",), (1, *_TOKENS)),
)
# fmt: on


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a run's context is compacted. `KNOBS` says what each field means."""

    policy: str = "auto"
    after_tool_results: int = 6
    keep_result_chars: int = 2000
    reuse_results: Sequence[str] | bool = ()
    keep_repeats: bool = True
    history_messages: int = 6
    history_chars: int = 400
    max_tokens: int | None = None
    max_result_chars: int | None = None
    tool_caps: Sequence[tuple[str, int]] | Mapping[str, int] = ()
    keep_results: int = 3
    trigger_tokens: int = 0
    window_messages: int = 10
    summary_tokens: int = 500
    summary_model: str = ""
    keep_facts: bool = False
    budget_tokens: int | None = None
    enabled: InitVar[bool] = True
    """`enabled=False` is another way to ask for "full" in place of "auto"."""

    def __post_init__(self, enabled: bool) -> None:
        reuse = self.reuse_results
        patterns = ("*",) if reuse is True else (reuse,) if isinstance(reuse, str) else tuple(reuse or ())
        object.__setattr__(self, "reuse_results", patterns)
        object.__setattr__(self, "tool_caps", tuple(dict(self.tool_caps).items()))
        for name in (*patterns, *dict(self.tool_caps), self.policy, self.summary_model):
            if not isinstance(name, str):
                raise InputError(f"a policy, tool or model is named by a string, not {name!r}")
        if not enabled and self.policy == "auto":
            object.__setattr__(self, "policy", "full")
        if self.policy == "summarize" and self.trigger_tokens == 0:  # it would pay for a summary at every call
            object.__setattr__(self, "trigger_tokens", 20_000)
        if self.policy not in POLICIES:
            raise InputError(f"there is no policy {self.policy!r}; choose from {', '.join(POLICIES)}")
        for knob in KNOBS:
            value = getattr(self, knob.field)
            if knob.kind == "switch" and value not in (True, False):
                raise InputError(f"{knob.field} ({knob.flag}) must be True or False, not {value!r}")
            if knob.stops and not (knob.kind == "limit" and value is None):
                for number in dict(value).values() if knob.kind == "caps" else [value]:
                    if type(number) is not int or number < knob.stops[0]:
                        raise InputError(
                            f"{knob.field} ({knob.flag}) must be a whole number from {knob.stops[0]} up, not {number!r}"
                        )
                    if number > _MOST:
                        raise InputError(f"{knob.field} ({knob.flag}) can be {_MOST:,} at most")

    @property
    def reused(self) -> tuple[str, ...]:
        """The patterns of `reuse_results`."""
        return self.reuse_results if isinstance(self.reuse_results, tuple) else ()

    @property
    def lists_facts(self) -> bool:
        return self.policy == "facts" or (self.keep_facts and self.policy in _LOSSY)

    def reuses(self, tool: str) -> bool:
        return any(fnmatchcase(tool, pattern) for pattern in self.reused)

    def cap(self, tool: str) -> int | None:
        """The most characters that a successful result of this tool keeps on arrival."""
        own = (chars for pattern, chars in dict(self.tool_caps).items() if fnmatchcase(tool, pattern))
        return next(own, self.max_result_chars)

    def uses(self, knob: Knob) -> bool:
        return not knob.policies or self.policy in knob.policies

    def changed(self, changes: Mapping[str, Any]) -> Settings:
        """These settings with some replaced. A change that this policy would ignore brings its usual policy along."""
        for name in changes.keys() - self.fields().keys():
            hint = "".join(f"; did you mean {near}?" for near in get_close_matches(name, self.fields(), 1))
            raise InputError(f"there is no setting {name!r}{hint}")
        knobs = [knob for knob in KNOBS if knob.field in changes and knob.policies]
        if knobs and not any(map(self.uses, knobs)):
            changes = {"policy": knobs[0].policies[0], **changes}
        return replace(self, **changes)

    def fields(self) -> dict[str, Any]:
        return asdict(self)

    def flags(self, base: Settings | None = None) -> list[str]:
        """Command-line words that turn `base` into these settings. The policy and its main numbers always appear."""
        base = base or Settings()
        words: list[str] = []
        for knob in filter(self.uses, KNOBS):
            value = getattr(self, knob.field)
            if value == getattr(base, knob.field) and not (knob.kind == "policy" or knob.field in _HEADLINE):
                continue
            if knob.kind in ("switch", "patterns", "caps") and not value:
                words.append(f"--no-{knob.flag[2:]}")
            elif knob.kind == "switch":
                words.append(knob.flag)
            elif knob.kind in ("patterns", "caps"):
                for item in value:
                    words += [knob.flag, item if knob.kind == "patterns" else f"{item[0]}={item[1]}"]
            else:
                words += [knob.flag, "off" if value is None else str(value)]
        return words


_HEADLINE = ("after_tool_results", "keep_result_chars", "keep_results", "trigger_tokens", "window_messages")

ContextCompaction = Settings
"""The name under which agent scripts know the settings."""
