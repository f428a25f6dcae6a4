"""Compressed files, told by their first bytes."""

import sys
from typing import IO

from sessions.errors import TraceError

MAX_UNPACKED_BYTES = 2**28
MAX_UNPACKED_RATIO = 100
"""Data may unpack to that many bytes, and beyond them to this many times its own size."""

PACKINGS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ\x00": "xz"}
"""By the bytes that such a file begins with."""

_BLOCK_BYTES = 2**20


def packing_of(head: bytes) -> str:
    return next((packing for mark, packing in PACKINGS.items() if head.startswith(mark)), "")


def unpack(packing: str, packed: IO[bytes], into: IO[bytes]) -> str:
    """Unpacks all that it can, and says what stopped it, if anything did."""
    import gzip
    import lzma
    import zlib

    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    with {"gzip": gzip, "zstd": zstd, "xz": lzma}[packing].open(packed) as stream:
        try:
            while block := stream.read1(_BLOCK_BYTES):
                into.write(block)
                if into.tell() > max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed.tell()):
                    limit = f"{MAX_UNPACKED_BYTES // 2**20:,} MiB and {MAX_UNPACKED_RATIO} times its size"
                    raise TraceError(f"it unpacks to more than the limit of {limit}; unpack it first if you trust it")
        except EOFError:
            return f"is where the {packing} data is cut short"
        except (zlib.error, gzip.BadGzipFile, lzma.LZMAError, zstd.ZstdError) as error:
            return f"is where the {packing} data is damaged ({error})"
    return ""
