"""A reverse proxy on loopback that records the model calls of a client in any language."""

import asyncio
import contextlib
import logging
import os
import socket
import threading
import urllib.request
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import aiohttp
from aiohttp import web
from yarl import URL

from sessions.errors import InputError
from sessions.recording.paths import new_trace
from sessions.recording.portable.bodies import is_endpoint
from sessions.recording.portable.compression import decompressed
from sessions.recording.portable.privacy import clean_error, secrets_of_request
from sessions.recording.portable.writer import Exchange, Writer

USUAL_PORT = 4680

_OWN_NAMES = ("127.0.0.1", "localhost", "::1")
_HOP_BY_HOP = {"connection", "keep-alive", "proxy-authorization", "te", "trailer", "transfer-encoding", "upgrade"}
_SET_AFRESH = {"host", "expect", "content-length"}
_ADDED_BY_DEFAULT = ("Accept", "Accept-Encoding", "Content-Type", "User-Agent")
_SILENT = logging.Logger(__name__, logging.CRITICAL)
"""A client that speaks no HTTP gets a 400; the terminal, which may be showing the app, gets no traceback."""


class Proxy:
    """Listens from the moment that it is made. Raises `InputError` if it cannot.

    Without a `port` it takes the usual one, or any if that is busy.
    """

    def __init__(self, upstream: str, port: int | None = None, path: str | Path | None = None) -> None:
        self._upstream = _checked(upstream)
        listener = _listen(port)
        try:
            self.path = new_trace(path, "proxy")
        except InputError:
            listener.close()
            raise
        self.origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._writer = Writer(str(self.path.absolute()))
        self._writer.record("output", stream="stdout", text=self.instructions)
        self._loop = asyncio.new_event_loop()
        self._stopped = asyncio.Event()
        self._thread = threading.Thread(target=self._run, args=(listener,), daemon=True)
        self._thread.start()

    @property
    def instructions(self) -> str:
        """Shell lines that point the usual clients here."""
        prefix = self._upstream.raw_path.rstrip("/")
        root = self.origin + prefix.removesuffix("/v1").removesuffix("/v1beta")
        return (
            f"# Forwarding to {self._upstream.with_query(None)}. Set the one that your client reads:\n"
            f"export OPENAI_BASE_URL={self.origin}{prefix or '/v1'}\n"
            f"export ANTHROPIC_BASE_URL={root}\n"
            f"export GOOGLE_GEMINI_BASE_URL={root}\n"
        )

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    @property
    def failure(self) -> OSError | None:
        """Why some of the trace could not be written."""
        return self._writer.failure

    def stop(self) -> None:
        """Returns at once; `wait` for the end."""
        with contextlib.suppress(RuntimeError):  # it has stopped already
            self._loop.call_soon_threadsafe(self._stopped.set)

    def wait(self, seconds: float | None = None) -> None:
        self._thread.join(seconds)

    def _run(self, listener: socket.socket) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve(listener))

    async def _serve(self, listener: socket.socket) -> None:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=30),
            auto_decompress=False,
            skip_auto_headers=_ADDED_BY_DEFAULT,
        ) as client:
            handler = partial(self._forward, client)
            server = web.Server(
                handler, logger=_SILENT, access_log=None, handler_cancellation=True, auto_decompress=False
            )
            runner = web.ServerRunner(server, shutdown_timeout=0.5)
            await runner.setup()
            await web.SockSite(runner, listener, backlog=1024).start()
            await self._stopped.wait()
            await runner.cleanup()

    async def _forward(self, client: aiohttp.ClientSession, request: web.BaseRequest) -> web.StreamResponse:
        if request.url.host not in _OWN_NAMES:  # also stops a web page whose name was pointed at this machine
            return _refusal(403, f"this proxy answers only at {self.origin}; use it as the base URL")
        if request.headers.get("Upgrade", "").lower() == "websocket":
            return _refusal(426, "websockets are not forwarded; use HTTP")
        url, content = self._target(request.rel_url), await request.content.read()
        exchange = None
        if is_endpoint(request.method, str(url)):
            exchange = self._writer.request(str(url), content, request.headers)
        response = web.StreamResponse()
        try:
            async with client.request(
                request.method,
                url,
                headers=_passed_on(request.headers, _SET_AFRESH),
                data=content or None,
                allow_redirects=False,
                proxy=_network_proxy(url),
            ) as reply:
                await _relay(reply, request, response, exchange)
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


async def _relay(
    reply: aiohttp.ClientResponse, request: web.BaseRequest, response: web.StreamResponse, exchange: Exchange | None
) -> None:
    if exchange:
        exchange.status = reply.status
        exchange.decompress = partial(decompressed, reply.headers.get("Content-Encoding", ""))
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
    raise InputError("--upstream must be an http or https URL with no user or password, such as https://api.openai.com")


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise InputError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from error
