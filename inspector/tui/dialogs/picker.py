"""Choose a trace: a recent run, one in any folder, or a sample."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import sample_runs
from inspector.text import one_line
from inspector.tui.controller import Controller
from inspector.tui.dialogs.sheets import Question, Sheet
from inspector.tui.widgets.hints import Hint
from inspector.tui.widgets.page import Block, Page, Passage, Section, heading
from inspector.tui.widgets.spans import GAP, Span
from inspector.tui.workers.analyst import Trace
from sessions.errors import InputError, TraceError
from sessions.words import counted, dollars

if TYPE_CHECKING:
    from sessions.analysis.overview import Overview, Overviews
    from sessions.formats.loading.listing import Found

RECENT = 8
"""How many runs stand above the samples until all are asked for."""
_ID = re.compile(r"[0-9a-f]{12}")
_NAME_END, _MARGINS = 12, 8
"""A file's name is cut at its start, since those of one agent differ only at their ends."""
_NO_RUNS = "None yet. Record one with `ctxinspect demo` or `ctxinspect run SCRIPT`."


class Picker(Sheet):
    columns = 130

    def __init__(
        self,
        heading: str,
        choose: Callable[[Trace], object],
        like: Trace,
        folder: str = "",
        home: bool = False,
        without: str = "",
    ) -> None:
        """The chosen trace is read with the prices and the harness of `like`. `without` is not offered.

        As the app's `home`, the picker stays open beneath the trace, and leaving it quits.
        """
        super().__init__()
        self.heading, self._choose, self._like, self._folder, self.is_home = heading, choose, like, folder, home
        self._runs: list[Found] | None = None
        self._going: list[Path] = []
        self._all, self._without = bool(folder), Path(without).resolve()
        self._overviews: Overviews = {}
        self.outline.before_action = lambda: None  # the line for the older runs leaves the picker open

    def on_mount(self) -> None:
        self._list()

    def on_screen_resume(self) -> None:
        self.moved()

    def _list(self) -> None:
        def find() -> list[Found]:
            """The runs that are still going come first, from whichever folder."""
            from sessions.formats.loading.listing import Found, find_runs
            from sessions.recording.running import running_traces

            listed = {run.path.resolve(): run for run in find_runs([self._folder] if self._folder else []).runs}
            self._going = [path for path in running_traces() if path in listed or not self._folder]
            going = {path: Found(path, time.time()) for path in self._going}
            ended = {path: run for path, run in listed.items() if path not in going}
            return [run for path, run in (going | ended).items() if path != self._without]

        def found(runs: list[Found]) -> None:
            """A call may be counted only in a file of this list, so totals that leaned on another list are dropped."""
            paths = {run.path for run in runs} | {sample.path for sample in sample_runs.TRACES.values()}
            self._runs = runs
            known = self._overviews
            self._keep({path: each for path, each in known.items() if path in paths and not _has_copies(each)})
            self.redraw(("listed", self._folder))
            self.moved()

        self.background.run(find, found)

    def moved(self) -> None:
        """Work out totals one file at a time, from the cursor outward, and only for those near it."""
        lines, here = self.outline.lines, self.outline.cursor.block
        near = sorted(range(max(0, here - 30), min(lines.page.size, here + 30)), key=lambda index: abs(index - here))
        if self._runs is None or not self.is_current or self.background.busy:
            return
        paths = (lines.block(index).subject for index in near)
        if path := next((each for each in paths if each and each not in self._overviews), None):
            self.background.run(partial(self._with_overview_of, path), self._totalled)

    def _with_overview_of(self, path: Path) -> Overviews:
        """A call that several files hold is counted in one of them."""
        from sessions.analysis.overview import counted_once, overview

        known, pricing = dict(self._overviews), self._like.reading.pricing
        try:
            known[path] = overview(path, pricing)
        except TraceError as error:
            known[path] = error
        return {**known, **counted_once(known, pricing)}

    def _totalled(self, overviews: Overviews) -> None:
        self._keep(overviews)
        self.redraw()
        self.moved()

    def _keep(self, overviews: Overviews) -> None:
        """Drop the files that turned out to be no run, or part of another's."""
        self._overviews = overviews
        joined = {path for each in overviews.values() if not isinstance(each, TraceError) for path in each.joined}
        no_runs = {path for path, each in overviews.items() if _is_no_run(each)}
        hidden = (joined | no_runs) - set(self._going)
        self._runs = [run for run in self._runs or () if run.path not in hidden]

    def hints(self) -> Sequence[Hint]:
        return [
            ("↑↓", "move", None),
            ("enter", "open", self.outline.action_choose),
            ("o", "other file or folder", self._ask),
            ("a", "add up all runs", self._survey),
        ]

    def page(self, width: int) -> Page:
        runs = self._runs or []
        shown = runs if self._all else runs[:RECENT]
        title = heading("Recent runs", "recorded here, or by a coding agent")
        if self._folder:
            title = heading(f"In {self._folder}")
        empty = "No traces here." if self._folder else _NO_RUNS
        absence = Block(brief=[Passage("Looking…" if self._runs is None else empty, "dim")])
        older = Block([Span(f"  ▸ {counted(len(runs) - len(shown), 'older run')}", "dim")], action=self._show_all)
        samples = [self._entry(sample.path, name, sample.about) for name, sample in sample_runs.TRACES.items()]
        return Page(
            Section(shown, lambda run: self._entry(run.path, *self._words(run, width)), title),
            Section([] if runs else [absence], heading=title),
            [older] if len(shown) < len(runs) else [],
            Section(samples, heading=heading("Samples", "no API key needed")),
            start=0 if runs else 1,
            legend="~ not reported by the provider",
        )

    def _words(self, run: Found, width: int) -> tuple[str, str]:
        """A run's heading, and the line below it. A file that is named by an id goes by its first prompt."""
        overview = self._overviews.get(run.path)
        name = f"{run.path.parent.name}/{run.path.name}".removeprefix("/").removeprefix(".ctxinspect/")
        about = [time.strftime("%Y-%m-%d %H:%M", time.localtime(run.modified))]
        if isinstance(overview, TraceError):
            about.append(str(overview).removeprefix(f"{run.path}: "))
        elif overview:
            copied = f"{counted(len(overview.copied), 'call')} counted in another file" if overview.copied else ""
            about += filter(None, [overview.format, copied, overview.model])
            other = overview.prompt
            if other and _ID.search(run.path.name):
                room = max(_NAME_END, width - len(" · ".join(about)) - _MARGINS)
                name, other = one_line(other), name if len(name) <= room else f"…{name[-room + 1 :]}"
            about.append(other)
        return name, " · ".join(filter(None, about))

    def _entry(self, path: Path, name: str, about: str) -> Block:
        overview, totals = self._overviews.get(path), Span("…", "dim")
        if isinstance(overview, TraceError):
            totals = Span("unreadable", "bad")
        elif overview:
            own = overview.totals
            size = f"{'' if own.source == 'reported' else '~'}{own.input_tokens:,} in"
            totals = Span(f"{counted(own.calls, 'call')}{size:>16}{dollars(own.cost_usd, own.cost_is_floor):>10}")
        live = Span("  ● live" if path in self._going else "", "bold good")
        head = [Span(f"  {name}", "bold accent"), live, GAP, totals]
        below = [Span(f"    {one_line(about)}", "dim")]
        return Block(head, [below], action=partial(self._open, str(path)), subject=path)

    def _show_all(self) -> None:
        self._all = True
        self.redraw()
        self.moved()

    def _open(self, path: str, call: int | None = None) -> None:
        self.action_close()
        like = self._like
        self._choose(Trace(path, like.follow and self.is_home, None, like.pricing, like.harness, opens_at=call))

    def _survey(self) -> None:
        from inspector.tui.dialogs.survey import Surveyor

        self.app.push_screen(Surveyor(self._folder, self._like.reading, partial(self.app.call_later, self._open)))

    def _ask(self) -> None:
        def answer(text: str) -> None:
            path = Path(os.path.expanduser(text.strip()))
            if os.path.isdir(path):
                self._folder, self._runs, self._all = str(path), None, True
                self._list()
            elif os.path.isfile(path):
                self.app.call_later(self._open, str(path))
            else:
                raise InputError(f"{path}: there is no such file or folder")

        self.app.push_screen(Question("Open", "A trace, or a folder to search all the way down.", answer, self._folder))


def _has_copies(overview: Overview | TraceError) -> bool:
    return not isinstance(overview, TraceError) and bool(overview.copied)


def _is_no_run(overview: Overview | TraceError) -> bool:
    from sessions.formats.loading.loader import ForeignFileError

    if isinstance(overview, TraceError):
        return isinstance(overview, ForeignFileError)
    return not (overview.totals.calls or overview.copied)


def offer_traces(controller: Controller) -> None:
    if (live := controller.trace.live) and live.running:
        controller.tell("This run is still being recorded.")
    else:
        controller.push(Picker("Open a trace", controller.switch, controller.trace))
