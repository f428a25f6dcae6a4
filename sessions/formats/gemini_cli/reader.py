"""Reads a Gemini CLI session: its own chat, and those of its subagents."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sessions import jsontext
from sessions.formats.agent_logs import JoinedFiles, ThreadFile
from sessions.formats.gemini_cli.chat import GeminiChat
from sessions.formats.gemini_cli.neighbours import subagent_chats
from sessions.formats.reader import Reader
from sessions.model import Call, Session


class GeminiCliReader(Reader):
    name = "gemini-cli"
    linewise = True
    limits = (
        "This log lacks the system prompt and the tool definitions, so their tokens show as unrecorded.",
        "Gemini CLI does not log the calls that choose a model or write a summary, so those are in no total.",
    )

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self._chats: defaultdict[Path | None, GeminiChat] = defaultdict(GeminiChat)
        self._main = self._chats[path]
        self._joined = JoinedFiles()

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        return any({"sessionId", "projectHash"} <= record.keys() or record.get("type") == "gemini" for record in sample)

    def feed(self, record: bytes, line: int) -> None:
        self._chats[self.current_file].take(jsontext.loads(record))

    def neighbours(self) -> Sequence[Path]:
        return subagent_chats(self.path, self._main.session_id) if self.path else ()

    def calls(self) -> Sequence[Call]:
        return self._joined.calls([self._thread_file(chat) for chat in self._chats.values()])

    def _thread_file(self, chat: GeminiChat) -> ThreadFile:
        kind = self._main.subagents.get(chat.session_id)
        return ThreadFile(chat.calls(), f"subagent: {kind}" if kind else "subagent", chat.session_id)

    def absent_files(self) -> Sequence[str]:
        chats = self._chats.values()
        absent = {each for chat in chats for each in chat.subagents} - {chat.session_id for chat in chats}
        return [f"{self._main.session_id}/{agent_id}.jsonl" for agent_id in sorted(absent)]

    def session(self) -> Session:
        session = super().session()
        compactions = sum(bool(call.compaction) for call in session.calls)
        return replace(session, stopped_by=self._main.stopped_by, compactions=compactions)
