"""The totals of traces for a list of them. Nothing is tokenized where the provider reported usage."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from sessions.analysis.copies import CallKeys, call_keys, copied_calls
from sessions.analysis.many import on_every_core
from sessions.analysis.reading import Progress, Reading
from sessions.analysis.totals import Totals, add_up
from sessions.errors import TraceError
from sessions.formats.loading.loader import Loader
from sessions.formats.threads.naming import MAIN
from sessions.harnesses.origins import spoken
from sessions.metering.meter import Meter
from sessions.metering.prices import Pricing
from sessions.model import Session

Overviews = Mapping[Path, "Overview | TraceError"]


class Overview(Struct, frozen=True):
    path: Path
    format: str
    totals: Totals
    """Without the `copied` calls, and without a modelled cost unless tokens had to be counted."""
    model: str
    """The one that the main thread began with."""
    prompt: str
    """The beginning of what the user had last said at its first own call. A fork's history opens with its parent's."""
    joined: list[Path]
    """The neighbouring files that the totals cover too."""
    warnings: tuple[str, ...]
    keys: CallKeys
    copied: frozenset[int]
    """The indexes of its calls that are counted in another file."""


def overview(path: Path, pricing: Pricing, copied: frozenset[int] = frozenset()) -> Overview:
    """Raises `TraceError`, which is a `ForeignFileError` if the file is no trace at all."""
    loader = Loader(path, follow=False, skim=True)
    loader.poll()
    session = loader.session()
    own = _without(session, copied) if copied else session
    calls = own.calls or session.calls
    first = next((call for call in calls if call.thread == MAIN), next(iter(calls), None))
    return Overview(
        path=path,
        format=session.format,
        totals=_totals(own, pricing),
        model=first.model if first else "",
        prompt=next(filter(None, map(spoken, reversed(first.view) if first else ())), "")[:200],
        joined=loader.joined,
        warnings=session.warnings,
        keys=call_keys(session),
        copied=copied,
    )


def overviews(paths: Sequence[Path], pricing: Pricing, progress: Progress | None = None) -> Overviews:
    """Of these files, on every core, with each call counted once."""
    read = dict(zip(paths, on_every_core(partial(_attempt, pricing, {}), paths, progress), strict=True))
    return {**read, **counted_once(read, pricing, in_this_process=False)}


def counted_once(known: Overviews, pricing: Pricing, in_this_process: bool = True) -> Overviews:
    """New overviews for those that do not leave out just the calls of other files. A pipe cannot be read again."""
    runs = {path: each for path, each in known.items() if isinstance(each, Overview)}
    joined = {path for each in runs.values() for path in each.joined}
    copied = copied_calls({path: each.keys for path, each in runs.items() if path not in joined})
    paths = [path for path, indexes in copied.items() if indexes != runs[path].copied and path.is_file()]
    again = on_every_core(partial(_attempt, pricing, copied), paths, in_this_process=in_this_process)
    return dict(zip(paths, again, strict=True))


def _attempt(pricing: Pricing, copied: Mapping[Path, frozenset[int]], path: Path) -> Overview | TraceError:
    try:
        return overview(path, pricing, copied.get(path, frozenset()))
    except TraceError as error:
        return error


def _without(session: Session, copied: frozenset[int]) -> Session:
    calls = tuple(call for index, call in enumerate(session.calls) if index not in copied)
    theirs = sum(bool(session.calls[index].compaction) for index in copied)
    return replace(session, calls=calls, compactions=session.compactions and session.compactions - theirs)


def _totals(session: Session, pricing: Pricing) -> Totals:
    figures = Meter(pricing).for_recording(session).billed_figures(session.calls)
    if figures is None:
        return Reading(pricing).inspect(session).totals
    compactions = session.compactions
    if compactions is None:
        compactions = Reading(pricing).inspect(session).compactions
    asked = [tool_call for call in session.calls for tool_call in call.tool_calls]
    runs = session.script.tool_runs
    reused = sum(runs[call.id].reused for call in asked if call.id in runs)
    totals = add_up(session, figures)
    return replace(totals, compactions=compactions, tool_calls=len(asked), tool_runs=len(asked) - reused)
