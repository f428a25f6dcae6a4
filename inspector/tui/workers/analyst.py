"""The thread that reads a trace and keeps its analysis in step with the file and with the user's settings."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from inspector.tui.workers.snapshot import Snapshot
from sessions.errors import InputError

if TYPE_CHECKING:
    from sessions.analysis.inspection import Inspection
    from sessions.analysis.reading import Reading
    from sessions.formats import Loader
    from sessions.metering.prices import Pricing
    from sessions.model import Session
    from sessions.simulation import Simulation

POLL_SECONDS = 0.15
READ_SECONDS = 0.05
PATIENCE_SECONDS = 0.04
"""If the calls took less than this, they wait for the details, so that the screen changes once."""
GROWTH = 8
"""A file that is still loading is analysed again each time that this much more of it has been read."""
SCREENFUL = 15
"""So many calls are listed before any is counted, since the first count may have to load a vocabulary."""


class Live(Protocol):
    """A recording or a proxy that is writing the trace."""

    @property
    def running(self) -> bool: ...

    def stop(self) -> None: ...


@runtime_checkable
class Chat(Protocol):
    """A recording whose script can be typed to."""

    @property
    def takes_input(self) -> bool: ...

    def send(self, line: str) -> None: ...

    def end_input(self) -> None: ...


@dataclass(frozen=True)
class Trace:
    """A file, and how to open it."""

    path: str
    follow: bool = False
    live: Live | None = None
    pricing: Pricing | None = None
    harness: str = ""
    opens_at: int | None = None
    """The index of the call to show first."""
    earlier: str = ""
    """For a rerun, the trace of the run that it repeats."""
    loader: Loader | None = field(default=None, repr=False)
    """Standard input has to be taken before the app starts."""

    @property
    def reading(self) -> Reading:
        from sessions.analysis.reading import Reading

        return Reading(self.pricing, self.harness) if self.pricing else Reading(harness=self.harness)


class Analyst:
    def __init__(self, trace: Trace, publish: Callable[[Snapshot], object], fail: Callable[[Exception], object]):
        self._trace, self._publish, self._fail = trace, publish, fail
        self._snapshot = Snapshot(following=trace.follow or trace.live is not None)
        self._wanted: tuple[Mapping[str, Any], tuple[str, ...]] = ({}, ())
        self._answered: object = None
        self._wake = threading.Event()
        self._closed = False

    @property
    def idle(self) -> bool:
        """Whether everything that was asked for has been published."""
        return self._closed or self._answered is self._wanted

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def want(self, changes: Mapping[str, Any], watches: tuple[str, ...]) -> None:
        """Requests coalesce: only the latest is worked on. That begins at `wake`, or soon after without it."""
        self._wanted = changes, watches

    def wake(self) -> None:
        self._wake.set()

    def close(self) -> None:
        self._closed = True
        self._wake.set()

    def _run(self) -> None:
        try:
            self._follow()
        except Exception as error:
            self._fail(error)
            self.close()

    def _follow(self) -> None:
        from sessions.formats import Loader

        is_written = self._writer()
        loader = self._trace.loader or Loader(self._trace.path, follow=is_written is not None)
        analysed, unread = 0.0, False
        while not self._closed:
            self._wake.clear()
            unread |= _read_on(loader, is_written)
            progress, started = loader.progress, time.monotonic()
            if unread and (progress == 1 or GROWTH * analysed <= progress < 0.5):
                if self._take_in(loader.session(), progress, loader.follow):
                    analysed, unread = progress, False
            elif not self.idle and (self._snapshot.recorded or progress == 1):
                self._answer(replace(self._snapshot, progress=progress), False)
            elif progress < 1:
                self._send(progress=progress)
            if progress == 1:
                self._wake.wait(max(POLL_SECONDS, time.monotonic() - started))

    def _writer(self) -> Callable[[], bool] | None:
        """If the trace is to be followed, a function that says whether it is still being written."""
        from sessions.recording.running import is_running

        trace, live = self._trace, self._trace.live
        if live:
            return lambda: live.running
        if not trace.loader and is_running(trace.path):
            return partial(is_running, trace.path)
        return (lambda: True) if trace.follow else None

    def _take_in(self, session: Session, progress: float, following: bool) -> bool:
        """The first calls are published at once, before anything is counted. Returns whether they were analysed."""
        recorded = self._snapshot.recorded
        if session.calls and not (recorded and recorded.session.calls):
            early = min(progress, 0.99)
            self._send(session=session, recorded=None, simulation=None, progress=early, following=following)
        if progress < 1 and len(session.calls) < SCREENFUL:
            self._send(progress=progress)
            return False
        self._answer(replace(self._snapshot, session=session, progress=progress, following=following), True)
        return True

    def _send(self, **fields: Any) -> None:
        self._snapshot = replace(self._snapshot, **fields)
        self._publish(self._snapshot)

    def _answer(self, snapshot: Snapshot, reread: bool) -> None:
        wanted = self._wanted
        try:
            self._analyse_in_turn(snapshot, reread, *wanted)
        except Exception as error:
            self._fail(error)
            self._send()
        if snapshot.progress == 1:
            self._answered = wanted

    def _analyse_in_turn(
        self, snapshot: Snapshot, reread: bool, changes: Mapping[str, Any], watches: tuple[str, ...]
    ) -> None:
        """The user's function may be slow or hang, so it first runs once the whole recording is on screen."""
        from sessions.simulation.choosing import is_function

        if snapshot.detected or not is_function(changes.get("policy", "")):
            self._analyse(snapshot, reread, changes, watches)
            return
        self._analyse(snapshot, reread, snapshot.changes, watches)
        if snapshot.progress == 1:
            self._analyse(self._snapshot, False, changes, watches)

    def _analyse(self, snapshot: Snapshot, reread: bool, changes: Mapping[str, Any], watches: tuple[str, ...]) -> None:
        """Publish the calls, then the recorded settings, then the details. Quick steps are published together."""
        from inspector.tui.workers.details import Details
        from inspector.tui.workers.precompute import prepared
        from sessions.simulation import detected

        patient_until = time.monotonic() + PATIENCE_SECONDS
        snapshot = self._with_runs(snapshot, reread, changes)
        if not snapshot.recorded:
            self._snapshot = snapshot
            return self._send()
        self._snapshot = prepared(self._with_watches(snapshot, watches))
        if snapshot.progress < 1:
            return self._send()
        if time.monotonic() > patient_until:
            self._send()
            if self._wanted != (changes, watches) and snapshot.detected:
                return None
        detection = detected(snapshot.recorded) if snapshot.recorded.session.calls else None
        self._snapshot = replace(self._snapshot, detected=detection)
        if time.monotonic() > patient_until and detection != snapshot.detected:
            self._send()
        return self._send(details={run: snapshot.details.get(run) or Details(run) for run in snapshot.runs})

    def _with_runs(self, snapshot: Snapshot, reread: bool, changes: Mapping[str, Any]) -> Snapshot:
        """The snapshot with its recording and its simulation up to date, and only their details."""
        if reread and snapshot.session:
            meter = snapshot.recorded.meter if snapshot.recorded else None
            snapshot = replace(snapshot, recorded=self._trace.reading.inspect(snapshot.session, meter))
        if snapshot.recorded and (reread or changes is not snapshot.changes):
            simulation, refusal = _simulated(snapshot.recorded, changes)
            snapshot = replace(snapshot, simulation=simulation, refusal=refusal, changes=changes)
        known = {run: snapshot.details[run] for run in snapshot.runs if run in snapshot.details}
        return replace(snapshot, details=known)

    def _with_watches(self, snapshot: Snapshot, watches: tuple[str, ...]) -> Snapshot:
        """A watch whose pattern takes too long is refused, and the user is told why."""
        refused = []
        for phrase in watches:
            try:
                for run in snapshot.runs:
                    run.watch(phrase)
            except InputError as error:
                self._fail(error)
                refused.append(phrase)
        followed = tuple(phrase for phrase in watches if phrase not in refused)
        return replace(snapshot, watches=followed, refused_watches=tuple(refused))


def _simulated(recorded: Inspection, changes: Mapping[str, Any]) -> tuple[Simulation | None, str]:
    """The simulation, or why the user's function failed. They can mend that while the app stays open."""
    from sessions.simulation import simulate
    from sessions.simulation.choosing import is_function

    try:
        return simulate(recorded, changes) if changes and recorded.session.calls else None, ""
    except InputError as error:
        if not is_function(changes.get("policy", "")):
            raise
        return None, str(error)


def _read_on(loader: Loader, is_written: Callable[[], bool] | None) -> bool:
    """Read for a moment. Returns whether there is something new, as the end of a run is too."""
    has_ended = loader.follow and is_written is not None and not is_written()
    if has_ended:
        loader.follow = False
    if loader.follow or has_ended or loader.progress < 1:
        return loader.poll(READ_SECONDS) or has_ended
    return False
