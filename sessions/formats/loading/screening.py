"""Whatever the format, a figure that cannot be true, such as a count of -1, becomes unknown and enters no sum."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import astuple, replace

from sessions.model import Call, Session, Usage
from sessions.words import counted

_MOST = 10**12
"""Tokens or dollars."""
_LATEST = 2**33
"""Seconds: the year 2242."""
_WORDS = {
    "usage": "usage",
    "passes": "further usage",
    "started": "time",
    "seconds": "duration",
    "status": "HTTP status",
    "recorded": "recorded original",
}
"""For each field of `Call` that is screened."""


class Screening:
    """For one growing trace. Each call is looked at once."""

    def __init__(self) -> None:
        self._given: tuple[Call, ...] = ()
        self._mended: dict[Call, tuple[Call, list[str]]] = {}

    def screened(self, session: Session) -> Session:
        for call in set(session.calls).difference(self._given) if self._given else session.calls:
            if changes := _changes(call):
                self._mended[call] = replace(call, **changes), [_WORDS[name] for name in changes]
        self._given = session.calls
        if not _possible(session.usage):
            warning = "the run's total usage is impossible and was left out"
            session = replace(session, usage=None, warnings=(*session.warnings, warning))
        if not self._mended:
            return session
        calls = tuple(self._mended[call][0] if call in self._mended else call for call in session.calls)
        return replace(session, calls=calls, warnings=(*session.warnings, *self._warnings()))

    def _warnings(self) -> Iterator[str]:
        numbers: dict[str, list[int]] = {}
        for number, call in enumerate(self._given, 1):
            for what in self._mended[call][1] if call in self._mended else ():
                numbers.setdefault(what, []).append(number)
        for what, (first, *others) in numbers.items():
            more = f" and {counted(len(others), 'other')}" if others else ""
            yield f"the {what} of call {first}{more} is negative or absurdly large and was left out"


def _changes(call: Call) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    if not _possible(call.usage):
        changes["usage"] = None
    if call.passes and not all(_possible(each.usage) for each in call.passes):
        changes["passes"] = tuple(each for each in call.passes if _possible(each.usage))
    if call.started and not 0 < call.started < _LATEST:
        changes["started"] = None
    if call.seconds and not 0 < call.seconds < _LATEST:
        changes["seconds"] = None
    if call.status and not 0 < call.status < 1000:
        changes["status"] = None
    if call.recorded and (inner := _changes(call.recorded)):
        changes["recorded"] = replace(call.recorded, **inner)
    return changes


def _possible(usage: Usage | None) -> bool:
    """One bad figure spoils the others, since some are sums of it."""
    for figure in filter(None, astuple(usage) if usage else ()):  # noqa: SIM110 - a generator takes twice as long
        if not 0 < figure < _MOST:
            return False
    return True
