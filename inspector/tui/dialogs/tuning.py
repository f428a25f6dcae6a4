"""The tuner: its advice, the code for it, and the settings that it tried."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from functools import partial

from inspector.reports.wording import marked_size
from inspector.tui.calls.marks import SOURCES_LEGEND
from inspector.tui.calls.wording import whole_number
from inspector.tui.controller import Controller
from inspector.tui.dialogs.rerun import offer_rerun
from inspector.tui.dialogs.sheets import Progress, Question, Report
from inspector.tui.widgets.hints import Hint
from inspector.tui.widgets.page import Block, Page, Passage, Section, heading, prose
from inspector.tui.widgets.spans import Span, bar, width_of
from sessions.analysis.inspection import Inspection
from sessions.diagnosis.tuning import METHOD, UNTESTED, Candidate, Tuning, Wishes, tune
from sessions.errors import InputError
from sessions.words import dollars


class Tuner(Report[Tuning]):
    heading, columns, task_name = "Tune", 130, "Simulating candidates"
    is_snug = True

    def __init__(self, controller: Controller, run: Inspection, wishes: Wishes | None = None) -> None:
        super().__init__()
        self._controller, self._run = controller, run
        state = controller.state
        is_function = state.settings and state.settings.description.source
        self._wishes = wishes or Wishes(state.watches, changes=state.changes if is_function else {})

    def work_out(self, progress: Progress) -> Tuning:
        return tune([self._run], self._wishes, progress)

    def hints(self) -> Sequence[Hint]:
        if not self.result:
            return []
        hints: list[Hint] = [("enter", "try it", self.outline.action_choose), ("y", "copy", self._copy)]
        if self._run.session.script.command:
            hints.append(("R", "rerun", self._rerun))
        widened = self._wishes._replace(all_policies=not self._wishes.all_policies)
        hints.append(("a", "all policies" if widened.all_policies else "own policies", partial(self._again, widened)))
        return [*hints, ("l", "limit the input", self._ask_limit)]

    def page_of(self, result: Tuning, width: int) -> Page:
        advice = result.advice.replace("--all-policies", "the key a").replace("--max-input", "your limit")
        lead = [prose(advice.replace("--watch", "watch (w)"), "bold")]
        if code := result.code(result.best):
            lead.append(Block(brief=[Passage(code, "tool")], above=[[]]))
        columns = Span(f"{'':5}{'cost':>9} {'':{_bar_width(width)}}{'facts':>9}{'peak':>11}  settings", "dim")
        rows = Section(result.listed, partial(self._row, result, width), [columns])
        notes = [METHOD]
        if self._wishes.watch:
            notes.append("Watched phrases count as facts.")
        if not all(candidate.sound for candidate in result.listed):
            notes.append("! passes the limit on input, or sends what the provider refuses.")
        if any(candidate.untested for candidate in result.listed):
            notes.append(UNTESTED)
        check = [Block(brief=[Passage(result.check, "tool")])] if result.check else []
        legend = SOURCES_LEGEND if any(each.source != "reported" for each in result.listed) else ""
        end = Section(check, heading=heading("To check it in a shell"))
        return Page(lead, rows, [prose(" ".join(notes), "dim", [[]])], end, start=len(lead), legend=legend)

    def _row(self, tuning: Tuning, width: int, candidate: Candidate) -> Block:
        label = "best" if candidate is tuning.best else ""
        dearest = max(each.expense for each in tuning.listed) or 1
        peak = ("" if candidate.sound else "!") + marked_size(candidate.peak, candidate.source)
        facts = f"{candidate.kept:,}/{candidate.needed:,}" + ("?" if candidate.untested else "")
        line = [
            Span(f"{label:<5}", "bold good"),
            Span(f"{dollars(candidate.cost_usd, candidate.cost_is_floor):>9} "),
            bar(candidate.expense / dearest, _bar_width(width), "accent"),
            Span(f"{facts:>9}", "good" if candidate.ok and not candidate.untested else "warn"),
            Span(f"{peak:>11}", "" if candidate.sound else "bad"),
        ]
        words = tuning.recorded_label if candidate is tuning.recorded else _words(candidate)
        if candidate.fault:
            words += f" (! {candidate.fault})"
        apply = partial(self._controller.attempt, candidate.settings.fields())
        if width_of(line) + 2 + len(words) > width:
            return Block(line, [Passage(f"└ {words}", "dim", " " * 7)], action=apply, subject=candidate)
        return Block([*line, Span(f"  {words}")], action=apply, subject=candidate)

    def _rerun(self) -> None:
        assert self.result
        self.action_close()
        candidate = self.outline.block.subject or self.result.best
        self._controller.attempt(candidate.settings.fields())
        offer_rerun(self._controller, candidate.first_change)

    def _copy(self) -> None:
        assert self.result
        block = self.outline.block
        candidate = block.subject
        text = (self.result.code(candidate) or shlex.join(candidate.flags)) if candidate else block.passages[0].text
        self.app.copy_to_clipboard(text)
        self._controller.tell(f"Copied {text}")

    def _again(self, wishes: Wishes) -> None:
        self.app.switch_screen(Tuner(self._controller, self._run, wishes))

    def _ask_limit(self) -> None:
        def answer(text: str) -> None:
            limit = whole_number(text)
            if text.strip() and not limit:
                raise InputError("give a number of tokens, or nothing")
            self.call_later(self._again, self._wishes._replace(max_input=limit))

        about = "The most input tokens that a call may have. With none, the limit is the model's window."
        self._controller.push(Question("Limit the input", about, answer, str(self._wishes.max_input or "")))


def _bar_width(width: int) -> int:
    return max(4, (width - 80) // 3)


def _words(candidate: Candidate) -> str:
    """The policy, its tuned knobs, and the others that are not at their default."""
    settings = candidate.settings
    knobs = [
        knob
        for knob in settings.knobs
        if settings[knob] != knob.default or (knob in settings.description.tuned and settings[knob] is not None)
    ]
    return " ".join([settings.policy, *(f"{knob.name}={settings[knob]}" for knob in knobs)])
