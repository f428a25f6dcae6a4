"""The list of a thread's calls, with the user's turns, the pauses and the subagents between them."""

from collections.abc import Iterator
from functools import partial

from inspector.reports.wording import marked_size
from inspector.text import one_line, printable
from inspector.tui.calls.columns import Columns
from inspector.tui.calls.marks import MARKS, SOURCES_LEGEND, WATCH_MARKS, marked_calls
from inspector.tui.state import Change, State
from inspector.tui.widgets.page import Block, Page, Section
from inspector.tui.widgets.spans import GAP, Line, Span, bar, clipped, width_of
from inspector.tui.workers.timeline import Timeline
from sessions.analysis.inspection import Inspection
from sessions.analysis.turns import Branch, Turn
from sessions.diagnosis.descriptions import action, reread_mark
from sessions.metering.figures import Figures
from sessions.model import Thread
from sessions.simulation import Simulation
from sessions.words import counted, dollars, duration

_PURPOSES = {"summary": "summary call", "side": "side call"}


class CallListing:
    def __init__(self, state: State, run: Inspection, columns: Columns, change: Change) -> None:
        self._state, self._run, self._timeline = state, run, run.kept(Timeline)
        self._columns, self._change = columns, change
        self._findings = {finding.evidence.call: MARKS[finding.severity] for finding in reversed(state.findings)}

    def page(self, thread: Thread) -> Page:
        rows = Section(self._timeline.rows[thread.name], self._block)
        return Page(rows, header=[self._columns.header()], legend=_legend(self._state, self._run, self._columns.width))

    def _block(self, row: int | Branch) -> Block:
        return self._branch(row) if isinstance(row, Branch) else self._call(row)

    def _call(self, index: int) -> Block:
        run, columns, snapshot = self._run, self._columns, self._state.snapshot
        call, figures = run.session.calls[index], run.figures[index]
        line = [
            *columns.lead(index, call),
            Span(f"{marked_size(run.input_tokens(index), figures.source):>8} "),
            *_token_bar(figures, snapshot.largest, columns.bar),
            *self._cost(figures.cost_usd, figures.cost_is_floor),
            *self._marks(index),
        ]
        line += [*_next(run, index, columns.width - width_of(line) - 2 * columns.watches - 1), GAP]
        marks = (WATCH_MARKS[run.watch(phrase)[index]] for phrase in snapshot.watches)
        line += [Span(f" {mark}", ink) for mark, ink in marks]
        return Block(line, above=list(self._above(index)), subject=index)

    def _branch(self, branch: Branch) -> Block:
        run, columns = self._run, self._columns
        first = run.session.calls[branch.indexes[0]]
        calls = counted(len(branch.indexes), _PURPOSES.get(first.purpose, "call"))
        marks = (mark for call, mark in self._findings.items() if self._timeline.parents.get(call) is branch)
        task = self._timeline.turns[branch.thread][0].prompt if first.purpose == "step" else ""
        line = [
            Span(f"{'└':>{columns.digits}} ", "made"),
            Span(f"▸ {calls}".ljust(columns.bar + 15), "made"),
            *self._cost(branch.cost_usd, branch.cost_is_floor),
            next(marks, Span(" ")),
            Span(f"  {one_line(branch.thread, 40)}", "bold made"),
            Span(f"  {one_line(task, columns.width)}", "dim"),
        ]
        return Block(line, action=partial(self._change, call=branch.indexes[0]), subject=branch.after)

    def _cost(self, usd: float | None, is_floor: bool) -> Line:
        if not self._columns.cost:
            return [Span(" ")]
        return [
            Span(f"{dollars(usd, is_floor):>9} ", "dim" if usd is None else ""),
            bar((usd or 0) / (self._state.snapshot.dearest or 1), self._columns.cost_bar, "good"),
        ]

    def _marks(self, index: int) -> Iterator[Span]:
        call = self._run.session.calls[index]
        yield self._findings.get(index, Span(" "))
        yield MARKS["cache miss"] if index in self._timeline.cache_misses else Span(" ")
        if call.replayed:
            yield Span(" ⟲", "made")

    def _above(self, index: int) -> Iterator[Line]:
        seconds = self._timeline.pauses.get(index)
        pause = f"{duration(seconds, short=True)} later" if seconds else ""
        turn = self._timeline.turn_starts.get(index)
        if turn and turn.prompt:
            yield self._turn(turn, pause)
        elif pause:
            yield self._rule(f"┄┄ {pause} ", "┄", "dim")
        if self._run.view_count(index).compaction:
            yield self._rule(f"── {_compaction(self._run, index)} ", "─", "made")

    def _rule(self, label: str, stroke: str, ink: str) -> Line:
        return [Span(label, ink), Span(stroke * (self._columns.width - width_of([Span(label)])), ink)]

    def _turn(self, turn: Turn, pause: str) -> Line:
        turns = self._timeline.costly_turns[self._run.session.calls[turn.indexes[0]].thread]
        line = [
            Span(f"turn {turn.number} " if len(turns) > 1 else "task ", "bold good"),
            Span(f"{pause} " if pause else "", "dim"),
            Span(f"› {one_line(turn.prompt, self._columns.width)}", "good"),
            GAP,
        ]
        if len(turns) > 2 and turn is turns[0]:
            line.append(Span("costliest ", "bold warn"))
        if len(turns) > 1 and (len(turn.indexes) > 1 or turn.branches):
            cost = "" if turn.cost_usd is None else f" {dollars(turn.cost_usd, turn.cost_is_floor)}"
            line.append(Span(counted(len(turn.indexes), "call") + cost, "dim"))
        return line


