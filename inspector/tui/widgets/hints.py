"""A line of keys and what they do."""

from collections.abc import Callable, Sequence

from inspector.tui.widgets.spans import GAP, Line, Span, joined, width_of

Hint = tuple[str, str, Callable[[], object] | None]
"""A key, what it does, and the same for a click."""


def key_line(hints: Sequence[Hint], last: Sequence[Hint], width: int) -> Line:
    """As many of the hints as fit before the last ones, which are always there."""
    gap = Span("  ")
    end = [GAP, *joined(list(map(_hint, last)), width, gap), Span(" ")]
    return [Span(" "), *joined(list(map(_hint, hints)), width - width_of(end) - 2, gap), *end]


def _hint(hint: Hint) -> Line:
    key, meaning, click = hint
    return [Span(key, "bold accent", click), Span(f" {meaning}", "dim", click)]


def working(what: str, seconds: float) -> Span:
    """Says that something is under way, and for how long once that is noticeable."""
    return Span(f"{what}… {seconds:.0f} s " if seconds >= 1 else f"{what}… ", "warn")
