"""The thread that reads a trace and keeps its analysis in step with the file and with the user's settings."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Protocol

from inspector.tui.workers.snapshot import Snapshot

if TYPE_CHECKING:
    from sessions.formats import Loader
    from sessions.metering.prices import Pricing

POLL_SECONDS = 0.15
READ_SECONDS = 0.05
PATIENCE_SECONDS = 0.04
"""If the calls took less than this, they wait for the details, so that the screen changes once."""
GROWTH = 8
"""A file that is still loading is analysed again each time that this much more of it has been read."""


class Live(Protocol):
    """A recording or a proxy that is writing the trace."""

    @property
    def running(self) -> bool: ...

    def stop(self) -> None: ...


@dataclass(frozen=True)
class Trace:
    """A file, and how to open it."""

    path: str
    follow: bool = False
    live: Live | None = None
    pricing: Pricing | None = None
    loader: Loader | None = field(default=None, repr=False)
    """Standard input has to be taken before the app starts."""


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
        """Requests coalesce: only the latest is worked on."""
        self._wanted = changes, watches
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

        trace, analysed, unread = self._trace, 0.0, False
        loader = trace.loader or Loader(trace.path, follow=self._snapshot.following)
        while not self._closed:
            self._wake.clear()
            if ended := bool(loader.follow and trace.live and not trace.live.running):
                loader.follow = False
            if loader.follow or ended or loader.progress < 1:
                unread |= loader.poll(READ_SECONDS) or ended
            progress, following, started = loader.progress, loader.follow, time.monotonic()
            if unread and (progress == 1 or GROWTH * analysed <= progress < 0.5):
                session, unread = loader.session(), False
                analysed = progress if session.calls else 0
                if session.calls and not (self._snapshot.recorded and self._snapshot.recorded.session.calls):
                    self._send(session=session, recorded=None, simulation=None, progress=min(progress, 0.99))
                self._answer(replace(self._snapshot, session=session, progress=progress, following=following), True)
            elif not self.idle and (self._snapshot.recorded or progress == 1):
                self._answer(replace(self._snapshot, progress=progress), False)
            elif progress < 1:
                self._send(progress=progress)
            if progress == 1:
                self._wake.wait(max(POLL_SECONDS, time.monotonic() - started) if following else None)

    def _send(self, **fields: Any) -> None:
        self._snapshot = replace(self._snapshot, **fields)
        _ = self._snapshot.dearest, self._snapshot.largest
        self._publish(self._snapshot)

    def _answer(self, snapshot: Snapshot, reread: bool) -> None:
        wanted = self._wanted
        try:
            self._analyse(snapshot, reread, *wanted)
        except Exception as error:
            self._fail(error)
            self._send()
        if snapshot.progress == 1:
            self._answered = wanted

    def _analyse(self, snapshot: Snapshot, reread: bool, changes: Mapping[str, Any], watches: tuple[str, ...]) -> None:
        from inspector.tui.workers.precompute import details, prepare, tools
        from sessions.analysis.inspection import Inspection
        from sessions.metering.meter import Meter
        from sessions.simulation import detected, simulate

        recorded, simulation, started = snapshot.recorded, snapshot.simulation, time.monotonic()
        if reread and snapshot.session:
            recorded = Inspection(snapshot.session, recorded.meter if recorded else Meter(self._trace.pricing))
        if not recorded:
            self._snapshot = snapshot
            return self._send()
        if reread or changes != snapshot.changes:
            simulation = simulate(recorded, changes) if changes and recorded.session.calls else None
        runs = [run for run in (recorded, simulation) if run]
        for run in runs:
            prepare(run, watches)
        known = {run: snapshot.details[run] for run in runs if run in snapshot.details}
        self._snapshot = replace(
            snapshot, recorded=recorded, simulation=simulation, changes=changes, watches=watches, details=known
        )
        if snapshot.progress < 1:
            return self._send()
        if time.monotonic() - started > PATIENCE_SECONDS:
            self._send()
            if self._wanted != (changes, watches) and snapshot.detected:
                return None
        detection = detected(recorded) if recorded.session.calls else None
        self._snapshot = replace(self._snapshot, detected=detection, tools=tools(recorded))
        if time.monotonic() - started > PATIENCE_SECONDS and detection != snapshot.detected:
            self._send()
        return self._send(details={run: known.get(run) or details(run) for run in runs})
