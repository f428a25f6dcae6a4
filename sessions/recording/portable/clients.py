"""Taps on httpx, httpx2, requests and aiohttp. Each passes every byte and exception on as it came."""

from __future__ import annotations

import functools
import weakref
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from .bodies import is_endpoint, surely_a_model
from .privacy import bare_url, clean_error
from .writer import Exchange, Writer

_sending: ContextVar[bytes | None] = ContextVar("ctxinspect_sending", default=None)
"""One client can be the transport of another, and both would record the same request."""


def tap(library: Any, path: str) -> None:
    """Record the model calls that this module sends from now on."""
    if not getattr(library, "_ctxinspect_tapped", False):
        library._ctxinspect_tapped = True
        writer = _writer(path)
        try:
            _TAPS[library.__name__](library, writer)
        except Exception as error:
            writer.record("warning", text=f"this release of {library.__name__} is not recorded: {clean_error(error)}")


_writer = functools.lru_cache(maxsize=None)(Writer)


@contextmanager
def _recorded(writer: Writer, method: Any, url: Any, describe: Callable[[], tuple[Any, Any]]) -> Iterator[Any]:
    """The exchange of a request about to be sent, or `None`. `describe` gives its content and headers."""
    exchange, content = None, None
    try:
        if is_endpoint(str(method), str(url)):
            content, headers = describe()
            content = content.encode() if isinstance(content, str) else content
            if isinstance(content, (bytes, bytearray)):
                if content != _sending.get():
                    exchange = writer.request(str(url), bytes(content), headers)
            elif content is not None and _sending.get() is None and surely_a_model(str(url)):
                writer.record("warning", text=f"a streamed upload to {bare_url(str(url))} was not recorded")
    except Exception as error:
        writer.record("warning", text=f"a call could not be recorded: {clean_error(error)}")
    if exchange is None:
        yield None
        return
    token = _sending.set(content)
    try:
        yield exchange
    except BaseException as error:
        exchange.finish(error)
        raise
    finally:
        with suppress(ValueError):  # an abandoned coroutine is closed from another context
            _sending.reset(token)


def _copied(chunks: Iterator[bytes], exchange: Exchange) -> Iterator[bytes]:
    try:
        for chunk in chunks:
            exchange.chunks.append(chunk)
            yield chunk
    except GeneratorExit:  # the reader may go on later; closing the response ends the exchange
        raise
    except BaseException as error:
        exchange.finish(error)
        raise
    exchange.finish()


class _CopiedStream:
    def __init__(self, stream: Any, exchange: Exchange) -> None:
        self._stream, self._exchange = stream, exchange
        weakref.finalize(self, exchange.finish)  # a reply that is never closed

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _tap_httpx(httpx: Any, writer: Writer) -> None:  # noqa: C901
    class SyncStream(_CopiedStream, httpx.SyncByteStream):  # type: ignore[misc]
        def __iter__(self) -> Iterator[bytes]:
            return _copied(self._stream, self._exchange)

        def close(self) -> None:
            self._exchange.finish()
            self._stream.close()

    class AsyncStream(_CopiedStream, httpx.AsyncByteStream):  # type: ignore[misc]
        async def __aiter__(self) -> AsyncIterator[bytes]:
            chunks = self._stream.__aiter__()
            try:
                async for chunk in chunks:
                    self._exchange.chunks.append(chunk)
                    yield chunk
            except GeneratorExit:
                await chunks.aclose()
                raise
            except BaseException as error:
                self._exchange.finish(error)
                raise

        async def aclose(self) -> None:
            self._exchange.finish()
            await self._stream.aclose()

    def describe(request: Any) -> tuple[Any, Any]:
        in_memory = isinstance(request.stream, httpx.ByteStream)
        return b"".join(request.stream) if in_memory else request.stream, request.headers

    def decompress(encoding: str, content: bytes) -> bytes:
        """With the client's own decoders, which know every encoding that it asked for."""
        chunks: list[bytes] = []
        response = httpx.Response(200, headers={"content-encoding": encoding}, content=iter([content]))
        with suppress(httpx.DecodingError):  # a stream that was closed early has no end mark
            for chunk in response.iter_bytes():
                chunks.append(chunk)
        return b"".join(chunks)

    def watch(response: Any, exchange: Exchange | None, stream: type[_CopiedStream]) -> Any:
        if exchange:
            exchange.status = response.status_code
            if hasattr(response, "_content"):  # a mock or caching transport hands it over whole
                exchange.chunks.append(response.content)
                exchange.finish()
                return response
            if "content-encoding" in response.headers:
                exchange.decompress = functools.partial(decompress, response.headers["content-encoding"])
            response.stream = stream(response.stream, exchange)
        return response

    send, send_async = httpx.Client._send_single_request, httpx.AsyncClient._send_single_request

    @functools.wraps(send)
    def recorded_send(client: Any, request: Any) -> Any:
        with _recorded(writer, request.method, request.url, lambda: describe(request)) as exchange:
            return watch(send(client, request), exchange, SyncStream)

    @functools.wraps(send_async)
    async def recorded_send_async(client: Any, request: Any) -> Any:
        with _recorded(writer, request.method, request.url, lambda: describe(request)) as exchange:
            return watch(await send_async(client, request), exchange, AsyncStream)

    httpx.Client._send_single_request = recorded_send
    httpx.AsyncClient._send_single_request = recorded_send_async


