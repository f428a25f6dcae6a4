"""The totals of traces for a list of them. Nothing is tokenized where the provider reported usage."""

from __future__ import annotations

import os
import signal
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sessions.analysis.totals import Totals, floor_sum
from sessions.errors import TraceError
from sessions.formats.loading.loader import Loader
from sessions.formats.threads.naming import MAIN
from sessions.metering.prices import Pricing
from sessions.model import Envelope, Session, Usage, total_usage

_PARALLEL_BYTES = 4 * 2**20
"""Less than this is read sooner than other processes start."""
_OPENING_BYTES = 2**16
"""Opening a file costs about as much as reading this much of one."""


class Overview(Struct, frozen=True):
    path: Path
    format: str
    totals: Totals
    """Without a modelled cost, unless tokens had to be counted."""
    model: str
    """The one that the main thread began with."""
    prompt: str
    """The beginning of the first thing that the user said."""
    joined: list[Path]
    """The neighbouring files that the totals cover too."""
    warnings: tuple[str, ...]


class _Charge(Struct, array_like=True, gc=False):
    model: int
    usage: Usage
    when: float | None
    envelope: int


class _Unpriced(Struct):
    """What a worker hands over. Prices take long to import, so the process that waits for it does that meanwhile."""

    overview: Overview
    charges: bytes = b""
    envelopes: list[Envelope] = []
    models: list[str] = []


def overview(path: Path, pricing: Pricing) -> Overview:
    """Raises `TraceError`, which is a `ForeignFileError` if the file is no trace at all."""
    return _priced(_read(path, pricing), pricing)


def overviews(paths: Sequence[Path], pricing: Pricing) -> Iterator[Overview | TraceError]:
    """One for each path, in order, on every core."""
    read = partial(_attempt, pricing=pricing)
    sizes = [path.stat().st_size + _OPENING_BYTES for path in paths if path.is_file()]
    if len(sizes) < len(paths) or sum(sizes) < _PARALLEL_BYTES:  # another process could not read our pipes
        yield from (_finished(each, pricing) for each in map(read, paths))
        return

    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    workers = min(len(paths), os.cpu_count() or 1)
    pool = ProcessPoolExecutor(workers, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
    try:
        results = pool.map(read, paths, chunksize=min(16, 1 + len(paths) // (16 * workers)))
        pricing.tariff("any model")
        yield from (_finished(each, pricing) for each in results)
    except BrokenExecutor:
        raise TraceError("a process that was reading the traces was killed, perhaps for lack of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _attempt(path: Path, pricing: Pricing) -> _Unpriced | TraceError:
    try:
        return _read(path, pricing)
    except TraceError as error:
        return error


def _finished(read: _Unpriced | TraceError, pricing: Pricing) -> Overview | TraceError:
    return read if isinstance(read, TraceError) else _priced(read, pricing)


def _read(path: Path, pricing: Pricing) -> _Unpriced:
    loader = Loader(path, follow=False, skim=True)
    loader.poll()
    session = loader.session()
    calls = session.calls
    first = next((call for call in calls if call.thread == MAIN), calls[0] if calls else None)
    described = partial(
        Overview,
        path,
        session.format,
        model=first.model if first else "",
        prompt=next((message.text[:200] for message in first.view if message.from_user), "") if first else "",
        joined=loader.joined,
        warnings=session.warnings,
    )
    usages = [call.usage for call in calls if call.usage and call.usage.input_tokens is not None]
    if len(usages) < sum(bool(call.usage or call.reply or not call.error) for call in calls):
        from sessions.analysis.inspection import Inspection
        from sessions.metering.meter import Meter

        return _Unpriced(described(Inspection(session, Meter(pricing)).totals))

    envelopes: dict[Envelope, int] = {}
    models: defaultdict[str, int] = defaultdict(count().__next__)
    charges = []
    for call in calls:
        number = envelopes.setdefault(call.envelope, len(envelopes))
        if call.usage:
            charges.append(_Charge(models[call.model or call.envelope.model], call.usage, call.started, number))
        for extra in call.passes:
            charges.append(_Charge(models[extra.model or call.model], extra.usage, call.started, number))
    bare = [replace(envelope, tools=(), fields={**envelope.fields, "tools": None}) for envelope in envelopes]
    return _Unpriced(described(_reported_totals(session, usages)), msgspec.msgpack.encode(charges), bare, [*models])


def _reported_totals(session: Session, usages: list[Usage]) -> Totals:
    reported = total_usage(usages)
    summed = reported or Usage()
    tool_calls = [tool_call for call in session.calls for tool_call in call.tool_calls]
    runs = session.script.tool_runs
    return Totals(
        calls=len(session.calls),
        input_tokens=summed.input_tokens or 0,
        peak_input_tokens=max((usage.input_tokens or 0 for usage in usages), default=0),
        output_tokens=summed.output_tokens or 0,
        cache_read_tokens=summed.cache_read_tokens or 0,
        source="reported" if usages else "counted",
        cost_usd=0,
        cost_is_floor=summed.output_is_floor,
        modelled_cost_usd=None,
        compactions=_compactions(session) if session.compactions is None else session.compactions,
        tool_calls=len(tool_calls),
        tool_runs=len(tool_calls) - sum(runs[call.id].reused for call in tool_calls if call.id in runs),
        reported=reported or session.usage,
    )


def _compactions(session: Session) -> int:
    from sessions.analysis.inspection import Inspection

    inspection = Inspection(session)
    return sum(inspection.view_count(index).compaction for index in range(len(session.calls)))


def _priced(read: _Unpriced, pricing: Pricing) -> Overview:
    charges = msgspec.msgpack.decode(read.charges, type=list[_Charge]) if read.charges else []
    if not charges:
        return read.overview
    costs = [
        pricing.cost(read.models[each.model], each.usage, each.when, read.envelopes[each.envelope]) for each in charges
    ]
    totals = read.overview.totals
    floor = totals.cost_is_floor or None in costs
    return replace(read.overview, totals=replace(totals, cost_usd=floor_sum(costs), cost_is_floor=floor))
