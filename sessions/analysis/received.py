"""What the model got of each request, after the edits that the provider says it made."""

from collections.abc import Iterator, Sequence

from sessions.chain import EMPTY, Spliced
from sessions.model import Call, Message, View
from sessions.providers.clearing import ServerClearing


def received(calls: Sequence[Call]) -> Iterator[View]:
    """A view for each of a thread's calls. One whose messages the file lacks has that of the call before."""
    compacts = any(call.compaction for call in calls) or any(message.has_compaction for message in calls[0].view)
    restarts = _Restarts()
    clearing = ServerClearing()
    view = EMPTY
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
        if message.has_compaction:
            view = EMPTY.plus(earlier for earlier in view if earlier.role in self._kept_roles)
        return view.plus([message])
