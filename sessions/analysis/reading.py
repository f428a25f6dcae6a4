"""How a trace becomes an inspection. Every front end opens its traces through a `Reading`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from sessions.formats.loading.loader import Loader
from sessions.harnesses import harness_named
from sessions.metering.meter import Meter
from sessions.metering.prices import Pricing
from sessions.model import Session

if TYPE_CHECKING:
    from sessions.analysis.inspection import Inspection

Progress = Callable[[int, int], None]
"""Is told now and then how much of some work is done, and how much there is."""

_SECONDS_BETWEEN_REPORTS = 0.1
_PROGRESS_STEPS = 1000


@dataclass(frozen=True)
class Reading:
    """What the user says about a trace that the trace does not say itself."""

    pricing: Pricing = field(default_factory=Pricing)
    harness: str = ""
    """The name of the program around the model; empty to recognise it."""

    @classmethod
    def from_options(cls, prices: Sequence[str] = (), model: str | None = None, harness: str | None = None) -> Reading:
        """As `--price`, `--model` and `--harness` give it, with the user's price files. Raises `InputError`."""
        return cls(Pricing.from_options(prices, model), harness_named(harness).name if harness else "")

    def inspect(self, session: Session, meter: Meter | None = None) -> Inspection:
        """Give the meter of an earlier inspection of the same trace to keep the counts that it has made."""
        from sessions.analysis.inspection import Inspection  # only now, since `list` seldom needs any analysis

        if self.harness and self.harness != session.harness:
            session = replace(session, harness=self.harness, harness_version="")
        return Inspection(session, meter or Meter(self.pricing))

    def load(self, path: str | Path, progress: Progress | None = None) -> Inspection:
        """The whole of a trace; "-" is standard input. Raises `TraceError`."""
        return self.read(Loader(path, follow=False), progress)

    def read(self, loader: Loader, progress: Progress | None = None) -> Inspection:
        """All that a loader has yet to read."""
        loader.poll(_SECONDS_BETWEEN_REPORTS if progress else None)
        while progress and loader.progress < 1:
            progress(int(loader.progress * _PROGRESS_STEPS), _PROGRESS_STEPS)
            loader.poll(_SECONDS_BETWEEN_REPORTS)
        return self.inspect(loader.session())
