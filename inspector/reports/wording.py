"""A run's names and figures as they stand in a table's cell or a title."""

from collections.abc import Iterable
from pathlib import Path

from inspector.text import printable
from sessions.analysis.inspection import Inspection
from sessions.diagnosis.descriptions import action, reread_mark
from sessions.metering.figures import Figures
from sessions.words import SOURCE_MARKS


def trace_name(path: str) -> str:
    return "standard input" if path == "-" else Path(path).name


def first_models(models: Iterable[str | None]) -> list[str]:
    """As many different models as a title has room for."""
    return [model for model in dict.fromkeys(models) if model][:3]


def if_known(tokens: int | None) -> str:
    return "?" if tokens is None else f"{tokens:,}"


def marked_size(tokens: int | None, source: str) -> str:
    """A number of tokens, after the mark that says how it is known."""
    return "?" if tokens is None else f"{SOURCE_MARKS[source]}{tokens:,}"


def input_size(figures: Figures) -> str:
    return marked_size(None if figures.input_unknown else figures.input_tokens, figures.source)


def next_step(inspection: Inspection, index: int, width: int = 48) -> str:
    return reply_gist(inspection, index, width) + reread_mark(inspection, index)


def reply_gist(inspection: Inspection, index: int, width: int) -> str:
    return printable(action(inspection, index, width))
