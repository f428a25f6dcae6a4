"""Reads a Claude Code session: its logged requests where it has them, else the calls that its lines imply."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sessions import jsontext
from sessions.formats.agent_logs import stopping_error
from sessions.formats.claude_code import side_calls
from sessions.formats.claude_code.calls import SessionCalls
from sessions.formats.claude_code.lines import SYNTHETIC, Content, Line, LineMessage, read_line
from sessions.formats.claude_code.messages import (
    attached_message,
    parts_of,
    snapshot_prompt,
    snapshot_tools,
    user_message,
)
from sessions.formats.claude_code.requests import RequestLog
from sessions.formats.claude_code.subagents import DELEGATING_TOOLS, SubagentFiles
from sessions.formats.claude_code.tree import (
    CallNode,
    ClearingNode,
    Node,
    PromptNode,
    Speaker,
    messages_between,
    side_speaker,
    take_views_from,
)
from sessions.formats.reader import Reader
from sessions.formats.threads.naming import Delegations
from sessions.model import Call, Message, Part, Session, Text, ToolCall, ToolResult
from sessions.words import counted

_BOOKKEEPING = {
    "summary": "leafUuid",
    "file-history-snapshot": "snapshot",
    **dict.fromkeys(("last-prompt", "queue-operation", "mode", "permission-mode"), "sessionId"),
    **dict.fromkeys(("ai-title", "custom-title", "api-request-route"), "sessionId"),
}
_SIDE_TASK = re.compile(r"a([a-z_]+)-[0-9a-f]+")

_NO_PROMPT = (
    "This log lacks the system prompt, the tool definitions and some of the context that Claude Code injects, "
    "so their tokens show as unrecorded."
)
_NO_REQUESTS = "This log lacks some or all of its requests, so those are rebuilt from the conversation."
_NO_SIDE_CALLS = (
    "Calls that Claude Code did not log, such as for a title or in older versions a summary, are in no total."
)


class ClaudeCodeReader(Reader):
    name = "claude-code"
    linewise = True

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self._calls = SessionCalls()
        self._subagents = SubagentFiles(path)
        self._nodes: dict[str | None, Node] = {}
        self._side_calls = side_calls.SideCalls(self._nodes.get)
        self._requests = RequestLog()
        self._asked: dict[str, CallNode] = {}
        """By tool call id: the turn that made the call."""
        self._tool_names: dict[str, str] = {}
        self._answered: set[str] = set()
        self._agents: dict[tuple[str | None, bool], Speaker] = {}
        """By agent id, or else session id, and by whether on a sidechain: the one that wrote last."""
        self._kept: dict[str | None, tuple[tuple[Message, ...], str | None]] = {}
        """By the line that they follow: the messages that a compaction kept, and the last one's line."""
        self._delegations: Delegations[Speaker] = Delegations()
        self.compactions = 0
        self._has_prompt = False

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        return any(
            {"type", "uuid", "parentUuid"} <= record.keys() or _BOOKKEEPING.get(record.get("type")) in record
            for record in sample
        )

    @classmethod
    def skimmer(cls) -> type[Reader]:
        from sessions.formats.claude_code.skimmer import ClaudeCodeSkimmer

        return ClaudeCodeSkimmer

    def feed(self, record: bytes, line: int) -> None:
        fields = read_line(record)
        if fields.uuid is None and fields.type.startswith("api-request"):
            self._requests.take(jsontext.loads(record))
        elif fields.agent_id != side_calls.WRITER:
            self._subagents.heard.add(fields.agent_id)
            self._take(fields)
        elif turn := self._side_calls.take(fields):
            self._calls.add(turn)

    def neighbours(self) -> Sequence[Path]:
        return self._subagents.paths()

    def absent_files(self) -> Sequence[str]:
        return self._subagents.absent()

    def calls(self) -> Sequence[Call]:
        return self._calls.calls()

    def session(self) -> Session:
        steps = [turn for turn in self._calls.turns.values() if turn.agent.purpose == "step"]
        exact = bool(steps) and all(turn.exact for turn in steps)
        lack = _NO_REQUESTS if self._has_prompt or self._requests.shapes else _NO_PROMPT
        return replace(super().session(), exact=exact, limits=(_NO_SIDE_CALLS,) if exact else (lack, _NO_SIDE_CALLS))

    def _take(self, line: Line) -> None:
        body = line.message
        if line.type == "assistant" and isinstance(body, LineMessage) and body.model != SYNTHETIC:
            self._nodes[line.uuid] = turn = self._reply(line, body)
            turn.agent.last = turn
        elif line.uuid is not None and line.uuid not in self._nodes:
            node = self._node(line, self._parent(line))
            if line.uuid in self._kept:
                messages, tail = self._kept.pop(line.uuid)
                self._nodes[tail] = node = Node(node.agent, node, messages)
            self._nodes[line.uuid] = node.agent.last = node

    def _node(self, line: Line, parent: Node) -> Node:
        """The place in the conversation after a line that is no reply."""
        if line.type == "user" and isinstance(line.message, LineMessage):
            return self._input(line, line.message.content, parent)
        if line.attachment:
            return self._attach(line, line.attachment, parent)
        if line.subtype == "compact_boundary":
            return self._compact(line, parent.agent)
        if line.subtype == "microcompact_boundary":
            ids = set((line.microcompact_metadata or {}).get("compactedToolIds") or ())
            self._note_compaction(parent.agent, f"Claude Code cleared {counted(len(ids), 'old tool result')}.")
            return ClearingNode(parent.agent, parent, ids=ids)
        if line.subtype == "api_error" or line.is_api_error_message:
            self._fail(line, parent.agent)
        elif nested := self._subagents.nested_line(line):
            self._take(nested)
        return parent

    def _parent(self, line: Line) -> Node:
        """Where the line goes on from. If its parent is not in the file, that is where its writer last stood."""
        key = line.agent_id or line.session_id, bool(line.is_sidechain)
        agent = self._agents.get(key)
        parent_id = line.parent_uuid or line.logical_parent_uuid
        parent = self._nodes.get(parent_id) if parent_id else None
        if parent and parent.agent is agent:
            return parent
        if line.session_id and not line.is_sidechain:
            self._subagents.session_ids.add(line.session_id)
        if parent and not line.agent_id and parent.agent.sidechain == key[1]:
            self._agents[key] = parent.agent
            return parent
        if agent is None or not (parent_id or line.agent_id or line.subtype == "compact_boundary"):
            agent = self._agents[key] = _new_agent(line)
        return agent.last if agent.last and parent_id and not parent else Node(agent, parent)

    def _reply(self, line: Line, body: LineMessage) -> CallNode:
        parts = parts_of(body.content)
        turn = self._calls.turns.get(body.id or line.uuid or "") or self._begin_turn(line, body)
        if line.uuid not in self._nodes:
            self._requests.lines[line.agent_id].append((turn, body.content))
        for part in parts:
            if part not in turn.parts:
                turn.parts[part] = None
                turn.reply = ()
                turn.ended = line.timestamp
                if isinstance(part, ToolCall):
                    self._asked[part.id] = turn
                    self._tool_names[part.id] = part.name
                    if part.name in DELEGATING_TOOLS:
                        self._delegations.note([part], turn.agent)
        if body.usage and body.usage.supersedes(turn.usage):
            turn.usage = body.usage
        turn.stop_reason = body.stop_reason or turn.stop_reason
        turn.call = None
        return turn

    def _begin_turn(self, line: Line, body: LineMessage) -> CallNode:
        parent = self._parent(line)
        turn = self._new_turn(line, parent, body.model or "")
        turn.identity = body.id or line.uuid or ""
        request = self._requests.unanswered.pop(line.agent_id, None)
        if request and line.request_ref in (request.id, None):
            take_views_from(request, parent)
            turn.send(request)
        if not parent.agent.sidechain:
            self.harness_version = line.version or self.harness_version
            self.stopped_by = ""
        self._calls.add(turn)
        return turn

    def _new_turn(self, line: Line, parent: Node, model: str) -> CallNode:
        agent = parent.agent
        started = agent.asked_at or line.timestamp
        turn = CallNode(agent, parent, sent=parent.context(), model=model, started=started)
        turn.compaction = agent.compaction
        agent.compaction = ""
        agent.asked_at = None
        return turn

    def _fail(self, line: Line, agent: Speaker) -> None:
        """A logged request that failed is a call. An error in the place of a reply was not tried again."""
        error = _error_text(line)
        if line.is_api_error_message and not agent.sidechain:
            self.stopped_by = stopping_error(error)
        request = self._requests.unanswered.pop(line.agent_id, None)
        if request and agent.last:
            turn = self._new_turn(line, agent.last, request.envelope.model)
            turn.send(request)
            turn.identity = request.id
            turn.error = error
            turn.ended = line.timestamp
            self._calls.add(turn)

    def _input(self, line: Line, content: Content, parent: Node) -> Node:
        parts = parts_of(content)
        agent = parent.agent
        self._requests.lines[line.agent_id].append((None, content))
        agent.asked_at = line.timestamp
        self._subagents.note_result(line)
        others: list[Part] = []
        for part in parts:
            if not isinstance(part, ToolResult):
                others.append(part)
            elif not (part.id in self._answered and line.agent_id):
                parent = self._answer(part, parent)
        if not others:
            return parent
        message = user_message(line, others)
        if agent.sidechain and not agent.label and not message.origin:
            label, agent.parent = self._delegations.find([message.text])
            agent.label = label or "subagent"
        return _said(message, parent)

    def _answer(self, result: ToolResult, parent: Node) -> Node:
        self._answered.add(result.id)
        turn = self._asked.get(result.id)
        message = Message("tool", (replace(result, name=self._tool_names.get(result.id, "")),))
        if turn is None or turn.view is not None:
            return Node(parent.agent, parent, (message,))
        turn.messages += (message,)
        turn.call = None
        return parent

    def _attach(self, line: Line, attachment: dict[str, Any], parent: Node) -> Node:
        if attachment.get("type") != "prompt_snapshot":
            message = attached_message(line, attachment)
            return _said(message, parent) if message else parent
        self._has_prompt = True
        if (tools := snapshot_tools(attachment)) and not parent.agent.tools:
            parent.agent.tools = tools
            self._calls.forget_calls()
        return PromptNode(parent.agent, parent, prompt=snapshot_prompt(attachment))

    def _compact(self, line: Line, agent: Speaker) -> Node:
        details = line.compact_metadata or {}
        trigger = details.get("trigger") or ""
        tokens = details.get("preTokens")
        how = {"auto": " automatically", "manual": " on request"}.get(trigger, "")
        size = f", at {tokens:,} tokens" if isinstance(tokens, int) else ""
        self._note_compaction(agent, f"Claude Code replaced the conversation with a summary{how}{size}.")
        if trigger == "auto" and isinstance(tokens, int):
            self._calls.note_automatic_compaction(agent, tokens)
        self._requests.forget_old_lines(line.agent_id)
        if kept := details.get("preservedSegment"):
            messages = messages_between(self._nodes.get(kept.get("headUuid")), self._nodes.get(kept.get("tailUuid")))
            self._kept[kept.get("anchorUuid")] = messages, kept.get("tailUuid")
        return Node(agent, None)

    def _note_compaction(self, agent: Speaker, description: str) -> None:
        self.compactions = (self.compactions or 0) + 1
        agent.compaction = f"{agent.compaction} {description}".lstrip()


def _new_agent(line: Line) -> Speaker:
    """The id of an agent that does a side task names the task."""
    task = _SIDE_TASK.fullmatch(line.agent_id or "")
    return side_speaker(task[1]) if task else Speaker(bool(line.is_sidechain))


def _said(message: Message, parent: Node) -> Node:
    if message.origin == "injected" and isinstance(parent, CallNode) and parent.messages and parent.view is None:
        parent.notes += (message,)
        return parent
    return Node(parent.agent, parent, (message,))


def _error_text(line: Line) -> str:
    if isinstance(line.message, LineMessage):
        return " ".join(part.text for part in parts_of(line.message.content) if isinstance(part, Text))
    details = line.error if isinstance(line.error, dict) else {}
    return str(details.get("formatted") or details.get("message") or details.get("status") or "The request failed.")
