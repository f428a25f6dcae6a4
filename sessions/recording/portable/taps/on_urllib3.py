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
                exchange.status = response.status_code
                with suppress(AttributeError):  # a mocking library supplies something else as `raw`
                    _watch(response.raw, exchange)
                    _finish_on_close(response, exchange)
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
            if exchange:
                exchange.status = response.status_code
                if request.stream_output:
                    _watch(response.raw, exchange)
                    _finish_on_close(response.raw, exchange)
                else:
                    exchange.chunks.append(response.content)
                    exchange.finish()
            return response

    httpsession.URLLib3Session.send = recorded_send


def _sending(recorder: Recorder, request: Any) -> Any:
    return recorder.sending(request.method, request.url, lambda: (request.body, request.headers))


def _raw_response(answer: Answer) -> Any:
    body = io.BytesIO(answer.content)
    return sys.modules["urllib3"].HTTPResponse(body, answer.headers, answer.status, preload_content=False)


def _watch(raw: Any, exchange: Exchange) -> None:
    """`content`, `iter_lines` and the rest read through `raw.stream`; some event parsers call `raw.read`."""
    stream, read = raw.stream, raw.read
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

    raw.stream, raw.read = copied_stream, copied_read
    weakref.finalize(raw, exchange.finish)


def _finish_on_close(response: Any, exchange: Exchange) -> None:
    close = response.close

    def finishing_close() -> None:
        exchange.finish()
        close()

    response.close = finishing_close
