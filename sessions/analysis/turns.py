"""The shape of a run: the user's turns, the pauses, and where subagents and other threads branch off."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from sessions.analysis.inspection import Inspection
from sessions.analysis.totals import charged, floor_sum, spent_tokens
from sessions.harnesses.origins import spoken
from sessions.model import Call, Thread

LONG_PAUSE_SECONDS = 300
"""The shortest lifetime of a provider's prompt cache."""
_LEAST_CACHED_TOKENS = 4096
"""Every provider caches a request of this size."""


class Branch(NamedTuple):
    """Calls that a thread gave rise to: all of a subagent's, or a stretch of summary or side calls."""

    thread: str
    after: int
    """The call of the parent thread that they follow."""
    indexes: tuple[int, ...]
    covered: tuple[int, ...]
    """Its calls and those of its own branches, which the figures are of."""
    cost_usd: float | None
    cost_is_floor: bool
    input_tokens: int


class Turn(NamedTuple):
    """A message from the user, and the calls made until the next one."""

    number: int
    """From 1, within its thread."""
    prompt: str
    indexes: tuple[int, ...]
    branches: tuple[Branch, ...]
    covered: tuple[int, ...]
    """Its calls and those of its branches, which the figures are of."""
    cost_usd: float | None
    cost_is_floor: bool
    input_tokens: int


class RunShape:
    """Get it with `inspection.kept(RunShape)`. Every number of a call is an index into the session's calls."""

    def __init__(self, inspection: Inspection) -> None:
        threads = inspection.session.threads
        self.branches = _branches(inspection)
        """By the name of the parent thread, in the order of the calls that they follow."""
        self.turns = {name: list(_turns(inspection, threads[name], self.branches[name])) for name in threads}
        """By thread."""
        self.pauses = {index: seconds for thread in threads.values() for index, seconds in _pauses(thread)}
        """The seconds that passed before a call, where they were many."""
        self.cache_misses = {index for thread in threads.values() for index in _cache_misses(inspection, thread)}
        """The calls that read from the cache less than half of what the call before had sent, compactions apart."""


def _parent_of(inspection: Inspection, thread: Thread) -> str | None:
    """A summary or side call that names no parent belongs to the principal thread."""
    first = thread.calls[0]
    parent = first.parent or (inspection.main if first.purpose != "step" else None)
    is_known = parent in inspection.session.threads
    return parent if is_known and parent != thread.name and thread.name != inspection.main else None


def _branches(inspection: Inspection) -> dict[str, list[Branch]]:
    threads = inspection.session.threads
    found: dict[str, list[Branch]] = {name: [] for name in threads}
    for thread in reversed(threads.values()):  # a child starts after its parent, so its branches are known first
        if (parent := _parent_of(inspection, thread)) is None:
            continue
        for after, indexes in _stretches(thread, threads[parent]):
            own = [branch for branch in found[thread.name] if branch.after in indexes]
            found[parent].append(Branch(thread.name, after, indexes, *_spend(inspection, indexes, own)))
    for branches in found.values():
        branches.sort(key=lambda branch: (branch.after, branch.indexes[0]))
    return found


def _stretches(thread: Thread, parent: Thread) -> list[tuple[int, tuple[int, ...]]]:
    def follows(index: int) -> int:
        return parent.indexes[max(0, bisect_right(parent.indexes, index) - 1)]

    if thread.calls[0].purpose == "step":
        return [(follows(thread.indexes[0]), thread.indexes)]
    return [(after, tuple(indexes)) for after, indexes in groupby(thread.indexes, follows)]


def _turns(inspection: Inspection, thread: Thread, branches: Sequence[Branch]) -> Iterator[Turn]:
    prompts = {0: ""}
    for position, history in enumerate(inspection.transcript(thread.name).at_calls):
        said = [message for message in history.new if message.from_user]
        if said and (thread.calls[position].purpose == "step" or not position):
            prompts[position] = spoken(said[-1]) or said[-1].text
    following = {after: list(own) for after, own in groupby(branches, lambda branch: branch.after)}
    for number, (start, end) in enumerate(pairwise([*prompts, len(thread.calls)]), 1):
        indexes = thread.indexes[start:end]
        own = tuple(branch for index in indexes for branch in following.get(index, ()))
        yield Turn(number, prompts[start], indexes, own, *_spend(inspection, indexes, own))


def _spend(
    inspection: Inspection, indexes: Sequence[int], branches: Sequence[Branch]
) -> tuple[tuple[int, ...], float | None, bool, int]:
    """The last four fields of a branch or a turn, added up as the run's totals are."""
    covered = (*indexes, *(index for branch in branches for index in branch.covered))
    figures = [inspection.figures[index] for index in covered]
    cost = floor_sum([own.cost_usd for own in charged(figures)])
    tokens = sum(spent_tokens(inspection.session.calls[index], inspection.figures[index])[0] for index in covered)
    return covered, cost, any(own.unpriced for own in figures), tokens


def idle_seconds(before: Call, call: Call) -> float:
    """From the end of one call to the start of a later one; 0 if the trace has no times."""
    if before.started is None or call.started is None:
        return 0
    return call.started - before.started - (before.seconds or 0)


def _pauses(thread: Thread) -> Iterator[tuple[int, float]]:
    for (before, call), index in zip(pairwise(thread.calls), thread.indexes[1:], strict=True):
        if (seconds := idle_seconds(before, call)) >= LONG_PAUSE_SECONDS:
            yield index, seconds


def _cache_misses(inspection: Inspection, thread: Thread) -> Iterator[int]:
    """A thread that never reads from a cache has none to miss."""
    figures = inspection.figures
    if not any(figures[index].cache_read_tokens for index in thread.indexes):
        return
    served = [
        index for index, call in zip(thread.indexes, thread.calls, strict=True) if not (call.error or call.pending)
    ]
    for before, index in pairwise(served):
        sent_before = min(figures[before].input_tokens, figures[index].input_tokens)
        missed = sent_before >= _LEAST_CACHED_TOKENS and figures[index].cache_read_tokens < sent_before / 2
        if missed and inspection.cached_tokens(index) is not None and not inspection.view_count(index).compaction:
            yield index
