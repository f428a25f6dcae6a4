"""Two runs side by side, call by call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from inspector.reports.wording import input_size, next_step
from inspector.tui.controller import Controller
from inspector.tui.dialogs.picker import Picker
from inspector.tui.dialogs.sheets import Menu, Sheet
from inspector.tui.widgets.hints import Hint
from inspector.tui.widgets.page import Block, Page, prose
from inspector.tui.widgets.spans import Line, Span, bar, fit
from sessions.analysis.inspection import Inspection
from sessions.diagnosis.compare import Comparison, compare
from sessions.errors import InputError


class Comparer(Sheet):
    heading, columns = "Compare", 140

    def __init__(
        self, controller: Controller, a: Inspection, b: Callable[[], Inspection], names: tuple[str, str]
    ) -> None:
        super().__init__()
        self._controller, self._a, self._make_b, self._names = controller, a, b, names
        self._result: tuple[Inspection, Comparison] | str = "Comparing…"

    def on_mount(self) -> None:
        self.background.run(self._compare, self._found)

    def _compare(self) -> tuple[Inspection, Comparison] | str:
        try:
            return (b := self._make_b()), compare(self._a, b, self._controller.state.watches)
        except InputError as error:
            return str(error)

    def _found(self, result: tuple[Inspection, Comparison] | str) -> None:
        self._result = result
        self.redraw("found")

    def hints(self) -> Sequence[Hint]:
        return [("↑↓", "move", None), ("enter", "go to the call in A", None)]

    def page(self, width: int) -> Page:
        if isinstance(self._result, str):
            return Page.saying(self._result)
        (b, comparison), half = self._result, (width - 2) // 2
        column = min(36, (width - 26) // 2)
        peak = max(1, comparison.a.totals.peak_input_tokens, comparison.b.totals.peak_input_tokens)

        def figures(label: str, x: str, y: str, change: str, ink: str = "") -> Line:
            cells = (span for text in (x, y) for span in (*fit([Span(text, ink)], column - 1), Span(" ")))
            return [*fit([Span(label, "dim")], 16), *cells, Span(f" {change}", "bold")]

        def call(run: Inspection, index: int | None) -> Line:
            if index is None:
                return fit([], half)
            own = run.figures[index]
            size = [
                Span(f"{index + 1:>4} ", "bold"),
                Span(f"{input_size(own):>8} "),
                bar(own.input_tokens / peak, half // 5, "accent"),
            ]
            return fit([*size, Span(f" {next_step(run, index)}", "tool")], half)

        top = [prose(comparison.difference), *(Block(figures(*line)) for line in comparison.lines)]
        top[1].above = [[], figures("", f"A: {self._names[0]}", f"B: {self._names[1]}", "", "bold")]
        if self._a.simulated or b.simulated:
            top.append(
                prose("A simulation holds the model's actions fixed. Both are priced with the best-case cache.", "dim")
            )

        def block(index: int) -> Block:
            if index < len(top):
                return top[index]
            x, y = comparison.pairs[n := index - len(top)]
            above: list[Line] = [] if n else [[], [Span(f"{'   A    input':<{half + 2}}   B    input", "dim")]]
            if n == comparison.parted:
                above.append([Span("── they part here ".ljust(width, "─"), "made")])
            return Block(
                [*call(self._a, x), Span("│ ", "faint"), *call(b, y)], above=above, action=partial(self._go, x)
            )

        return Page(len(top) + len(comparison.pairs), block)

    def _go(self, call: int | None) -> None:
        if call is not None and (run := self._controller.state.inspection) and call < len(run.session.calls):
            self.action_close()
            self._controller.change(call=call)


def offer_comparison(controller: Controller, run: Inspection) -> None:
    push, pricing = controller.push, controller.trace.pricing
    name = Path(controller.trace.path).name + (", simulated" if run.simulated else "")

    def with_trace(path: str) -> None:
        push(Comparer(controller, run, partial(controller.trace.reading.load, path), (name, Path(path).name)))

    picker = Picker("Compare with", with_trace, pricing, without=controller.trace.path)
    if simulation := controller.state.snapshot.simulation:
        comparer = Comparer(controller, run.recorded, lambda: simulation, ("recorded", "simulated"))
        choices = [([Span("The recording with the simulation")], partial(push, comparer))]
        push(Menu("Compare", [*choices, ([Span("This view with another trace…")], partial(push, picker))]))
    else:
        push(picker)
