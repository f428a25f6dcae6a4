"""The Python API: the functions behind `ctxinspect report`."""

from collections.abc import Sequence
from os import PathLike, fspath
from typing import Any

from sessions.analysis.inspection import Inspection
from sessions.analysis.reading import Reading
from sessions.diagnosis.report import report_data
from sessions.formats.loading.loader import collector_paused
from sessions.masking import Masker
from sessions.policies import Settings
from sessions.simulation import Simulation, settings_of


def load(
    path: str | PathLike[str], *, prices: Sequence[str] = (), model: str | None = None, harness: str | None = None
) -> Inspection:
    """Read a trace of any format. The keywords are as `--price`, `--model` and `--harness`. Raises `InputError`."""
    return Reading.from_options(prices, model, harness).load(fspath(path))


@collector_paused()
def simulate(run: Inspection, settings: Settings | None = None, **changes: Any) -> Simulation:
    """The run under other settings. Those not given stay as recorded. Raises `InputError` for a bad one."""
    return Simulation(run.recorded, (settings or settings_of(run)).changed(changes))


@collector_paused()
def report(run: Inspection, watch: str | Sequence[str] = (), *, keep_secrets: bool = False) -> dict[str, Any]:
    """What `report --json` prints, for a recording or a simulation."""
    data = report_data(run, [watch] if isinstance(watch, str) else watch)
    if keep_secrets:
        return data
    masker = Masker()
    masker.learn(run.recorded.session)
    return masker.data(data)
