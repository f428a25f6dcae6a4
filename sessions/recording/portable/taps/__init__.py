"""Taps on the HTTP clients. Each passes every byte and exception on as it came, unless a rerun has the answer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..recorder import recorder_for
from .on_aiohttp import tap_aiohttp
from .on_httpx import tap_httpx
from .on_urllib3 import tap_botocore, tap_requests
from .unrecorded import tap_urllib, tap_websockets

_TAPS = {
    "httpx": tap_httpx,
    "httpx2": tap_httpx,
    "requests": tap_requests,
    "aiohttp": tap_aiohttp,
    "botocore.httpsession": tap_botocore,
    "urllib.request": tap_urllib,
    "websockets.uri": tap_websockets,
}


def tap(library: Any, settings: Mapping[str, str]) -> None:
    """Record the model calls that this module sends from now on."""
    if not getattr(library, "_ctxinspect_tapped", False):
        library._ctxinspect_tapped = True
        _TAPS[library.__name__](library, recorder_for(settings))
