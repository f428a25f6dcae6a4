"""Formats in which one JSON object is one whole run."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sessions import jsontext
from sessions.formats.agent_logs import in_order_of_time
from sessions.formats.logged.conversation import LoggedConversation
from sessions.formats.logged.endings import stopped_by
from sessions.formats.logged.transcript import MessagePool
from sessions.formats.reader import Reader
from sessions.formats.threads.naming import MAIN, Numbering
from sessions.model import Call, Envelope, ScriptInfo, Session, Usage, total_usage


class DocumentReader(Reader):
    """A file may hold several runs, each in a thread of its own."""

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self.store = MessagePool()
        self.totals: list[Usage] = []
        """What runs report for themselves. It is used if no call reports anything."""
        self.exit_status = ""
        """The last run's, in its harness's words."""
        self.conversations: list[LoggedConversation] = []
        self._names = Numbering()

    @abstractmethod
    def read(self, document: Any) -> None: ...

    def feed(self, record: bytes, line: int) -> None:
        self.read(jsontext.loads(record))

    def begin(self, envelope: Envelope, name: str = "") -> LoggedConversation:
        thread = self._names.name(name if name and self.conversations else MAIN)
        self.conversations.append(LoggedConversation(self.store, envelope, thread))
        return self.conversations[-1]

    def calls(self) -> Sequence[Call]:
        return in_order_of_time([call for conversation in self.conversations for call in conversation.calls])

    def session(self) -> Session:
        session = replace(super().session(), stopped_by=stopped_by(self.exit_status))
        if self.exit_status and not session.stopped_by:
            session = replace(session, script=ScriptInfo(outcome="answer"))
        if any(call.usage for call in session.calls):
            return session
        return replace(session, usage=total_usage(self.totals))
