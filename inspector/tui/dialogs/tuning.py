"""The tuner: candidate settings by cost and facts kept."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from inspector.tui.controller import Controller
from inspector.tui.dialogs.rerun import offer_rerun
from inspector.tui.dialogs.sheets import Sheet
from inspector.tui.widgets.hints import Hint
from inspector.tui.widgets.page import Block, Page, Passage, heading, prose
from inspector.tui.widgets.spans import Line, Span, bar
from sessions.analysis.inspection import Inspection
from sessions.diagnosis.tuning import METHOD, Candidate, Tuning, Wishes, tune
from sessions.errors import InputError
from sessions.words import dollars

_METHOD = f"{METHOD} Watched phrases count as facts here."


class _ClosedError(Exception):
    """Ends a search that nobody is waiting for."""


class Tuner(Sheet):
    heading, columns = "Tune", 140

    def __init__(self, controller: Controller, run: Inspection) -> None:
        super().__init__()
        self._controller, self._run = controller, run
        self._share = 0.0
        self._result: Tuning | str | None = None

    def on_mount(self) -> None:
        self.background.run(self._search, self._found)

    def on_unmount(self) -> None:
        self.background.cancel()

    def _search(self) -> Tuning | str:
        try:
            return tune([self._run], Wishes(self._controller.state.watches), self._progress)
        except (InputError, _ClosedError) as error:
            return str(error)

    def _progress(self, done: int, total: int) -> None:
        self._share = done / total
        if not self.call_later(self.redraw):
            raise _ClosedError

    def _found(self, result: Tuning | str) -> None:
        self._result = result
        self.redraw("found")

    def hints(self) -> Sequence[Hint]:
        if not isinstance(self._result, Tuning):
            return []
        apply: Hint = ("enter", "apply in the panel", self.outline.action_choose)
        return [
            ("↑↓", "choose", None),
            apply,
            ("R", "rerun the script", self._rerun),
            ("y", "copy the code", self._copy),
        ]

    def page(self, width: int) -> Page:
        tuning = self._result
        if tuning is None:
            progress = [
                Span("Simulating candidates  "),
                bar(self._share, 30, "accent"),
                Span(f" {self._share:.0%}"),
            ]
            return Page.of([Block(progress, above=[[]])])
        if isinstance(tuning, str):
            return Page.saying(tuning)
        shown = tuning.listed
        room, dearest = max(4, (width - 90) // 5), max(candidate.expense for candidate in shown) or 1
        titles = [Span(f"{'':9}{'cost':>9} {'':{room}}{'facts':>9} {'':{room}}{'peak':>9}  settings", "dim")]

        def block(candidate: Candidate) -> Block:
            label = "best" if candidate is tuning.best else "recorded" if candidate is tuning.recorded else ""
            ink = "good" if candidate.ok else "warn"
            line: Line = [
                Span(f"{label:<9}", "bold good" if label == "best" else "bold"),
                Span(f"{dollars(candidate.cost_usd):>9} "),
                bar(candidate.expense / dearest, room, "accent"),
                Span(f"{f'{candidate.kept:,}/{candidate.needed:,}':>9} ", ink),
                bar(candidate.kept / (candidate.needed or 1), room, ink),
                Span(f"{'!' * (not candidate.fits)}{candidate.peak:,}".rjust(9), "" if candidate.fits else "bad"),
            ]
            flags = " ".join(candidate.flags).removeprefix("--policy ")
            brief = [Passage(f"└ {flags}", "dim", " " * 11)] if len(flags) > width - 40 - 2 * room else []
            return Block(
                [*line, Span(f"  {flags}" * (not brief))],
                brief,
                action=partial(self._apply, candidate),
                subject=candidate,
            )

        blocks = [prose(tuning.advice), *map(block, shown)]
        blocks[1].above = [[], titles]
        blocks.append(prose(_METHOD + " ! is too near the window." * (not all(c.fits for c in shown)), "dim", [[]]))
        texts = {"As code": tuning.code(tuning.best), "To check it": tuning.check}
        code = [Block(brief=[Passage(text, "tool")], above=heading(name, "")) for name, text in texts.items() if text]
        return Page.of(blocks + code, start=1)

    def _chosen(self) -> Candidate:
        assert isinstance(self._result, Tuning)
        return self.outline.block.subject or self._result.best

    def _apply(self, candidate: Candidate) -> None:
        self.action_close()
        self._controller.adjust(candidate.settings.fields())

    def _rerun(self) -> None:
        self._apply(self._chosen())
        offer_rerun(self._controller)

    def _copy(self) -> None:
        block = self.outline.block
        assert isinstance(self._result, Tuning)
        chosen = self._chosen()
        code = (self._result.code(chosen) or " ".join(chosen.flags)) if block.subject else block.passages[0].text
        self.app.copy_to_clipboard(code)
        self.notify(f"Copied {code}", markup=False)
