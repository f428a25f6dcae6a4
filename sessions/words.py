"""Figures as they read in a sentence."""

from collections.abc import Iterable, Sequence

SOURCE_MARKS = {"reported": "", "counted": "=", "estimated": "~"}
"""What goes before a number of tokens."""


def dollars(usd: float | None, floor: bool = False) -> str:
    if usd is None:
        return "unknown"
    if 0 < usd < 0.00005:
        return "<$0.0001"
    return f"{'≥' if floor else ''}${usd:,.{4 if usd < 1 else 2}f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float, short: bool = False) -> str:
    """Such as "87 minutes" or, short, "87 min"."""
    minutes, hours = round(seconds / 60), round(seconds / 3600)
    if minutes <= 90:
        return f"{minutes} min" if short else counted(minutes, "minute")
    if hours < 48:
        return f"{hours} h" if short else counted(hours, "hour")
    return counted(round(hours / 24), "day")


def listed(items: Sequence[str]) -> str:
    return " and ".join([", ".join(items[:-1]), items[-1]] if len(items) > 1 else items)


def call_numbers(indexes: Iterable[int], most: int = 6) -> str:
    """Calls as users number them: "call 3", "calls 3 to 8, 11 and 13"."""
    numbers = sorted({index + 1 for index in indexes})
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    runs = [piece for run in runs for piece in ([run] if len(run) > 2 else [[number] for number in run])]
    words = [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:most]]
    if rest := sum(map(len, runs[most:])):
        words.append(f"{rest:,} more")
    return f"call{'' if len(numbers) == 1 else 's'} {listed(words)}"


def first_warning(warnings: Sequence[str]) -> str:
    """One line that stands for all of a file's warnings."""
    more = len(warnings) - 1
    return f"{warnings[0]} (and {counted(more, 'more warning')})" if more else warnings[0]
