"""The Python API: every result that a command prints, as plain data.

Secrets are masked in all of it. `mask` has further patterns to mask, and `keep_secrets` turns masking off.
Each function imports what only it needs, so that no command waits for another's code.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from sessions.analysis.reading import Progress, Reading
from sessions.errors import InputError
from sessions.words import counted

if TYPE_CHECKING:
    from sessions.analysis.inspection import Inspection
    from sessions.masking import Masker
    from sessions.policies.settings import Settings
    from sessions.simulation import Simulation

T = TypeVar("T")
Data = dict[str, Any]
Phrases = str | Sequence[str]


def load(
    path: str | PathLike[str], *, prices: Sequence[str] = (), model: str | None = None, harness: str | None = None
) -> Inspection:
    """Read a trace of any format. The keywords are as `--price`, `--model` and `--harness`. Raises `InputError`."""
    return Reading.from_options(prices, model, harness).load(fspath(path))


def simulate(run: Inspection, settings: Settings | None = None, **changes: Any) -> Simulation:
    """The run under other settings. Those not given stay as recorded. Raises `InputError` for a bad one."""
    from sessions import simulation
    from sessions.simulation.choosing import changed

    if settings is None and isinstance(run, simulation.Simulation):
        settings = run.settings
    return simulation.simulate(run, changed(settings, changes) if settings else changes)


def report(
    run: Inspection,
    watch: Phrases = (),
    *,
    brief: bool = False,
    all_calls: bool = True,
    mask: Phrases = (),
    keep_secrets: bool = False,
) -> Data:
    """What `report --json` prints, for a recording or a simulation.

    With `brief`, it has only the fields that the text report shows. Without `all_calls`, a long run's calls are folded.
    """
    from sessions.diagnosis.report import report_data

    hide = _hiding([run], mask, keep_secrets)
    return hide(report_data(run, _several(watch), brief, all_calls))


def report_folder(
    *paths: str | PathLike[str],
    reading: Reading | None = None,
    progress: Progress | None = None,
    mask: Phrases = (),
    keep_secrets: bool = False,
) -> Data:
    """What `report FOLDER --json` prints. With no path, it takes the folders that `list` does."""
    from sessions.diagnosis.survey import survey_data

    data = survey_data([Path(path) for path in paths], reading or Reading.from_options(), progress, keep_secrets)
    return masked(data, mask=mask, keep_secrets=keep_secrets)


def list_runs(
    *paths: str | PathLike[str],
    reading: Reading | None = None,
    progress: Progress | None = None,
    mask: Phrases = (),
    keep_secrets: bool = False,
) -> Data:
    """The `runs` that `list --json` prints, its `warnings`, and whether it `failed` to read a trace that was named."""
    from sessions.diagnosis.run_list import run_list_data

    data = run_list_data([Path(path) for path in paths], reading or Reading.from_options(), progress)
    return masked(data, mask=mask, keep_secrets=keep_secrets)


def show(run: Inspection, call: int, *, mask: Phrases = (), keep_secrets: bool = False) -> Data:
    """What `show` prints: the messages that a call was sent, their sizes, and its reply. Calls count from 1."""
    from sessions.diagnosis.call_contents import contents_data

    index = _index(run, call)
    hide = _hiding([run], mask, keep_secrets)
    return hide(contents_data(run, index))


def request(run: Inspection, call: int, *, mask: Phrases = (), keep_secrets: bool = False) -> Data:
    """What `show --json` prints: a call's request body. Calls count from 1."""
    from sessions import jsontext
    from sessions.providers import request_body

    body: Data = jsontext.loads(jsontext.dumps(request_body(run.session.calls[_index(run, call)])))
    return masked(body, run, mask=mask, keep_secrets=keep_secrets)


def compare(
    a: Inspection, b: Inspection, watch: Phrases = (), *, mask: Phrases = (), keep_secrets: bool = False
) -> Data:
    """What `compare --json` prints. Either run may be a simulation."""
    from sessions.diagnosis.compare import comparison_data

    hide = _hiding([a, b], mask, keep_secrets)
    return hide(comparison_data(a, b, _several(watch)))


def check(
    run: Inspection,
    *,
    require: Phrases = (),
    fail_on: Phrases = (),
    mask: Phrases = (),
    keep_secrets: bool = False,
    **limits: Any,
) -> Data:
    """What `check --json` prints. The limits are named as its flags are: `max_cost`, `baseline` and so on."""
    from sessions.diagnosis.check import check as verdicts_on

    hide = _hiding([run], mask, keep_secrets)
    verdicts = verdicts_on(run, require=_several(require), fail_on=_several(fail_on), **limits)
    return hide({"passed": all(each.passed for each in verdicts), "checks": [each._asdict() for each in verdicts]})


def tune(
    *runs: Inspection,
    watch: Phrases = (),
    max_input: int | None = None,
    all_policies: bool = False,
    changes: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
    mask: Phrases = (),
    keep_secrets: bool = False,
) -> Data:
    """What `tune --json` prints: one advice for all these runs. The keywords are named as its flags are.

    `changes` are settings to start from, as `simulate` takes them.
    """
    from sessions.diagnosis import tuning

    found = tuning.tune(runs, tuning.Wishes(_several(watch), max_input, all_policies, changes or {}), progress)
    return masked(tuning.tuning_data(found), *found.runs[:1], mask=mask, keep_secrets=keep_secrets)


def masked(data: T, *runs: Inspection, mask: Phrases = (), keep_secrets: bool = False) -> T:
    """Plain data that quotes these runs, without their secrets."""
    return data if keep_secrets else _masker(runs, mask).data(data)


def _hiding(runs: Sequence[Inspection], mask: Phrases, keep_secrets: bool) -> Callable[[Data], Data]:
    """`masked`, for data that is yet to be worked out. The search for the runs' secrets goes on meanwhile."""
    if keep_secrets:
        return lambda data: data
    masker = _masker(runs, mask)
    masker.learn_meanwhile()
    return masker.data


def _masker(runs: Sequence[Inspection], mask: Phrases) -> Masker:
    from sessions.masking import Masker

    masker = Masker(_several(mask))
    for session in dict.fromkeys(run.recorded.session for run in runs):
        masker.learn(session)
    return masker


def _several(phrases: Phrases) -> Sequence[str]:
    return [phrases] if isinstance(phrases, str) else phrases


def _index(run: Inspection, call: int) -> int:
    count = len(run.session.calls)
    if not 1 <= call <= count:
        raise InputError(f"{run.session.path}: there is no call {call}; the trace has {counted(count, 'call')}")
    return call - 1
