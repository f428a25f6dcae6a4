"""What the taps of one process share: recording a request, and in a rerun getting its answer."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, NamedTuple

from . import tracefile
from .endpoints import is_endpoint, is_model_socket, may_be_model_call
from .link import HOST, MODULES_VARIABLE, RELAY_VARIABLE, RERUN_VARIABLE, Answer, Link
from .privacy import bare_url, clean_error
from .writer import Exchange, Writer

Describe = Callable[[], "tuple[Any, Any]"]
"""Gives a request's content and headers."""

_sending: ContextVar[bytes | None] = ContextVar("ctxinspect_sending", default=None)
"""One client can be the transport of another, and both would record the same request."""


class Outgoing(NamedTuple):
    """What a tap is to do with a request."""

    exchange: Exchange | None = None
    """Copy the reply into this."""
    answer: Answer | None = None
    """Do not send the request, and return this."""


class Recorder:
    def __init__(self, settings: Mapping[str, str]) -> None:
        self._link = Link(settings.get(RELAY_VARIABLE, ""))
        self._rerun = bool(settings.get(RERUN_VARIABLE))
        self._told_of_loss = False
        modules = settings.get(MODULES_VARIABLE, "").split(",")
        self.writer = Writer(settings[tracefile.TRACE_VARIABLE], modules, self._append)

    @contextmanager
    def sending(self, method: Any, url: Any, describe: Describe) -> Iterator[Outgoing]:
        """Wrap the sending of a request. It raises only in a rerun, when ctxinspect has gone."""
        method, url = str(method), str(url)
        content, exchange = None, None
        headers: dict[str, str] = {}
        try:
            if is_endpoint(method, url) or (self._rerun and method.upper() == "POST"):
                content, headers = _in_memory(*describe())
            if content is None or content != _sending.get():
                exchange = self._record(method, url, content, headers)
        except Exception as error:
            self.writer.miss(f"a call could not be recorded: {clean_error(error)}")
        token = None
        try:
            answer = self._answer(method, url, content, headers)
            token = _sending.set(content) if exchange else None
            if exchange and answer:
                exchange.answered(answer)
            yield Outgoing(exchange, answer)
        except BaseException as error:
            if exchange:
                exchange.finish(error)
            raise
        finally:
            if token:
                with suppress(ValueError):  # an abandoned coroutine is closed from another context
                    _sending.reset(token)

    def unrecorded(self, client: str, method: str, url: str, content: Any = None) -> None:
        """Take a request from a client that cannot be recorded. A rerun refuses one that is for a provider."""
        if is_model_socket(url) or (is_endpoint(method, url) and may_be_model_call(url, content)):
            self.writer.miss(f"calls to {bare_url(url)} could not be recorded: they go through {client}")
            self._refuse_if_answered(method, url)
        else:
            self._refuse_if_answered("CONNECT", url)

    def guard_sockets(self) -> None:
        """Keep even the clients that have no tap from connecting to a provider."""

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event == "socket.getaddrinfo":
                host, port = arguments[:2]
            elif event == "socket.connect" and isinstance(arguments[1], tuple):
                host, port = arguments[1][:2]
            else:
                return
            host = host.decode("latin-1") if isinstance(host, bytes) else str(host)
            if (host, port) != (HOST, self._link.port):
                self._refuse_if_answered("CONNECT", f"//[{host}]:{port}" if ":" in host else f"//{host}:{port}")

        sys.addaudithook(audit)

    def _refuse_if_answered(self, method: str, url: str) -> None:
        if self._answer(method, url, None, {}):
            raise ConnectionRefusedError(f"ctxinspect: a rerun on recorded replies sends nothing to {bare_url(url)}")

    def _record(self, method: str, url: str, content: bytes | None, headers: dict[str, str]) -> Exchange | None:
        if is_model_socket(url):
            self.writer.miss(f"calls to {bare_url(url)} could not be recorded: they go through a websocket")
        if not is_endpoint(method, url):
            return None
        if content is not None:
            return self.writer.request(url, content, headers)
        if _sending.get() is None and may_be_model_call(url, None):
            self.writer.miss(f"a streamed upload to {bare_url(url)} was not recorded")
        return None

    def _answer(self, method: str, url: str, content: bytes | None, headers: dict[str, str]) -> Answer | None:
        if not self._rerun or _sending.get() is not None:  # the outer client was told to send it
            return None
        encoding = {"content-encoding": headers.get("content-encoding", "")}
        asked = {"do": "answer", "method": method, "url": url, "headers": encoding}
        head, reply = self._link.send(asked, content or b"")
        return Answer(head["status"], head["content_type"], reply) if head else None

    def _append(self, lines: str) -> None:
        """Have ctxinspect append what this process cannot, since it has changed its user or the file has gone."""
        try:
            try:
                tracefile.append(self.writer.path, lines)
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                self._link.send({"do": "append"}, tracefile.as_bytes(lines))
        except OSError as error:
            self._tell_of_loss(error)
            raise

    def _tell_of_loss(self, error: OSError) -> None:
        if self._told_of_loss:
            return
        self._told_of_loss = True
        cause = error.strerror or str(error)
        try:
            self._link.send({"do": "fail", "errno": error.errno, "cause": cause})
        except OSError:
            tracefile.system.write(2, f"ctxinspect: THE TRACE IS INCOMPLETE. Writing it failed: {cause}\n".encode())


_recorders: list[Recorder] = []


def recorder_for(settings: Mapping[str, str]) -> Recorder:
    """The one recorder of this process. `settings` are the variables that ctxinspect put in its environment."""
    if not _recorders:
        _recorders.append(Recorder(settings))
    return _recorders[0]


def _in_memory(content: Any, headers: Any) -> tuple[bytes | None, dict[str, str]]:
    """A request's content, unless reading would use it up, and its headers by lower-case name."""
    if hasattr(content, "getvalue"):
        content = content.getvalue()
    if isinstance(content, str):
        content = content.encode()
    named = {_text(name).lower(): _text(value) for name, value in headers.items()}
    return bytes(content) if isinstance(content, (bytes, bytearray)) else None, named


def _text(value: Any) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)
