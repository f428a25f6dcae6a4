"""Finds where a view repeats messages that an earlier view had at another place, as a window does when it slides."""

from collections.abc import Container, Iterator

from sessions.chain import EMPTY, LEAST_SPLICED
from sessions.model import Message, View


class Stretches:
    def __init__(self) -> None:
        self._histories: dict[Message, View] = {}

    def history(self, message: Message) -> View:
        """A message of a stretch, after the one that it first followed, after the one that this first followed…"""
        return self._histories[message]

    def find(self, view: View, known: Container[View]) -> Iterator[tuple[View, View]]:
        """The first and the last link of each stretch of one history, among the links after the `known` ones."""
        links = []
        while view not in known:
            links.append(view)
            view = view.parent
        if len(links) < LEAST_SPLICED:
            return
        first = last = links[-1]
        before = EMPTY
        for link in reversed(links):
            history = self._histories.get(link.last)
            if history is None or history.parent is not before:
                if last.size - first.size >= LEAST_SPLICED:
                    yield first, last
                first = link
            last = link
            before = self._note(link.last, before) if history is None else history
        if last.size - first.size >= LEAST_SPLICED:
            yield first, last

    def _note(self, message: Message, before: View) -> View:
        """The size of a system message or a compaction depends on its place, so it can only begin a stretch."""
        if message.role == "system" or message.has_compaction:
            before = EMPTY
        return self._histories.setdefault(message, before.plus([message]))
