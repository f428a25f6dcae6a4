"""`ctxinspect tune`"""

import sys
from collections.abc import Iterator
from typing import Any

import click

from inspector.cli.options import json_option, pricing_options, trace_argument, watch_option
from inspector.cli.viewing import inspect, print_json, print_lines
from inspector.reports.table import columns, paragraph
from inspector.reports.wording import TUNING_METHOD
from inspector.text import one_line, printable
from sessions.diagnosis.snippets import snippets
from sessions.diagnosis.tune import Candidate, Tuning, tune
from sessions.metering.prices import Pricing
from sessions.words import dollars


@click.command()
@trace_argument
@json_option
@watch_option
@pricing_options
def command(trace: str, as_json: bool, watch: tuple[str, ...], pricing: Pricing) -> None:
    """Search for the settings that cost least and lose no needed fact."""
    run = inspect(trace, pricing=pricing)
    with click.progressbar(length=100, label="Simulating", file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        tuning = tune(run, watch, lambda done, total: bar.update(100 * done // total - bar.pos))
    if not as_json:
        return print_lines(_lines(tuning))
    data = {
        "advice": tuning.advice,
        "best": _data(tuning.best),
        "recorded": _data(tuning.recorded),
        "candidates": [_data(candidate) for candidate in tuning.candidates],
        "code": snippets(tuning.best.settings),
    }
    print_json(data)


def _data(candidate: Candidate) -> dict[str, Any]:
    return {
        "flags": candidate.flags,
        "cost_usd": candidate.cost_usd,
        "input_tokens": candidate.input_tokens,
        "peak_input_tokens": candidate.peak,
        "facts_kept": candidate.kept,
        "facts_needed": candidate.needed,
        "fits_window": candidate.fits,
    }


def _lines(tuning: Tuning) -> Iterator[str]:
    yield paragraph(tuning.advice) + "\n"
    rows = [
        [
            "best" if candidate is tuning.best else "",
            dollars(candidate.cost_usd),
            f"{candidate.input_tokens:,}",
            f"{candidate.peak:,}{'' if candidate.fits else '!'}",
            f"{candidate.kept:,}/{candidate.needed:,}",
            "as recorded" if candidate is tuning.recorded else one_line(" ".join(candidate.flags)),
        ]
        for candidate in tuning.listed
    ]
    yield from columns(["", "cost", "input", "peak", "facts", "settings"], rows, left=[0, 5])
    crowded = " A peak marked ! is too near the window." * any(row[3].endswith("!") for row in rows)
    yield "\n" + click.style(paragraph(TUNING_METHOD + crowded), dim=True)
    for framework, code in snippets(tuning.best.settings).items():
        yield f"\n{click.style(framework, bold=True)}\n  {printable(code)}"
