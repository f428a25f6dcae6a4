"""A run's names and figures as they stand in a table's cell or a title."""

from collections.abc import Iterable
from pathlib import Path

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
