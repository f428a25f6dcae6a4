"""`ctxinspect compare`"""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import click

from inspector.cli.options import settings_options
from inspector.cli.progress import ProgressLine
from inspector.cli.reading import Masking, json_option, masking_options, reading_options, watch_option
from inspector.cli.viewing import open_trace, print_result
from inspector.reports.layout import columns, paragraph
from inspector.reports.wording import if_known
from inspector.text import one_line, printable
from sessions import api
from sessions.analysis.reading import Reading
from sessions.diagnosis.side_by_side import change
from sessions.simulation import simulate

_LONG_STRETCH = 10


@click.command()
@click.argument("first", metavar="A", type=click.Path(allow_dash=True))
@click.argument("second", metavar="[B]", type=click.Path(allow_dash=True), required=False)
@json_option
@watch_option
@masking_options
@reading_options
@settings_options
def command(
    first: str,
    second: str | None,
    as_json: bool,
    watch: tuple[str, ...],
    masking: Masking,
    reading: Reading,
    changes: dict[str, Any],
) -> None:
    """Set two runs side by side, call by call.

    Compaction settings apply to B. Without B, they compare A with its own simulation.
    """
    if second is None and not changes:
        raise click.UsageError("Name a second trace, or give a setting to simulate.")
    a = open_trace(first, reading)
    b = open_trace(second, reading, changes) if second else None
    with ProgressLine("Comparing"):
        comparison = api.compare(a, b or simulate(a, changes), watch, **masking)
    print_result(comparison, as_json, _lines)


def _lines(comparison: dict[str, Any]) -> Iterator[str]:
    for name, side in (("A", comparison["a"]), ("B", comparison["b"])):
        flags = f", simulated with {' '.join(side['flags'])}" if side["simulated"] else ""
        yield one_line(f"{name}: {side['path']}{flags}", 400)
    yield "\n" + paragraph(comparison["difference"]) + "\n"
    yield from columns(["", "A", "B", "change"], [list(map(one_line, row)) for row in comparison["table"]], left=[0])
    if comparison["b"]["simulated"]:
        yield click.style("\nBoth costs assume the best-case cache.", dim=True)
    yield ""
    yield from _calls(comparison["calls"], comparison["parted_at"])


def _calls(pairs: list[dict[str, Any]], parted_at: int | None) -> Iterator[str]:
    """A long stretch that is alike in both runs shows only its ends."""
    rows = [_row(pair["a"], pair["b"]) for pair in pairs]
    heading, *lines = columns(["A", "input", "next", "B", "input", "next", "change"], rows, left=[2, 5])
    yield heading
    alike = [number != parted_at and _is_alike(pair["a"], pair["b"]) for number, pair in enumerate(pairs, 1)]
    for is_alike, group in groupby(zip(alike, lines, strict=True), itemgetter(0)):
        stretch = [line for _, line in group]
        if is_alike and len(stretch) > _LONG_STRETCH:
            stretch[2:-2] = [
                click.style(f"  ⋮ {len(stretch) - 4:,} more calls alike in both; --json lists them", dim=True)
            ]
        yield from stretch


def _is_alike(a: dict[str, Any] | None, b: dict[str, Any] | None) -> bool:
    return bool(a and b and all(a[field] == b[field] for field in ("input_tokens", "next", "action")))


def _row(a: dict[str, Any] | None, b: dict[str, Any] | None) -> list[str]:
    return [*_cells(a), *_cells(b), change(a["input_tokens"], b["input_tokens"]) if a and b else ""]


def _cells(call: dict[str, Any] | None) -> list[str]:
    if call is None:
        return ["", "", ""]
    return [str(call["index"]), if_known(call["input_tokens"]), printable(call["action"])]
