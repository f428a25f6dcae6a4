"""The findings and spend of many runs, added up by cause."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stderr
from functools import partial
from multiprocessing import resource_tracker

from inspector.reports.survey import OVERLAP, headline, share
from inspector.text import short_path
from inspector.tui.calls.marks import MARKS
from inspector.tui.dialogs.sheets import Progress, Report
from inspector.tui.widgets.hints import Hint
from inspector.tui.widgets.page import Block, Page, Passage, Section, heading, prose
from inspector.tui.widgets.spans import GAP, Span
from sessions.analysis.reading import Reading
from sessions.api import Data
from sessions.diagnosis.survey import survey_data
from sessions.words import counted, dollars, first_warning

_RUNS_NAMED = 3
_COSTLIEST_RUNS = 5


class Surveyor(Report[Data]):
    heading, columns, task_name = "All runs", 130, "Reading the runs"

    def __init__(self, folder: str, reading: Reading, open_at: Callable[[str, int | None], object]) -> None:
        """With no folder, it covers the usual ones. `open_at` opens a trace at a call."""
        super().__init__()
        self._folder, self._reading, self._open_at = folder, reading, open_at
        if sys.platform != "win32":
            with redirect_stderr(sys.__stderr__):  # the tracker inherits it, and Textual's has no descriptor
                resource_tracker.ensure_running()

    def work_out(self, progress: Progress) -> Data:
        return survey_data([self._folder] if self._folder else [], self._reading, progress, keep_secrets=False)

    def hints(self) -> Sequence[Hint]:
        return [("↑↓", "move", None), ("enter", "open the run there", None)] if self.result else []

    def page_of(self, result: Data, width: int) -> Page:
        runs = result["runs"]
        if not runs:
            return Page.saying("There are no runs to add up.")
        blocks = [prose(headline(result["totals"]), "bold")]
        blocks.append(prose(OVERLAP if result["causes"] else "Nothing wrong or wasteful was found.", "dim"))
        for cause in result["causes"]:
            blocks += self._cause(cause, result["totals"]["cost_usd"])
        costliest = sorted(runs, key=lambda run: (run["cost_usd"] or 0, run["input_tokens"]), reverse=True)
        faults = [f"{run['path']}: {first_warning(run['warnings'])}" for run in runs if run["warnings"]]
        remarks = [prose(remark, "warn", [[]]) for remark in (*faults, *result["warnings"])]
        return Page(blocks, Section(costliest[:_COSTLIEST_RUNS], self._costly, heading("Costliest runs")), remarks)

    def _costly(self, run: Data) -> Block:
        figures = f"{counted(run['calls'], 'call')}{dollars(run['cost_usd'], run['cost_is_floor']):>11}"
        return self._run(run["path"], None, figures)

    def _cause(self, cause: Data, spent: float | None) -> Iterator[Block]:
        mark, runs, waste = MARKS[cause["severity"]], cause["runs"], ""
        if cause["cost_usd"]:
            waste = f"{dollars(cause['cost_usd'])}, {share(cause['cost_usd'], spent)} of the cost"
        elif cause["tokens"]:
            waste = counted(cause["tokens"], "token")
        head = [Span(f"{mark.text} ", mark.ink), Span(cause["heading"], "bold")]
        head += [Span(f"  in {counted(len(runs), 'run')}", "dim"), GAP, Span(waste, "warn")]
        worst = partial(self._open_at, runs[0]["path"], runs[0]["call"] - 1)
        yield Block(head, [Passage(f"Fix: {cause['fix']}", "good")] if cause["fix"] else [], action=worst, above=[[]])
        for run in runs[:_RUNS_NAMED]:
            cost = dollars(run["cost_usd"]) if run["cost_usd"] else ""
            minor = "minor there  " if run["minor"] else ""
            yield self._run(run["path"], run["call"] - 1, f"{minor}call {run['call']}{cost:>11}")

    def _run(self, path: str, call: int | None, figures: str) -> Block:
        line = [Span(f"  {short_path(path)}", "accent"), GAP, Span(figures, "dim")]
        return Block(line, action=partial(self._open_at, path, call))
