"""Bedrock streams its replies in binary frames. They are kept as server-sent events, which can be read and masked."""

import base64
import re
import struct
import zlib
from collections.abc import Iterator

from sessions.errors import MALFORMED
from sessions.jsontext import dumps, loads

_PRELUDE = struct.Struct(">III")
"""The lengths of the frame and of its headers, and a checksum of those two."""
_CHECKSUM_BYTES = 4
_KIND = re.compile(rb":(?:event-type|exception-type|error-code)\x07(..)", re.DOTALL)


def is_framed(body: bytes, at: int = 0) -> bool:
    """Whether a frame begins here."""
    return len(body) >= at + _PRELUDE.size and zlib.crc32(body[at : at + 8]) == _PRELUDE.unpack_from(body, at)[2]


def as_events(body: bytes) -> bytes:
    """Up to the first frame that is torn or damaged, so that the stream reads as cut short."""
    return b"".join(b"data: %b\n\n" % event for event in _events(body))


def _events(body: bytes) -> Iterator[bytes]:
    at = 0
    while is_framed(body, at):
        size, headers_size, _ = _PRELUDE.unpack_from(body, at)
        start = at + _PRELUDE.size
        if size < _PRELUDE.size + headers_size + _CHECKSUM_BYTES or (at := at + size) > len(body):
            return
        try:
            yield dumps(_event(body[start : start + headers_size], body[start + headers_size : at - _CHECKSUM_BYTES]))
        except MALFORMED:
            return


def _event(headers: bytes, payload: bytes) -> object:
    if not (found := _KIND.search(headers)):
        raise ValueError("a frame does not say what it holds")
    kind = headers[found.end() :][: int.from_bytes(found[1])].decode()
    content = loads(payload or b"{}")
    if kind == "chunk":  # a model's own event, passed through
        return loads(base64.b64decode(content["bytes"]))
    if found[0].startswith(b":event-type"):
        return {kind: content}
    return {"type": "error", "error": {"message": f"{kind}: {content.get('message', '')}"}}
