"""`ctxinspect list`"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import click

from inspector.cli.reading import json_option, reading_options
from inspector.cli.viewing import print_json, print_lines, tell
from inspector.text import one_line, printable
from sessions.analysis.overview import Overview, overviews
from sessions.analysis.reading import Reading
from sessions.analysis.totals import floor_sum, totals_data
from sessions.formats.loading.listing import Found, find_runs
from sessions.formats.loading.loader import ForeignFileError
from sessions.words import counted, dollars


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(allow_dash=True))
@json_option
@reading_options
def command(paths: tuple[str, ...], as_json: bool, reading: Reading) -> None:
    """Print the totals of each trace, newest first.

    Folders are searched all the way down. With no PATH: ./.ctxinspect and the folders of Claude Code and Codex.
    A subagent's file counts with its session.
    """
    runs, skipped = find_runs(paths)
    rows, failed = [], False
    for run, result in zip(runs, overviews([run.path for run in runs], reading.pricing), strict=True):
        if isinstance(result, Overview):
            rows.append((run, result))
        elif isinstance(result, ForeignFileError) and not run.named:
            skipped += 1
        else:
            failed = failed or run.named
            tell(str(result))
    joined = {path for _, overview in rows for path in overview.joined}
    rows = [(run, overview) for run, overview in rows if run.path not in joined]

    for _, overview in rows:
        for warning in overview.warnings[:1]:
            more = len(overview.warnings) - 1
            tell(f"{overview.path}: {warning}" + (f" (and {counted(more, 'more warning')})" if more else ""))
    if skipped:
        tell(f"skipped {counted(skipped, 'file')} that {'is not a trace' if skipped == 1 else 'are not traces'}")
    if as_json and (rows or not failed):
        print_json([_data(overview) for _, overview in rows])
    elif rows:
        print_lines(_table(rows))
    elif not failed:
        tell("no traces were found" + ("" if paths else "; record one with `ctxinspect demo`, or name a folder"))
    sys.exit(2 if failed else 0)


def _data(overview: Overview) -> dict[str, object]:
    return {
        "path": str(overview.path),
        "format": overview.format,
        "model": overview.model or None,
        "warnings": overview.warnings,
        "totals": totals_data(overview.totals),
    }


def _table(rows: list[tuple[Found, Overview]]) -> Iterator[str]:
    from inspector.reports.table import columns

    cells = [
        [
            time.strftime("%Y-%m-%d %H:%M", time.localtime(run.modified or None)),
            overview.format,
            one_line(overview.model, 28),
            f"{overview.totals.calls:,}",
            f"{'' if overview.totals.source == 'reported' else '~'}{overview.totals.input_tokens:,}",
            f"{overview.totals.peak_input_tokens:,}",
            f"{overview.totals.compactions:,}",
            dollars(overview.totals.cost_usd, overview.totals.cost_is_floor),
            printable(_short(run.path)),
        ]
        for run, overview in rows
    ]
    header = ["changed", "format", "model", "calls", "input", "peak", "compactions", "cost", "trace"]
    yield from columns(header, cells, left=(0, 1, 2, 8))
    if len(rows) > 1:
        totals = [overview.totals for _, overview in rows]
        floor = any(each.cost_is_floor or each.cost_usd is None for each in totals)
        yield (
            f"\ntotal: {counted(len(rows), 'trace')}, {counted(sum(each.calls for each in totals), 'call')}, "
            f"{sum(each.input_tokens for each in totals):,} input tokens, "
            f"cost {dollars(floor_sum([each.cost_usd for each in totals]), floor)}"
        )


def _short(path: Path) -> str:
    return str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)
