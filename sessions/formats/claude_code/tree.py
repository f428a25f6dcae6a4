"""A session as a tree. Each line names its parent, and a call saw what lies between it and the root."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from msgspec import Struct
from msgspec.structs import replace

from sessions.chain import EMPTY
from sessions.formats.claude_code.lines import CLEARED, Tokens
from sessions.model import Call, Message, Part, ToolResult, View


class Agent(Struct, eq=False):
    """The writer of one thread."""

    sidechain: bool
    label: str = ""
    name: str = ""
    """Given when it first makes a call."""
    last: Node | None = None
    asked_at: str | None = None
    """When it last had something to send."""
    compaction: str = ""
    """Describes the events since its last call."""


class Node(Struct, eq=False):
    """A place in a conversation, with the messages that it adds."""

    agent: Agent
    parent: Node | None
    messages: list[Message]
    view: View | None = None
    """The context up to here. Once a call has needed it, the node is closed to further messages."""

    def after(self, view: View) -> View:
        return view.plus(self.messages)

    def context(self) -> View:
        open_nodes = []
        node: Node | None = self
        while node is not None and node.view is None:
            open_nodes.append(node)
            node = node.parent
        view = EMPTY if node is None or node.view is None else node.view
        for node in reversed(open_nodes):
            view = node.view = node.after(view)
        return view


class Turn(Node, eq=False, kw_only=True):
    """One call. Its `messages` are the results that came back for it, from whichever branch they hang off."""

    sent: View
    model: str
    compaction: str
    started: str | None
    ended: str | None = None
    parts: dict[Part, None] = {}
    """An ordered set: a subagent's lines can be in the file twice."""
    tokens: Tokens | None = None
    stopped: bool = False
    notes: tuple[Message, ...] = ()
    """What the harness added among the results."""
    reply: tuple[Message, ...] = ()
    call: Call | None = None
    """As last built; `None` after a change."""

    def said(self) -> tuple[Message, ...]:
        if not self.reply and self.parts:
            self.reply = (Message("assistant", tuple(self.parts)),)
        return self.reply

    def after(self, view: View) -> View:
        self.call = None  # its results are no longer unsent
        return self.sent.plus((*self.said(), *self.messages, *self.notes))


class Clearing(Node, eq=False, kw_only=True):
    """A microcompaction: from here on, these results are sent as a placeholder."""

    ids: Collection[str]

    def after(self, view: View) -> View:
        return view.become([self._cleared(message) for message in view]).plus(self.messages)

    def _cleared(self, message: Message) -> Message:
        if not any(result.id in self.ids and result.text != CLEARED for result in message.results):
            return message
        parts = (
            replace(part, text=CLEARED, media=()) if isinstance(part, ToolResult) and part.id in self.ids else part
            for part in message.parts
        )
        return replace(message, parts=tuple(parts))


def segment(head: Node | None, tail: Node | None) -> list[Node]:
    """The nodes from `head` to `tail`; none unless the one leads to the other."""
    nodes = []
    while tail is not None:
        nodes.append(tail)
        if tail is head:
            return nodes[::-1]
        tail = tail.parent
    return []


def messages_of(nodes: Iterable[Node]) -> list[Message]:
    """What these nodes add, for a compaction that keeps them. Their results do get sent after all."""
    messages: list[Message] = []
    for node in nodes:
        node.context()
        messages += (*node.said(), *node.messages, *node.notes) if isinstance(node, Turn) else node.messages
    return messages
