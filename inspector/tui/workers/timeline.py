"""A run laid out for the strip and the list of calls."""

from collections import defaultdict

from sessions.analysis.inspection import Inspection
from sessions.analysis.turns import Branch, RunShape, Turn


class Timeline:
    def __init__(self, run: Inspection) -> None:
        shape, calls = run.kept(RunShape), range(len(run.session.calls))
        self.turns, self.pauses, self.cache_misses = shape.turns, shape.pauses, shape.cache_misses
        self.inputs = [figures.input_tokens for figures in run.figures]
        self.compactions = [index for index in calls if run.view_count(index).compaction]
        self.by_cost = sorted(calls, key=lambda index: (-(run.figures[index].cost_usd or 0), -self.inputs[index]))
        """The calls, the costliest first."""
        self.turn_starts = {turn.indexes[0]: turn for turns in shape.turns.values() for turn in turns}
        self.costly_turns = {name: sorted(turns, key=_expense, reverse=True) for name, turns in shape.turns.items()}
        """By thread, the costliest first."""
        self.parents = {index: each for own in shape.branches.values() for each in own for index in each.indexes}
        """The branch that a call belongs to, if any."""
        self.rows: dict[str, list[int | Branch]] = {}
        """By thread, its calls with the branches between them."""
        self.row_of: dict[int | Branch, int] = {}
        for name, thread in run.session.threads.items():
            following = defaultdict(list)
            for branch in shape.branches[name]:
                following[branch.after].append(branch)
            self.rows[name] = [row for index in thread.indexes for row in (index, *following.get(index, ()))]
            self.row_of.update({row: number for number, row in enumerate(self.rows[name])})


def _expense(turn: Turn) -> tuple[float, int]:
    return turn.cost_usd or 0, turn.input_tokens
