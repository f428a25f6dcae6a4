"""Everything that a call was sent, in order, and its reply."""

from collections.abc import Iterator, Sequence

from inspector.text import one_line
from inspector.tui.panes.blocks import message_block
from inspector.tui.panes.composition import composition_line
from inspector.tui.panes.scene import Scene
from inspector.tui.panes.turns import miss_words
from inspector.tui.widgets.page import Block, Page, Passage, Section, prose
from inspector.tui.widgets.spans import GAP, Span
from sessions.diagnosis.descriptions import NOT_RECORDED, results_by_tool
from sessions.model import Tool
from sessions.words import SOURCE_MARKS, counted, dollars


def page(scene: Scene) -> Page:
    messages = list(scene.call.view)
    digits, roomy = len(str(len(messages))), scene.height > 14

    def block(index: int) -> Block:
        return message_block(scene, Span(f"{index + 1:>{digits}} ", "dim"), messages[index], roomy)

    reply = list(_reply(scene, Span(" " * (digits + 1)), roomy))
    label = f"── {'recorded reply' if scene.run.simulated else 'reply'} "
    reply[0].above = [[Span(label, "dim"), Span("─" * (scene.width - len(label)), "faint")]]
    made = Page(list(_preamble(scene, digits)), Section(range(len(messages)), block), reply)
    made.header, made.start = [scene.headline(*_remarks(scene)), composition_line(scene)], made.size - 1
    if not scene.call.view_missing:
        made.legend = f"{counted(len(messages), 'message')}, {scene.exactness} · tok: tokens by our count"
    return made


def _remarks(scene: Scene) -> Iterator[str | Span]:
    call, figures = scene.call, scene.figures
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
        is_floor = call.usage and call.usage.output_is_floor
        yield f"{'≥' if is_floor else SOURCE_MARKS[figures.output_source]}{figures.output_tokens:,} out"
    if call.seconds is not None:
        yield f"{call.seconds:.{1 if call.seconds >= 1 else 2}f} s"


def _cache_remark(scene: Scene) -> Span:
    index, usage = scene.state.call, scene.call.usage
    cached = scene.run.cached_tokens(index)
    if cached is None:
        return Span("cache not reported", "dim")
    if index in scene.timeline.cache_misses:
        return Span(miss_words(scene, index), "warn")
    is_reported = usage and usage.cache_read_tokens is not None
    return Span(f"{cached:,} cached" if is_reported else f"{cached:,} cached (best case)", "dim")


def _preamble(scene: Scene, digits: int) -> Iterator[Block]:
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
        head = [Span(f"{'':{digits}} tools     ", "bold dim"), Span(names, "dim"), GAP, tokens]
        yield Block(head, full=lambda: list(_definitions(tools)))


def _definitions(tools: Sequence[Tool]) -> Iterator[Passage]:
    for tool in tools:
        yield Passage(tool.name, "tool", "    ")
        yield Passage(tool.raw.decode(errors="replace"), "", "      ")


def _reply(scene: Scene, indent: Span, roomy: bool) -> Iterator[Block]:
    call = scene.call
    for message in call.reply:
        yield message_block(scene, indent, message, roomy)
    if call.error:
        yield prose(f"The call failed: {call.error}", "bad")
    elif not call.reply:
        yield prose("No reply yet." if call.pending else "The reply was not recorded.", "dim")
    for extra in call.passes:
        usage = f"{extra.usage.input_tokens or 0:,} in, {extra.usage.output_tokens or 0:,} out"
        yield prose(f"Also billed with this call: {extra.label} ({usage})", "made")
