"""Where each key that jumps through the run goes. Each function returns the fields of the state to change."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any

from inspector.tui.state import State
from sessions.words import dollars

Jump = dict[str, Any]


def by_calls(state: State, count: int) -> Jump:
    if not state.thread:
        return {}
    indexes = state.thread.indexes
    position = bisect_left(indexes, state.call) + count
    return {"call": indexes[max(0, min(position, len(indexes) - 1))]}


def to_compaction(state: State, direction: int) -> Jump:
    if not (state.timeline and state.thread):
        return {}
    own = set(state.thread.indexes)
    call = _neighbour([index for index in state.timeline.compactions if index in own], state.call, direction)
    if call is None:
        return _nowhere("compaction", direction)
    return {"call": call, "pane": "changes" if state.pane == "messages" else state.pane}


def to_turn(state: State, direction: int) -> Jump:
    if not state.turns:
        return {}
    call = _neighbour([turn.indexes[0] for turn in state.turns], state.call, direction)
    return _nowhere("turn", direction) if call is None else {"call": call}


def to_finding(state: State, direction: int) -> Jump:
    """Findings are visited in the order of the run, and after the last comes the first."""
    places = sorted((finding.evidence.call, number) for number, finding in enumerate(state.findings))
    if not places:
        return {"remark": "There are no findings." if state.details and not state.hides_findings else ""}
    here = state.call, state.finding_number
    if here in places:
        position = places.index(here) + direction
    else:
        position = bisect_left(places, (state.call, 0)) + min(0, direction)
    call, number = places[position % len(places)]
    return {"call": call, "finding_number": number, "pane": "findings"}


def to_costliest(state: State) -> Jump:
    """Pressed again, the key goes on to the next costliest call."""
    run, timeline = state.inspection, state.timeline
    if not (run and timeline and timeline.by_cost):
        return {}
    rank = 0 if state.cost_rank is None else (state.cost_rank + 1) % len(timeline.by_cost)
    call = timeline.by_cost[rank]
    cost, total = run.figures[call].cost_usd, run.totals.cost_usd
    what = "costliest" if cost else "largest"
    remark = f"Call {call + 1} is number {rank + 1} of the {what}" if rank else f"Call {call + 1} is the {what}"
    if cost and total:
        remark += f": {dollars(cost, run.figures[call].cost_is_floor)}, {cost / total:.0%} of all"
    turns = " · tab 5: by turn" if len(state.turns) > 1 else ""
    return {"call": call, "cost_rank": rank, "remark": f"{remark} · $ next{turns}"}


def _neighbour(calls: Sequence[int], here: int, direction: int) -> int | None:
    position = bisect_right(calls, here) if direction > 0 else bisect_left(calls, here) - 1
    return calls[position] if 0 <= position < len(calls) else None


def _nowhere(what: str, direction: int) -> Jump:
    return {"remark": f"No {'later' if direction > 0 else 'earlier'} {what} in this thread."}
