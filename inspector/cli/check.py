"""`ctxinspect check`"""

import sys
from typing import Any

import click

from inspector.cli.options import settings_options
from inspector.cli.reading import json_option, masking_options, reading_options, trace_argument
from inspector.cli.viewing import masked, open_trace, print_json, print_lines
from inspector.reports.table import paragraph
from sessions.analysis.reading import Reading
from sessions.diagnosis.check import check
from sessions.diagnosis.findings import KINDS
from sessions.masking import Masker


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
    masker: Masker | None,
    reading: Reading,
    changes: dict[str, Any],
    **rules: Any,
) -> None:
    """Exit with 1 if a run breaks a rule: a gate for CI.

    With no rule, any finding of severity 'problem' fails.
    """
    before = open_trace(baseline, reading) if baseline else None
    run = open_trace(trace, reading, changes)
    verdicts = check(run, baseline=before, **rules)
    texts = masked([verdict.text for verdict in verdicts], masker, run)
    verdicts = [verdict._replace(text=text) for verdict, text in zip(verdicts, texts, strict=True)]
    passed = all(verdict.passed for verdict in verdicts)
    if as_json:
        print_json({"passed": passed, "checks": [verdict._asdict() for verdict in verdicts]})
    else:
        print_lines(
            click.style(paragraph(f"{rule}: {text}", "ok    " if ok else "FAIL  "), fg=None if ok else "red")
            for rule, ok, text in verdicts
        )
    sys.exit(0 if passed else 1)
