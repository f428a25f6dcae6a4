"""Formats in which one JSON object is one whole run."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from sessions import jsontext
from sessions.formats.logged.conversation import LoggedConversation
from sessions.formats.logged.endings import stopped_by
from sessions.formats.logged.transcript import MessagePool
from sessions.formats.reader import Reader
from sessions.formats.threads.naming import MAIN, Numbering
from sessions.model import Call, Envelope, ScriptInfo, Session, Usage, total_usage
from sessions.providers.values import Json


class DocumentReader(Reader):
    """A file may hold several runs, each in a thread of its own."""

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self.store = MessagePool()
        self.totals: list[Usage] = []
        """What runs report for themselves. It is used if no call reports anything."""
        self.exit_status = ""
        """The last run's, in its harness's words."""
        self._conversations: list[LoggedConversation] = []
        self._names = Numbering()

    @abstractmethod
    def read(self, document: Json) -> None: ...

    def feed(self, record: bytes, line: int) -> None:
        self.read(jsontext.loads(record))

    def begin(self, envelope: Envelope, name: str = "") -> LoggedConversation:
        thread = self._names.name(name if name and self._conversations else MAIN)
        self._conversations.append(LoggedConversation(self.store, envelope, thread))
        return self._conversations[-1]

    def calls(self) -> Sequence[Call]:
        calls = [call for conversation in self._conversations for call in conversation.calls]
        return sorted(calls, key=lambda call: call.started or 0) if all(call.started for call in calls) else calls

    def session(self) -> Session:
        session = replace(super().session(), stopped_by=stopped_by(self.exit_status))
        if self.exit_status and not session.stopped_by:
            session = replace(session, script=ScriptInfo(outcome="answer"))
        if any(call.usage for call in session.calls):
            return session
        return replace(session, usage=total_usage(self.totals))
