"""`ctxinspect tune`"""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import click

from inspector.cli.options import settings_options, whole_number
from inspector.cli.progress import ProgressLine
from inspector.cli.reading import Masking, json_option, masking_options, reading_options, watch_option
from inspector.cli.viewing import open_trace, print_result, tell
from inspector.reports.layout import columns, paragraph
from inspector.reports.wording import marked_size
from inspector.text import one_line, printable
from sessions import api
from sessions.analysis.inspection import Inspection
from sessions.analysis.many import over_traces
from sessions.analysis.reading import Reading
from sessions.errors import InputError
from sessions.words import SOURCE_MARKS, counted, dollars

_MOST_NAMED = 10


@click.command()
@click.argument("traces", nargs=-1, required=True, type=click.Path(allow_dash=True), metavar="TRACE...")
@click.option("--max-input", type=whole_number, metavar="N", help="The most input tokens that a call may have.")
@click.option("--all-policies", is_flag=True, help="Also search the ways to compact that the harness does not have.")
@json_option
@watch_option
@settings_options
@reading_options
@masking_options
def command(traces: tuple[str, ...], as_json: bool, reading: Reading, masking: Masking, **wishes: Any) -> None:
    """Advise the settings that cure a run's problem, or else cost clearly less.

    It searches the settings of the run's own harness, or those of --policy. Several traces, or a folder,
    get one advice for all.
    """
    runs = _runs(traces, reading)
    with ProgressLine("Simulating") as progress:
        data = api.tune(*runs, progress=progress, **wishes, **masking)
    print_result(data, as_json, _lines)


def _runs(traces: Sequence[str], reading: Reading) -> list[Inspection]:
    if len(traces) == 1 and not os.path.isdir(traces[0]):
        return [open_trace(traces[0], reading)]
    with ProgressLine("Reading", "traces") as progress:
        gathered = over_traces(lambda run: run, traces, reading, progress, in_this_process=True)
    if gathered.failed or not gathered.results:
        raise InputError("\n".join(gathered.remarks) or f"there is no trace in {', '.join(traces)}")
    for remark in gathered.remarks:
        tell(remark)
    return [run for _, run in gathered.results]


def _lines(data: dict[str, Any]) -> Iterator[str]:
    from sessions.diagnosis.tuning import METHOD, UNTESTED

    yield paragraph(data["advice"]) + "\n"
    for code in data["code"].values():
        yield from (click.style(f"  {printable(line)}", bold=True) for line in code.split("\n"))
        yield ""
    if (harmed := data["harmed_runs"]) and len(data["runs"]) > 1:
        yield f"It would put needed facts out of view in {counted(len(harmed), 'run')} of {len(data['runs']):,}:"
        yield from (f"  {one_line(path)}" for path in harmed[:_MOST_NAMED])
        yield f"  and {len(harmed) - _MOST_NAMED:,} more\n" if len(harmed) > _MOST_NAMED else ""
    if data["check"]:
        yield f"Make the change, then check it on the script, whose tools really run:\n  {printable(data['check'])}\n"
    shown = [data["best"], *([] if data["best"]["as_recorded"] else [data["recorded"]]), *data["candidates"][1:]]
    rows = [_row(candidate, candidate is shown[0], data["recorded_label"]) for candidate in shown]
    header, *lines = columns(["", "cost", "input", "peak", "facts", "settings"], rows, left=[0, 5])
    yield header
    for candidate, line in zip(shown, lines, strict=True):
        yield line
        if candidate["fault"]:
            yield click.style(paragraph(candidate["fault"], "      ! "), dim=True)
    sources = {candidate["source"] for candidate in shown}
    notes = [METHOD]
    notes += [f"{mark} marks {source} tokens." for source, mark in SOURCE_MARKS.items() if mark and source in sources]
    if any(candidate["fault"] for candidate in shown):
        notes.append("! marks settings that pass the limit on input, or send what the provider refuses.")
    if any(candidate["untested"] for candidate in shown):
        notes.append(UNTESTED)
    yield "\n" + click.style(paragraph(" ".join(notes)), dim=True)


def _row(candidate: dict[str, Any], is_best: bool, recorded_label: str) -> list[str]:
    return [
        "best" if is_best else "",
        dollars(candidate["cost_usd"], candidate["cost_is_floor"]),
        marked_size(candidate["input_tokens"], candidate["source"]),
        marked_size(candidate["peak_input_tokens"], candidate["source"]) + ("!" if candidate["fault"] else ""),
        f"{candidate['facts_kept']:,}/{candidate['facts_needed']:,}" + ("?" if candidate["untested"] else ""),
        recorded_label if candidate["as_recorded"] else one_line(" ".join(candidate["flags"])),
    ]
