"""The costliest turns of a thread, each with what its cost went on."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from inspector.text import one_line
from inspector.tui.panes.scene import Scene
from inspector.tui.widgets.page import Block, Passage, Section, heading
from inspector.tui.widgets.spans import GAP, Span
from sessions.analysis.totals import least_certain
from sessions.analysis.turns import Turn
from sessions.diagnosis.findings.causes import Cause
from sessions.words import SOURCE_MARKS, call_numbers, counted, dollars, duration

_MOST = 3


class _Share(NamedTuple):
    usd: float
    words: str
    call: int
    """Where to look."""
    calls: Sequence[int]


def costly_turns(scene: Scene) -> Section:
    turns = scene.timeline.costly_turns[scene.thread.name]
    title = heading("Most costly turns", f"of {len(turns):,}")
    return Section(turns[:_MOST] if len(turns) > 1 else (), partial(_block, scene), title)


def _block(scene: Scene, turn: Turn) -> Block:
    total = scene.run.totals.cost_usd
    size = f"{turn.input_tokens:,} in"
    if turn.cost_usd and total:
        size = f"{dollars(turn.cost_usd, turn.cost_is_floor)}, {turn.cost_usd / total:.0%} of the run"
    head = [Span(f"turn {turn.number} ", "bold good"), Span(f"› {one_line(turn.prompt, scene.width)}", "good")]
    shares = sorted(_shares(scene, turn), reverse=True)
    return Block(
        [*head, GAP, Span(size, "bold")],
        [_passage(scene, share) for share in shares[:_MOST]],
        action=partial(scene.change, call=shares[0].call),
    )


def _passage(scene: Scene, share: _Share) -> Passage:
    cost = dollars(share.usd, any(scene.run.figures[index].unpriced for index in share.calls))
    return Passage(f"{cost:>8}  {share.words}" if share.usd else share.words)


def miss_words(scene: Scene, call: int) -> str:
    """That the cache missed at a call, and why if that is known."""
    state, pause = scene.state, scene.timeline.pauses.get(call)
    cause = state.details.miss_causes.get(call) if state.details and not state.hides_findings else None
    if pause and cause in (None, Cause.PAUSE):
        return f"cache miss after a pause of {duration(pause, short=True)}"
    return cause.heading if cause else "cache miss"


def _shares(scene: Scene, turn: Turn) -> Iterator[_Share]:
    run, cache_misses = scene.run, scene.timeline.cache_misses

    def cost(calls: Sequence[int]) -> float:
        return sum(run.figures[index].cost_usd or 0 for index in calls)

    misses: dict[str, list[int]] = {}
    for index in turn.indexes:
        if index in cache_misses:
            misses.setdefault(miss_words(scene, index), []).append(index)
    for words, missed in misses.items():
        yield _Share(cost(missed), f"{call_numbers(missed, 3)} ({words})", missed[0], missed)
    if others := [index for index in turn.indexes if index not in cache_misses]:
        sent = sum(run.figures[index].input_tokens for index in others) // len(others)
        written = sum(run.figures[index].output_tokens or 0 for index in others)
        mark = SOURCE_MARKS[least_certain({run.figures[index].output_source for index in others})]
        size = f"about {round(sent, -2):,} tokens each" if len(others) > 1 else f"{sent:,} tokens"
        words = f"{counted(len(others), 'call')} that read {size} and wrote {mark}{written:,}"
        yield _Share(cost(others), words, others[0], others)
    if turn.branches:
        calls = [index for branch in turn.branches for index in branch.indexes]
        names = list(dict.fromkeys(branch.thread for branch in turn.branches))
        are_agents = all(run.session.calls[branch.indexes[0]].purpose == "step" for branch in turn.branches)
        whose = counted(len(names), "subagent" if are_agents else "other thread")
        if len(names) == 1:
            whose = one_line(names[0], 40)
        spent = sum(branch.cost_usd or 0 for branch in turn.branches)
        yield _Share(spent, f"{counted(len(calls), 'call')} of {whose}", turn.branches[0].after, calls)
