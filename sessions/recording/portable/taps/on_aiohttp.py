"""The tap on aiohttp. A reply is copied as the connection feeds it, decompressed, to the response's reader."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..link import HOST, Answer
from ..recorder import Recorder
from ..writer import Exchange


def tap_aiohttp(aiohttp: Any, recorder: Recorder) -> None:
    send = aiohttp.ClientSession._request
    watch = _tap_readers(aiohttp)

    @functools.wraps(send)
    async def recorded_send(session: Any, method: Any, str_or_url: Any, **options: Any) -> Any:
        url = str_or_url
        with suppress(Exception):
            url = session._build_url(url).update_query(options.get("params") or {})
        with recorder.sending(method, url, lambda: _describe(session, options)) as (exchange, answer):
            if answer:
                raising = options.get("raise_for_status")
                return await _response(aiohttp, send, answer, session._raise_for_status if raising is None else raising)
            response = await send(session, method, str_or_url, **options)
            if exchange:
                watch(response, exchange)
            return response

    aiohttp.ClientSession._request = recorded_send


def _tap_readers(aiohttp: Any) -> Callable[[Any, Exchange], None]:
    """Returns the function that has one response copied into an exchange."""
    reader = aiohttp.StreamReader
    feed_data, set_exception = reader.feed_data, reader.set_exception
    watched: dict[Any, Exchange] = {}

    def finish(content: Any, error: BaseException | None = None) -> None:
        if content in watched:
            watched.pop(content).finish(error)

    def watch(response: Any, exchange: Exchange) -> None:
        content = response.content
        exchange.status = response.status
        exchange.chunks += getattr(content, "_buffer", ())
        watched[content] = exchange
        content.on_eof(lambda: finish(content))
        weakref.finalize(response, finish, content, content.exception())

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

    reader.feed_data, reader.set_exception = copied_feed_data, finishing_set_exception
    return watch


def _describe(session: Any, options: dict[str, Any]) -> tuple[Any, Any]:
    headers = {**session.headers, **dict(options.get("headers") or {})}
    if options.get("json") is not None:
        return session.json_serialize(options["json"]), headers
    data = options.get("data")
    return getattr(data, "_value", data), headers


async def _response(aiohttp: Any, send: Any, answer: Answer, raise_for_status: Any) -> Any:
    """Only a connection can make a response of aiohttp's, so the answer is served once on loopback."""
    import asyncio  # aiohttp has imported it

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await reader.readuntil(b"\r\n\r\n")
        headers = "".join(f"{name}: {value}\r\n" for name, value in answer.headers.items())
        writer.write(f"HTTP/1.1 {answer.status} \r\n{headers}connection: close\r\n\r\n".encode() + answer.content)
        writer.close()

    server = await asyncio.start_server(serve, HOST, 0)
    try:
        async with aiohttp.ClientSession(read_bufsize=len(answer.content) + 1) as session:
            url = f"http://{HOST}:{server.sockets[0].getsockname()[1]}/"
            response = await send(session, "GET", url, raise_for_status=raise_for_status)
            await response.content.wait_eof()
            return response
    finally:
        server.close()
