"""How commands get from a path to an inspection, and from there to a screen or to standard output."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from inspector.cli.progress import ProgressLine
from inspector.text import printable, printable_json

if TYPE_CHECKING:
    from os import PathLike

    from sessions.analysis.inspection import Inspection
    from sessions.analysis.reading import Reading

T = TypeVar("T")


def has_terminal() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def open_trace(path: str | PathLike[str], reading: Reading, changes: Mapping[str, Any] | None = None) -> Inspection:
    """The trace, simulated if any setting is changed. What was wrong with the file goes to standard error."""
    with ProgressLine("Reading") as progress:
        recorded = reading.load(os.fspath(path), progress)
    click.get_current_context().ensure_object(list).append(recorded)  # see `__main__`
    for warning in recorded.session.warnings:
        tell(f"{path}: {warning}")
    if not changes:
        return recorded
    from sessions.simulation import simulate

    with ProgressLine("Simulating"):
        return simulate(recorded, changes)


def tell(message: str) -> None:
    """A remark for standard error. One about a broken file may quote it, so it is masked."""
    from sessions.masking import Masker

    click.echo(printable(f"ctxinspect: {Masker().text(message)}"), err=True)


def print_result(data: T, as_json: bool, lines: Callable[[T], Iterable[str]]) -> None:
    """Print what a function of `sessions.api` gave, as JSON or as the lines that stand for it."""
    from sessions.jsontext import indented

    if as_json:
        click.echo(printable_json(indented(data)))
    else:
        click.echo("\n".join(lines(data)), color=False if os.environ.get("NO_COLOR") else None)


def print_report(
    inspection: Inspection, watch: Sequence[str] = (), all_calls: bool = False, as_json: bool = False, **masking: Any
) -> None:
    """As text, it also stands in for the app where there is no terminal."""
    from inspector.reports.table import table
    from sessions import api

    with ProgressLine("Analysing"):
        report = api.report(inspection, watch, brief=not as_json, all_calls=all_calls or as_json, **masking)
    print_result(report, as_json, table)


def open_app(path: str | PathLike[str] | None, **options: Any) -> None:
    """`options` are those of `run_app`."""
    from inspector.tui.app import run_app

    run_app(None if path is None else os.fspath(path), **options)
