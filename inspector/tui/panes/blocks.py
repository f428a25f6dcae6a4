"""Messages and results as blocks, for the panes that list them."""

from collections.abc import Iterator

from inspector.text import one_line
from inspector.tui.panes.scene import Scene
from inspector.tui.widgets.page import Block, Passage
from inspector.tui.widgets.spans import GAP, Line, Span
from sessions.analysis.items import TrackedItem
from sessions.analysis.labels import describe
from sessions.analysis.visibility import VisiblePart
from sessions.model import Message, Opaque, Part, Rope, Text, ToolCall, ToolResult
from sessions.words import call_numbers, counted

SIGHTS = {"whole": ("█", "good"), "cut": ("▒", "warn"), "gone": ("·", "bad"), "not yet": (" ", "dim")}
_ROLE_INKS = {"system": "dim", "user": "good", "assistant": "accent", "tool": "tool"}
_BRIEF = 500
_UNSEEN = "  ░ "


def message_block(scene: Scene, label: Span, message: Message, roomy: bool = False) -> Block:
    """With room, what the user or the model said is shown beyond its first line."""
    ink = "made" if message.generated else _ROLE_INKS[message.role]
    head = [label, Span(f"{message.origin if message.generated else message.role:<9} ", f"bold {ink}")]
    speaks = roomy and (message.from_user or message.role == "assistant")
    brief = _opening(message.text, scene.width) if speaks else []
    if message.origin:
        head.append(Span(f"as {message.role} " if message.generated else f"{message.origin} ", "dim"))
    for part in message.parts[:4]:
        if not (brief and isinstance(part, Text)):
            head += _gist(scene, part)
    head += [GAP, *_size(scene, message)]
    return Block(head, brief, lambda: [each for part in message.parts for each in _passages(part)])


def _opening(said: str, width: int) -> list[Passage]:
    """The start of a text that is too long for the head of its block."""
    if len(said) <= width - 30:
        return []
    return [Passage(said[:_BRIEF].strip() + (" …" if len(said) > _BRIEF else ""), "", "    ")]


def _size(scene: Scene, message: Message) -> Line:
    tokens = scene.run.meter.message_tokens(scene.call, message)
    size = f"{tokens:,}" if tokens or not any(isinstance(part, Opaque) for part in message.parts) else "?"
    return [Span("cache point  " if message.cache_seconds else "", "cached"), Span(f"{size:>7} tok", "dim")]


def _gist(scene: Scene, part: Part) -> Line:
    if isinstance(part, ToolCall):
        return [Span(f"→ {describe(part)} ", "tool")]
    if isinstance(part, Opaque):
        return [Span(f"[{part.kind}] " if part.label == part.kind else f"[{part.kind}: {part.label}] ", "italic dim")]
    if isinstance(part, Rope):
        return [Span(one_line(part.pieces.first(1).last if part.pieces else "", scene.width) + " ")]
    if not isinstance(part, ToolResult):
        return [Span(one_line(part.text, scene.width) + " ")]
    held = scene.visibility.held_by(part)
    label = held[0][0].label if held else part.name or "unknown tool"
    line = [Span(f"← {one_line(label, max(20, scene.width // 3))} ", "tool")]
    if held and held[0][1].state == "cut":
        line.append(Span(f"▒ cut to {held[0][1].shown:,} of {len(held[0][0].text):,} chars ", "warn"))
    if part.failed:
        line.append(Span("failed ", "bold bad"))
    return [*line, Span(one_line(part.text, scene.width) + " ", "dim")]


def _passages(part: Part) -> Iterator[Passage]:
    if isinstance(part, ToolCall):
        yield Passage(f"→ {part.name} {part.arguments}", "tool", "    ")
    elif isinstance(part, Opaque):
        yield Passage(f"[{part.kind}: {part.label}] {part.readable}", "italic dim", "    ")
    elif isinstance(part, ToolResult):
        yield Passage(f"← {part.name or 'unknown tool'} {part.id}{' (failed)' if part.failed else ''}", "tool", "    ")
        yield Passage(part.text, "", "    ")
        yield from (passage for media in part.media for passage in _passages(media))
    else:
        yield Passage(part.text, "", "    ")


def _fate(row: TrackedItem, visible: VisiblePart) -> Span:
    mark, ink = SIGHTS[visible.state]
    shown = f"{visible.shown:,} of " if visible.state == "cut" else ""
    return Span(f"{mark} {visible.state}, {shown}{counted(len(row.text), 'char')}", ink)


def row_block(scene: Scene, row: TrackedItem, visible: VisiblePart | None = None, lead: Line = ()) -> Block:
    """A result or user message as a call saw it. Opening it shows the part that the model did not see."""
    text, indexes = row.text, scene.thread.indexes
    visible = visible or scene.visibility.at(row, scene.position)
    again = [indexes[position] for position in scene.visibility.repeats(row)]
    head = [*lead, Span(row.label, "tool" if row.kind == "result" else "good")]
    head += [Span(f"  ↺ again at {call_numbers(again, 3)}", "bad")] if again else []
    is_quoted = visible.quoted and visible.state == "whole" and not lead
    head += [GAP, Span("quoted  " if is_quoted else "", "dim"), _fate(row, visible)]
    brief: list[Line] = []
    if cut := row.cut:
        brief.append([Span(f"    ✂ {cut.words}", "warn")])
    if visible.state == "whole":
        return Block(head, brief, lambda: [Passage(text, "", "    ")], subject=row)
    unseen = f"{counted(len(text) - visible.shown, 'character')} that the model did not see"
    if visible.state == "cut":
        brief.append([Span(f"    {one_line(text[: min(visible.head, 800)], scene.width)}", "dim")])
        brief.append([Span(f"    ░ {unseen} (enter shows them)", "dim")])

    def full() -> list[Passage]:
        end = len(text) - visible.tail
        seen, tail = ([Passage(part, "", "    ")] if part else [] for part in (text[: visible.head], text[end:]))
        rule = Passage(f"{unseen} at call {scene.state.call + 1}:", "bold warn", _UNSEEN)
        return [*seen, rule, Passage(text[visible.head : end], "warn", _UNSEEN), *tail]

    return Block(head, brief, full, opens_at=1 if visible.head else 0, subject=row)
