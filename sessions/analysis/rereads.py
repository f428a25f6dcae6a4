"""Find the tool calls that fetched again what had been cut or dropped, with the same arguments or with others."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sessions.analysis.items import TrackedItem
from sessions.analysis.outcomes import never_ran
from sessions.analysis.transcript import ToolUse
from sessions.model import ToolCall
from sessions.tool_calls import arguments

if TYPE_CHECKING:
    from sessions.analysis.inspection import Inspection

RECENT = 30
"""Going back to a result that left the view more calls ago than this is ordinary work."""

_REMEMBERED = 20
"""How many of the latest results on one subject a new result is compared with."""
_LEAST_OVERLAP = 200
"""The fewest characters that two different results share, if one is to be a re-read of the other."""
_DONE_CHARS = 200
"""An action's result that is shorter than this only says that it is done."""

_FILE_NAME = re.compile(r"(?<![\w.-])[\w.-]{1,100}\.[A-Za-z]\w{0,5}\b")
_LINE_NUMBER = re.compile(r"^(?:[\w./-]+[:-](?=\d+[:-]))? *\d+(?:→|\t|[:|-])", re.MULTILINE)


class RereadSearch:
    """For one thread of a recording. Positions count that thread's calls."""

    def __init__(self, recorded: Inspection, thread: str) -> None:
        self._transcript = recorded.transcript(thread)
        self._items = recorded.items(thread)
        self._visibility = recorded.visibility(thread)
        self._outcomes = recorded.outcomes
        self._latest: dict[str, TrackedItem] = {}  # by signature
        self._by_subject: dict[str, list[TrackedItem]] = {}
        self._known_subjects: dict[ToolCall, set[str]] = {}
        self._lines: dict[TrackedItem, frozenset[str]] = {}

    def __iter__(self) -> Iterator[tuple[ToolUse, TrackedItem]]:
        """Each re-read, with the earlier result that would have spared it."""
        tracks = (track for item, track in self._visibility.tracks.items() if item.kind == "result")
        losses = {position for track in tracks for position, visible in track if visible.state in ("cut", "gone")}
        searched = {position for loss in losses for position in range(loss, loss + RECENT + 1)}
        for position, at_call in enumerate(self._transcript.at_calls[: max(searched, default=-1) + 1]):
            for use in self._items.arriving[position]:
                self._remember(use, position)
            for use in at_call.asked if position in searched else ():
                if earlier := self._earlier(use, position):
                    yield use, earlier

    def _remember(self, use: ToolUse, position: int) -> None:
        """Reading a file after acting on it unseen is a check of the action, and no re-read."""
        item = self._latest[self._items.of[use].signature] = self._items.of[use]
        acts = self._outcomes.acts(use.call)
        for subject in self._subjects(use.call):
            known = self._by_subject.get(subject, [])
            if acts:
                known = [each for each in known if self._visibility.at(each, position - 1).state == "whole"]
            elif item not in known:
                known = [*known[1 - _REMEMBERED :], item]
            self._by_subject[subject] = known

    def _earlier(self, use: ToolUse, position: int) -> TrackedItem | None:
        now = self._items.wanted(use)
        if now is None or (use.result and use.result.media):
            return None
        before = now if now.arrived <= position else self._latest.get(now.signature)
        if before and self._outcomes.same(before, now):
            return before if self._missed(before, position) and self._informs(before) else None
        return None if self._outcomes.acts(use.call) else self._overlapped(use.call, now, position)

    def _missed(self, item: TrackedItem, position: int) -> bool:
        """Whether compaction has lately cut or dropped it. A rewind is no compaction."""
        since, visible = self._visibility.since(item, position)
        rewound = self._transcript.at_calls[since].branched
        return visible.state in ("cut", "gone") and position - since <= RECENT and not rewound

    def _informs(self, item: TrackedItem) -> bool:
        """Whether having the result would have spared the call, as a bare "done" would not."""
        if never_ran(item) or self._outcomes.is_status(item):
            return False
        is_bare = len(self._outcomes.steady(item)) < _DONE_CHARS and not self._outcomes.failed(item)
        return not (is_bare and self._outcomes.acts(item.tool_uses[0].call))

    def _overlapped(self, call: ToolCall, now: TrackedItem, position: int) -> TrackedItem | None:
        """The earlier result on the same subject whose unseen lines make up most of this one."""
        related = dict.fromkeys(item for subject in self._subjects(call) for item in self._by_subject.get(subject, ()))
        missed = [item for item in related if self._missed(item, position)]
        if not missed:
            return None
        lines = self._lines_of(now)
        unseen = lines.difference(*(self._lines_in_view(item, position) for item in related))
        overlaps = {item: _size(unseen & self._lines_of(item)) for item in reversed(missed)}
        best = max(overlaps, key=overlaps.__getitem__)
        return best if overlaps[best] >= max(_LEAST_OVERLAP, _size(lines) / 2) else None

    def _subjects(self, call: ToolCall) -> set[str]:
        return self._known_subjects.get(call) or self._known_subjects.setdefault(call, self._named_by(call))

    def _named_by(self, call: ToolCall) -> set[str]:
        """The names of the files that a call is about or, if it names none, its tool and first argument."""
        if paths := self._outcomes.files_read(call):
            return {path.replace("\\", "/").rpartition("/")[2] for path in paths}
        if names := _FILE_NAME.findall(call.arguments[:400].replace("\\n", " ")):
            return set(names)
        parsed = arguments(call)
        texts = (value for value in parsed.values() if isinstance(value, str)) if isinstance(parsed, dict) else ()
        return {f"{call.name}({next(iter(texts), '')})"}

    def _lines_of(self, item: TrackedItem) -> frozenset[str]:
        if item not in self._lines:
            self._lines[item] = _lines(self._outcomes.steady(item))
        return self._lines[item]

    def _lines_in_view(self, item: TrackedItem, position: int) -> frozenset[str]:
        visible = self._visibility.at(item, position)
        if visible.state == "whole":
            return self._lines_of(item)
        return _lines(f"{item.text[: visible.head]}\n{item.text[len(item.text) - visible.tail :]}")


def _lines(text: str) -> frozenset[str]:
    """The distinct lines, without the numbers and indents that one way of reading has and another lacks."""
    return frozenset(line.strip() for line in _LINE_NUMBER.sub("", text).splitlines())


def _size(lines: frozenset[str]) -> int:
    return sum(map(len, lines))
