"""`ctxinspect compare`"""

from collections.abc import Iterator
from typing import Any

import click

from inspector.cli.options import settings_options
from inspector.cli.reading import json_option, masking_options, reading_options, watch_option
from inspector.cli.viewing import masked, open_trace, print_json, print_lines
from inspector.reports.table import columns, paragraph
from inspector.reports.wording import if_known, next_step
from inspector.text import one_line
from sessions.analysis.inspection import Inspection
from sessions.analysis.reading import Reading
from sessions.analysis.totals import totals_data
from sessions.diagnosis.compare import Comparison, Side, change, compare
from sessions.masking import Masker
from sessions.simulation import Simulation, simulate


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
    masker: Masker | None,
    reading: Reading,
    changes: dict[str, Any],
) -> None:
    """Set two runs side by side, call by call.

    Compaction settings apply to B. Without B, they compare A with its own simulation.
    """
    if second is None and not changes:
        raise click.UsageError("Name a second trace, or give a setting to simulate.")
    a = open_trace(first, reading)
    b = simulate(a, changes) if second is None else open_trace(second, reading, changes)
    comparison = compare(a, b, watch)
    if not as_json:
        return print_lines(masked(list(_lines(comparison, a, b)), masker, a, b))
    data = {
        "a": _side(comparison.a, a),
        "b": _side(comparison.b, b),
        "parted_at": None if comparison.parted is None else comparison.parted + 1,
        "difference": comparison.difference,
        "calls": [{"a": _call(a, x), "b": _call(b, y)} for x, y in comparison.pairs],
    }
    print_json(masked(data, masker, a, b))


def _side(side: Side, run: Inspection) -> dict[str, Any]:
    return {
        "path": run.session.path,
        "simulated": run.simulated,
        "totals": totals_data(side.totals),
        "outcome": side.outcome,
        "facts_kept": side.facts_kept,
        "facts_needed": side.facts_needed,
        "problems": side.problems,
        "watch_lost_at": {phrase: [index + 1 for index in calls] for phrase, calls in side.lost.items()},
    }


def _call(run: Inspection, index: int | None) -> dict[str, Any] | None:
    if index is None:
        return None
    return {
        "index": index + 1,
        "input_tokens": run.input_tokens(index),
        "cache_read_tokens": run.cached_tokens(index),
        "cost_usd": run.figures[index].cost_usd,
        "next": [use.call.name for use in run.asked(index)],
    }


def _lines(comparison: Comparison, a: Inspection, b: Inspection) -> Iterator[str]:
    for name, run in (("A", a), ("B", b)):
        flags = f", simulated with {' '.join(run.flags)}" if isinstance(run, Simulation) else ""
        yield one_line(f"{name}: {run.session.path}{flags}", 400)
    rows = []
    for x, y in comparison.pairs:
        both = change(a.input_tokens(x), b.input_tokens(y)) if x is not None and y is not None else ""
        rows.append([*_cells(a, x), *_cells(b, y), both])
    yield ""
    yield from columns(["A", "input", "next", "B", "input", "next", "change"], rows, left=[2, 5])
    yield "\n" + paragraph(comparison.difference) + "\n"
    yield from columns(["", "A", "B", "change"], [list(map(one_line, line)) for line in comparison.lines], left=[0])
    if b.simulated:
        yield click.style("\nBoth costs assume the best-case cache.", dim=True)


def _cells(run: Inspection, index: int | None) -> list[str]:
    if index is None:
        return ["", "", ""]
    return [str(index + 1), if_known(run.input_tokens(index)), next_step(run, index, 22)]
