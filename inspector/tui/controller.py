"""The one owner of the inspector's state. Panes, dialogs and the side panel act through it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from textual.message import Message
from textual.screen import Screen
from textual.widget import Widget

from inspector.text import printable
from inspector.tui.state import State
from inspector.tui.workers.analyst import Analyst, Trace
from inspector.tui.workers.background import Background, Failed
from inspector.tui.workers.snapshot import Snapshot
from sessions.errors import InputError

if TYPE_CHECKING:
    from sessions.policies.description import Policy

Redraw = Callable[[State, Collection[str]], object]
"""Is given the state before a change, and the names of the fields that were set."""
_DRAWN_LATER = ("calls.listing", "panes.pages", "side.settings", "side.totals")
"""The modules that draw an analysis. The first frame does without them."""
_DIALOGS = "inspector.tui.dialogs.openers"
"""It is imported once the calls are on their way to the screen, so that no dialog is slow to open the first time."""


class SwitchTrace(Message):
    """The user has picked, or begun to record, another trace."""

    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self.trace = trace


class Controller:
    """Read `state`, and set it through `change` and `adjust`. `host` is the widget that draws it."""

    def __init__(self, host: Widget, trace: Trace, state: State, redraw: Redraw) -> None:
        self.host, self.trace, self.state = host, trace, state
        self.working = Background(host)
        """Runs what outlives the dialog that asked for it, such as an export."""
        self.is_pretending = False
        self.is_chatting = False
        """Whether the user has been typing to the script."""
        self.functions: dict[str, Policy] = {}
        """The user's own functions that have been simulated, by name."""
        self._saved: tuple[str, Policy | str] | None = None
        """The name of the function in force, with its policy as last read or why it could not be read."""
        self._redraw = redraw
        self.analyst = Analyst(trace, self._hand_over, self.fail)
        self.analyst.want(state.changes, state.watches)
        self._was_live = trace.follow or trace.live is not None
        self._steered = False
        """Whether the user has chosen a call."""

    @property
    def earlier_trace(self) -> str:
        """The trace that this one is a rerun of, if any."""
        session = self.state.snapshot.session
        return self.trace.earlier or (session.script.replies if session else "")

    @property
    def idle(self) -> bool:
        return self.analyst.idle and not self.working.busy

    def change(self, **fields: Any) -> None:
        """Replace fields of the state, and redraw what depends on them."""
        before = self.state
        if "snapshot" not in fields:
            fields = {"remark": "", "cost_rank": None, **fields}
            self._steered |= "call" in fields
            if "call" in fields and before.snapshot.session:  # a followed file may have shrunk under a dialog
                fields["call"] = max(0, min(fields["call"], len(before.snapshot.session.calls) - 1))
        if fields.keys() & {"changes", "wants_simulation"}:
            fields.setdefault("finding_number", 0)
        self.state = state = replace(before, **fields)
        self._redraw(before, fields.keys())
        if state.changes is not before.changes or state.watches != before.watches:
            self.analyst.want(state.changes, state.watches)
            self.host.call_after_refresh(self.analyst.wake)  # its work would slow the painting of this key

    def adjust(self, changes: Mapping[str, Any]) -> None:
        """Change some of the settings in the panel. Raises `InputError` for a bad value."""
        from sessions.simulation.choosing import changed

        if (settings := self.state.settings) and (detected := self.state.snapshot.detected):
            wanted, recorded = changed(settings, changes, detected.harness), detected.settings
            differing = {knob.name: wanted[knob] for knob in wanted.knobs if wanted[knob] != recorded[knob]}
            given = {} if wanted == recorded else {"policy": wanted.policy, **differing}
            has_moved = wanted.policy != settings.policy and len(changes) > 1
            remark = f"The policy is now {wanted.policy}, in place of {settings.policy}." if has_moved else ""
            self.change(changes=given, wants_simulation=True, remark=remark)
            self.follow_function()

    def attempt(self, changes: Mapping[str, Any]) -> None:
        """As `adjust`, but a refusal is told to the user."""
        try:
            self.adjust(changes)
        except InputError as error:
            self.fail(error)

    def follow_function(self) -> None:
        """If the policy is the user's function and its file has been saved, simulate again."""
        name = self.state.changes.get("policy", "")
        if not self.state.snapshot.session or ":" not in name:
            return
        from sessions.simulation.choosing import policy_named

        version: Policy | str
        try:
            version = self.functions[name] = policy_named(name)
        except InputError as error:
            version = str(error)
        before, self._saved = self._saved, (name, version)
        if before and before[0] == name and before[1] != version:
            self.change(changes=_still_known(self.state.changes, version))

    def try_fix(self) -> None:
        """Simulate the fix of the finding on show."""
        finding = self.state.finding
        if finding and finding.changes:
            self.attempt(finding.changes)
        elif finding and finding.remedy and (found := self.state.snapshot.detected) and not found.closest:
            self.change(remark="No known policy fits. To try your own function, press s, enter and f.")
        elif finding and (session := self.state.snapshot.session) and session.script.command:
            self.change(remark="No setting tries this fix. After making it, R runs the script again.")
        elif finding:
            self.change(remark="No setting tries this fix. After making it, c compares a new run with this.")
        else:
            self.change(remark="There is no finding to fix.")

    @contextmanager
    def pretending(self, snapshot: Snapshot) -> Iterator[None]:
        """Draw another snapshot of the same trace for a moment, with no pane left to the background."""
        real, self.is_pretending = self.state.snapshot, True
        try:
            self.change(snapshot=snapshot)
            yield
        finally:
            self.is_pretending = False
            self.change(snapshot=real)

    def act(self, action: str) -> None:
        """Do what a key does, by the name of its action."""
        self.host.call_later(self.host.run_action, action)

    def tell(self, text: str) -> None:
        self.host.notify(printable(text), markup=False)

    def fail(self, error: Exception) -> None:
        self.host.post_message(Failed(error))

    def push(self, dialog: Screen[None]) -> None:
        self.host.app.push_screen(dialog)

    def switch(self, trace: Trace) -> None:
        self.host.post_message(SwitchTrace(replace(trace, pricing=self.trace.pricing, harness=self.trace.harness)))

    def _hand_over(self, snapshot: Snapshot) -> None:
        """Runs in the analyst's thread, which so takes on the imports that would hold up a key."""
        if snapshot.recorded:
            for name in _DRAWN_LATER:
                import_module(f"inspector.tui.{name}")
        self.host.call_later(self._receive, snapshot)
        if snapshot.recorded:
            import_module(_DIALOGS)

    def _receive(self, snapshot: Snapshot) -> None:
        self._was_live |= snapshot.following
        watches = tuple(phrase for phrase in self.state.watches if phrase not in snapshot.refused_watches)
        self.change(snapshot=snapshot, call=self._call_in(snapshot), pane=self._pane_in(snapshot), watches=watches)

    def _call_in(self, snapshot: Snapshot) -> int:
        """Until the user chooses a call, open on the first problem or else the first call, or keep up with a live run.

        A user who is on the last call of a live run keeps up too.
        """
        session, before = snapshot.session, self.state
        if not (session and session.calls):
            return before.call
        call = min(before.call, len(session.calls) - 1)
        if self._steered:
            at_end = not before.thread or before.call == before.thread.indexes[-1]
            keeps_up = at_end and before.snapshot.following
            return session.threads[session.calls[call].thread].indexes[-1] if keeps_up else call
        if self.trace.opens_at is not None:
            return min(self.trace.opens_at, len(session.calls) - 1)
        main = session.threads[snapshot.recorded.main if snapshot.recorded else session.calls[0].thread]
        problems = [each for each in replace(before, snapshot=snapshot).findings if each.severity == "problem"]
        if problems and not snapshot.following:
            self._steered = True
            return problems[0].evidence.call
        if before.snapshot.following:
            return main.indexes[-1]
        return call if self._was_live else main.indexes[0]

    def _pane_in(self, snapshot: Snapshot) -> str:
        """Without a call there is only the script's output to show, or else the warnings."""
        session, pane = snapshot.session, self.state.pane
        if session and session.calls:
            return "messages" if pane == "output" and not (self.state.thread or self.is_chatting) else pane
        if not (session and snapshot.recorded and (snapshot.progress == 1 or snapshot.following)):
            return pane
        if session.script.command or session.script.output:
            return "output"
        return pane if snapshot.following else "about"


def _still_known(changes: Mapping[str, Any], version: Policy | str) -> dict[str, Any]:
    """The changes, without the knobs that a new version of the user's function has lost."""
    from sessions.policies.settings import Settings

    if isinstance(version, str):
        return dict(changes)
    return {name: value for name, value in changes.items() if name == "policy" or Settings(version).knob(name)}
