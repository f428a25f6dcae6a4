"""Two runs side by side, call by call."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from inspector.reports.wording import marked_size, trace_name
from inspector.tui.controller import Controller
from inspector.tui.dialogs.picker import Picker
from inspector.tui.dialogs.sheets import Menu, Progress, Report, choice
from inspector.tui.widgets.hints import Hint
from inspector.tui.widgets.page import Block, Page, Section, prose
from inspector.tui.widgets.spans import Line, Span, bar, fit
from inspector.tui.workers.analyst import Trace
from sessions.analysis.inspection import Inspection
from sessions.diagnosis.compare import Comparison, compare
from sessions.diagnosis.descriptions import action, reread_mark


class Side(NamedTuple):
    name: str
    run: Inspection | str
    """A run, or the path of a trace to read."""


class _Compared(NamedTuple):
    runs: tuple[Inspection, Inspection]
    comparison: Comparison


class Comparer(Report[_Compared]):
    heading, columns, task_name = "Compare", 140, "Comparing"

    def __init__(self, controller: Controller, a: Side, b: Side) -> None:
        super().__init__()
        self._controller, self._sides = controller, (a, b)
        self._open_side = 1 if isinstance(a.run, str) else 0
        """The side whose calls the inspector can go to."""

    def work_out(self, progress: Progress) -> _Compared:
        reading = self._controller.trace.reading
        a, b = (reading.load(run, progress) if isinstance(run, str) else run for _, run in self._sides)
        return _Compared((a, b), compare(a, b, self._controller.state.watches))

    def hints(self) -> Sequence[Hint]:
        return [("↑↓", "move", None), ("enter", f"go to the call in {'AB'[self._open_side]}", None)]

    def page_of(self, result: _Compared, width: int) -> Page:
        (a, b), comparison = result
        half = (width - 2) // 2
        peak = max(1, a.totals.peak_input_tokens, b.totals.peak_input_tokens)

        def block(number: int) -> Block:
            pair = comparison.pairs[number]
            above = [[Span("── they part here ".ljust(width, "─"), "made")]] if number == comparison.parted else []
            line = [*_call(a, pair[0], peak, half), Span("│ ", "faint"), *_call(b, pair[1], peak, half)]
            call = pair[self._open_side]
            go = None if call is None else partial(self._controller.change, call=call)
            return Block(line, above=above, action=go)

        columns = [Span(f"{'   A    input':<{half + 2}}   B    input", "dim")]
        return Page(self._totals(result, width), Section(range(len(comparison.pairs)), block, columns))

    def _totals(self, result: _Compared, width: int) -> list[Block]:
        column = min(36, (width - 26) // 2)

        def figures(label: str, first: str, second: str, change: str, ink: str = "") -> Line:
            cells = (span for text in (first, second) for span in (*fit([Span(text, ink)], column - 1), Span(" ")))
            return [*fit([Span(label, "dim")], 16), *cells, Span(f" {change}", "bold")]

        blocks = [prose(result.comparison.difference), *(Block(figures(*line)) for line in result.comparison.lines)]
        blocks[1].above = [[], figures("", f"A: {self._sides[0].name}", f"B: {self._sides[1].name}", "", "bold")]
        if any(run.simulated for run in result.runs):
            note = "A simulation holds the model's actions fixed. Both are priced with the best-case cache."
            blocks.append(prose(note, "dim"))
        return [*_about_replies(result.runs[1]), *blocks]


def _about_replies(rerun: Inspection) -> list[Block]:
    """Why a rerun on recorded replies stopped, or else that its ending proves nothing."""
    session = rerun.session
    if session.script.replies and session.warnings:
        return [prose(f"B: {warning}", "bold bad") for warning in session.warnings]
    if session.calls and all(call.replayed for call in session.calls) and rerun.answer is None:
        return [prose("B got A's replies, so it had to end as A did. R can hand over to the model.", "made")]
    return []


def _call(run: Inspection, index: int | None, peak: int, width: int) -> Line:
    if index is None:
        return fit([], width)
    figures = run.figures[index]
    line = [
        Span(f"{index + 1:>4} ", "bold"),
        Span(f"{marked_size(run.input_tokens(index), figures.source):>8} "),
        bar(figures.input_tokens / peak, width // 5, "accent"),
        Span(f" {action(run, index, 48)}{reread_mark(run, index)}", "tool"),
    ]
    return fit(line, width)


def compare_with_earlier(controller: Controller) -> None:
    """Show a rerun beside the run that it repeats."""
    if (run := controller.state.snapshot.recorded) and (earlier := controller.earlier_trace):
        controller.push(Comparer(controller, Side("before", earlier), Side("the rerun", run)))


def offer_comparison(controller: Controller, run: Inspection) -> None:
    name = trace_name(controller.trace.path) + (", simulated" if run.simulated else "")

    def show(a: Side, b: Side) -> None:
        controller.push(Comparer(controller, a, b))

    def show_beside(other: Trace) -> None:
        show(Side(name, run), Side(trace_name(other.path), other.path))

    def pick() -> None:
        controller.push(Picker("Compare with", show_beside, controller.trace, without=controller.trace.path))

    choices = []
    if simulation := controller.state.snapshot.simulation:
        both = partial(show, Side("recorded", run.recorded), Side("simulated", simulation))
        choices.append(choice("The recording with the simulation", both))
    if controller.earlier_trace:
        choices.append(choice("This rerun with the run before it", partial(compare_with_earlier, controller)))
    if choices:
        controller.push(Menu("Compare", choices, [choice("This view with another trace…", pick)]))
    else:
        pick()