def _token_bar(figures: Figures, largest: int, width: int) -> list[Span]:
    scale = width / (largest or 1)
    least = 1 if figures.input_tokens else 0
    cells, eighths = divmod(max(least, round(figures.input_tokens * scale * 8)), 8)
    if figures.cache_read_tokens > 0.95 * figures.input_tokens:
        return [Span(("▒" * max(1, round(figures.input_tokens * scale)))[:width].ljust(width), "cached")]
    cached = min(cells, round(figures.cache_read_tokens * scale))
    fresh = "█" * (cells - cached) + " ▏▎▍▌▋▊▉"[eighths].strip()
    return [Span("▒" * cached, "cached"), Span(fresh.ljust(width - cached), "accent")]


def _next(run: Inspection, index: int, room: int) -> list[Span]:
    """What the reply asked for, or else how it opens. The text gives way to its mark."""
    call, mark = run.session.calls[index], reread_mark(run, index)
    text, ink = printable(action(run, index, 120)), ""
    is_needless = isinstance(run, Simulation) and index in run.needless
    if call.error:
        ink = "bad"
    elif run.asked(index):
        ink = "dim" if is_needless else "tool"
    elif call.purpose != "step":
        ink = "made"
    elif text.startswith("answer: "):
        text = f"“{text.removeprefix('answer: ')}”"
    return [*clipped([Span(f" {text}", ink)], room - len(mark)), Span(mark, "bold good" if is_needless else "bold bad")]


def _compaction(run: Inspection, index: int) -> str:
    counts = run.view_count(index)
    fates = {"cut": counts.cut, "gone": counts.gone}
    losses = ", ".join(f"{counted(number, 'result')} {fate}" for fate, number in fates.items() if number)
    return " · ".join(filter(None, ["◆ compaction", losses, one_line(run.session.calls[index].compaction)]))


def _legend(state: State, run: Inspection, width: int) -> str:
    """The marks that this run has, in the strip too. The last ones give way."""
    notes = [f"{MARKS[name].text} {name}" for name, calls in marked_calls(state).items() if calls]
    if run.rereads:
        notes.append("↺ re-read")
    if state.snapshot.watches:
        notes.append("● seen ◐ cut ○ gone")
    if run.session.calls[0].replayed:
        notes.append("⟲ recorded reply")
    if run.totals.source != "reported":
        notes.append(SOURCES_LEGEND)
    while len(" · ".join(notes)) > width - 4 and notes:
        notes.pop()
    return " · ".join(notes)
