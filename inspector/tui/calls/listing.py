"""The list of a thread's calls."""

from bisect import bisect_left

from inspector.reports.wording import input_size, reply_gist, reread_mark
from inspector.text import one_line
from inspector.tui.state import State
from inspector.tui.widgets.page import Block, Page
from inspector.tui.widgets.spans import GAP, Line, Span, bar, clipped, width_of
from sessions.analysis.inspection import Inspection
from sessions.metering.figures import Figures
from sessions.model import Thread
from sessions.simulation import Simulation
from sessions.words import counted, dollars

WATCH_MARKS = {"seen": ("●", "good"), "cut": ("◐", "warn"), "gone": ("○", "bad"), "not yet": ("·", "faint")}


def call_list(state: State, thread: Thread, width: int) -> Page:
    run, snapshot = state.inspection, state.snapshot
    digits = max(2, len(str(thread.indexes[-1] + 1)))
    watch_width = max(5, 2 * len(snapshot.watches)) if snapshot.watches else 0
    spare = max(0, width - digits - watch_width - 30)
    bar_width, cost_width = min(40, spare * 2 // 5), min(8, spare // 10)
    gap = " " * (bar_width > 15)
    key = [Span("█", "accent"), Span(f"{gap}fresh ", "dim"), Span("▒", "cached"), Span(f"{gap}cached", "dim")]
    key = key if width_of(key) <= bar_width else []
    header = [
        Span(f"{'#':>{digits}}  msgs    input ", "dim"),
        *key,
        Span(f"{' ' * (bar_width - width_of(key))}{'cost':>9} {' ' * cost_width} next", "dim"),
        GAP,
        Span("watch" * bool(watch_width), "dim"),
    ]

    def block(position: int) -> Block:
        index, call = thread.indexes[position], thread.calls[position]
        line = [Span(f"{index + 1:>{digits}} ", "bold"), Span(f"{'?' if call.view_missing else len(call.view):>5} ")]
        if not run:
            size = f"{call.usage.input_tokens:,}" if call.usage and call.usage.input_tokens else "…"
            asked = ", ".join(asked.name for asked in call.tool_calls[:4])
            return Block([*line, Span(f"{size:>8}{'…':>{bar_width + 10}}  {' ' * cost_width}"), Span(asked, "dim")])
        figures = run.figures[index]
        line += [
            Span(f"{input_size(figures):>8} "),
            *_token_bar(figures, snapshot.largest, bar_width),
            Span(f"{dollars(figures.cost_usd, figures.cost_is_floor):>9} ", "dim" if figures.cost_usd is None else ""),
            bar((figures.cost_usd or 0) / (snapshot.dearest or 1), cost_width, "good"),
        ]
        line += [*_next(run, index, width - width_of(line) - 2 * len(snapshot.watches) - 1), GAP]
        marks = (WATCH_MARKS[run.watch(phrase)[index]] for phrase in snapshot.watches)
        line += [Span(f" {mark}", ink) for mark, ink in marks]
        return Block(line, above=[_compaction(run, index, width)] if run.view_count(index).compaction else ())

    start = bisect_left(thread.indexes, state.call)
    return Page(len(thread.calls), block, [header], start, _legend(state, width))


def _token_bar(figures: Figures, largest: int, width: int) -> list[Span]:
    scale = width / (largest or 1)
    cells, eighths = divmod(max(figures.input_tokens > 0, round(figures.input_tokens * scale * 8)), 8)
    cached = min(cells, round(figures.cache_read_tokens * scale))
    fresh = "█" * (cells - cached) + " ▏▎▍▌▋▊▉"[eighths].strip()
    return [Span("▒" * cached, "cached"), Span(fresh.ljust(width - cached), "accent")]


def _next(run: Inspection, index: int, room: int) -> list[Span]:
    """What the reply asked for. The text gives way to its mark."""
    text, mark = reply_gist(run, index, 120), reread_mark(run, index)
    ink = "bad" if run.session.calls[index].error else "tool" if run.asked(index) else ""
    needless = isinstance(run, Simulation) and index in run.needless
    asked = clipped([Span(f" {text}", "dim" if needless else ink)], room - len(mark))
    return [*asked, Span(mark, "bold bad")]


def _compaction(run: Inspection, index: int, width: int) -> Line:
    counts = run.view_count(index)
    losses = [
        f"{counted(number, 'result')} {fate}" for number, fate in ((counts.cut, "cut"), (counts.gone, "gone")) if number
    ]
    words = [", ".join(losses), one_line(run.session.calls[index].compaction)]
    label = Span(f"── {' · '.join(['compaction', *filter(None, words)])} ", "made")
    return [label, Span("─" * (width - width_of([label])), "made")]


def _legend(state: State, width: int) -> str:
    run, notes = state.inspection, []
    if state.snapshot.watches:
        notes.append("● seen ◐ cut ○ gone")
    if run and run.rereads:
        notes.append("↺ re-read")
    if run:
        notes.append(
            f"input as {run.label('reported')}" if run.totals.source == "reported" else "= counted ~ estimated"
        )
    while len(legend := " · ".join(notes)) > width - 4 and notes:
        del notes[0]
    return legend
