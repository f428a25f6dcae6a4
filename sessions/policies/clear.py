"""The `clear` policy: every step stays, but older results give way to a placeholder."""

from collections import deque

from sessions.chain import EMPTY
from sessions.model import Message, ToolResult, View
from sessions.policies.compactor import Compactor, Setup, with_results
from sessions.policies.sizes import approximate


class Clear(Compactor):
    """Sends what LangChain's `ClearToolUsesEdit(trigger=trigger_tokens, keep=keep_results)` does."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._settled: View = EMPTY  # no later message can change these
        self._recent: deque[Message] = deque()
        self._results = 0  # in `_recent`
        self._size = 0
        self._changed = False

    def replacement(self, result: ToolResult) -> ToolResult:
        return ToolResult(result.id, result.name, self.setup.wording.cleared, result.failed)

    def keep(self) -> int:
        return self.settings.keep_results

    def add(self, message: Message) -> None:
        self._recent.append(message)
        self._results += len(message.results)
        if self._size <= self.settings.trigger_tokens and (message.role != "system" or self._size):
            self._size += approximate(message)

    def view(self) -> View | None:
        if self._size <= self.settings.trigger_tokens:
            return None
        keep = self.keep()
        while self._recent and self._results - len(self._recent[0].results) >= keep:
            message = self._recent.popleft()
            self._results -= len(message.results)
            self._settled = self._settled.plus([self._edited(message, len(message.parts))])
        recent = list(self._recent)
        if self._results > keep:  # the line falls inside a message of parallel results
            recent[0] = self._edited(recent[0], self._results - keep)
        return self._settled.plus(recent) if self._changed else None

    def _edited(self, message: Message, count: int) -> Message:
        """The message with its first `count` results replaced."""
        if message.role != "tool":
            return message
        older = iter(range(count))
        edited = with_results(message, lambda result: result if next(older, None) is None else self.replacement(result))
        self._changed |= edited is not message
        return edited
