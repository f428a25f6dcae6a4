"""What the readers of agents' own logs share, which hold a history and not the requests."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from sessions.formats.threads.naming import MAIN, Numbering
from sessions.model import Call, Envelope, Tool
from sessions.previews import preview


class ThreadFile(Struct):
    """The calls in one file of a session whose subagents write files of their own."""

    calls: list[Call]
    label: str
    id: str
    parent_id: str | None = None


class JoinedFiles:
    """Puts the files' calls into threads so that a call which has not changed stays the same object."""

    def __init__(self) -> None:
        self._named: dict[Call, Call] = {}

    def calls(self, files: Sequence[ThreadFile]) -> list[Call]:
        """The first file is the main thread's, and each other comes after its parent's."""
        numbering = Numbering()
        names: dict[str | None, str] = {}
        calls = []
        for file in files:
            is_main = file is files[0]
            name = numbering.name(MAIN if is_main else file.label)
            parent = "" if is_main else names.get(file.parent_id, MAIN)
            names[file.id] = name
            for call in file.calls:
                place = (numbering.name("summary"), name) if call.purpose == "summary" else (name, parent)
                calls.append(self._in_thread(call, *place))
        return in_order_of_time(calls) if len(files) > 1 else calls

    def _in_thread(self, call: Call, thread: str, parent: str) -> Call:
        named = self._named.get(call)
        if named is None or (named.thread, named.parent) != (thread, parent):
            named = self._named[call] = replace(call, thread=thread, parent=parent)
        return named


def in_order_of_time(calls: list[Call]) -> list[Call]:
    """A thread keeps its own order even if the clock was set back. Without every call's time, nothing moves."""
    if not all(call.started for call in calls):
        return calls
    latest: dict[str, float] = {}
    times = {}
    for call in calls:
        times[call] = latest[call.thread] = max(latest.get(call.thread, 0), call.started or 0)
    return sorted(calls, key=times.__getitem__)


@lru_cache(maxsize=256)
def rebuilt_envelope(api: str, model: str, tools: tuple[Tool, ...] = (), effort: str = "") -> Envelope:
    """For a call whose request the log does not hold."""
    return Envelope(api, model, tools, {"model": model, "reasoning": {"effort": effort}} if effort else {})


def stopping_error(message: object) -> str:
    """An error as `Session.stopped_by`."""
    return f"an error: {preview(str(message), 100)}"
