"""Follow a phrase from call to call."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import takewhile
from typing import Literal

from sessions.analysis.changes import Atom, Change, text_of
from sessions.analysis.unseen import UnseenLoss
from sessions.analysis.visibility import Visibility
from sessions.model import Call, Envelope, Text
from sessions.user_patterns import phrase_pattern

Watched = Literal["not yet", "seen", "unsure", "cut", "gone"]
"""With "cut", a result that holds the phrase is in view, but that part of it is not.

With "unsure", the trace shows the phrase, but the model got less than the trace shows.
"""


def matcher(phrase: str) -> Callable[[str], bool]:
    """Tells whether a text holds the phrase. It raises `InputError` if a regular expression takes too long."""
    if phrase and not phrase.startswith("re:"):
        return lambda text: phrase in text
    search = phrase_pattern(phrase).search
    return lambda text: search(text) is not None


def watch(
    phrase: str, visibility: Visibility, calls: Sequence[Call], losses: Mapping[int, UnseenLoss]
) -> list[Watched]:
    """The phrase's state at each of a thread's calls."""
    matches = cache(matcher(phrase))

    @cache
    def in_tools(envelope: Envelope) -> bool:
        return any(matches(tool.description) for tool in envelope.tools)

    items = [item for item in visibility.items if matches(item.text)]
    first = items[0].arrived if items else len(calls)
    states: list[Watched] = []
    holders = _Holders(matches)
    for position, (call, cut) in enumerate(zip(calls, visibility.count(items, "cut"), strict=True)):
        holders.follow(call, visibility.changes[position], losses.get(position))
        if holders.sure or in_tools(call.envelope):
            first = min(first, position)
            states.append("seen")
        elif holders.doubtful:
            first = min(first, position)
            states.append("unsure")
        elif cut:
            states.append("cut")
        else:
            states.append("gone" if position >= first else "not yet")
    return states


class _Holders:
    """The atoms in view that hold a phrase."""

    def __init__(self, matches: Callable[[str], bool]) -> None:
        self.sure: Counter[Atom] = Counter()
        self.doubtful: Counter[Atom] = Counter()
        """Those that an unseen loss may have taken."""
        self._matches = matches
        self._request_was_cut = False

    def follow(self, call: Call, change: Change, loss: UnseenLoss | None) -> None:
        if not (loss or self._request_was_cut or any(map(self._holds, change.removed + change.added))):
            return
        removed, added = (Counter(filter(self._holds, atoms)) for atoms in (change.removed, change.added))
        self._take_out(removed - added)
        if self._request_was_cut and not loss:  # this request went in whole
            self.sure = self.sure + self.doubtful
            self.doubtful = Counter()
        self._request_was_cut = loss is not None and loss.kind == "server"
        if loss:
            kept = Counter(_system_prompt(call) if loss.kind == "log" else ()) & self.sure
            self.doubtful.update(self.sure - kept)
            self.sure = kept
        # A server keeps the end of a request. Text has at least about two characters to a token.
        too_large = loss and self._request_was_cut and sum(map(len, map(text_of, change.added))) > 2 * loss.reported
        (self.doubtful if too_large else self.sure).update(added - removed)

    def _holds(self, atom: Atom) -> bool:
        return self._matches(text_of(atom))

    def _take_out(self, atoms: Counter[Atom]) -> None:
        for atom in atoms.elements():
            holders = self.doubtful if atom in self.doubtful else self.sure
            holders[atom] -= 1
            if holders[atom] <= 0:
                del holders[atom]


def _system_prompt(call: Call) -> list[Atom]:
    prompts = takewhile(lambda message: message.role == "system", call.view)
    return [part for message in prompts for part in message.parts if isinstance(part, Text)]
