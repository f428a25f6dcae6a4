"""A reverse proxy on loopback that records the model calls of a client in any language."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import socket
import threading
import urllib.request
from collections.abc import Mapping
from concurrent.futures import Future, InvalidStateError
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import aiohttp
from aiohttp import web
from yarl import URL

from sessions.errors import InputError
from sessions.harnesses.recognition import harness_calling
from sessions.recording.live_trace import LiveTrace
from sessions.recording.portable.compression import decompressed
from sessions.recording.portable.endpoints import is_endpoint, is_model_socket
from sessions.recording.portable.privacy import clean_error, secrets_of_request
from sessions.recording.portable.writer import Exchange, Writer

if TYPE_CHECKING:
    from sessions.recording.replay.player import Player

USUAL_PORT = 4680

_OWN_NAMES = ("127.0.0.1", "localhost", "::1")
_HOP_BY_HOP = {"connection", "keep-alive", "proxy-authorization", "te", "trailer", "transfer-encoding", "upgrade"}
_SET_AFRESH = {"host", "expect", "content-length"}
_ADDED_BY_DEFAULT = ("Accept", "Accept-Encoding", "Content-Type", "User-Agent")
_AS_IT_COMES: dict[str, Any] = {"auto_decompress": False, "max_line_size": 1 << 20, "max_field_size": 1 << 20}
"""How both ends read HTTP. Tokens and cookies outgrow aiohttp's own limit of 8 KB for a header."""
_SILENT = logging.Logger(__name__, logging.CRITICAL)
"""A client that speaks no HTTP gets a 400; the terminal, which may be showing the app, gets no traceback."""


class Forwarder:
    """Forwards to one upstream, and records the model calls. Raises `InputError` if it cannot listen.

    Without a `port` it takes the usual one, or any if that is busy. Clients wait until it is started.
    """

    _writer: Writer
    _client: aiohttp.ClientSession

    def __init__(self, upstream: str, port: int | None = None) -> None:
        self._upstream = _checked(upstream)
        self._listener = _listen(port)
        self.origin = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.base_url = self.origin + self._upstream.raw_path.rstrip("/")
        """What stands for the upstream's URL."""
        self.shown_upstream = str(self._upstream.with_query(None))
        self._player: Player | None = None
        self._harness_noted = False
        self._wanted_websocket = False
        """A client asked for a websocket to its model, and has made no call over HTTP since."""
        self._stopped: Future[None] = Future()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self, writer: Writer, player: Player | None = None) -> None:
        """With a player, the calls that it answers are not forwarded."""
        self._writer = writer
        self._player = player
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        """Returns at once; `wait` for the end."""
        with contextlib.suppress(InvalidStateError):  # it has been stopped already
            self._stopped.set_result(None)

    def wait(self) -> None:
        if self.running:
            self._thread.join()

    def close(self) -> None:
        self.stop()
        self.wait()
        self._listener.close()

    def _run(self) -> None:
        asyncio.run(self._serve())
        if self._wanted_websocket:
            self._writer.warn("the client asked for a websocket, which the proxy does not forward")

    async def _serve(self) -> None:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=30),
            skip_auto_headers=_ADDED_BY_DEFAULT,
            **_AS_IT_COMES,
        ) as self._client:
            server = web.Server(
                self._handle, logger=_SILENT, access_log=None, handler_cancellation=True, **_AS_IT_COMES
            )
            runner = web.ServerRunner(server, shutdown_timeout=0.5)
            await runner.setup()
            await web.SockSite(runner, self._listener, backlog=1024).start()
            await asyncio.wrap_future(self._stopped)
            await runner.cleanup()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.url.host not in _OWN_NAMES:  # also stops a web page whose name was pointed at this machine
            return _refusal(403, f"this proxy answers only at {self.origin}; use it as the base URL")
        if not _from_this_machine(request.headers.get("Origin", self.origin)):
            return _refusal(403, "requests from a web page of another site are not forwarded")
        url = self._target(request.rel_url)
        if request.headers.get("Upgrade", "").lower() == "websocket":
            self._wanted_websocket |= is_model_socket(str(url.with_scheme("ws")))
            return _refusal(426, "websockets are not forwarded; use HTTP")
        if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        content = await request.content.read()
        answer = self._player.answer(request.method, str(url), content, request.headers) if self._player else None
        exchange = self._record(request, url, content)
        if answer is None:
            return await self._forward(request, url, content, exchange)
        if exchange:
            exchange.answered(answer)
        return web.Response(status=answer.status, body=answer.content, headers={"Content-Type": answer.content_type})

    def _record(self, request: web.BaseRequest, url: URL, content: bytes) -> Exchange | None:
        if not is_endpoint(request.method, str(url)):
            return None
        self._wanted_websocket = False
        name, version = harness_calling(request.headers.get("User-Agent", ""))
        if name and not self._harness_noted:
            self._harness_noted = True
            self._writer.record("harness", name=name, version=version)
        return self._writer.request(str(url), content, request.headers)

    async def _forward(
        self, request: web.BaseRequest, url: URL, content: bytes, exchange: Exchange | None
    ) -> web.StreamResponse:
        response = web.StreamResponse()
        try:
            async with self._client.request(
                request.method,
                url,
                headers=_passed_on(request.headers, _SET_AFRESH),
                data=content or None,
                allow_redirects=False,
                proxy=_network_proxy(url),
            ) as reply:
                await _pass_back(reply, request, response, exchange)
        except (aiohttp.ClientError, ConnectionError) as error:
            if exchange:
                exchange.finish(None if _hung_up(request) else error)
            if not response.prepared:
                return _refusal(502, clean_error(error, secrets_of_request(str(url), request.headers)))
            if request.transport:
                request.transport.close()  # the client must see the reply break off, as it did for us
        finally:
            if exchange:
                exchange.finish(None if exchange.status else ConnectionAbortedError("the client stopped waiting"))
        return response

    def _target(self, asked: URL) -> URL:
        """Only the path and query are the client's. It may give the upstream's own path or leave that out."""
        prefix = self._upstream.raw_path.rstrip("/")
        path = asked.raw_path if f"{asked.raw_path}/".startswith(f"{prefix}/") else prefix + asked.raw_path
        query = "&".join(filter(None, (self._upstream.raw_query_string, asked.raw_query_string)))
        upstream = self._upstream
        return URL.build(
            scheme=upstream.scheme, authority=upstream.raw_authority, path=path, query_string=query, encoded=True
        )


