"""All that the inspector shows, as immutable values outside the widgets."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from inspector.tui.workers.snapshot import Snapshot
from sessions.errors import InputError

if TYPE_CHECKING:
    from inspector.tui.workers.details import Details
    from inspector.tui.workers.timeline import Timeline
    from sessions.analysis.inspection import Inspection
    from sessions.analysis.turns import Turn
    from sessions.diagnosis.findings import Finding
    from sessions.diagnosis.findings.relief import Relief
    from sessions.model import Thread
    from sessions.policies.settings import Settings
    from sessions.user_patterns import UserPattern

Change = Callable[..., object]
"""Replaces the fields of the state that are named in its keywords."""
_ENDING = "no_answer"


@dataclass(frozen=True)
class State:
    snapshot: Snapshot = field(default_factory=Snapshot)
    changes: Mapping[str, Any] = field(default_factory=dict)
    """The settings that differ from the recording's. The snapshot's simulation follows a moment later."""
    watches: tuple[str, ...] = ()
    wants_simulation: bool = True
    """Show the simulation, when there is one."""
    call: int = 0
    """An index into the session's calls."""
    pane: str = "messages"
    zoom: int = 1
    """How many calls a cell of the map stands for."""
    playing: bool = False
    sought: UserPattern | None = None
    """Its matches are highlighted in the pane, and `n` goes to them."""
    hides_findings: bool = False
    """Show no finding anywhere, so that a learner can look for the fault first."""
    finding_number: int = 0
    """Which of the findings the side panel shows and `x` tries."""
    remark: str = ""
    """A sentence in place of the notices. Like `cost_rank`, it lasts until the user's next move."""
    cost_rank: int | None = None
    """Where `$` has got to among the calls, from the costliest."""

    @property
    def simulated(self) -> bool:
        return bool(self.wants_simulation and self.changes and self.snapshot.simulation)

    @property
    def inspection(self) -> Inspection | None:
        """The run on screen, recorded or simulated."""
        return self.snapshot.simulation if self.simulated else self.snapshot.recorded

    @property
    def details(self) -> Details | None:
        return self.snapshot.details.get(self.inspection) if self.inspection else None

    @property
    def is_behind(self) -> bool:
        """Whether the analysis has yet to catch up with the file, the settings or the watches."""
        answered = self.snapshot.changes is self.changes and self.snapshot.watches == self.watches
        return self.thread is not None and not (self.details and answered)

    @property
    def timeline(self) -> Timeline | None:
        return self.snapshot.timelines.get(self.inspection) if self.inspection else None

    @property
    def findings(self) -> Sequence[Finding]:
        """A simulation cannot change how the run ended, so there that is no finding."""
        if self.hides_findings or not self.details:
            return ()
        if self.simulated:
            return [finding for finding in self.details.findings if finding.kind != _ENDING]
        return self.details.findings

    @property
    def refusal(self) -> str:
        """Why the user's function failed, unless it is being tried again."""
        return self.snapshot.refusal if self.snapshot.changes is self.changes else ""

    @property
    def finding(self) -> Finding | None:
        """The top finding, or the one that the user has gone to."""
        return self.findings[min(self.finding_number, len(self.findings) - 1)] if self.findings else None

    @property
    def awaits_input(self) -> bool:
        """Whether the running script has printed what looks like a prompt."""
        session = self.snapshot.session
        if not (self.snapshot.following and session and session.script.output):
            return False
        calling = bool(session.calls) and session.calls[-1].pending
        return not calling and session.script.output[-1][1].rstrip(" ").endswith(tuple(":?>›»❯"))

    @cached_property
    def settings(self) -> Settings | None:
        """As the panel shows them. While the user's function cannot be read, it has no knobs."""
        if not (detected := self.snapshot.detected):
            return None
        try:
            return detected.changed(self.changes)
        except InputError:
            from msgspec.structs import replace

            name = self.changes.get("policy", detected.settings.policy)
            unread = replace(detected.settings.description, name=name, help="it cannot be read", knobs=(), code=None)
            return detected.settings.under(unread)

    @property
    def code(self) -> str:
        """The changed settings as code or configuration for the run's own harness; empty if it has no such thing."""
        recorded, settings = self.snapshot.recorded, self.settings
        if not (self.changes and recorded and settings):
            return ""
        from sessions.diagnosis.remedies import code_for

        return code_for(recorded, settings)

    @property
    def reliefs(self) -> list[Relief]:
        """What became of the recording's findings that the simulation on screen does not list."""
        recorded, simulation = self.snapshot.recorded, self.snapshot.simulation
        before = self.snapshot.details.get(recorded) if recorded and self.simulated else None
        if self.hides_findings or not (before and simulation and self.details):
            return []
        from sessions.diagnosis.findings.relief import reliefs

        return list(reliefs(before.findings, simulation))

    @property
    def thread(self) -> Thread | None:
        session = self.inspection.session if self.inspection else self.snapshot.session
        return session.threads[session.calls[self.call].thread] if session and session.calls else None

    @property
    def turns(self) -> Sequence[Turn]:
        """Those of the thread, once they are known."""
        return self.timeline.turns[self.thread.name] if self.timeline and self.thread else ()
