"""The launcher's end of the link to the recorded processes.

It appends for a process that cannot, and in a rerun answers the model calls.
"""

from __future__ import annotations

import hmac
import json
import secrets
import socket
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from sessions.harnesses.registry import harnesses
from sessions.recording.portable import link

if TYPE_CHECKING:
    from sessions.recording.live_trace import LiveTrace
    from sessions.recording.replay.player import Player

_LONGEST_HEAD = 1 << 20


class Relay:
    """Listens from the moment that it is made."""

    def __init__(self, trace: LiveTrace, player: Player | None) -> None:
        self._trace = trace
        self._player = player
        self._token = secrets.token_hex(16)
        self._listener = socket.create_server((link.HOST, 0), backlog=1024)
        self.environment = {
            link.RELAY_VARIABLE: f"{self._listener.getsockname()[1]}:{self._token}",
            link.MODULES_VARIABLE: ",".join(harness_modules()),
            link.RERUN_VARIABLE: "1" if player else "",
        }
        """What the recorded processes need in their environment."""
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # wakes `accept`
        self._listener.close()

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
                self._trace.append(content.decode())
            case "fail":
                self._trace.writer.failure = OSError(head["errno"], head["cause"])
                self._trace.writer.miss(f"a process could not write to the trace: {head['cause']}")
            case "answer" if self._player:
                if answer := self._player.answer(head["method"], head["url"], content, head["headers"]):
                    return link.packed({"status": answer.status, "content_type": answer.content_type}, answer.content)
        return link.packed({})


def harness_modules() -> list[str]:
    """The modules whose import shows which harness a process uses."""
    return [module for harness in harnesses().values() for module in harness.modules]
