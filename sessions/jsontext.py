"""JSON in and out. msgspec is the fast way; it refuses lone surrogates and NaN, which real traces hold."""

import json
from typing import Any

import msgspec

_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode


def loads(data: bytes | str | msgspec.Raw) -> Any:
    """Raises `ValueError` for what is not JSON, and `RecursionError` for absurd nesting."""
    try:
        return _decode(data)
    except (msgspec.DecodeError, UnicodeError):
        return json.loads(data if isinstance(data, str) else bytes(data))


def dumps(value: Any) -> bytes:
    """Compact JSON. `msgspec.Raw` values are written as they are."""
    try:
        return _encode(value)
    except UnicodeEncodeError:
        return json.dumps(value, separators=(",", ":"), default=_plain).encode()


def indented(value: Any) -> bytes:
    data = dumps(value)
    try:
        return msgspec.json.format(data)
    except msgspec.DecodeError:
        return json.dumps(loads(data), indent=2).encode()


def _plain(value: Any) -> Any:
    return loads(value) if isinstance(value, msgspec.Raw) else msgspec.to_builtins(value)
