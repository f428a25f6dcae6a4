"""A long run in a few lines: the calls that tell its story, and the turns that cost most."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from typing import Any

from sessions.analysis.inspection import Inspection
from sessions.analysis.totals import usd_data
from sessions.analysis.turns import RunShape
from sessions.diagnosis.findings import find
from sessions.previews import preview

SHORT_RUN_CALLS = 50
"""A run with no more calls than this is listed whole."""
_SAMPLES = 6
"""About this many calls are taken at even steps, to show how the context grew."""
_MOST_OF_A_KIND = 4
_COSTLIEST_TURNS = 3
_PROMPT_CHARS = 200


def telling_calls(run: Inspection, watched: Iterable[Sequence[str]] = ()) -> Sequence[int]:
    """The indexes of the calls worth a row. `watched` has the state of each watched phrase at every call."""
    calls = run.session.calls
    figures = run.figures
    everything = range(len(calls))
    if len(calls) <= SHORT_RUN_CALLS:
        return everything
    chosen = {
        *everything[:: len(calls) // _SAMPLES],
        everything[-1],
        max(everything, key=lambda index: figures[index].input_tokens),
        max(everything, key=lambda index: figures[index].cost_usd or 0),
        *(finding.evidence.call for finding in find(run)),
    }
    chosen.update([index for index in everything if calls[index].error][:_MOST_OF_A_KIND])
    for index in [index for index in everything if run.view_count(index).compaction][:_MOST_OF_A_KIND]:
        chosen.update((_before(run, index), index))
    for states in watched:
        chosen.update(_changes_of_state(run, states))
    return sorted(chosen)


def _changes_of_state(run: Inspection, states: Sequence[str]) -> Iterator[int]:
    for thread in run.session.threads.values():
        state = "not yet"
        for index in thread.indexes:
            if states[index] != state:
                yield index
            state = states[index]


def _before(run: Inspection, index: int) -> int:
    """The call before this one in its thread; for a thread's first, itself."""
    thread, position = run.locate(index)
    return thread.indexes[max(0, position - 1)]


def costliest_turns(run: Inspection) -> list[dict[str, Any]]:
    """The turns of a long run's principal thread that cost most, each with its subagents' calls."""
    if len(run.session.calls) <= SHORT_RUN_CALLS:
        return []
    turns = run.kept(RunShape).turns[run.main]
    if len(turns) < 2:
        return []
    return [
        {
            "turn": turn.number,
            "first_call": turn.indexes[0] + 1,
            "calls": len(turn.covered),
            "input_tokens": turn.input_tokens,
            "cost_usd": usd_data(turn.cost_usd),
            "cost_is_floor": turn.cost_is_floor,
            "prompt": preview(turn.prompt, _PROMPT_CHARS),
        }
        for turn in nlargest(_COSTLIEST_TURNS, turns, key=lambda turn: (turn.cost_usd or 0, turn.input_tokens))
    ]
