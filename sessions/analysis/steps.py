"""An agent's steps, each with how its request differs from that of the step before."""

from typing import NamedTuple

from sessions.analysis.inspection import Inspection, once
from sessions.chain import EMPTY, Diff
from sessions.model import Call, Message


class Step(NamedTuple):
    call_index: int
    position: int
    call: Call
    before: Call | None
    change: Diff[Message]
    """What left the view and what joined it. Messages that stay between a changed front and the end are in neither."""


@once
def steps(inspection: Inspection) -> dict[str, list[Step]]:
    """By thread. Summary and side calls are left out, and so are calls whose messages the trace lacks."""
    found: dict[str, list[Step]] = {}
    for name, thread in inspection.step_threads.items():
        own = found[name] = []
        before = None
        for position, (index, call) in enumerate(zip(thread.indexes, thread.calls, strict=True)):
            if call.purpose == "step" and not call.view_missing:
                change = call.view.change(before.view if before else EMPTY)
                own.append(Step(index, position, call, before, change))
                before = call
    return found


def is_as_sent(inspection: Inspection, call: Call) -> bool:
    """Whether the call's view is the whole of a real request. One rebuilt from a log can lack what was sent."""
    return inspection.session.exact and bool(call.envelope.fields) and not (call.unrecorded or call.view_missing)
