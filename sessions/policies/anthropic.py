"""Anthropic's context editing, which the API applies to any harness's requests."""

import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from sessions.chain import EMPTY
from sessions.model import Message, ToolResult, View
from sessions.policies import kinds
from sessions.policies.clues import Clues
from sessions.policies.compactor import Compactor, Setup
from sessions.policies.description import TOKENS, Knob, Policy
from sessions.policies.settings import Settings
from sessions.remedy import Remedy

_EDIT = "clear_tool_uses_20250919"
_UNITS = {"trigger": "input_tokens", "keep": "tool_uses", "clear_at_least": "input_tokens"}

TRIGGER = Knob(
    "trigger",
    100_000,
    "The input tokens above which older results are cleared.",
    steps=(1, *TOKENS),
    remedies=(Remedy.COMPACT_LESS, Remedy.COMPACT_EARLIER),
    billed=True,
)
KEEP = kinds.kept_results("keep", 3, "How many of the newest tool uses keep their results.")
AT_LEAST = Knob("clear_at_least", 0, "Nothing is cleared unless it frees so many tokens.", steps=(0, *TOKENS))
EXCLUDED = Knob("exclude_tools", (), "Tools whose results are never cleared.", "names", label="exclude", fine=True)


class ContextEditing(Compactor):
    """The whole history is still sent. The API clears results of it, and goes by the request's real size."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._history: View = EMPTY
        self._results: list[ToolResult] = []
        self._on = False
        self._counted = 0  # how many of the oldest results `_freed` holds
        self._freed = 0

    def add(self, message: Message) -> None:
        self._history = self._history.plus([message])
        self._results += (result for result in message.results if result.name not in self.settings[EXCLUDED])

    def view(self) -> None:
        around = self.surroundings
        count = max(0, len(self._results) - self.settings[KEEP])
        if not self._on and around.input_tokens(self._history) > self.settings[TRIGGER]:
            self._freed += sum(around.text_tokens(result.text) for result in self._results[self._counted : count])
            self._counted = count
            self._on = self._freed >= self.settings[AT_LEAST]
        around.clear_at_provider(count if self._on else 0, self.settings[EXCLUDED])


def _guess(clues: Clues) -> Iterator[dict[str, Any]]:
    """The request states its own values."""
    management = clues.calls[-1].call.envelope.fields.get("context_management")
    edits = management.get("edits") if isinstance(management, dict) else None
    for edit in edits if isinstance(edits, list) else ():
        if isinstance(edit, dict) and edit.get("type") == _EDIT:
            given = {name: edit[name] for name in _UNITS if isinstance(edit.get(name), dict)}
            values = {name: each.get("value") for name, each in given.items() if each.get("type") == _UNITS[name]}
            values["exclude_tools"] = edit.get("exclude_tools")
            yield values
            if trigger := _input_before_clearing(clues):  # it was given in other units, or not at all
                yield values | {"trigger": trigger}


def _input_before_clearing(clues: Clues) -> int | None:
    for before, sent in pairwise(clues.calls):
        if sent.call.cleared_results:
            return before.call.usage.input_tokens if before.call.usage else None
    return None


def _code(settings: Settings) -> str:
    edit: dict[str, Any] = {"type": _EDIT}
    for name, value in settings.values().items():
        if value or name == "keep":
            edit[name] = {"type": _UNITS[name], "value": value} if name in _UNITS else value
    return f"client.beta.messages.create(..., context_management={json.dumps({'edits': [edit]})})"


CONTEXT_EDITING = Policy(
    name="anthropic.clear",
    help="the API clears older tool results",
    build=ContextEditing,
    knobs=(TRIGGER, KEEP, AT_LEAST, EXCLUDED),
    guess=_guess,
    tuned=(KEEP, TRIGGER),
    code=_code,
    off=f"Take the {_EDIT} edit out of context_management.",
    serves=lambda envelope: "claude" in envelope.model,
)
