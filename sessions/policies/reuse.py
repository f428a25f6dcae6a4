"""Answer a repeated tool call with its earlier result."""

import math

from sessions.model import ToolCall, ToolResult
from sessions.policies.settings import Settings
from sessions.tool_calls import failed, signature


class Reuse:
    """The results of one question's run.

    Ask `earlier` only about a call made from a compacted view, and `remember` a step's results only after the whole
    step is answered, so that twins within one step both run.
    """

    def __init__(self, settings: Settings, most_results: float = math.inf) -> None:
        self._settings, self._most_results = settings, most_results
        self._results: dict[str, tuple[ToolResult, int]] = {}  # each with how many came before it
        self._count = 0

    def earlier(self, call: ToolCall) -> ToolResult | None:
        found = self._results.get(signature(call)) if self._results else None
        if found is None or self._count - found[1] > self._most_results:
            return None
        return ToolResult(call.id, call.name, found[0].text, media=found[0].media)

    def remember(self, call: ToolCall, result: ToolResult) -> None:
        if self._settings.reuses(call.name) and not failed(result):
            self._results[signature(call)] = result, self._count
        self._count += 1
