"""Answer a repeated tool call with its earlier result."""

from sessions.model import ToolCall, ToolResult
from sessions.policies.settings import Settings
from sessions.tool_calls import failed, signature


class Reuse:
    """The results of one question's run.

    Ask `earlier` only about a call made from a compacted view, and `remember` a step's results only after the whole
    step is answered, so that twins within one step both run.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._results: dict[str, ToolResult] = {}

    def earlier(self, call: ToolCall) -> ToolResult | None:
        found = self._results.get(signature(call)) if self._results else None
        return found and ToolResult(call.id, call.name, found.text, media=found.media)

    def remember(self, call: ToolCall, result: ToolResult) -> None:
        if self._settings.reuses(call.name) and not failed(result):
            self._results[signature(call)] = result
