"""Taps on the clients whose calls are not recorded, so that a model call through one leaves a warning."""

from __future__ import annotations

import functools
from typing import Any

from ..recorder import Recorder


def tap_urllib(request_module: Any, recorder: Recorder) -> None:
    do_open = request_module.AbstractHTTPHandler.do_open

    @functools.wraps(do_open)
    def noticed_open(handler: Any, http_class: Any, req: Any, **options: Any) -> Any:
        recorder.unrecorded("urllib", req.get_method(), req.full_url, req.data)
        return do_open(handler, http_class, req, **options)

    request_module.AbstractHTTPHandler.do_open = noticed_open


def tap_websockets(uri_module: Any, recorder: Recorder) -> None:
    """Every client of the websockets package parses its address with this function."""
    parse_uri = uri_module.parse_uri

    @functools.wraps(parse_uri)
    def noticed_parse(uri: str) -> Any:
        parsed = parse_uri(uri)
        recorder.unrecorded("a websocket", "GET", uri)
        return parsed

    uri_module.parse_uri = noticed_parse
