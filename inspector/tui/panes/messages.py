"""Everything that a call was sent, in order, and its reply."""

from collections.abc import Iterator

from inspector.text import one_line
from inspector.tui.panes.blocks import message_block
from inspector.tui.panes.composition import composition_line
from inspector.tui.panes.scene import Scene
from inspector.tui.panes.turns import miss_words
from inspector.tui.widgets.page import Block, Page, Passage, prose
from inspector.tui.widgets.spans import GAP, Span
from sessions.analysis.turns import RunShape
from sessions.diagnosis.descriptions import NOT_RECORDED, results_by_tool
from sessions.words import counted, dollars


def page(scene: Scene) -> Page:
    call = scene.call
    before, after, messages = list(_preamble(scene)), list(_reply(scene)), list(call.view)
    digits, roomy = len(str(len(messages))), scene.height > 14

    def block(index: int) -> Block:
        if index < len(before):
            return before[index]
        if (number := index - len(before)) < len(messages):
            return message_block(scene, messages[number], Span(f"{number + 1:>{digits}} ", "dim"), roomy=roomy)
        return after[number - len(messages)]

    size = len(before) + len(messages) + len(after)
    header = [
        scene.headline(*_remarks(scene)),
        composition_line(scene.run.figures[scene.state.call], scene.width, scene.state.snapshot.written),
    ]
    legend = f"{counted(len(messages), 'message')}, {scene.exactness} · tok: tokens by our count"
    return Page(size, block, header, size - 1, "" if call.view_missing else legend)


def _remarks(scene: Scene) -> Iterator[str | Span]:
    call, figures = scene.call, scene.run.figures[scene.state.call]
    if figures.input_unknown:
        yield "input unknown"
    else:
        yield Span(f"{figures.input_tokens:,} in ({figures.source})")
        yield _cache_remark(scene)
    yield "cost unknown" if figures.cost_usd is None else dollars(figures.cost_usd, figures.cost_is_floor)
    if figures.window and not figures.input_unknown:
        share = figures.input_tokens / figures.window
        decimals = 1 if share < 0.1 else 0
        yield Span(f"{share:.{decimals}%} of {figures.window:,} window", "bad" if share > 0.9 else "dim")
    if figures.output_tokens is not None:
        yield f"{'≥' if call.usage and call.usage.output_is_floor else ''}{figures.output_tokens:,} out"
    if call.seconds is not None:
        yield f"{call.seconds:.{1 if call.seconds >= 1 else 2}f} s"


def _cache_remark(scene: Scene) -> Span:
    index, usage = scene.state.call, scene.call.usage
    cached, shape = scene.run.cached_tokens(index), scene.run.kept(RunShape)
    if cached is None:
        return Span("cache not reported", "dim")
    words = f"{cached:,} cached" if usage and usage.cache_read_tokens is not None else f"{cached:,} cached (best case)"
    if index not in shape.cache_misses:
        return Span(words, "dim")
    return Span(miss_words(scene.state, index), "warn")


def _preamble(scene: Scene) -> Iterator[Block]:
    call = scene.call
    if call.view_missing:
        yield prose(NOT_RECORDED, "warn")
    if call.unrecorded:
        yield prose(call.unrecorded, "warn")
    if shares := results_by_tool(scene.run, scene.state.call):
        yield Block([Span(one_line(shares, scene.width), "dim")], full=lambda: [Passage(shares, "dim")])
    if tools := call.envelope.tools:
        names = one_line(", ".join(tool.name for tool in tools), scene.width)
        tokens = Span(f"{scene.run.meter.tool_tokens(call):>7,} tok", "dim")
        yield Block(
            [Span(f"{'':{len(str(len(call.view)))}} tools     ", "bold dim"), Span(names, "dim"), GAP, tokens],
            full=lambda: [
                passage
                for tool in tools
                for passage in (
                    Passage(tool.name, "tool", "    "),
                    Passage(tool.raw.decode(errors="replace"), "", "      "),
                )
            ],
        )


def _reply(scene: Scene) -> Iterator[Block]:
    call = scene.call
    label = f"── {'recorded reply' if scene.run.simulated else 'reply'} "
    rule = [[Span(label, "dim"), Span("─" * (scene.width - len(label)), "faint")]]
    for message in call.reply:
        yield message_block(scene, message, Span(" " * (len(str(len(call.view))) + 1)), rule, scene.height > 14)
        rule = []
    if call.error:
        yield prose(f"The call failed: {call.error}", "bad", rule)
    elif not call.reply:
        yield prose("No reply yet." if call.pending else "The reply was not recorded.", "dim", rule)
    for extra in call.passes:
        usage = f"{extra.usage.input_tokens or 0:,} in, {extra.usage.output_tokens or 0:,} out"
        yield prose(f"Also billed with this call: {extra.label} ({usage})", "made")