class Proxy(Forwarder):
    """A forwarder with a trace of its own, which runs from the moment that it is made."""

    takes_input = False

    def __init__(self, upstream: str, port: int | None = None, path: str | Path | None = None) -> None:
        super().__init__(upstream, port)
        try:
            self._trace = LiveTrace(path, "proxy")
        except InputError:
            self.close()
            raise
        self.path = self._trace.path
        self._trace.writer.record("output", stream="stdout", text=self.instructions)
        self.start(self._trace.writer)

    @property
    def instructions(self) -> str:
        """Shell lines that point the usual clients here."""
        root = self.base_url.removesuffix("/v1").removesuffix("/v1beta")
        openai = f"{self.origin}/v1" if self.base_url == self.origin else self.base_url
        return (
            f"# Forwarding to {self.shown_upstream}. Set the one that your client reads:\n"
            f"export OPENAI_BASE_URL={openai}\n"
            f"export ANTHROPIC_BASE_URL={root}\n"
            f"export GOOGLE_GEMINI_BASE_URL={root}\n"
        )

    @property
    def failure(self) -> OSError | None:
        """Why some of the trace could not be written."""
        return self._writer.failure

    def _run(self) -> None:
        try:
            super()._run()
        finally:
            self._trace.close()


def _from_this_machine(origin: str) -> bool:
    try:
        return URL(origin).host in _OWN_NAMES
    except ValueError:
        return False


async def _pass_back(
    reply: aiohttp.ClientResponse, request: web.BaseRequest, response: web.StreamResponse, exchange: Exchange | None
) -> None:
    if exchange:
        exchange.status = reply.status
        exchange.decompress = partial(decompressed, reply.headers)
    response.set_status(reply.status, reply.reason)
    response.headers.extend(_passed_on(reply.headers, set()))
    await response.prepare(request)
    async for chunk in reply.content.iter_any():
        if exchange:
            exchange.chunks.append(chunk)
            if reply.content.at_eof():  # on disk before the client can act on it
                exchange.finish()
        await response.write(chunk)


def _hung_up(request: web.BaseRequest) -> bool:
    return request.transport is None or request.transport.is_closing()


def _passed_on(headers: Mapping[str, str], without: set[str]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers.items() if name.lower() not in _HOP_BY_HOP | without]


def _refusal(status: int, cause: str) -> web.Response:
    return web.json_response({"error": {"type": "proxy_error", "message": f"ctxinspect proxy: {cause}"}}, status=status)


def _network_proxy(url: URL) -> str | None:
    """What HTTPS_PROXY and its kin say. aiohttp's own way would also send credentials from ~/.netrc."""
    if url.host in _OWN_NAMES or urllib.request.proxy_bypass(url.host or ""):
        return None
    return urllib.request.getproxies().get(url.scheme)


def _checked(upstream: str) -> URL:
    with contextlib.suppress(ValueError):
        url = URL(upstream)
        if url.scheme in ("http", "https") and url.host and not (url.user or url.password):
            return url
    raise InputError("the upstream must be an http or https URL with no user or password, as https://api.openai.com is")


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise InputError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from error
