"""From an uncut history to the messages of one call."""

from collections.abc import Callable

from sessions.chain import EMPTY
from sessions.model import Envelope, View
from sessions.policies.budget import Budget
from sessions.policies.clear import Clear
from sessions.policies.compactor import Compactor, Full, Setup, Summarise
from sessions.policies.facts import WithFacts
from sessions.policies.ledger.compactors import Auto, Ledger, Scoped
from sessions.policies.offload import Offload
from sessions.policies.settings import Settings
from sessions.policies.summarize import Summarize
from sessions.policies.window import Recent, Window
from sessions.policies.wording import Wording

COMPACTORS: dict[str, Callable[[Setup], Compactor]] = {
    "recorded": Full,
    "full": Full,
    "auto": Auto,
    "ledger": Ledger,
    "scoped": Scoped,
    "clear": Clear,
    "window": Window,
    "offload": Offload,
    "summarize": Summarize,
    "facts": Recent,
    "budget": Budget,
}


class Policy:
    """A pure function of the history, which is quickest when each history continues the one before."""

    def __init__(
        self,
        settings: Settings,
        summarise: Summarise | None = None,
        wording: Wording | None = None,
        envelope: Envelope | None = None,
    ) -> None:
        self._setup = Setup(settings, wording or Wording(), summarise, envelope)
        self._compactor = self._start()
        self._history: View = EMPTY
        self._view: View | None = None

    def view(self, history: View) -> View:
        """What a call is sent when `history` is the system prompt, the caller's messages and every step so far."""
        if history is not self._history:
            _, removed, added = history.diff(self._history)
            if removed:
                self._compactor, added = self._start(), list(history)
            for message in added:
                self._compactor.add(message)
            self._history, self._view = history, self._compactor.view()
        return history if self._view is None else self._view

    def compacts(self, history: View) -> bool:
        """Whether compaction is on for this call, which is when a result may be reused."""
        return self.view(history) is not history and self._setup.settings.policy != "scoped"

    def _start(self) -> Compactor:
        settings = self._setup.settings
        compactor = COMPACTORS[settings.policy](self._setup)
        return WithFacts(compactor) if settings.lists_facts else compactor
