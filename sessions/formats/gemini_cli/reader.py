"""Reads a Gemini CLI session: its own chat, and those of its subagents."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sessions import jsontext
from sessions.formats.gemini_cli.chat import GeminiChat
from sessions.formats.gemini_cli.neighbours import subagent_chats
from sessions.formats.reader import Reader
from sessions.formats.subagents import NamedCalls, in_order_of_time
from sessions.formats.threads.naming import MAIN, Numbering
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
        self._main = GeminiChat()
        self._chats = {path: self._main}
        self._named = NamedCalls()

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        return any({"sessionId", "projectHash"} <= record.keys() or record.get("type") == "gemini" for record in sample)

    def feed(self, record: bytes, line: int) -> None:
        if (chat := self._chats.get(self.current_file)) is None:
            chat = self._chats[self.current_file] = GeminiChat()
        chat.take(jsontext.loads(record))

    def neighbours(self) -> Sequence[Path]:
        return subagent_chats(self.path, self._main.session_id) if self.path else ()

    def calls(self) -> Sequence[Call]:
        numbering = Numbering([MAIN])
        calls = [self._named.in_thread(call, MAIN, "") for call in self._main.calls()]
        for chat in list(self._chats.values())[1:]:
            kind = self._main.subagents.get(chat.session_id)
            name = numbering.name(f"subagent: {kind}" if kind else "subagent")
            calls += [self._named.in_thread(call, name, MAIN) for call in chat.calls()]
        return in_order_of_time(calls) if len(self._chats) > 1 else calls

    def absent_files(self) -> Sequence[str]:
        chats = self._chats.values()
        absent = {each for chat in chats for each in chat.subagents} - {chat.session_id for chat in chats}
        return [f"{self._main.session_id}/{agent_id}.jsonl" for agent_id in sorted(absent)]

    def session(self) -> Session:
        session = super().session()
        compactions = sum(bool(call.compaction) for call in session.calls)
        return replace(session, stopped_by=self._main.stopped_by, compactions=compactions)
