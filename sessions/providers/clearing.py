"""The tool results that a provider says it cleared from a request before the model read it."""

from msgspec.structs import replace

from sessions.chain import EMPTY, Spliced
from sessions.model import Call, Message, Part, ToolResult, View


class ServerClearing:
    """Empties the oldest results, taking up where it left off at the call before."""

    def __init__(self) -> None:
        self._sent: View = EMPTY
        self._view: View = EMPTY
        self._done = 0
        """How many messages have had all their results cleared or spared."""
        self._cleared = 0
        """How many results were cleared in them."""
        self._count = 0

    def applied(self, view: View, call: Call) -> View:
        front, sent = view.halves
        kept, removed, added = sent.diff(self._sent)
        finished = self._cleared == self._count or self._done < self._sent.size
        if finished and call.cleared_results == self._count and not removed:
            self._view = self._view.plus(added)
        else:
            if kept < self._done or call.cleared_results < self._cleared:
                self._done = 0
                self._cleared = 0
            self._view = self._view.first(self._done).plus(self._rest(sent.since(self._done), call))
        self._sent = sent
        self._count = call.cleared_results
        return Spliced(front, self._view) if front else self._view

    def _rest(self, messages: list[Message], call: Call) -> list[Message]:
        for position, message in enumerate(messages):
            results = [result for result in message.results if result.name not in call.spared_tools]
            chosen = results[: call.cleared_results - self._cleared]
            if chosen:
                messages[position] = replace(message, parts=tuple(_emptied(part, chosen) for part in message.parts))
            if len(chosen) < len(results):
                break
            self._done = self._done + 1
            self._cleared = self._cleared + len(chosen)
        return messages


def _emptied(part: Part, chosen: list[ToolResult]) -> Part:
    return ToolResult(part.id, part.name, "") if isinstance(part, ToolResult) and part in chosen else part
