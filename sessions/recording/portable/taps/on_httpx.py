"""The tap on httpx and httpx2."""

from __future__ import annotations

import functools
import weakref
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any

from ..link import Answer
from ..recorder import Recorder
from ..writer import Exchange
from .copying import copied


class _CopiedStream:
    def __init__(self, stream: Any, exchange: Exchange) -> None:
        self._stream, self._exchange = stream, exchange
        weakref.finalize(self, exchange.finish)  # a reply that is never closed

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _SyncStream(_CopiedStream):
    def __iter__(self) -> Iterator[bytes]:
        return copied(self._stream, self._exchange)

    def close(self) -> None:
        self._exchange.finish()
        self._stream.close()


class _AsyncStream(_CopiedStream):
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


def tap_httpx(httpx: Any, recorder: Recorder) -> None:
    sync_stream = type("SyncStream", (_SyncStream, httpx.SyncByteStream), {})
    async_stream = type("AsyncStream", (_AsyncStream, httpx.AsyncByteStream), {})
    send, send_async = httpx.Client._send_single_request, httpx.AsyncClient._send_single_request

    @functools.wraps(send)
    def recorded_send(client: Any, request: Any) -> Any:
        with recorder.sending(request.method, request.url, lambda: _describe(httpx, request)) as (exchange, answer):
            if answer:
                return _response(httpx, request, answer)
            return _watched(httpx, send(client, request), exchange, sync_stream)

    @functools.wraps(send_async)
    async def recorded_send_async(client: Any, request: Any) -> Any:
        with recorder.sending(request.method, request.url, lambda: _describe(httpx, request)) as (exchange, answer):
            if answer:
                return _response(httpx, request, answer)
            return _watched(httpx, await send_async(client, request), exchange, async_stream)

    httpx.Client._send_single_request = recorded_send
    httpx.AsyncClient._send_single_request = recorded_send_async


def _describe(httpx: Any, request: Any) -> tuple[Any, Any]:
    in_memory = isinstance(request.stream, httpx.ByteStream)
    return b"".join(request.stream) if in_memory else None, request.headers


def _response(httpx: Any, request: Any, answer: Answer) -> Any:
    response = httpx.Response(
        answer.status, headers=answer.headers, stream=httpx.ByteStream(answer.content), request=request
    )
    response.elapsed = timedelta()
    return response


def _watched(httpx: Any, response: Any, exchange: Exchange | None, stream: type) -> Any:
    if not exchange:
        return response
    if hasattr(response, "_content"):  # a mock or caching transport hands it over whole
        exchange.finish_with(response.status_code, response.content)
        return response
    exchange.status = response.status_code
    if "content-encoding" in response.headers:
        exchange.decompress = functools.partial(_decompress, httpx, response.headers["content-encoding"])
    response.stream = stream(response.stream, exchange)
    return response


def _decompress(httpx: Any, encoding: str, content: bytes) -> bytes:
    """Decompress with the client's own decoders, which know every encoding that it asked for."""
    chunks: list[bytes] = []
    response = httpx.Response(200, headers={"content-encoding": encoding}, content=iter([content]))
    with suppress(httpx.DecodingError):  # a stream that was closed early has no end mark
        for chunk in response.iter_bytes():
            chunks.append(chunk)
    return b"".join(chunks)
