"""Writes an inspection to a file that is safe to send."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from inspector.reports.destination import write
from sessions.analysis.inspection import Inspection
from sessions.formats.wire import wire_lines
from sessions.metering.figures import Figures
from sessions.model import Call, Usage

if TYPE_CHECKING:
    from sessions.masking import Masker

FORMATS = ("html", "csv", "trace", "wire")


def export(inspection: Inspection, to: str, path: str | Path, masker: Masker | None) -> None:
    """Without a masker, secrets are kept. A path of "-" is standard output. Raises `InputError`."""
    private = masker is None or to == "trace"  # as every trace is
    write(_pieces(inspection, to, masker), path, inspection.session, private)


def _pieces(inspection: Inspection, to: str, masker: Masker | None) -> Iterator[bytes]:
    """Nothing is worked out, or imported, until the destination is known to be good."""
    session = inspection.session
    if masker and (inspection.simulated or to in ("html", "csv")):
        masker.learn(inspection.recorded.session)
        masker.learn_meanwhile()
    if to == "html":
        from inspector.reports.html import html

        yield from html(inspection, masker)
    elif to == "csv":
        from inspector.reports.csv import csv

        yield csv(inspection, masker)
    elif to == "trace":
        from sessions.recording.saving import trace_lines

        yield from trace_lines(masker.session(session) if masker else session)
    else:
        yield from wire_lines(masker.session(session) if masker else session, _simulated_usage(inspection))


def _simulated_usage(inspection: Inspection) -> dict[int, Usage]:
    """Without it a reader would have to estimate the sizes again, and would not know of the cache."""
    if not inspection.simulated:
        return {}
    return {
        index: _usage(call.recorded or call, figures)
        for index, (call, figures) in enumerate(zip(inspection.session.calls, inspection.figures, strict=True))
        if figures.consumed and not figures.input_unknown
    }


def _usage(recorded: Call, figures: Figures) -> Usage:
    """The recorded output and fees, with the simulated input."""
    return replace(
        recorded.usage or Usage(output_tokens=figures.output_tokens),
        input_tokens=figures.input_tokens,
        cache_read_tokens=figures.cache_read_tokens,
        cache_write_tokens=figures.cache_write_tokens,
        cache_write_1h_tokens=None,
        cost_usd=None,
    )
