"""What compaction wrote for a call: a ledger entry by entry, any note or summary, and the layers of a budget."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from inspector.text import one_line
from inspector.tui.panes.blocks import message_block, row_block
from inspector.tui.panes.scene import Scene
from inspector.tui.widgets.page import Block, Page, Passage, Section, heading, prose
from inspector.tui.widgets.spans import GAP, Span, bar
from sessions.diagnosis.descriptions import NOT_RECORDED
from sessions.model import Message, Rope
from sessions.policies.budget import layers
from sessions.simulation import settings_of
from sessions.words import counted

_LABEL = re.compile(r"- \[\d+\]")


def page(scene: Scene) -> Page:
    written = [message for message in scene.call.view if message.generated]
    makers = [maker for message in written for maker in _parts(scene, message, alone=len(written) == 1)]
    budget = _layers(scene)
    if not makers:
        absence = [] if budget.items else [prose(_absence(scene), "dim", [[]])]
        return Page(absence, budget, header=[scene.headline("no ledger or summary")])
    tokens = scene.figures.composition.ledger
    kinds = " and ".join(dict.fromkeys(message.origin for message in written))
    header = [scene.headline(Span(kinds, "made"), f"{counted(tokens, 'token')} written by compaction")]
    return Page(Section(makers, lambda make: make()), budget, header=header)


def _absence(scene: Scene) -> str:
    if scene.call.view_missing:
        return NOT_RECORDED
    if scene.run.totals.compactions:
        return "This call was sent no ledger or summary. Press > for the next compaction and < for the one before."
    return "Nothing in this run was compacted. Press s and choose a policy to see the ledger that it would write."


def _parts(scene: Scene, message: Message, alone: bool) -> Iterator[Callable[[], Block]]:
    rope = message.parts[0] if message.parts else None
    if not isinstance(rope, Rope):
        yield lambda: replace(message_block(scene, Span(""), message), open=alone)
        return
    pieces = list(rope.pieces)
    starts = [0, *(n for n, piece in enumerate(pieces) if n and len(piece) < 16 and _LABEL.fullmatch(piece))]
    for start, end in zip(starts, [*starts[1:], len(pieces)], strict=True):
        yield partial(_entry, scene, pieces[start:end], start > 0)


def _entry(scene: Scene, pieces: Sequence[str], numbered: bool) -> Block:
    text = "".join(pieces)
    if numbered and len(pieces) > 1 and (held := scene.visibility.held_by(pieces[1])):
        block = row_block(scene, *held[0], lead=[Span(f"{pieces[0][2:]} ", "made")])
        if held[0][1].state == "cut":
            block.brief = [*block.brief[:-1], _ending(text, held[0][1].head, pieces, scene.width), block.brief[-1]]
        return block
    head = [Span(one_line(text, scene.width).removeprefix("- "), "" if numbered else "dim")]
    return Block(head, full=lambda: [Passage(text, "", "    ")])


def _ending(text: str, shown: int, pieces: Sequence[str], width: int) -> list[Span]:
    """The words with which the entry tells the model that it was cut."""
    start = len(pieces[0]) + pieces[1].find(") = ") + 4 + shown
    return [Span(f"    {one_line(text[start:], width)}", "made")]


def _layers(scene: Scene) -> Section:
    """A budget's layers: as the agent noted them, or as the simulated budget shares itself out at this call."""
    run = scene.run
    rows, note = list(run.session.script.layers), "as the agent's context engine last reported them"
    if run.simulated:
        if settings_of(run).policy != "budget":
            return Section(())
        history = run.transcript(scene.call.thread).at_calls[scene.position].history
        report = layers(history, settings_of(run), scene.call.envelope)
        rows = [*report.layers, *report.dropped]
        note = f"{report.total_tokens:,} of a budget of {report.budget:,} tokens"
    largest = max((row["tokens"] for row in rows), default=0) or 1
    return Section(rows, partial(_layer, largest), heading("Layers", note))


def _layer(largest: int, row: Mapping[str, Any]) -> Block:
    fate = Span(f"{_fate(row):<10}", "dim" if row.get("required") else "warn")
    size = [bar(row["tokens"] / largest, 12, "made"), Span(f"{row['tokens']:>8,} tok", "dim")]
    return Block([Span(row["name"]), GAP, Span(f"priority {row['priority']:>2}  ", "dim"), fate, *size])


def _fate(layer: Mapping[str, Any]) -> str:
    if layer.get("required"):
        return "required"
    if not layer.get("trimmed"):
        return ""
    return "trimmed" if layer["tokens"] else "dropped"
