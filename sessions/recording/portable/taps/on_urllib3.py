"""The taps on requests and botocore, which both read a reply from urllib3."""

from __future__ import annotations

import functools
import io
import sys
import weakref
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..link import Answer
from ..recorder import Recorder
from ..writer import Exchange
from .copying import copied


def tap_requests(requests: Any, recorder: Recorder) -> None:
    send = requests.adapters.HTTPAdapter.send

    @functools.wraps(send)
    def recorded_send(adapter: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
        with _sending(recorder, request) as (exchange, answer):
            if answer:
                return adapter.build_response(request, _raw_response(answer))
            response = send(adapter, request, *args, **kwargs)
            if exchange:
                with suppress(AttributeError):  # a mocking library supplies something else as `raw`
                    _watch(response, response, exchange)
            return response

    requests.adapters.HTTPAdapter.send = recorded_send


def tap_botocore(httpsession: Any, recorder: Recorder) -> None:
    send = httpsession.URLLib3Session.send

    @functools.wraps(send)
    def recorded_send(session: Any, request: Any) -> Any:
        with _sending(recorder, request) as (exchange, answer):
            if answer:
                raw = _raw_response(answer)
                return sys.modules["botocore.awsrequest"].AWSResponse(request.url, raw.status, raw.headers, raw)
            response = send(session, request)
            if exchange and request.stream_output:
                _watch(response, response.raw, exchange)
            elif exchange:
                exchange.finish_with(response.status_code, response.content)
            return response

    httpsession.URLLib3Session.send = recorded_send


def _sending(recorder: Recorder, request: Any) -> Any:
    return recorder.sending(request.method, request.url, lambda: (request.body, request.headers))


def _raw_response(answer: Answer) -> Any:
    body = io.BytesIO(answer.content)
    return sys.modules["urllib3"].HTTPResponse(body, answer.headers, answer.status, preload_content=False)


def _watch(response: Any, closable: Any, exchange: Exchange) -> None:
    """Copy a reply as it is read, until it ends or the script closes `closable`.

    `content`, `iter_lines` and the rest read through `raw.stream`; some event parsers call `raw.read`.
    """
    exchange.status = response.status_code
    raw = response.raw
    stream, read, close = raw.stream, raw.read, closable.close
    streaming = False

    def copied_stream(*args: Any, **kwargs: Any) -> Iterator[bytes]:
        nonlocal streaming
        streaming = True
        return copied(stream(*args, **kwargs), exchange)

    def copied_read(amt: int | None = None, *args: Any, **kwargs: Any) -> Any:
        chunk = read(amt, *args, **kwargs)
        if not streaming:
            exchange.chunks.append(chunk or b"")
            if amt is None or (raw.closed and not chunk):
                exchange.finish()
        return chunk

    def finishing_close() -> None:
        exchange.finish()
        close()

    raw.stream, raw.read, closable.close = copied_stream, copied_read, finishing_close
    weakref.finalize(raw, exchange.finish)
