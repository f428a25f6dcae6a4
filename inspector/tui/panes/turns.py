"""The costliest turns of a thread, each with what its cost went on."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from inspector.text import one_line
from inspector.tui.calls.wording import duration
from inspector.tui.panes.scene import Scene
from inspector.tui.widgets.page import Block, Passage
from inspector.tui.widgets.spans import GAP, Span
from sessions.analysis.inspection import Inspection
from sessions.analysis.turns import RunShape, Turn
from sessions.words import call_numbers, counted, dollars

_MOST = 3


class _Share(NamedTuple):
    usd: float
    words: str


def costly_turns(scene: Scene) -> list[Block]:
    timeline = scene.state.timeline
    turns = timeline.costly_turns[scene.thread.name] if timeline else []
    if len(turns) < 2:
        return []
    blocks = [_block(scene, turn) for turn in turns[:_MOST]]
    blocks[0].above = [[Span("Most costly turns", "bold"), Span(f"  of {len(turns):,}", "dim")]]
    return blocks


def _block(scene: Scene, turn: Turn) -> Block:
    total = scene.run.totals.cost_usd
    size = f"{turn.input_tokens:,} in"
    if turn.cost_usd and total:
        size = f"{dollars(turn.cost_usd)}, {turn.cost_usd / total:.0%} of the run"
    head = [Span(f"turn {turn.number} ", "bold good"), Span(f"› {one_line(turn.prompt, scene.width)}", "good")]
    shares = sorted(_shares(scene.run, turn), reverse=True)
    parts = [f"{dollars(share.usd)} for {share.words}" if share.usd else share.words for share in shares]
    return Block(
        [*head, GAP, Span(size, "bold")],
        [Passage("; ".join(parts) + ".")],
        action=partial(scene.actions.change, call=turn.indexes[0]),
    )


def _shares(run: Inspection, turn: Turn) -> Iterator[_Share]:
    shape = run.kept(RunShape)

    def cost(calls: Sequence[int]) -> float:
        return sum(run.figures[index].cost_usd or 0 for index in calls)

    missed = [index for index in turn.indexes if index in shape.cache_misses]
    if missed:
        paused = max(missed, key=lambda index: shape.pauses.get(index, 0))
        after = f" after a pause of {duration(shape.pauses[paused])}" if paused in shape.pauses else ""
        if after and len(missed) > 1:
            after = f" (call {paused + 1}{after})"
        yield _Share(cost(missed), f"{call_numbers(missed, 3)}, where the cache missed{after}")
    if others := [index for index in turn.indexes if index not in shape.cache_misses]:
        sent = sum(run.figures[index].input_tokens for index in others) // len(others)
        written = sum(run.figures[index].output_tokens or 0 for index in others)
        size = f"about {round(sent, -2):,} tokens each" if len(others) > 1 else f"{sent:,} tokens"
        yield _Share(cost(others), f"{counted(len(others), 'call')} that read {size} and wrote {written:,}")
    if turn.branches:
        calls = sum(len(branch.indexes) for branch in turn.branches)
        names = list(dict.fromkeys(branch.thread for branch in turn.branches))
        whose = one_line(names[0], 40) if len(names) == 1 else f"{len(names):,} other threads"
        yield _Share(sum(branch.cost_usd or 0 for branch in turn.branches), f"{counted(calls, 'call')} of {whose}")
