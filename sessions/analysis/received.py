"""What the model got of each request, after the edits that the provider says it made."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from sessions.chain import EMPTY, Spliced
from sessions.model import Call, Message, View
from sessions.providers.clearing import ServerClearing


def received(calls: Sequence[Call]) -> Iterator[View]:
    """A view for each of a thread's calls. One whose messages the file lacks has that of the call before."""
    compacts = _is_compacted_by_provider(calls)
    restarted: dict[View, View] = {}
    clearing = ServerClearing()
    view = EMPTY
    for call in calls:
        if not call.view_missing:
            view = _since_summary(call, restarted) if compacts else call.view
            if call.cleared_results:
                view = clearing.applied(view, call)
        yield view


def _is_compacted_by_provider(calls: Sequence[Call]) -> bool:
    """Its summary shows first at the start of the thread, or at or just after a call that is marked as a compaction."""
    marked = [call for before, call in pairwise(calls) if before.compaction or call.compaction]
    known: dict[View, bool] = {}
    views = (call.view for call in (calls[0], *marked))
    return any(view.fold(known, False, lambda found, message: found or message.has_compaction) for view in views)


def _since_summary(call: Call, known: dict[View, View]) -> View:
    """A provider's own summary stands for the messages before it, although they are still sent."""
    kept_roles = ("system", "user") if call.envelope.api == "openai-responses" else ("system",)

    def plus(view: View, message: Message) -> View:
        if message.has_compaction:
            view = EMPTY.plus(earlier for earlier in view if earlier.role in kept_roles)
        return view.plus([message])

    front, base = call.view.halves
    view = base.fold(known, EMPTY, plus)
    return Spliced(front, view) if front and front.size < view.size else view