def _tap_requests(requests: Any, writer: Writer) -> None:
    send = requests.adapters.HTTPAdapter.send

    def watch(response: Any, exchange: Exchange) -> None:
        """`content`, `iter_lines` and the rest read through `raw.stream`; some event parsers call `raw.read`."""
        raw, streaming = response.raw, []
        stream, read, close = raw.stream, raw.read, response.close

        def copied_stream(*args: Any, **kwargs: Any) -> Iterator[bytes]:
            streaming.append(True)
            return _copied(stream(*args, **kwargs), exchange)

        def copied_read(*args: Any, **kwargs: Any) -> Any:
            chunk = read(*args, **kwargs)
            if not streaming:
                exchange.chunks.append(chunk or b"")
                if raw.closed and not chunk:
                    exchange.finish()
            return chunk

        def finishing_close() -> None:
            exchange.finish()
            close()

        exchange.status = response.status_code
        raw.stream, raw.read, response.close = copied_stream, copied_read, finishing_close
        weakref.finalize(raw, exchange.finish)

    @functools.wraps(send)
    def recorded_send(adapter: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
        with _recorded(writer, request.method, request.url, lambda: (request.body, request.headers)) as exchange:
            response = send(adapter, request, *args, **kwargs)
            if exchange:
                with suppress(AttributeError):  # a mocking library supplies something else as `raw`
                    watch(response, exchange)
            return response

    requests.adapters.HTTPAdapter.send = recorded_send


def _tap_aiohttp(aiohttp: Any, writer: Writer) -> None:
    """The reply is copied as the connection feeds it, decompressed, to the response's reader."""
    reader = aiohttp.StreamReader
    send, feed_data, set_exception = aiohttp.ClientSession._request, reader.feed_data, reader.set_exception
    watched: dict[Any, Exchange] = {}

    def describe(session: Any, options: dict[str, Any]) -> tuple[Any, Any]:
        headers = {**session.headers, **dict(options.get("headers") or {})}
        if options.get("json") is not None:
            return session.json_serialize(options["json"]), headers
        data = options.get("data")
        return None if isinstance(data, dict) else getattr(data, "_value", data), headers

    def finish(content: Any, error: BaseException | None = None) -> None:
        if content in watched:
            watched.pop(content).finish(error)

    @functools.wraps(send)
    async def recorded_send(session: Any, method: Any, str_or_url: Any, **options: Any) -> Any:
        url = str_or_url
        with suppress(Exception):
            url = session._build_url(url)
        with _recorded(writer, method, url, lambda: describe(session, options)) as exchange:
            response = await send(session, method, str_or_url, **options)
            if exchange:
                content, exchange.status = response.content, response.status
                exchange.chunks += getattr(content, "_buffer", ())
                watched[content] = exchange
                content.on_eof(lambda: finish(content))
                weakref.finalize(response, finish, content, content.exception())
            return response

    @functools.wraps(feed_data)
    def copied_feed_data(content: Any, data: bytes, *args: Any, **kwargs: Any) -> Any:
        if content in watched:
            watched[content].chunks.append(data)
        return feed_data(content, data, *args, **kwargs)

    @functools.wraps(set_exception)
    def finishing_set_exception(content: Any, exc: BaseException, *args: Any, **kwargs: Any) -> Any:
        closed_by_script = type(exc) is aiohttp.ClientConnectionError
        finish(content, None if closed_by_script else exc)
        return set_exception(content, exc, *args, **kwargs)

    aiohttp.ClientSession._request = recorded_send
    reader.feed_data, reader.set_exception = copied_feed_data, finishing_set_exception


_TAPS = {"httpx": _tap_httpx, "httpx2": _tap_httpx, "requests": _tap_requests, "aiohttp": _tap_aiohttp}
