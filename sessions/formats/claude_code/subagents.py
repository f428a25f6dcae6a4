"""Keeps track of the subagents that a session started, and of which of them left a file."""

from pathlib import Path

from sessions.formats.claude_code.lines import Line, ToolOutcome
from sessions.formats.claude_code.neighbours import agent_of, inherited_files, session_files

DELEGATING_TOOLS = ("Task", "Agent", "Skill")
_UNNAMED_PARENT = "?"
"""Lines nested in progress records name no parent, so each follows the one before."""


class SubagentFiles:
    def __init__(self, session: Path | None) -> None:
        self._session = session
        self.session_ids: set[str] = set()
        """Of the sessions whose main thread is in the file."""
        self._started: set[str] = set()
        """The ids of the subagents that a tool result or a progress record names."""
        self.heard: set[str | None] = set()
        """The ids of those whose own lines have been read."""
        self._has_file: dict[str, bool] = {}

    def paths(self) -> list[Path]:
        if not (self._session and self.session_ids):
            return []
        own = session_files(self._session, self.session_ids)
        elsewhere = sorted(self._started - set(map(agent_of, own)))
        return [*inherited_files(self._session, elsewhere), *own] if elsewhere else own

    def note_result(self, line: Line) -> None:
        if isinstance(outcome := line.tool_use_result, ToolOutcome) and isinstance(outcome.agent_id, str):
            self._started.add(outcome.agent_id)

    def nested_line(self, line: Line) -> Line | None:
        """The subagent's line in a progress record, unless its own file is here, which holds more of them."""
        if not (line.data and (agent_id := line.data.agent_id) and isinstance(nested := line.data.message, Line)):
            return None
        if agent_id not in self._has_file:
            self._started.add(agent_id)
            self._has_file[agent_id] = agent_id in map(agent_of, self.paths())
        nested.agent_id = agent_id
        nested.is_sidechain = True
        nested.parent_uuid = _UNNAMED_PARENT
        return None if self._has_file[agent_id] else nested

    def absent(self) -> list[str]:
        return [f"agent-{agent_id}.jsonl" for agent_id in sorted(self._started - self.heard)]
