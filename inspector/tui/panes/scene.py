"""What every pane is given."""

from collections.abc import Callable
from dataclasses import dataclass

from inspector.tui.state import Change, State
from inspector.tui.widgets.spans import Line, Span, joined
from inspector.tui.workers.timeline import Timeline
from sessions.analysis.inspection import Inspection
from sessions.analysis.visibility import Visibility
from sessions.metering.figures import Figures
from sessions.model import Call, Thread

WORKING = "Working it out…"


@dataclass(frozen=True)
class Scene:
    state: State
    run: Inspection
    change: Change
    open: Callable[..., object]
    """Shows a result, or a phrase, as it stood at a call."""
    width: int
    height: int

    @property
    def call(self) -> Call:
        return self.run.session.calls[self.state.call]

    @property
    def figures(self) -> Figures:
        return self.run.figures[self.state.call]

    @property
    def timeline(self) -> Timeline:
        return self.run.kept(Timeline)

    @property
    def thread(self) -> Thread:
        return self.run.locate(self.state.call)[0]

    @property
    def position(self) -> int:
        return self.run.locate(self.state.call)[1]

    @property
    def visibility(self) -> Visibility:
        return self.run.visibility(self.call.thread)

    @property
    def exactness(self) -> str:
        """How the messages on screen relate to those that the model got."""
        if self.run.simulated:
            return "simulated"
        return "as sent" if self.run.session.exact else "rebuilt, not exact"

    def headline(self, *parts: str | Span) -> Line:
        """The call's number, and as many of these remarks as fit."""
        spans = [Span(part, "dim") if isinstance(part, str) else part for part in parts]
        return joined([[Span(f"Call {self.state.call + 1}", "bold")], *([s] for s in spans)], self.width)
