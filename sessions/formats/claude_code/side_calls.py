"""The calls that Claude Code logs in a file apart: those that write a summary, a title and the like."""

from collections.abc import Callable

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sessions.chain import EMPTY
from sessions.formats.claude_code.lines import Line, LineMessage
from sessions.formats.claude_code.messages import parts_of
from sessions.formats.claude_code.tree import CallNode, Node, side_speaker
from sessions.formats.claude_code.usage import LoggedUsage
from sessions.model import Message

WRITER = "model-calls"
"""The agent id of these lines."""


class _Stretch(Struct, rename="camel"):
    last: str | None = None
    agent_id: str | None = None


class _Sources(Struct):
    runs: list[_Stretch] = []


class _Sent(Struct, rename={"sources": "from"}):
    model: str = ""
    sources: _Sources | None = None
    """The stretches of lines of which the request was made."""


class _Came(Struct, rename={"request_id": "requestId", "answered": "isAnswered"}):
    request_id: str | None = None
    answered: bool = True
    stop_reason: str | None = None
    usage: LoggedUsage | None = None


class _ModelCall(Struct):
    source: str = ""
    sent: _Sent | None = None
    came: _Came | None = None


class SideCalls:
    """A call is a line for what was sent, lines for its own messages, and a line for what came back."""

    def __init__(self, node_of: Callable[[str | None], Node | None]) -> None:
        self._node_of = node_of
        self._turns: dict[str | None, CallNode] = {}
        """By the uuid of each of its lines."""

    def take(self, line: Line) -> CallNode | None:
        """Gives a call once it has ended."""
        is_marker = line.attachment and line.attachment.get("type") == "model_call"
        record = msgspec.convert(line.attachment, _ModelCall, strict=False) if is_marker else _ModelCall()
        turn = self._begin(line, record.source, record.sent) if record.sent else self._turns.get(line.parent_uuid)
        if turn is None:
            return None
        self._turns[line.uuid] = turn
        if isinstance(line.message, LineMessage):
            parts = parts_of(line.message.content)
            if line.type == "assistant":
                turn.parts.update(dict.fromkeys(parts))
            else:
                turn.sent = turn.sent.plus([Message("user", tuple(parts), origin="injected")])
        if not (came := record.came):
            return None
        turn.usage = came.usage
        turn.stop_reason = came.stop_reason
        turn.ended = line.timestamp
        turn.identity = came.request_id or line.uuid or ""
        turn.error = None if came.answered else "No answer came."
        return turn

    def _begin(self, line: Line, source: str, sent: _Sent) -> CallNode:
        agent = side_speaker(source)
        turn = CallNode(agent, None, sent=EMPTY, model=sent.model, started=line.timestamp)
        stretches = sent.sources.runs if sent.sources else []
        ends = [self._node_of(stretch.last) for stretch in stretches if stretch.agent_id != WRITER]
        if ends and (node := ends[-1]):
            agent.parent = node.agent
            agent.tools = node.agent.tools
            turn.sent = node.context(close=False)
            while node and not isinstance(node, CallNode):
                node = node.parent
            if isinstance(node, CallNode) and node.envelope:
                turn.envelope = replace(node.envelope, model=sent.model or node.envelope.model)
        return turn
