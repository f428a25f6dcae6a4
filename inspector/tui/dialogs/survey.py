"""The findings and spend of many runs, added up by cause."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stderr
from functools import partial
from multiprocessing import resource_tracker
from pathlib import Path

from inspector.reports.survey import OVERLAP, headline, share
from inspector.text import short_path
from inspector.tui.calls.marks import MARKS
from inspector.tui.dialogs.sheets import Progress, Report
from inspector.tui.widgets.hints import Hint
from inspector.tui.widgets.page import Block, Page, Passage, heading, prose
from inspector.tui.widgets.spans import GAP, Span
from sessions.analysis.reading import Reading
from sessions.diagnosis.survey import CauseTotal, Survey, survey, survey_data
from sessions.words import counted, dollars

_RUNS_NAMED = 3
_COSTLIEST_RUNS = 5


class Surveyor(Report[Survey]):
    heading, columns, task_name = "All runs", 130, "Reading the runs"

    def __init__(self, folder: str, reading: Reading, open_at: Callable[[str, int | None], object]) -> None:
        """With no folder, it covers the usual ones. `open_at` opens a trace at a call."""
        super().__init__()
        self._folder, self._reading, self._open_at = folder, reading, open_at
        if sys.platform != "win32":
            with redirect_stderr(sys.__stderr__):  # the tracker inherits it, and Textual's has no descriptor
                resource_tracker.ensure_running()

    def work_out(self, progress: Progress) -> Survey:
        return survey([self._folder] if self._folder else [], self._reading, progress)

    def hints(self) -> Sequence[Hint]:
        return [("↑↓", "move", None), ("enter", "open the run there", None)] if self.result else []

    def page_of(self, result: Survey, width: int) -> Page:
        if not result.runs:
            return Page.saying("There are no runs to add up.")
        blocks = [prose(headline(survey_data(result)["totals"]), "bold")]
        blocks.append(prose(OVERLAP if result.causes else "Nothing wrong or wasteful was found.", "dim"))
        for cause in result.causes:
            blocks += self._cause(cause, result)
        costliest = sorted(result.runs, key=lambda run: (run.cost_usd or 0, run.input_tokens), reverse=True)
        for number, run in enumerate(costliest[:_COSTLIEST_RUNS]):
            figures = f"{counted(run.calls, 'call')}{dollars(run.cost_usd, run.cost_is_floor):>11}"
            blocks.append(self._run(run.path, None, figures))
            blocks[-1].above = () if number else heading("Costliest runs")
        blocks += [prose(remark, "warn", [[]]) for remark in (*result.warnings, *result.remarks)]
        return Page.of(blocks)

    def _cause(self, cause: CauseTotal, result: Survey) -> Iterator[Block]:
        mark, waste = MARKS[cause.severity], ""
        if cause.cost_usd:
            waste = f"{dollars(cause.cost_usd)}, {share(cause.cost_usd, result.cost_usd)} of the cost"
        elif cause.tokens:
            waste = counted(cause.tokens, "token")
        head = [Span(f"{mark.text} ", mark.ink), Span(cause.heading, "bold")]
        head += [Span(f"  in {counted(len(cause.runs), 'run')}", "dim"), GAP, Span(waste, "warn")]
        worst = partial(self._open, cause.runs[0].path, cause.runs[0].call)
        yield Block(head, [Passage(f"Fix: {cause.fix}", "good")] if cause.fix else [], action=worst, above=[[]])
        for run in cause.runs[:_RUNS_NAMED]:
            cost = dollars(run.cost_usd) if run.cost_usd else ""
            yield self._run(run.path, run.call, f"call {run.call + 1}{cost:>11}")

    def _run(self, path: Path, call: int | None, figures: str) -> Block:
        line = [Span(f"  {short_path(str(path))}", "accent"), GAP, Span(figures, "dim")]
        return Block(line, action=partial(self._open, path, call))

    def _open(self, path: Path, call: int | None) -> None:
        self.action_close()
        self._open_at(str(path), call)
