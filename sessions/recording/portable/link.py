"""How a recorded process talks to the ctxinspect that started it: one message each way on a loopback connection.

A message is a line of JSON and then any bytes, up to the end of the stream.
"""

from __future__ import annotations

import _socket  # scripts replace `socket.socket` and its methods, to forbid them in a test or an event loop
import json
from typing import Any, NamedTuple

RELAY_VARIABLE = "CTXINSPECT_RELAY"
"""The port on which ctxinspect listens, a colon, and the token that it asks for."""
RERUN_VARIABLE = "CTXINSPECT_RERUN"
"""Set if ctxinspect is to be asked before any request is sent."""
MODULES_VARIABLE = "CTXINSPECT_MODULES"
"""The modules that show which harness a process uses, separated by commas."""

HOST = "127.0.0.1"
_PATIENCE = 120


class Answer(NamedTuple):
    """An HTTP response that takes the place of a provider's."""

    status: int
    content_type: str
    content: bytes

    @property
    def headers(self) -> dict[str, str]:
        return {"content-type": self.content_type, "content-length": str(len(self.content))}


class Link:
    def __init__(self, setting: str) -> None:
        port, _, self._token = setting.partition(":")
        self.port = int(port or 0)

    def send(self, head: dict[str, Any], content: bytes = b"") -> tuple[dict[str, Any], bytes]:
        """Send a message and wait for the one that comes back. Raises `OSError`."""
        if not self.port:
            raise ConnectionError("this process was not started by ctxinspect")
        connection = _socket.socket()
        try:
            connection.settimeout(_PATIENCE)
            connection.connect((HOST, self.port))
            connection.sendall(packed({"token": self._token, **head}, content))
            connection.shutdown(_socket.SHUT_WR)
            reply = b"".join(iter(lambda: connection.recv(1 << 16), b""))
        finally:
            connection.close()
        if not reply:
            raise ConnectionError("ctxinspect gave no answer")
        line, _, content = reply.partition(b"\n")
        return json.loads(line), content


def packed(head: dict[str, Any], content: bytes = b"") -> bytes:
    return json.dumps(head).encode() + b"\n" + content
