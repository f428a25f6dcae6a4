"""Rebuilds the calls of a Claude Code session from its lines."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from sessions import jsontext
from sessions.formats.claude_code.lines import LINE, Body, Line, attached_message, billed, parts_of, user_message
from sessions.formats.claude_code.neighbours import subagent_files
from sessions.formats.claude_code.tree import Agent, Clearing, Node, Turn, messages_of, segment
from sessions.formats.reader import Reader
from sessions.formats.records import decoded, seconds
from sessions.formats.threads.naming import MAIN, Delegations, Numbering
from sessions.model import Call, Message, Part, Session, ToolCall, ToolResult
from sessions.words import counted

_BOOKKEEPING = {"summary": "leafUuid", "last-prompt": "sessionId", "file-history-snapshot": "snapshot"} | dict.fromkeys(
    ("queue-operation", "mode", "permission-mode", "ai-title", "custom-title"), "sessionId"
)
_UNNAMED_PARENT = "?"
"""Lines nested in progress records name no parent, so each follows the one before."""
_SIDE_TASK = re.compile(r"a([a-z_]+)-[0-9a-f]+")


class ClaudeCodeReader(Reader):
    name = "claude-code"
    linewise = True
    limits = (
        "Claude Code does not save the system prompt, the tool definitions or much of the context that it injects, "
        "so their tokens show as unrecorded.",
        "Attachments are shown without the wording that Claude Code put around them.",
        "The calls that write a compaction's summary or a title are not in the file, nor in the totals.",
    )

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self._nodes: dict[str | None, Node] = {}
        self._turns: dict[str | None, Turn] = {}
        self._asked: dict[str, tuple[str, Turn]] = {}
        """By tool call id: the tool's name and the turn that called it."""
        self._answered: set[str] = set()
        self._agents: dict[tuple[str | None, bool], Agent] = {}
        """By agent id, or else session id, and by whether on a sidechain: the one that wrote last."""
        self._speakers: list[Agent] = []
        self._kept: dict[str | None, tuple[list[Message], str | None]] = {}
        """By the line that they follow: the messages that a compaction kept, and the last one's line."""
        self._delegations = Delegations()
        self._sessions: set[str] = set()
        """The ids of those whose main thread is in the file."""
        self._has_file: dict[str, bool] = {}
        self._compactions = 0

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        return any(
            {"type", "uuid", "parentUuid"} <= record.keys() or _BOOKKEEPING.get(record.get("type")) in record
            for record in sample
        )

    @classmethod
    def skimmer(cls) -> type[Reader]:
        from sessions.formats.claude_code.skimmer import Skimmer

        return Skimmer

    def feed(self, record: bytes, line: int) -> None:
        try:
            fields = decoded(LINE, record)
        except msgspec.ValidationError:
            loose = jsontext.loads(record)
            if loose["type"] in ("user", "assistant"):
                raise
            fields = Line("", str(loose.get("uuid")), str(loose.get("parentUuid")))  # of a kind yet to be invented
        self._take(fields)

    def neighbours(self) -> Sequence[Path]:
        return subagent_files(self.path, self._sessions) if self.path and self._sessions else ()

    def calls(self) -> Sequence[Call]:
        self._name_threads()
        calls = [turn.call or self._call(turn) for turn in self._turns.values()]
        if len(self._speakers) > 1 and all(call.started for call in calls):
            latest: dict[str, float] = {}
            times = {}
            for call in calls:  # a thread keeps its own order even if the clock was set back
                times[call] = latest[call.thread] = max(latest.get(call.thread, 0), call.started or 0)
            calls.sort(key=times.__getitem__)
        return calls

    def session(self) -> Session:
        return replace(super().session(), compactions=self._compactions)

    def _take(self, line: Line) -> None:
        body = line.message
        if line.type == "assistant" and isinstance(body, Body) and body.model != "<synthetic>":
            self._nodes[line.uuid] = turn = self._reply(line, body)
            turn.agent.last = turn
            return
        if line.uuid is None or line.uuid in self._nodes:
            return
        node = self._parent(line)
        if line.type == "user":
            if not isinstance(body, Body):
                raise ValueError("it has no message")
            node = self._input(line, parts_of(body.content), node)
            node.agent.asked_at = line.timestamp
        elif line.attachment and (message := attached_message(line.attachment)):
            node = self._said(message, node)
        elif line.subtype == "compact_boundary":
            node = self._compact(line, node.agent)
        elif line.subtype == "microcompact_boundary":
            ids = set((line.microcompact_metadata or {}).get("compactedToolIds") or ())
            self._note_compaction(node.agent, f"Claude Code cleared {counted(len(ids), 'old tool result')}.")
            node = Clearing(node.agent, node, [], ids=ids)
        elif line.data and line.data.agent_id and isinstance(inner := line.data.message, Line):
            self._take_nested(inner, line.data.agent_id)
        if line.uuid in self._kept:
            messages, tail = self._kept.pop(line.uuid)
            self._nodes[tail] = node = Node(node.agent, node, messages)
        self._nodes[line.uuid] = node.agent.last = node

    def _take_nested(self, line: Line, agent_id: str) -> None:
        """Progress records leave out some of a subagent's lines, so its own file is better, if that is here."""
        if agent_id not in self._has_file:
            self._has_file[agent_id] = any(path.stem == f"agent-{agent_id}" for path in self.neighbours())
        if not self._has_file[agent_id]:
            line.agent_id, line.is_sidechain, line.parent_uuid = agent_id, True, _UNNAMED_PARENT
            self._take(line)

    def _parent(self, line: Line) -> Node:
        """Where the line goes on from. If its parent is not in the file, that is where its writer last stood."""
        key = line.agent_id or line.session_id, bool(line.is_sidechain)
        agent = self._agents.get(key)
        parent_id = line.parent_uuid or line.logical_parent_uuid
        parent = self._nodes.get(parent_id) if parent_id else None
        if parent and parent.agent is agent:
            return parent
        if line.session_id and not line.is_sidechain:
            self._sessions.add(line.session_id)
        if parent and not line.agent_id and parent.agent.sidechain == key[1]:
            self._agents[key] = parent.agent
            return parent
        if agent is None or not (parent_id or line.agent_id or line.subtype == "compact_boundary"):
            side_task = _SIDE_TASK.fullmatch(line.agent_id or "")
            agent = self._agents[key] = Agent(key[1], side_task[1].replace("_", " ") if side_task else "")
        return agent.last if agent.last and parent_id and not parent else Node(agent, parent, [])

    def _reply(self, line: Line, body: Body) -> Turn:
        parts, key = parts_of(body.content), body.id or line.uuid
        turn = self._turns.get(key)
        if turn is None:
            parent = self._parent(line)
            agent = parent.agent
            turn = self._turns[key] = Turn(
                agent,
                parent,
                [],
                sent=parent.context(),
                model=body.model or "",
                compaction=agent.compaction,
                started=agent.asked_at or line.timestamp,
            )
            agent.compaction, agent.asked_at = "", None
            if not agent.name:
                agent.name = MAIN
                self._speakers.append(agent)
        for part in parts:
            if part not in turn.parts:
                turn.parts[part], turn.reply, turn.ended = None, (), line.timestamp
                if isinstance(part, ToolCall):
                    self._asked[part.id] = part.name, turn
                    if '"prompt"' in part.arguments and part.name in ("Task", "Agent"):
                        self._delegations.note([part])
        if body.usage and body.usage.supersedes(turn.tokens):
            turn.tokens = body.usage
        turn.stopped, turn.call = turn.stopped or bool(body.stop_reason), None
        return turn

    def _input(self, line: Line, parts: list[Part], parent: Node) -> Node:
        results = [part for part in parts if isinstance(part, ToolResult)]
        node = parent
        for result in results:
            if result.id in self._answered and line.agent_id:
                continue
            self._answered.add(result.id)
            name, turn = self._asked.get(result.id) or ("", None)
            message = Message("tool", (ToolResult(result.id, name, result.text, result.failed, result.media),))
            if turn is not None and turn.view is None:
                turn.messages.append(message)
                turn.call = None
            else:
                node = Node(node.agent, node, [message])
        if len(results) == len(parts):
            return node
        message = user_message(line, [part for part in parts if not isinstance(part, ToolResult)])
        if node.agent.sidechain and not node.agent.label and not message.origin:
            node.agent.label = self._delegations.subagent([message.text]) or "subagent"
        return self._said(message, node)

    def _said(self, message: Message, parent: Node) -> Node:
        if message.origin == "injected" and isinstance(parent, Turn) and parent.messages and parent.view is None:
            parent.notes += (message,)
            return parent
        return Node(parent.agent, parent, [message])

    def _compact(self, line: Line, agent: Agent) -> Node:
        details = line.compact_metadata or {}
        how = {"auto": " automatically", "manual": " on request"}.get(details.get("trigger") or "", "")
        size = f", at {size:,} tokens" if isinstance(size := details.get("preTokens"), int) else ""
        self._note_compaction(agent, f"Claude Code replaced the conversation with a summary{how}{size}.")
        if kept := details.get("preservedSegment"):
            nodes = segment(self._nodes.get(kept.get("headUuid")), self._nodes.get(kept.get("tailUuid")))
            self._kept[kept.get("anchorUuid")] = messages_of(nodes), kept.get("tailUuid")
        return Node(agent, None, [])

    def _note_compaction(self, agent: Agent, description: str) -> None:
        self._compactions += 1
        agent.compaction = f"{agent.compaction} {description}".lstrip()

    def _name_threads(self) -> None:
        """A subagent's file that is opened alone has it as the main thread."""
        chief = min(self._speakers, key=lambda agent: agent.sidechain, default=None)
        numbering, renamed = Numbering(), False
        for agent in sorted(self._speakers, key=lambda agent: agent is not chief):
            name = numbering.name(MAIN if agent is chief or not agent.sidechain else agent.label or "subagent")
            agent.name, renamed = name, renamed or name != agent.name
        for turn in self._turns.values() if renamed else ():
            if turn.call and turn.call.thread != turn.agent.name:
                turn.call = None

    def _call(self, turn: Turn) -> Call:
        envelope, usage, passes = billed(turn.model, turn.tokens, turn.stopped)
        started, ended = seconds(turn.started), seconds(turn.ended)
        turn.call = Call(
            envelope=envelope,
            view=turn.sent,
            reply=turn.said(),
            model=turn.model,
            usage=usage,
            passes=passes,
            started=started,
            seconds=ended - started if started and ended and ended > started else None,
            thread=turn.agent.name,
            compaction=turn.compaction,
            unsent=tuple(turn.messages) if turn.view is None else (),
        )
        return turn.call
