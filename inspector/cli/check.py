"""`ctxinspect check`"""

import sys
from typing import Any

import click

from inspector.cli.options import settings_options
from inspector.cli.progress import ProgressLine
from inspector.cli.reading import Masking, json_option, masking_options, reading_options, trace_argument
from inspector.cli.viewing import open_trace, print_result
from inspector.reports.layout import paragraph
from sessions import api
from sessions.analysis.reading import Reading
from sessions.diagnosis.findings import KINDS


@click.command()
@trace_argument
@click.option(
    "--require",
    multiple=True,
    metavar="PHRASE",
    help="A phrase, or re:PATTERN, that must be seen and then stay in view at every later call. Repeatable.",
)
@click.option(
    "--fail-on",
    multiple=True,
    type=click.Choice(["problem", *KINDS]),
    metavar="KIND",
    help=f"A kind of finding that fails: {', '.join(KINDS)}; or problem, for any of that severity. Repeatable.",
)
@click.option("--max-input", type=click.IntRange(min=0), metavar="N", help="The most input tokens in any one call.")
@click.option("--max-total-input", type=click.IntRange(min=0), metavar="N", help="The most over the whole run.")
@click.option("--max-cost", type=click.FloatRange(min=0), metavar="USD", help="The most that the run may cost.")
@click.option("--baseline", type=click.Path(), metavar="TRACE", help="A run that this one must be no worse than.")
@click.option(
    "--tolerance",
    type=click.FloatRange(min=0),
    default=10,
    show_default=True,
    metavar="PERCENT",
    help="How far tokens and cost may rise above the baseline's.",
)
@json_option
@masking_options
@reading_options
@settings_options
def command(
    trace: str,
    baseline: str | None,
    as_json: bool,
    masking: Masking,
    reading: Reading,
    changes: dict[str, Any],
    **rules: Any,
) -> None:
    """Exit with 1 if a run breaks a rule: a gate for CI.

    With no rule, any finding of severity 'problem' fails.
    """
    before = open_trace(baseline, reading) if baseline else None
    run = open_trace(trace, reading, changes)
    with ProgressLine("Checking"):
        result = api.check(run, baseline=before, **rules, **masking)
    print_result(result, as_json, lambda result: map(_line, result["checks"]))
    sys.exit(0 if result["passed"] else 1)


def _line(verdict: dict[str, Any]) -> str:
    text = f"{verdict['rule']}: {verdict['text']}"
    return paragraph(text, "ok    ") if verdict["passed"] else click.style(paragraph(text, "FAIL  "), fg="red")
