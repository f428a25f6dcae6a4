"""`ctxinspect list`"""

import sys
import time
from collections.abc import Iterator
from typing import Any

import click

from inspector.cli.progress import ProgressLine
from inspector.cli.reading import Masking, json_option, masking_options, reading_options
from inspector.cli.viewing import print_result, tell
from inspector.reports.layout import columns
from inspector.reports.wording import marked_size
from inspector.text import one_line, short_path
from sessions import api
from sessions.analysis.reading import Reading
from sessions.analysis.totals import floor_sum
from sessions.words import counted, dollars


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(allow_dash=True))
@json_option
@masking_options
@reading_options
def command(paths: tuple[str, ...], as_json: bool, masking: Masking, reading: Reading) -> None:
    """Print the totals of each trace, newest first.

    Folders are searched all the way down. With no PATH: ./.ctxinspect and the folders of the coding agents.
    A subagent's file counts with its session, and a call that stands in several files counts once.
    """
    with ProgressLine("Reading", "traces") as progress:
        listing = api.list_runs(*paths, reading=reading, progress=progress, **masking)
    runs, failed = listing["runs"], listing["failed"]
    for remark in listing["warnings"]:
        tell(remark)
    if runs or (as_json and not failed):
        print_result(runs, as_json, _table)
    elif not failed:
        tell("no traces were found" + ("" if paths else "; record one with `ctxinspect demo`, or name a folder"))
    sys.exit(2 if failed else 0)


def _table(runs: list[dict[str, Any]]) -> Iterator[str]:
    header = ["changed", "format", "model", "calls", "input", "peak", "compactions", "cost", "trace"]
    yield from columns(header, [_row(run) for run in runs], left=(0, 1, 2, 8))
    if len(runs) > 1:
        totals = [run["totals"] for run in runs]
        floor = any(each["cost_is_floor"] or each["cost_usd"] is None for each in totals)
        yield (
            f"\ntotal: {counted(len(runs), 'trace')}, {counted(sum(each['calls'] for each in totals), 'call')}, "
            f"{sum(each['input_tokens'] for each in totals):,} input tokens, "
            f"cost {dollars(floor_sum([each['cost_usd'] for each in totals]), floor)}"
        )
    if repeated := sum(run["repeated_calls"] for run in runs):
        yield f"* leaves out the calls that it copied from another trace, {repeated:,} in all."


def _row(run: dict[str, Any]) -> list[str]:
    totals = run["totals"]
    return [
        time.strftime("%Y-%m-%d %H:%M", time.localtime(run["modified"])),
        run["format"],
        one_line(run["model"] or "", 28),
        f"{'*' if run['repeated_calls'] else ''}{totals['calls']:,}",
        marked_size(totals["input_tokens"], totals["source"]),
        f"{totals['peak_input_tokens']:,}",
        f"{totals['compactions']:,}",
        dollars(totals["cost_usd"], totals["cost_is_floor"]),
        short_path(run["path"]),
    ]
