"""The launcher's end of the link to the recorded processes.

It appends for a process that cannot, puts a deleted trace back, and in a rerun answers the model calls.
"""

from __future__ import annotations

import hmac
import json
import secrets
import shutil
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sessions.harnesses.registry import harnesses
from sessions.recording.portable import link, tracefile
from sessions.recording.portable.writer import Writer

if TYPE_CHECKING:
    from sessions.recording.replay.player import Player

_LONGEST_HEAD = 1 << 20
_GRACE_SECONDS = 2.0
"""How long a script whose rerun has failed may take to end by itself."""


class Relay:
    """Listens from the moment that it is made. `stop` ends the run, if its rerun falls out of step."""

    def __init__(self, path: Path, player: Player | None = None, stop: Callable[[], None] | None = None) -> None:
        self._path = path.absolute()
        self._held = self._path.open("rb")
        """Keeps the trace's content in reach after the file is deleted."""
        self._restoring = threading.Lock()
        self.writer = Writer(str(self._path), append=self._append)
        self._player = player
        self._stopping = threading.Timer(_GRACE_SECONDS, stop or (lambda: None))
        self._stopping.daemon = True
        self._token = secrets.token_hex(16)
        self._listener = socket.create_server((link.HOST, 0), backlog=1024)
        self.environment = {
            link.RELAY_VARIABLE: f"{self._listener.getsockname()[1]}:{self._token}",
            link.MODULES_VARIABLE: ",".join(harness_modules()),
            link.RERUN_VARIABLE: "",
        }
        """What the recorded processes need in their environment."""
        if player:
            self.environment |= {**player.environment, link.RERUN_VARIABLE: "1"}
            player.begin(self.writer, self._stopping.start)
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        """Call it after the last record."""
        self._stopping.cancel()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # wakes `accept`
        self._listener.close()
        with self._restoring:
            self._held.close()

    def _accept(self) -> None:
        with suppress(OSError):  # the listener was closed
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        """A message that is not ours, or cannot be acted on, gets no reply."""
        with suppress(OSError, ValueError, LookupError, TypeError), connection, connection.makefile("rb") as stream:
            head = json.loads(stream.readline(_LONGEST_HEAD))
            if hmac.compare_digest(head["token"], self._token):
                connection.sendall(self._reply(head, stream.read()))

    def _reply(self, head: dict[str, Any], content: bytes) -> bytes:
        match head["do"]:
            case "append":
                self._append(content.decode())
            case "fail":
                self.writer.failure = OSError(head["errno"], head["cause"])
                self.writer.miss(f"a process could not write to the trace: {head['cause']}")
            case "answer" if self._player:
                if answer := self._player.answer(head["method"], head["url"], content, head["headers"]):
                    return link.packed({"status": answer.status, "content_type": answer.content_type}, answer.content)
        return link.packed({})

    def _append(self, lines: str) -> None:
        with self._restoring:
            if not self._path.exists() and not self._held.closed:
                self._restore()
        tracefile.append(str(self._path), lines)

    def _restore(self) -> None:
        """The copy gets its name only when it is whole, since other processes append as soon as they find it."""
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = self._path.with_name(f".{self._path.name}.restoring")
        with open(draft, "wb", opener=tracefile.owner_only) as copy:
            self._held.seek(0)
            shutil.copyfileobj(self._held, copy)
        draft.rename(self._path)
        self._held.close()
        self._held = self._path.open("rb")


def harness_modules() -> list[str]:
    """The modules whose import shows which harness a process uses."""
    return [module for harness in harnesses().values() for module in harness.modules]
