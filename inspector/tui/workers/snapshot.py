"""What the analyst hands to the screen."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from inspector.tui.workers.details import Details
    from inspector.tui.workers.timeline import Timeline
    from sessions.analysis.inspection import Inspection
    from sessions.model import Session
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
    refusal: str = ""
    """Why the user's own function could not be simulated."""
    watches: tuple[str, ...] = ()
    refused_watches: tuple[str, ...] = ()
    """Patterns that took too long, and so are not watched."""
    detected: Detection | None = None
    details: Mapping[Inspection, Details] = field(default_factory=dict)
    timelines: Mapping[Inspection, Timeline] = field(default_factory=dict)
    written: frozenset[str] = frozenset()
    """What compaction wrote, in the recording or the simulation: "ledger", "summary" and so on."""
    largest: int = 0
    """The input of a full bar. Bars keep their scale between a recording and its simulation."""
    dearest: float | None = 0
    """The cost of a full bar; `None` once it is known that no call has a price."""
    progress: float = 0.0
    following: bool = False
    """More may yet be written to the file."""

    @property
    def runs(self) -> list[Inspection]:
        """The recording and its simulation, as far as they exist."""
        return [run for run in (self.recorded, self.simulation) if run]

    @property
    def written_label(self) -> str:
        return "summary" if self.written == {"summary"} else "ledger"
