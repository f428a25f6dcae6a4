"""The names of threads."""

from collections import Counter
from collections.abc import Iterable
from typing import Generic, TypeVar

from sessions import jsontext
from sessions.model import ToolCall

T = TypeVar("T")

MAIN = "main"
_KIND_KEYS = ("subagent_type", "agent_type", "agent_name")
"""The arguments in which a delegating tool call names the kind of subagent."""


class Delegations(Generic[T]):
    """Recognises a subagent by its task, which another agent wrote as an argument of a tool call."""

    def __init__(self) -> None:
        self._tasks: dict[str, tuple[str, T]] = {}

    def note(self, calls: Iterable[ToolCall], giver: T) -> None:
        for call in calls:
            try:
                arguments = jsontext.loads(call.arguments)
            except (ValueError, RecursionError):
                continue
            if isinstance(arguments, dict):
                kind = next(filter(None, map(arguments.get, _KIND_KEYS)), call.name)
                for task in arguments.values():
                    if isinstance(task, str) and " " in task.strip():
                        self._tasks[task.strip()] = f"subagent: {kind}", giver

    def find(self, texts: Iterable[str]) -> tuple[str, T | None]:
        """The name for a thread that opens with these texts, and who delegated it; empty if nobody did."""
        return next((self._tasks[text] for text in map(str.strip, texts) if text in self._tasks), ("", None))


class Numbering:
    """Makes names unique: "title", "title 2". After "main" comes "conversation 2"."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._counts: Counter[str] = Counter()

    def name(self, label: str) -> str:
        name = label
        while name in self._taken:
            self._counts[label] += 1
            name = f"{'conversation' if label == MAIN else label} {self._counts[label] + 1}"
        self._taken.add(name)
        return name
