"""Compressed files, told by their first bytes."""

import gzip
import lzma
import sys
import zlib
from collections.abc import Callable
from io import BufferedIOBase
from typing import IO, NamedTuple

from sessions.errors import TraceError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_UNPACKED_BYTES = 2**28
MAX_UNPACKED_RATIO = 100
"""Data may unpack to that many bytes, and beyond them to this many times its own size."""

_BLOCK_BYTES = 2**20


class Packing(NamedTuple):
    name: str
    mark: bytes
    """The bytes that such a file begins with."""
    open: Callable[[IO[bytes]], BufferedIOBase]


PACKINGS = (
    Packing("gzip", b"\x1f\x8b", lambda file: gzip.GzipFile(fileobj=file)),
    Packing("zstd", b"\x28\xb5\x2f\xfd", zstd.ZstdFile),
    Packing("xz", b"\xfd7zXZ\x00", lzma.LZMAFile),
)
PACKED = tuple(packing.mark for packing in PACKINGS)


def packing_of(head: bytes) -> Packing | None:
    return next((packing for packing in PACKINGS if head.startswith(packing.mark)), None)


def unpack(packing: Packing, packed: IO[bytes], into: IO[bytes]) -> str:
    """Unpacks all that it can, and says what stopped it, if anything did."""
    with packing.open(packed) as stream:
        try:
            while block := stream.read1(_BLOCK_BYTES):
                into.write(block)
                if into.tell() > max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed.tell()):
                    limit = f"{MAX_UNPACKED_BYTES // 2**20:,} MiB and {MAX_UNPACKED_RATIO} times its size"
                    raise TraceError(f"it unpacks to more than the limit of {limit}; unpack it first if you trust it")
        except EOFError:
            return f"is where the {packing.name} data is cut short"
        except (zlib.error, gzip.BadGzipFile, lzma.LZMAError, zstd.ZstdError) as error:
            return f"is where the {packing.name} data is damaged ({error})"
    return ""
