"""Undoing a Content-Encoding."""

from __future__ import annotations

import importlib
import sys
import zlib
from collections.abc import Mapping


def decompressed(headers: Mapping[str, str], content: bytes) -> bytes:
    """As much as there is, also of a stream that was cut short. Brotli and zstd need their packages."""
    for encoding in reversed(headers.get("content-encoding", "").lower().replace(",", " ").split()):
        if encoding in ("gzip", "x-gzip", "deflate"):
            content = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(content)
        elif encoding == "br":
            content = importlib.import_module("brotli").Decompressor().process(content)
        elif encoding == "zstd":
            zstd = importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
            frames = []
            while content:
                frame = zstd.ZstdDecompressor()
                frames.append(frame.decompress(content))
                content = frame.unused_data
            content = b"".join(frames)
        elif encoding != "identity":
            raise ValueError(f"the encoding {encoding} is unknown")
    return content
