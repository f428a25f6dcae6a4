"""Giving each tool result the name of the tool whose call it answers."""

from collections import deque

from msgspec.structs import replace

from sessions.model import Message, ToolResult, View


class ResultNames:
    """Show it a conversation's messages in order. Ids may repeat, from turn to turn and within one."""

    def __init__(self) -> None:
        self._asked: dict[str, deque[str]] = {}
        self._named: dict[tuple[Message, tuple[str, ...]], Message] = {}

    def named(self, message: Message) -> Message:
        """The message with its results named. The same message and names give the same object."""
        names = self._follow(message)
        if not names:
            return message
        if (message, names) not in self._named:
            name = iter(names)
            parts = tuple(replace(p, name=next(name)) if isinstance(p, ToolResult) else p for p in message.parts)
            self._named[message, names] = replace(message, parts=parts)
        return self._named[message, names]

    def resume(self, view: View) -> None:
        """Take up a conversation again. Another may have used its last turn's ids since."""
        start = view
        for role in ("tool", "assistant"):
            while start.size and start.last.role == role:
                start = start.parent
        for message in view.since(start.size):
            self._follow(message)

    def _follow(self, message: Message) -> tuple[str, ...]:
        """Note the message's calls, and give the names of its results."""
        if message.role == "tool":
            return tuple(map(self._answer, message.results))
        asked: dict[str, deque[str]] = {}
        for call in message.tool_calls:
            asked.setdefault(call.id, deque()).append(call.name)
        self._asked |= asked
        return ()

    def _answer(self, result: ToolResult) -> str:
        waiting = self._asked.get(result.id) or deque([""])
        name = waiting.popleft() if len(waiting) > 1 else waiting[0]
        return result.name or name
