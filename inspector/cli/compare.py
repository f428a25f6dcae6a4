"""`ctxinspect compare`"""

from collections.abc import Iterator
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
    rows = []
    for pair in comparison["calls"]:
        a = pair["a"]
        b = pair["b"]
        rows.append([*_cells(a), *_cells(b), change(a["input_tokens"], b["input_tokens"]) if a and b else ""])
    yield ""
    yield from columns(["A", "input", "next", "B", "input", "next", "change"], rows, left=[2, 5])
    yield "\n" + paragraph(comparison["difference"]) + "\n"
    yield from columns(["", "A", "B", "change"], [list(map(one_line, row)) for row in comparison["table"]], left=[0])
    if comparison["b"]["simulated"]:
        yield click.style("\nBoth costs assume the best-case cache.", dim=True)


def _cells(call: dict[str, Any] | None) -> list[str]:
    if call is None:
        return ["", "", ""]
    return [str(call["index"]), if_known(call["input_tokens"]), printable(call["action"])]
