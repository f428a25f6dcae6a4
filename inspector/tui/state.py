"""All that the inspector shows, as immutable values outside the widgets."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from inspector.tui.workers.snapshot import Snapshot

if TYPE_CHECKING:
    from inspector.tui.workers.precompute import Details
    from sessions.analysis.inspection import Inspection
    from sessions.analysis.items import TrackedItem
    from sessions.model import Thread
    from sessions.policies.settings import Settings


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
    sought: re.Pattern[str] | None = None
    """Its matches are highlighted in the pane, and `n` goes to them."""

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

    def open(self, call: int, item: TrackedItem | None = None, phrase: str | None = None) -> None:
        """Show a result, or a phrase, as it stood at a call."""
