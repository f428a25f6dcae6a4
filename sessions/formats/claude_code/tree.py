"""A session as a tree. Each line names its parent, and a call saw what lies between it and the root."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from sessions.chain import EMPTY
from sessions.formats.claude_code.messages import CLEARED
from sessions.formats.claude_code.requests import SentRequest
from sessions.formats.claude_code.usage import LoggedUsage
from sessions.model import Call, Envelope, Message, Opaque, Part, Purpose, Tool, ToolResult, View


class Speaker(Struct, eq=False):
    """The writer of one thread."""

    sidechain: bool
    label: str = ""
    purpose: Purpose = "step"
    parent: Speaker | None = None
    """The one that it works for."""
    name: str = ""
    """Given when it first makes a call."""
    last: Node | None = None
    asked_at: str | None = None
    """When it last had something to send."""
    compaction: str = ""
    """Describes the events since its last call."""
    tools: tuple[Tool, ...] = ()
    """As its first snapshot lists them."""


def side_speaker(task: str) -> Speaker:
    """The writer of a summary, a title or the like."""
    if task == "compact":
        return Speaker(True, "summary", "summary")
    return Speaker(True, task.replace("_", " ") or "side call", "side")


class Node(Struct, eq=False):
    """A place in a conversation, with the messages that it adds."""

    agent: Speaker
    parent: Node | None
    messages: tuple[Message, ...] = ()
    view: View | None = None
    """The context up to here. Once a call has needed it, the node is closed to further messages."""

    def added(self) -> Sequence[Message]:
        return self.messages

    def after(self, view: View) -> View:
        return view.plus(self.messages)

    def context(self, close: bool = True) -> View:
        open_nodes = []
        node: Node | None = self
        while node is not None and node.view is None:
            open_nodes.append(node)
            node = node.parent
        view = EMPTY if node is None or node.view is None else node.view
        for node in reversed(open_nodes):
            view = node.after(view)
            if close:
                node.view = view
        return view


class CallNode(Node, eq=False, kw_only=True):
    """One call. Its `messages` are the results that came back for it, from whichever branch they hang off."""

    sent: View
    model: str
    started: str | None
    compaction: str = ""
    ended: str | None = None
    parts: dict[Part, None] = {}
    """An ordered set: a subagent's lines can be in the file twice."""
    identity: str = ""
    envelope: Envelope | None = None
    """Known where the log holds the request, or a later one that shows it."""
    exact: bool = False
    usage: LoggedUsage | None = None
    stop_reason: str | None = None
    error: str | None = None
    notes: tuple[Message, ...] = ()
    """What the harness added among the results."""
    reply: tuple[Message, ...] = ()
    call: Call | None = None
    """As last built; `None` after a change."""

    def send(self, request: SentRequest) -> None:
        """Take the logged request in place of what the lines imply."""
        self.sent = request.view
        self.envelope = request.envelope
        self.exact = request.exact
        self.started = request.time or self.started

    def said(self) -> tuple[Message, ...]:
        if not self.reply and self.parts:
            self.reply = (Message("assistant", tuple(self.parts)),)
        return self.reply

    def added(self) -> Sequence[Message]:
        return (*self.said(), *self.messages, *self.notes)

    def after(self, view: View) -> View:
        self.call = None  # its results are no longer unsent
        return self.sent.plus(self.added())


class PromptNode(Node, eq=False, kw_only=True):
    """A snapshot of the system prompt, which from here on opens the context."""

    prompt: Message

    def after(self, view: View) -> View:
        first = view.first(1)
        has_prompt = bool(first) and first.last.role == "system"
        if has_prompt and self.prompt.text in first.last.text:
            return view
        return EMPTY.plus([self.prompt, *view.since(int(has_prompt))])


class ClearingNode(Node, eq=False, kw_only=True):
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


def take_views_from(request: SentRequest, node: Node | None) -> None:
    """Give the turns that lead to `node` the beginnings of a later request, where the log lacks their own.

    A fork copies the conversation's lines and not its requests. This stops at a result that was cleared since.
    """
    turns: dict[tuple[Part, ...], list[CallNode]] = {}
    while node is not None and not (isinstance(node, CallNode) and node.envelope):
        if isinstance(node, CallNode):
            turns.setdefault(_spoken(node.parts), []).append(node)
        node = node.parent
    if not turns:
        return
    links = []
    view = request.view
    while view:
        links.append(view)
        view = view.parent
    for link in reversed(links):
        if any(result.text == CLEARED for result in link.last.results):
            return
        if link.last.role == "assistant" and (same := turns.get(_spoken(link.last.parts))):
            turn = same.pop()
            turn.sent = link.parent
            turn.envelope = request.envelope
            turn.call = None


def _spoken(parts: Iterable[Part]) -> tuple[Part, ...]:
    return tuple(part for part in parts if not isinstance(part, Opaque))


def messages_between(head: Node | None, tail: Node | None) -> tuple[Message, ...]:
    """What the nodes from `head` to `tail` add, for a compaction that keeps them."""
    nodes = []
    while tail is not None:
        nodes.append(tail)
        if tail is head:
            nodes[0].context()  # their results do get sent after all
            return tuple(message for node in reversed(nodes) for message in node.added())
        tail = tail.parent
    return ()
