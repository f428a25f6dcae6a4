"""Follow a phrase from call to call."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate
from typing import Literal

from sessions.analysis.changes import Atom, text_of
from sessions.analysis.visibility import Visibility
from sessions.errors import InputError
from sessions.model import Call, Envelope

Watched = Literal["not yet", "seen", "cut", "gone"]
"""With "cut", a result that holds the phrase is in view, but that part of it is not."""


def pattern(phrase: str) -> re.Pattern[str]:
    """A phrase matches exactly; after "re:" it is a regular expression."""
    if not phrase.removeprefix("re:"):
        raise InputError("a phrase to watch cannot be empty")
    try:
        return re.compile(phrase[3:] if phrase.startswith("re:") else re.escape(phrase))
    except (re.error, OverflowError) as error:
        raise InputError(f"{phrase[3:]!r} is not a valid regular expression: {error}") from None


def matcher(phrase: str) -> Callable[[str], bool]:
    search = pattern(phrase).search
    return (lambda text: search(text) is not None) if phrase.startswith("re:") else (lambda text: phrase in text)


def watch(phrase: str, visibility: Visibility, calls: Sequence[Call]) -> list[Watched]:
    """The phrase's state at each of a thread's calls."""
    matches = cache(matcher(phrase))

    def count(atoms: Sequence[Atom]) -> int:
        return sum(map(matches, map(text_of, atoms)))

    @cache
    def in_tools(envelope: Envelope) -> bool:
        return any(matches(tool.description) for tool in envelope.tools)

    first = len(calls)
    cuts = [0] * len(calls)
    for item in visibility.items:
        if matches(item.text):
            first, was_cut = min(first, item.arrived), False
            for position, visible in visibility.tracks[item]:
                cuts[position] += (visible.state == "cut") - was_cut
                was_cut = visible.state == "cut"

    states: list[Watched] = []
    in_view = accumulate(count(change.added) - count(change.removed) for change in visibility.changes)
    for position, (call, seen, cut) in enumerate(zip(calls, in_view, accumulate(cuts), strict=True)):
        if seen or in_tools(call.envelope):
            first = min(first, position)
            states.append("seen")
        else:
            states.append("cut" if cut else "gone" if position >= first else "not yet")
    return states
