"""What the model got of each request, after the edits that the provider says it made."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from sessions.chain import EMPTY, Spliced
from sessions.model import Call, Message, Part, ToolResult, View, is_compaction


def received(calls: Sequence[Call]) -> Iterator[View]:
    """A view for each of a thread's calls. One whose messages the file lacks has that of the call before."""
    opening = (part for message in calls[0].view for part in message.parts)
    compacts = any(call.compaction for call in calls) or any(map(is_compaction, opening))
    restarts, clearing, view = _Restarts(), _Clearing(), EMPTY
    for call in calls:
        if not call.view_missing:
            view = restarts.applied(call) if compacts else call.view
            if call.cleared_results:
                view = clearing.applied(view, call)
        yield view


class _Restarts:
    """A provider's own summary stands for the messages before it, although they are still sent."""

    def __init__(self) -> None:
        self._views: dict[View, View] = {}
        self._kept_roles: tuple[str, ...] = ()

    def applied(self, call: Call) -> View:
        self._kept_roles = ("system", "user") if call.envelope.api == "openai-responses" else ("system",)
        front, base = call.view.halves
        view = base.fold(self._views, EMPTY, self._plus)
        return Spliced(front, view) if front and front.size < view.size else view

    def _plus(self, view: View, message: Message) -> View:
        if any(map(is_compaction, message.parts)):
            view = EMPTY.plus(earlier for earlier in view if earlier.role in self._kept_roles)
        return view.plus([message])


class _Clearing:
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
                self._done = self._cleared = 0
            self._view = self._view.first(self._done).plus(self._rest(sent.since(self._done), call))
        self._sent, self._count = sent, call.cleared_results
        return Spliced(front, self._view) if front else self._view

    def _rest(self, messages: list[Message], call: Call) -> list[Message]:
        for position, message in enumerate(messages):
            results = [result for result in message.results if result.name not in call.spared_tools]
            chosen = results[: call.cleared_results - self._cleared]
            if chosen:
                messages[position] = replace(message, parts=tuple(_emptied(part, chosen) for part in message.parts))
            if len(chosen) < len(results):
                break
            self._done, self._cleared = self._done + 1, self._cleared + len(chosen)
        return messages


def _emptied(part: Part, chosen: list[ToolResult]) -> Part:
    return ToolResult(part.id, part.name, "") if isinstance(part, ToolResult) and part in chosen else part
