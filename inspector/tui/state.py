"""All that the inspector shows, as immutable values outside the widgets."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from inspector.tui.workers.precompute import Details
    from sessions.analysis.inspection import Inspection
    from sessions.analysis.items import TrackedItem
    from sessions.model import Session, Thread
    from sessions.policies.settings import Settings
    from sessions.simulation import Simulation
    from sessions.simulation.detection import Detection


@dataclass(frozen=True)
class Snapshot:
    """What has been worked out so far. Whatever it holds is finished, so drawing it computes next to nothing."""

    session: Session | None = None
    """Comes first, so that rows appear before anything is counted."""
    recorded: Inspection | None = None
    simulation: Simulation | None = None
    changes: Mapping[str, Any] = field(default_factory=dict)
    """What the simulation was made with."""
    watches: tuple[str, ...] = ()
    detected: Detection | None = None
    tools: tuple[str, ...] = ()
    details: Mapping[Inspection, Details] = field(default_factory=dict)
    progress: float = 0.0
    following: bool = False
    """More may yet be written to the file."""

    @cached_property
    def dearest(self) -> float:
        """The cost of a full cost bar. Bars keep their scale between a recording and its simulation."""
        runs = filter(None, (self.recorded, self.simulation))
        return max((figures.cost_usd or 0 for run in runs for figures in run.figures), default=0)

    @cached_property
    def largest(self) -> int:
        runs = filter(None, (self.recorded, self.simulation))
        return max((figures.input_tokens for run in runs for figures in run.figures), default=0)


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
    def settings(self) -> Settings | None:
        """As the panel shows them."""
        return self.snapshot.detected.settings.changed(self.changes) if self.snapshot.detected else None

    @property
    def thread(self) -> Thread | None:
        session = self.inspection.session if self.inspection else self.snapshot.session
        return session.threads[session.calls[self.call].thread] if session and session.calls else None


class Actions(Protocol):
    """What a page's lines can do when they are chosen."""

    def change(self, **fields: Any) -> None:
        """Replace fields of the state."""

    def open(self, call: int, row: TrackedItem | None = None, phrase: str | None = None) -> None:
        """Show a result, or a phrase, as it stood at a call."""
